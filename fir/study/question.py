"""Infer each declared variable's kind and level from its values."""

from typing import Literal

import polars as pl

from fir.errors import FirError
from fir.panel.effects.counts import is_count
from fir.study.analysis_output import ResultPart
from fir.study.clusters import Cluster, find_shared_level
from fir.study.declarations import AMI, MEASURES, Declaration, Direction, VariableKind
from fir.utility.utility_filings import UNIT as UNIT

VariableLevel = Literal["utility", "county", "state"]

MIN_CROSSINGS = 30  # utilities that must cross `adoption_share` for it to be the threshold
SMALL_RISE = 0.25  # a share with a smaller median range gets a step of 0.1 instead of 1


class StudyVariable(ResultPart):
    """`level` is the unit of its values. `threshold` and `step` apply to a treatment."""

    name: str
    label: str
    short: str
    noun: str = ""
    unit: str = ""
    kind: VariableKind
    level: VariableLevel = "utility"
    letter: str = ""
    file: str = ""
    threshold: float | None = None  # a utility adopts once it is above this
    step: float = 1.0  # the increase that an effect is reported for
    shared_by: Cluster = "utility_id"  # the level within which a treatment's changes are correlated
    better: Direction = "unknown"
    has_zeros: bool = False  # true zeros; in a reliability index, zero means missing
    is_count: bool = False


class Question(ResultPart):
    """The variables by role. `coverage` is the share of the group that the user's files cover."""

    outcome: StudyVariable
    treatment: StudyVariable
    controls: tuple[StudyVariable, ...] = ()
    inputs: tuple[StudyVariable, ...] = ()
    coverage: float = 1.0
    cluster: Cluster  # the column by which standard errors are clustered

    @property
    def variables(self) -> dict[str, StudyVariable]:
        return {v.name: v for v in (self.outcome, *self.inputs, *self.controls, self.treatment)}


def infer_variable(
    rows: pl.DataFrame, declaration: Declaration, by_county: bool = False
) -> StudyVariable:
    """Complete `declaration` from the variable's values in `rows`."""
    label = declaration.label or declaration.name.replace("_", " ")
    values = rows[declaration.name].drop_nulls()
    is_measured = values.dtype.is_numeric() and declaration.name not in MEASURES
    return StudyVariable(
        name=declaration.name,
        label=label,
        short=declaration.short or label,
        noun=declaration.noun,
        unit=declaration.unit,
        kind=_infer_kind(values, declaration),
        level="state"
        if _is_state_level(rows, declaration.name)
        else "county"
        if by_county
        else "utility",
        file=declaration.file,
        better=declaration.better,
        has_zeros=is_measured and (values == 0).any(),
        is_count=is_measured and declaration.kind == "auto" and is_count(values.to_numpy()),
    )


def infer_treatment(
    variable: StudyVariable, rows: pl.DataFrame, declaration: Declaration, adoption_share: float
) -> StudyVariable:
    """Add the threshold, step and shared level. None of them depends on the outcome."""
    values = rows[variable.name].drop_nulls()
    if variable.kind == "category":
        raise FirError(
            f"The treatment {variable.name} holds text, such as {_find_first_text(values)!r}. "
            "Give it numbers, or yes and no."
        )
    is_above = pl.col(variable.name) > adoption_share
    crossing_count = rows.filter((is_above.any() & ~is_above.all()).over(UNIT)).n_unique(UNIT)
    if declaration.threshold is not None:
        threshold = declaration.threshold
    elif variable.kind == "yes_no":
        threshold = 0.5
    elif variable.kind == "share" and (not variable.file or crossing_count >= MIN_CROSSINGS):
        threshold = adoption_share
    else:
        threshold = values.to_frame().median().item()
    step = declaration.step or _choose_step(variable, rows)
    shared_by = find_shared_level(rows, variable.name)
    return variable.model_copy(
        update={"threshold": threshold, "step": step, "shared_by": shared_by}
    )


def _choose_step(variable: StudyVariable, rows: pl.DataFrame) -> float:
    """A round value near the observed within-unit range, to avoid extrapolation."""
    column = pl.col(variable.name)
    spans = rows.group_by(UNIT).agg(span=column.max() - column.min()).filter(pl.col("span") > 0)
    median_range = spans.median()["span"].item() or 1.0
    if variable.kind == "amount":
        return float(f"{median_range:.1g}")
    return 0.1 if variable.name != AMI and median_range < SMALL_RISE else 1.0


def _infer_kind(values: pl.Series, declaration: Declaration) -> VariableKind:
    inferred: VariableKind = "category"
    if values.dtype.is_numeric():
        inferred = "amount"
        if values.is_between(0, 1).all():
            inferred = "yes_no" if (values == values.round()).all() else "share"
    if declaration.kind == "auto":
        return inferred
    kinds_by_generality = ["yes_no", "share", "amount", "category"]
    if kinds_by_generality.index(inferred) > kinds_by_generality.index(declaration.kind):
        example = _find_first_text(values) if inferred == "category" else values.abs().max()
        requirements = {"yes_no": "yes and no, or 1 and 0", "share": "values from 0 to 1"}
        raise FirError(
            f"{declaration.name} is declared as {declaration.kind}, which needs "
            f"{requirements.get(declaration.kind, 'numbers')}, but it holds {example!r}. "
            "Correct the values, or its kind."
        )
    return declaration.kind


def _find_first_text(values: pl.Series) -> str:
    texts = values.cast(pl.String)
    return str([*texts.filter(texts.cast(pl.Float64, strict=False).is_null()), *texts][0])


def _is_state_level(rows: pl.DataFrame, name: str) -> bool:
    """Whether all utilities of a state share each year's value, regardless of the file's keys."""
    observed = rows.select("state", "year", value=pl.col(name)).drop_nulls()
    state_years = observed.n_unique(["state", "year"])
    is_shared = observed.height > state_years == observed.n_unique()
    return is_shared and observed["value"].n_unique() > 1
