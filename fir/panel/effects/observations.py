"""A user's frame as checked arrays, and the rows of it that a regression can use."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from fir.arrays import BoolArray, FloatArray, IntArray
from fir.errors import FirError
from fir.io.frames import to_frame, to_names, validate_literal_names, validate_names
from fir.io.periods import find_time_column
from fir.panel.effects.adoption import choose_threshold, find_adoption_rows, find_compliant_rows
from fir.panel.effects.fixed_effects import compact_codes
from fir.panel.effects.regression import Estimator, RowGroups
from fir.panel.lags import Panel, build_panel, encode_groups

Names = str | Sequence[str] | None
MAX_CATEGORIES = 200
MAX_CELLS = 100_000_000  # rows times terms; a fit holds several copies
MIN_ZERO_SHARE = 0.05  # of the outcome; from here on its zeros are a mass that a robust fit ignores
NEVER = np.iinfo(np.int64).max
_BOOLEAN_WORDS = {"yes": 1.0, "y": 1.0, "true": 1.0, "no": 0.0, "n": 0.0, "false": 0.0}


@dataclass(frozen=True)
class Observations:
    """Arrays with a value for each row of `panel`, which is sorted. Missing values are NaN."""

    panel: Panel
    outcome: FloatArray
    treatment: FloatArray
    controls: dict[str, FloatArray]
    weights: FloatArray
    clusters: IntArray
    groups: IntArray  # those that have period effects of their own
    threshold: float
    conventional: bool  # see `RowGroups`
    outcome_name: str
    treatment_name: str
    key_names: tuple[str, ...]  # the entity's columns, then the time's
    dropped_rows: dict[str, int]  # rows that could not be sorted, by reason

    def lag_treatment(self, lags: Sequence[int]) -> FloatArray:
        """(lags, rows): the treatment so many periods before."""
        validate_size(len(self.treatment), len(lags) + len(self.controls))
        padded = np.append(self.treatment, np.nan)
        return np.array(
            [padded[self.panel.find_lagged_rows(lag)] if lag else self.treatment for lag in lags]
        )

    @cached_property
    def group_periods(self) -> IntArray:
        """For each row, the code of its pair of group and period."""
        periods = compact_codes(self.panel.periods)
        return (
            compact_codes(periods + self.groups * (periods.max() + 1))
            if self.groups.any()
            else periods
        )

    @cached_property
    def adopted(self) -> IntArray:
        """For each row, the period in which its entity adopts, or `NEVER`."""
        rows = find_adoption_rows(self.treatment, self.panel.entities, self.threshold)
        return np.append(self.panel.periods, NEVER)[rows][self.panel.entities]

    @cached_property
    def adopter(self) -> BoolArray:
        """For each row, whether its entity is seen both without the treatment and with it."""
        entities = self.panel.entities
        before = (self.panel.periods < self.adopted) & ~np.isnan(self.treatment)
        return (np.bincount(entities, before) > 0)[entities] & (self.adopted != NEVER)

    @cached_property
    def is_compliant(self) -> BoolArray:
        """For each row, whether it is untreated before adoption, or still treated after it."""
        return find_compliant_rows(self.treatment, self.panel.entities, self.threshold)

    @cached_property
    def discreteness(self) -> str:
        """Why the typical entity could show no effect while the mean does; else empty."""
        is_known = ~np.isnan(self.outcome)
        values = self.outcome[is_known]
        steps = np.diff(values)[np.diff(self.panel.entities[is_known]) == 0]
        if not len(steps):
            return ""
        if ((values == values.min()) | (values == values.max())).all():
            return "has two values"
        if (values == 0).mean() >= MIN_ZERO_SHARE:
            return "is often zero"
        return "mostly stays the same" if (steps == 0).mean() >= 0.5 else ""

    def split(self, codes: IntArray) -> Observations:
        """The same data, with period effects of its own for each code."""
        return replace(self, groups=compact_codes(self.groups * (codes.max() + 1) + codes))

    def select_group(self, is_member: BoolArray) -> Observations:
        """The entities that have a row in `is_member`, with outcomes in those rows only."""
        entities = self.panel.entities
        rows = np.flatnonzero((np.bincount(entities, is_member) > 0)[entities])
        return replace(
            self,
            panel=Panel(self.panel.frame[rows], entities[rows], self.panel.periods[rows]),
            outcome=np.where(is_member, self.outcome, np.nan)[rows],
            treatment=self.treatment[rows],
            controls={name: values[rows] for name, values in self.controls.items()},
            weights=self.weights[rows],
            clusters=self.clusters[rows],
            groups=self.groups[rows],
        )

    def select_rows(
        self,
        exclusions: dict[str, BoolArray],
        estimator: Estimator,
        entities: IntArray | None = None,
    ) -> tuple[IntArray, RowGroups, dict[str, int]]:
        """The rows to regress on, their grouping, and the number of other rows by reason.

        `exclusions` are a method's own, by reason. `entities` replaces the panel's codes.
        """
        exclusions = {
            "no outcome": np.isnan(self.outcome),
            **exclusions,
            "no value of a control": np.isnan(sum(self.controls.values())),
            "no weight": ~(self.weights > 0),
        }
        keep, left_out = np.ones(len(self.outcome), bool), Counter[str]()
        for reason, is_excluded in exclusions.items():
            left_out[reason] = int((keep & is_excluded).sum())
            keep &= ~is_excluded
        rows = np.flatnonzero(keep)
        all_codes = self.panel.entities if entities is None else entities, self.group_periods
        while True:
            codes = [values[rows] for values in all_codes]
            reason, is_excluded = "alone in its entity or period", _has_total(codes, None, 1)
            if estimator == "poisson" and not is_excluded.any():
                reason = "only zeros in its entity or period"
                is_excluded = _has_total(codes, self.outcome[rows], 0)
            if not is_excluded.any():
                break
            left_out[reason] += int(is_excluded.sum())
            rows = rows[~is_excluded]
        grouping = RowGroups(
            codes[0], codes[1], self.clusters[rows], self.weights[rows], self.conventional
        )
        return rows, grouping, dict(+left_out)


def _has_total(groupings: list[IntArray], values: FloatArray | None, total: int) -> BoolArray:
    """For each row, whether `values` (by default ones) add up to `total` in one of its groups."""
    first, second = ((np.bincount(codes, values) == total)[codes] for codes in groupings)
    return first | second


def build_observations(
    data: Any,
    outcome: str,
    treatment: str,
    *,
    entity: Names,
    time: str | None,
    controls: Names = None,
    weights: str | None = None,
    cluster: Names = None,
    within: Names = None,
    threshold: float | None = None,
    conventional: bool = False,
    carry: Names = None,
) -> Observations:
    """Check and sort the named columns, as `fir.effect` describes them. `carry` are kept too."""
    frame, keys, control_names = to_frame(data), to_names(entity), to_names(controls)
    validate_names(keys, frame.columns)
    time = time or find_time_column(frame, [outcome, treatment, *control_names], keys)
    if not keys or not time:
        raise FirError("An effect is found within entities over time: name `entity` and `time`.")
    roles = [*keys, time, outcome, treatment, *control_names]
    others = [name for names in (weights, cluster, within, carry) for name in to_names(names)]
    validate_names([*roles, *others], frame.columns)
    validate_literal_names([*roles, *others])
    if duplicate := next((name for name in roles if roles.count(name) > 1), None):
        raise FirError(
            f"{duplicate!r} is named twice. The entity, the time, the outcome, the treatment and "
            "each control need a column of their own."
        )
    panel = build_panel(frame.select(to_names([*roles, *others])), keys, time)

    def read_numbers(name: str) -> FloatArray:
        return _to_numbers(panel.frame, name, [*keys, time])

    sizes = read_numbers(weights) if weights else np.ones(panel.frame.height)
    if (sizes < 0).any():
        raise FirError(
            f"The weights in {weights!r} go down to {np.nanmin(sizes):g}. Give none below 0."
        )
    columns: dict[str, FloatArray] = {}
    for name in control_names:
        numeric = frame[name].dtype.is_numeric() or frame[name].dtype == pl.Boolean
        columns |= {name: read_numbers(name)} if numeric else _build_indicators(panel.frame, name)
    values = read_numbers(treatment)
    return Observations(
        panel,
        read_numbers(outcome),
        values,
        columns,
        sizes,
        _encode_clusters(panel, to_names(cluster)),
        encode_groups(panel.frame, to_names(within)),
        choose_threshold(values) if threshold is None else threshold,
        conventional,
        outcome,
        treatment,
        (*keys, time),
        {"no entity or time": dropped_count}
        if (dropped_count := frame.height - panel.frame.height)
        else {},
    )


def format_keys(row: Mapping[str, Any], names: Sequence[str]) -> str:
    """The values of `row` in the columns `names`, as 'id = 3, year = 2020'."""
    return ", ".join(
        f"{name} = {row[name]:.8g}" if isinstance(row[name], float) else f"{name} = {row[name]}"
        for name in names
    )


def validate_size(rows: int, terms: int) -> None:
    if rows * terms > MAX_CELLS:
        raise FirError(
            f"{rows:,} rows by {terms:,} terms is too large: {MAX_CELLS:,} cells is the most. Use "
            "fewer lags, controls or groups, or pass a control of many categories as `within`."
        )


def _to_numbers(frame: pl.DataFrame, name: str, keys: list[str]) -> FloatArray:
    column = frame[name]
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        values = column.cast(pl.Float64)
        is_invalid = values.is_infinite()
        hint = (
            "Make it missing, or mend it. If it is the log of zero, give the outcome without the "
            'log and use estimator="poisson".'
        )
    elif column.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        text = column.cast(pl.String).str.strip_chars().str.to_lowercase()
        values = text.replace_strict(_BOOLEAN_WORDS, default=None, return_dtype=pl.Float64)
        is_invalid = values.is_null() & (text != "")
        hint = "Give a column of numbers, or of yes and no."
    else:
        raise FirError(f"The column {name!r} holds {column.dtype} values. Give it as numbers.")
    if is_invalid.any():
        row = frame.filter(is_invalid).row(0, named=True)
        raise FirError(
            f"The column {name!r} holds {row[name]!r} at {format_keys(row, keys)}. {hint}"
        )
    return values.to_numpy()


def _build_indicators(frame: pl.DataFrame, name: str) -> dict[str, FloatArray]:
    """A column of 0 and 1 for each category but the first. Missing is a category."""
    codes = encode_groups(frame, (name,))
    if codes.max() >= MAX_CATEGORIES:
        raise FirError(
            f"The control {name!r} has {codes.max() + 1:,} categories, and {MAX_CATEGORIES} is "
            "the most. Give it as numbers, or pass it as `within`."
        )
    validate_size(frame.height, int(codes.max()))
    labels = frame[name].gather(np.unique(codes, return_index=True)[1])
    return {f"{name} = {label}": (codes == i) * 1.0 for i, label in enumerate(labels) if i}


def _encode_clusters(panel: Panel, names: tuple[str, ...]) -> IntArray:
    if not names:
        return panel.entities
    codes = encode_groups(panel.frame, names)
    incomplete = [name for name in names if panel.frame[name].has_nulls()]
    if incomplete or ((np.diff(codes) != 0) & (np.diff(panel.entities) == 0)).any():
        problem = "is missing in some rows" if incomplete else "changes within an entity"
        raise FirError(
            f"The cluster {', '.join(incomplete or names)} {problem}. Give each entity one "
            "cluster for all its rows, such as its state."
        )
    return codes
