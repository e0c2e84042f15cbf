"""Per-utility results (see `fir.utility`) for the study's treatment."""

from dataclasses import replace

import polars as pl

from fir.store import connect
from fir.study.analysis_output import AnalysisOutput
from fir.study.question import UNIT
from fir.study.result import Result
from fir.study.runs import Study, get_rerun_settings
from fir.study.sample import Sample, select_sample
from fir.study.study_data import load_data
from fir.study.user_files import FILING_KEY
from fir.utility.investment import NationalEffect, compute_savings
from fir.utility.utility_filings import UtilityFilings, load_filings


def assess_utilities(sample: Sample) -> AnalysisOutput:
    """Rollouts, benchmarks, costs and targets of all utilities, regardless of the study's group."""
    from fir.utility.assessment import (
        assess_filings,  # slow to import, and only this function needs it
    )

    question = sample.question
    tables = assess_filings(
        _join_user_variables(sample),
        treatment=question.treatment.name,
        threshold=question.treatment.threshold,
        conditions=[v.name for v in question.controls if v.file],
        rates=sample.data.rates,
    )
    return AnalysisOutput(tables=tables)


def compute_savings_table(sample: Sample, result: Result) -> pl.DataFrame:
    """The savings that the estimated effect implies for each utility in the study's group."""
    if (effect := get_national_effect(result)) is None:
        return pl.DataFrame()
    treatment = result.question.treatment
    rows = compute_savings(
        _join_user_variables(sample),
        effect,
        treatment=treatment.name,
        threshold=treatment.threshold or 0,
        rates=sample.data.rates,
    )
    if rows.is_empty():
        return rows
    return rows.join(sample.rows, on=UNIT, how="semi", maintain_order="left")


def get_national_effect(result: Result) -> NationalEffect | None:
    """The verdict's estimate: from 0 to 1 for a share, otherwise for one step."""
    within, treatment = result.within_utility, result.question.treatment
    if within is None:
        return None
    steps = 1 / treatment.step if treatment.kind == "share" else 1
    interval = (steps * value for value in (within.estimate, within.low, within.high))
    return NationalEffect(result.settings.outcome, *interval)


def load_study_filings(study: Study) -> UtilityFilings:
    """The current filings, joined with the stored study's user variables."""
    if not study.result.files:
        with connect(study.home) as db:
            return load_filings(db)
    settings = get_rerun_settings(study)
    return _join_user_variables(select_sample(load_data(study.home, settings), settings))


def _join_user_variables(sample: Sample) -> UtilityFilings:
    filings, data = sample.data.utility_filings, sample.data.rows
    from_files = [name for name, variable in sample.question.variables.items() if variable.file]
    rows = filings.rows.drop(from_files, strict=False).join(
        data.select(*FILING_KEY, *from_files), on=FILING_KEY, how="left", maintain_order="left"
    )
    return replace(filings, rows=rows)
