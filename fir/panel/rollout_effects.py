"""Compare each adopter of a treatment with its predicted untreated outcome."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fir.arrays import BoolArray, FloatArray, IntArray
from fir.core.placebos import predict_untreated
from fir.errors import FirError
from fir.io.frames import to_frame, to_names, validate_names
from fir.panel.effects.adoption import choose_threshold, find_adoption_rows, find_compliant_rows
from fir.panel.lags import build_panel

MAX_EMPTY_CELLS = 20_000_000
_RESULT_COLUMNS = (
    *("adopted", "estimate", "low", "high", "detectable", "actual", "expected"),
    *("periods_before", "periods_after", "averaged"),
)


def rollouts(
    frame: Any,
    outcome: str,
    treatment: str,
    *,
    entity: str | Sequence[str],
    time: str,
    controls: str | Sequence[str] = (),
    threshold: float | None = None,
    lag: int = 1,
    periods: int = 3,
    level: float = 0.9,
    by_period: bool = False,
) -> pl.DataFrame:
    """Estimate the effect of adopting `treatment` on each adopter's `outcome`, in its units.

    Args:
        frame, entity, time: A Polars or pandas frame or a dict of columns, and its key columns.
        controls: Numeric columns that predict the outcome or its variance, such as size.
        threshold: The treatment value above which an entity has adopted; by default 0.5 for a
            share or a binary treatment, and else the median.
        lag, periods: The estimate averages `periods` periods, from `lag` after adoption. Periods
            in which the treatment has ended are excluded.
        level: The coverage of the interval, calibrated on entities that had not adopted.
        by_period: Return a row per adopter and period instead, for plotting.

    Returns:
        A row per adopter: the entity, `adopted`, `estimate` (`actual` minus `expected`), `low`,
        `high`, and `detectable`, the smallest decrease that is detected with 80% power. They are
        null with fewer than two `periods_before` or no `periods_after`.
    """
    frame, keys, controls = to_frame(frame), to_names(entity), to_names(controls)
    variables = [outcome, treatment, *controls]
    columns = [*keys, time, *variables]
    validate_names(columns, frame.columns)
    if not keys or len(set(columns)) < len(columns):
        raise FirError("Name a different column for the entity, time, outcome and each input.")
    if reserved := [name for name in (*keys, time) if name in _RESULT_COLUMNS]:
        raise FirError(f"Rename the column {reserved[0]!r}: the result has one of that name.")
    for name in variables:
        if not (frame[name].dtype.is_numeric() or frame[name].dtype == pl.Boolean):
            raise FirError(f"The column {name!r} must hold numbers or booleans.")
    if lag < 0 or periods < 1 or lag + periods > 1_000 or not 0 < level < 1:
        raise FirError(
            "`lag` must be at least 0, `periods` at least 1, their sum at most 1,000, and `level` "
            f"between 0 and 1. They are {lag}, {periods} and {level}."
        )
    adopters = Adopters.find(frame.select(columns), treatment, keys, time, threshold)
    if not len(adopters.rows):
        raise FirError(
            f"No entity goes from untreated to treated: {treatment!r} never rises above "
            f"{adopters.threshold:g} after an entity's first record. Give another threshold."
        )
    horizons = lag + periods
    gaps, paths = adopters.compare(outcome, controls, range(lag, horizons), horizons, level)
    if gaps["low"].null_count() == gaps.height:
        raise FirError(
            f"No roll-out can be estimated. That needs an adopter with two periods of {outcome!r} "
            f"before adoption and one from {lag} after it while still treated, and at least five "
            "entities that had not adopted by then (more if there are few periods)."
        )
    return paths if by_period else gaps


@dataclass(frozen=True)
class Adopters:
    """A panel as a matrix of entities by periods, with the entities observed to adopt."""

    frame: pl.DataFrame
    keys: tuple[str, ...]
    time: str
    threshold: float
    cells: tuple[IntArray, IntArray]  # each row's entity and period
    is_untreated: BoolArray  # (entities, periods)
    rows: IntArray  # each adopter's adoption row
    is_compliant: BoolArray  # by row; false in a transient crossing and after the treatment ends

    @classmethod
    def find(
        cls,
        frame: pl.DataFrame,
        treatment: str,
        keys: tuple[str, ...],
        time: str,
        threshold: float | None,
    ) -> Adopters:
        panel = build_panel(frame, keys, time)
        cells = entities, periods = panel.entities, panel.periods - panel.periods.min()
        entity_count, period_count = int(entities.max()) + 1, int(periods.max()) + 1
        if entity_count * period_count > 10 * len(entities) + MAX_EMPTY_CELLS:
            raise FirError(
                f"The entities share too few of the {period_count:,} periods of {time!r} to be "
                "compared. Round the time to a longer step, such as days or months."
            )
        dose = _to_finite_floats(panel.frame[treatment])
        threshold = choose_threshold(dose) if threshold is None else threshold
        rows = find_adoption_rows(dose, entities, threshold)
        # An entity is known to be untreated up to its last observation before adoption.
        end_rows = np.where(rows < 0, len(entities), rows)[entities]
        is_before = ~np.isnan(dose) & (np.arange(len(entities)) < end_rows)
        last_untreated = np.full(entity_count, -1)
        np.maximum.at(last_untreated, entities[is_before], periods[is_before])
        is_untreated = np.arange(period_count) <= last_untreated[:, None]
        rows = rows[(rows >= 0) & (last_untreated >= 0)]
        is_compliant = find_compliant_rows(dose, entities, threshold)
        return cls(panel.frame, keys, time, threshold, cells, is_untreated, rows, is_compliant)

    def compare(
        self, outcome: str, controls: Sequence[str], averaged: range, horizons: int, level: float
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return a frame with a row per adopter, and one with a row per adopter and period."""
        entities, periods = self.cells
        adopters, adoption_periods = entities[self.rows], periods[self.rows]
        outcomes = self._pivot_column(outcome)
        outcomes[entities[~self.is_compliant], periods[~self.is_compliant]] = np.nan
        prediction = predict_untreated(
            outcomes,
            np.array([self._pivot_column(name) for name in controls]),
            self.is_untreated,
            adopters,
            adoption_periods,
            averaged=averaged,
            horizons=horizons,
            level=level,
        )
        gap = prediction.actual - prediction.expected
        gaps = self.frame[self.rows].select(
            *self.keys,
            adopted=self.time,
            estimate=gap,
            low=gap - prediction.margin,
            high=gap + prediction.margin,
            detectable=prediction.detectable,
            actual=prediction.actual,
            expected=prediction.expected,
            periods_before=prediction.before,
            periods_after=prediction.averaged.sum(axis=1),
        )
        path_rows = np.flatnonzero(np.isin(entities, adopters))
        adopter_indices = np.searchsorted(adopters, entities[path_rows])
        event_times = periods[path_rows] - adoption_periods[adopter_indices]
        is_in_horizon = (event_times >= 0) & (event_times < horizons)
        cells = adopter_indices, np.where(is_in_horizon, event_times, 0)
        expected = np.where(is_in_horizon, prediction.path[cells], np.nan)
        paths = self.frame[path_rows].select(
            *self.keys,
            self.time,
            actual=_to_finite_floats(self.frame[outcome])[path_rows],
            expected=expected,
            low=expected - prediction.path_margin[cells],
            high=expected + prediction.path_margin[cells],
            averaged=is_in_horizon & prediction.averaged[cells],
        )
        return gaps.fill_nan(None), paths.fill_nan(None)

    def _pivot_column(self, name: str) -> FloatArray:
        matrix = np.full(self.is_untreated.shape, np.nan)
        matrix[self.cells] = _to_finite_floats(self.frame[name])
        return matrix


def _to_finite_floats(column: pl.Series) -> FloatArray:
    """`column` as floats, with NaN for an infinite value such as the log of zero."""
    values = column.cast(pl.Float64).to_numpy()
    return np.where(np.isfinite(values), values, np.nan)
