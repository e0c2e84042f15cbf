"""A panel's rows as (periods, series) arrays, aligned at each series' forecast origin."""

import numpy as np
import polars as pl

from fir.arrays import FloatArray, IntArray
from fir.panel.forecast.smoothing import fill_forward
from fir.panel.lags import Panel

MAX_PERIODS = 5_000  # older values are ignored
MAX_CELLS = 2_000_000  # truncates a few long series among many short ones
MAX_CATEGORIES = 10


class Grid:
    """One column per entity with rows in `observed_rows`. Its history ends at the last of them."""

    def __init__(self, panel: Panel, observed_rows: IntArray, horizon: int) -> None:
        entities, first, counts = np.unique(
            panel.entities[observed_rows], return_index=True, return_counts=True
        )
        self.last_rows = observed_rows[first + counts - 1]
        self.last_periods = panel.periods[self.last_rows]
        lengths = self.last_periods - panel.periods[observed_rows[first]] + 1
        capacity = max(MAX_CELLS, 2 * len(observed_rows)) // len(entities)
        self.period_count, self.horizon = int(min(lengths.max(), MAX_PERIODS, capacity)), horizon
        entity_columns = np.full(panel.entities[-1] + 1, -1)
        entity_columns[entities] = np.arange(len(entities))
        # Each panel row's grid column (-1 if omitted) and grid row (possibly out of range).
        self.columns = entity_columns[panel.entities]
        self.rows = panel.periods - self.last_periods[self.columns] + self.period_count - 1
        in_range = (self.rows >= 0) & (self.rows < self.period_count + horizon)
        self._included = np.flatnonzero(in_range & (self.columns >= 0))

    def pivot_values(self, values: FloatArray | IntArray) -> FloatArray:
        """(period_count + horizon, series), with NaN where the panel has no row."""
        array = np.full((self.period_count + self.horizon, len(self.last_rows)), np.nan)
        array[self.rows[self._included], self.columns[self._included]] = values[self._included]
        return array

    def pivot_phases(self, phases: IntArray, season_length: int) -> IntArray:
        """Each cell's seasonal phase. A cell with no panel row continues from the previous one."""
        t = np.arange(self.period_count + self.horizon)[:, None]
        offsets = self.pivot_values(phases) - t
        offsets = np.nan_to_num(fill_forward(offsets, ~np.isnan(offsets)))
        return (offsets.astype(int) + t) % season_length


def encode_column(column: pl.Series, reference: pl.Series) -> list[FloatArray]:
    """`column` as floats or, for text, one indicator per most frequent value of `reference`."""
    if reference.dtype.is_numeric() or reference.dtype == pl.Boolean:
        values = column.cast(pl.Float64).to_numpy()
        return [np.where(np.isfinite(values), values, np.nan)]
    counts = reference.cast(pl.String).drop_nulls().alias("value").value_counts()
    categories = counts.sort("count", "value", descending=True)["value"][:MAX_CATEGORIES]
    return [(column.cast(pl.String) == value).cast(pl.Float64).to_numpy() for value in categories]


def take_log(values: FloatArray) -> FloatArray:
    return np.log(np.where(values > 0, values, np.nan))
