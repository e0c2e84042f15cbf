"""Select the rows for one set of settings: the input of every analysis."""

from dataclasses import dataclass

import polars as pl

from fir.study.clusters import Cluster
from fir.study.declarations import MEASURES
from fir.study.group_filters import SUBSETS
from fir.study.question import UNIT, Question, StudyVariable
from fir.study.settings import StudySettings
from fir.study.study_data import StudyData


@dataclass(frozen=True, eq=False)
class Sample:
    """The group's rows, in order of utility, state and year.

    Besides the columns of `StudyData.rows` they have `log_outcome`; `dose`, the treatment in
    steps; `treated`, whether it is above its threshold; and the columns named in `controls`.
    """

    data: StudyData
    settings: StudySettings
    question: Question
    rows: pl.DataFrame
    controls: tuple[str, ...]  # each control at each of its lags


def select_sample(data: StudyData, settings: StudySettings, without_listed: bool = False) -> Sample:
    """`without_listed` also drops the filings in `settings.sweep.exclusions`."""
    outcome, is_index = pl.col(settings.outcome), settings.outcome in MEASURES
    if settings.standard == "ieee":
        ieee = pl.when(pl.col("standard") == "IEEE").then(outcome)
        outcome = pl.col(f"ieee_{settings.outcome}") if is_index else ieee
    if is_index:
        outcome = pl.when(outcome > 0).then(outcome)  # zero means missing
    treatment = data.variables[settings.treatment]
    rows = data.rows.filter(
        *(data.groups[text] for text in (*SUBSETS[settings.subset], *settings.group)),
        ~pl.col("excluded"),
        ~(pl.col("sweep_excluded") & without_listed),
        ~(pl.col("is_doubtful") & settings.leave_out_flagged),
    ).with_columns(
        outcome.alias(settings.outcome),
        log_outcome=pl.when(outcome > 0).then(outcome.log()),
        dose=pl.col(treatment.name) / treatment.step,
        treated=pl.col(treatment.name) > treatment.threshold,
    )
    controls = [
        lag_column(rows, name, lag).alias(f"{name} (lag {lag})")
        for name in settings.controls
        for lag in settings.get_lags(name)
    ]
    question = _build_question(data, settings, rows)
    names = tuple(control.name for control in controls)
    return Sample(data, settings, question, rows.with_columns(controls), names)


def lag_column(rows: pl.DataFrame, column: str, lag: int) -> pl.Series:
    """Each row's value of `column` for the same unit, `lag` calendar years earlier."""
    past = rows.select(*UNIT, year=pl.col("year") + lag, value=pl.col(column))
    keys = rows.select(*UNIT, "year")
    return keys.join(past, on=keys.columns, how="left", maintain_order="left")["value"]


def _build_question(data: StudyData, settings: StudySettings, rows: pl.DataFrame) -> Question:
    variables = {
        name: data.variables[name].model_copy(update={"letter": letter})
        for name, letter in settings.letters.items()
    }
    primary = (settings.outcome, settings.treatment, *settings.controls)
    from_files = [name for name in primary if variables[name].file]
    covered = rows.drop_nulls(from_files) if from_files else rows
    return Question(
        cluster=_choose_cluster(
            settings, variables[settings.outcome], variables[settings.treatment]
        ),
        outcome=variables.pop(settings.outcome),
        treatment=variables.pop(settings.treatment),
        controls=tuple(variables.pop(name) for name in settings.controls),
        inputs=tuple(variables.values()),
        coverage=covered.n_unique(UNIT) / max(rows.n_unique(UNIT), 1),
    )


def _choose_cluster(
    settings: StudySettings, outcome: StudyVariable, treatment: StudyVariable
) -> Cluster:
    if settings.cluster != "auto":
        return "utility_id" if settings.cluster == "utility" else settings.cluster
    # Neighboring utilities share counties, so county-level variables also cluster by state.
    if treatment.shared_by == "utility_id" and not treatment.level == outcome.level == "utility":
        return "state"
    return treatment.shared_by
