"""The study's stages, in order: load the sample, run the analyses and the sweep, and store."""

from collections.abc import Callable
from datetime import UTC, datetime

import polars as pl

# The analyses import these lazily, and concurrent imports on their threads can deadlock.
import fir.panel.adjust.adjusted
import fir.panel.major_factors
import fir.panel.model_fitting
import fir.utility.assessment  # noqa: F401
from fir.stages import StageRunner
from fir.stored_runs import Role, store_run
from fir.study.analysis_output import AnalysisOutput
from fir.study.effect_analysis import estimate_effects
from fir.study.evidence import run_permutation_tests
from fir.study.result import Result
from fir.study.runs import (
    VERSION,
    archive_user_files,
    build_run_name,
    determine_role,
    strip_file_paths,
)
from fir.study.sample import Sample, select_sample
from fir.study.sensitivity_sweep import (
    SweepRow,
    Variation,
    build_sweep_table,
    list_variations,
    run_variation,
)
from fir.study.settings import StudySettings
from fir.study.structure import find_major_factors, select_masks, tabulate_rules
from fir.study.study_data import StudyData, load_data
from fir.study.utility_assessment import assess_utilities, compute_savings_table
from fir.warehouse.home import Home

# An analysis returns a part that `Result` inherits from, or tables, or both.
ANALYSES: dict[str, Callable[[Sample], AnalysisOutput]] = {
    "Diagnose the regime and select masks": select_masks,
    "Find the major factors": find_major_factors,
    "Test under each null": run_permutation_tests,
    "Tabulate the rules": tabulate_rules,
    "Compare each utility with itself": estimate_effects,
    "Assess each utility": assess_utilities,
}


def analyze(
    home: Home, settings: StudySettings, role: Role | None = None, runner: StageRunner | None = None
) -> str:
    """Run the study, and return the stored run's id. If `role` is None, `settings` decide it."""
    runner, sweep_variations = runner or StageRunner(), list_variations(settings)
    sample = runner.run("Load the filings and the variables", _load_sample, home, settings)
    # Start in reverse: the last analyses mostly hold the GIL, and the first mostly release it.
    findings = runner.run_each(dict(reversed(ANALYSES.items())), sample)[::-1]
    sweep = runner.map("Sweep", _run_variation, sweep_variations, sample.data)
    return runner.run("Store the results", _store_results, home, sample, findings, sweep, role)


def _load_sample(home: Home, settings: StudySettings) -> Sample:
    return select_sample(load_data(home, settings), settings)


def _run_variation(variation: Variation, data: StudyData) -> list[SweepRow]:
    return run_variation(data, variation)


def _store_results(
    home: Home,
    sample: Sample,
    findings: list[AnalysisOutput],
    sweep: list[list[SweepRow]],
    role: Role | None,
) -> str:
    data, settings = sample.data, sample.settings
    result = Result(
        **{name: value for output in findings for name, value in output.part},
        version=VERSION,
        created=datetime.now(UTC).replace(microsecond=0),
        simulated=data.simulated,
        settings=strip_file_paths(settings),
        question=sample.question,
        inputs=data.inputs,
        files=data.files,
    )
    tables = {
        name: pl.concat([output.tables[name] for output in findings if name in output.tables])
        for name in dict.fromkeys(name for output in findings for name in output.tables)
    }
    tables |= {
        "sweep": build_sweep_table(sweep, result, tables["evidence"]),
        "unmatched_rows": data.unmatched,
        "savings": compute_savings_table(sample, result),
    }
    archive_user_files(home, settings, data.inputs)
    role = role or determine_role(home, settings)
    return store_run(
        home, build_run_name(settings, role), role, result.model_dump(mode="json"), tables
    )
