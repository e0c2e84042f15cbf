"""Permutation tests of association between treatment and outcome, under each null hypothesis."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

import fir
from fir.panel.input_tests import InputTest
from fir.study.analysis_output import AnalysisOutput
from fir.study.null_hypotheses import NULLS, select_nulls
from fir.study.result import Evidence
from fir.study.sample import Sample
from fir.study.study_design import expand_rule_mask, prepare_design, recode_history

HISTORY_CLASSES = (2, 3)
HISTOGRAM_BINS = 40

TestsByNull = dict[str, InputTest]


def build_designs(sample: Sample) -> dict[int, fir.Design]:
    """The same complete rows, with the outcome's lags in two and in three classes."""
    return {n: recode_history(prepare_design(sample), n) for n in HISTORY_CLASSES}


def run_null_tests(
    sample: Sample,
    design: fir.Design,
    tested: Sequence[str],
    covariates: Sequence[str],
    draws: int,
    joint: bool = False,
) -> TestsByNull:
    """`tested` is one variable, or some of its lags."""
    level = sample.question.variables[tested[0].partition("@")[0]].level
    return {
        name: fir.shuffle_test(
            design,
            tested,
            covariates,
            joint=joint,
            swap=NULLS[name].swap,
            within=NULLS[name].within,
            draws=draws,
            seed=sample.settings.seed,
            **({"cluster": "state"} if NULLS[name].is_state_level else {}),
        )
        for name in select_nulls(level, sample.rows)
    }


def run_treatment_tests(
    sample: Sample, designs: Mapping[int, fir.Design]
) -> dict[int, TestsByNull]:
    """Test the largest entropy drop of any lag, given the outcome's lags and the controls."""
    settings = sample.settings
    covariates = [settings.outcome, *settings.controls]
    return {
        class_count: run_null_tests(
            sample, design, [settings.treatment], covariates, settings.draws
        )
        for class_count, design in designs.items()
    }


def find_strictest_rejected(alpha: float, *test_sets: TestsByNull) -> str:
    """The strictest null that all `test_sets` reject, or "none"."""
    rejected = [
        null
        for null in test_sets[0]
        if all((p := tests[null].p_value) is not None and p <= alpha for tests in test_sets)
    ]
    return rejected[-1] if rejected else "none"


def run_permutation_tests(sample: Sample) -> AnalysisOutput:
    """Test the treatment under each null and, for comparison, every other variable."""
    settings, designs = sample.settings, build_designs(sample)
    classes, treatment = settings.history_classes, settings.treatment
    design, primary = designs[classes], run_treatment_tests(sample, designs)
    all_tests = {(treatment, "largest_drop", n): tests for n, tests in primary.items()}

    mask = expand_rule_mask(settings)
    lags = [name for name in mask if name.partition("@")[0] == treatment]
    other_inputs = [name for name in mask if name not in lags]
    # The verdict does not use the tests below, so they use the sweep's lower draw count.
    draws = min(settings.draws, settings.sweep.draws)
    all_tests[treatment, "rule_mask", classes] = run_null_tests(
        sample, design, lags, other_inputs, draws, True
    )
    for name in list(settings.letters)[-2::-1]:
        covariates = [] if name == settings.outcome else [settings.outcome]
        tests = run_null_tests(sample, design, [name], covariates, draws)
        all_tests[name, "largest_drop", classes] = tests

    table = [
        {"variable": variable, "statistic": statistic, "history_classes": class_count, "null": null}
        | {"p_value": test.p_value, "p_error": test.p_error, "movable": test.movable}
        | {"entropy_drop": test.statistic, "draws": len(test.null)}
        | {"tested": list(test.tested), "given": list(test.given)}
        for (variable, statistic, class_count), tests in all_tests.items()
        for null, test in tests.items()
    ]
    evidence = Evidence(
        nulls=tuple(primary[classes]),
        untested=tuple(null for null, test in primary[classes].items() if test.p_value is None),
        association=find_strictest_rejected(settings.alpha, *primary.values()),
    )
    tables = {"evidence": pl.DataFrame(table), "null_draws": _build_histograms(primary)}
    return AnalysisOutput(evidence, tables)


def _build_histograms(tests: Mapping[int, TestsByNull]) -> pl.DataFrame:
    """Histogram each null's test with the larger p-value. `tests` is keyed by class count."""
    class_counts = {
        null: max(tests, key=lambda n: tests[n][null].p_value or 0)
        for null in tests[HISTORY_CLASSES[0]]
    }
    draws = {null: tests[n][null].null for null, n in class_counts.items()}
    edges = np.histogram_bin_edges(list(draws.values()), HISTOGRAM_BINS)
    bins = pl.DataFrame({"low": edges[:-1], "high": edges[1:]})
    return pl.concat(
        bins.with_columns(
            null=pl.lit(null), history_classes=n, count=np.histogram(draws[null], edges)[0]
        )
        for null, n in class_counts.items()
    )
