"""Sort rows by entity and time, and find lagged rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fir.arrays import IntArray
from fir.core.contingency import encode_cells
from fir.errors import FirError
from fir.io.periods import Periods, compute_periods


@dataclass(frozen=True)
class Panel:
    """The rows with non-missing keys, sorted, with their entities and periods as integers."""

    frame: pl.DataFrame
    entities: IntArray
    periods: IntArray
    times: Periods | None = None  # None if row order is used as time

    @property
    def step(self) -> str:
        return self.times.step if self.times else "1 row"

    @cached_property
    def _run_offsets(self) -> IntArray:
        """Each row's offset in its run of consecutive periods of one entity."""
        rows = np.arange(len(self.periods))
        starts = rows.copy()
        starts[1:] *= (np.diff(self.periods) != 1) | (np.diff(self.entities) != 0)
        return rows - np.maximum.accumulate(starts)

    @cached_property
    def _has_gaps(self) -> bool:
        return bool((np.diff(self.periods) != 1)[np.diff(self.entities) == 0].any())

    @cached_property
    def _index(self) -> tuple[NDArray, NDArray, NDArray]:
        # A key made of period ranks stays below the squared row count for any time span.
        distinct, ranks = np.unique(self.periods, return_inverse=True)
        return distinct, ranks, self.entities * len(distinct) + ranks

    def find_lagged_rows(self, lag: int) -> IntArray:
        """For each row, its entity's row `lag` steps earlier, or -1 if there is none."""
        if lag > np.ptp(self.periods):
            return np.full(len(self.periods), -1)
        lagged_rows = np.arange(-lag, len(self.periods) - lag)
        outside_run = np.flatnonzero(self._run_offsets < lag)
        may_span_gap = self._has_gaps and lag > 1
        lagged_rows[outside_run] = self.find_rows(outside_run, -lag) if may_span_gap else -1
        return lagged_rows

    def find_rows(self, rows: IntArray, offsets: IntArray | int) -> IntArray:
        """For each of `rows`, its entity's row `offsets` steps later, or -1 if there is none."""
        targets = self.periods[rows] + offsets
        if self._has_gaps:
            distinct, ranks, keys = self._index
            target_keys = keys[rows] - ranks[rows] + np.searchsorted(distinct, targets)
            matches = np.searchsorted(keys, target_keys)
        else:
            matches = rows + offsets
        matches = matches.clip(0, len(self.periods) - 1)
        is_same_entity = self.entities[matches] == self.entities[rows]
        return np.where(is_same_entity & (self.periods[matches] == targets), matches, -1)


def build_panel(
    frame: pl.DataFrame, entity: tuple[str, ...], time: str | None, reference: Panel | None = None
) -> Panel:
    """Sort `frame` by `entity` and `time`. Without `time`, an entity's rows keep their order.

    `reference` is the panel of a fitted model, whose time step new rows must use.
    """
    keys = [*entity, time] if time else list(entity)
    for key in keys:
        if frame.height and frame[key].null_count() == frame.height:
            raise FirError(f"The column {key!r} is missing in every row.")
    if keys:
        frame = frame.drop_nulls(keys).drop_nans([k for k in keys if frame[k].dtype.is_float()])
    if frame.is_empty():
        raise FirError(
            f"No row has a value for {' and '.join(keys)}." if keys else "There are no rows."
        )
    entities = encode_groups(frame, entity)
    if time is None:
        order = np.argsort(entities, kind="stable")
        entities = entities[order]
        offsets = np.arange(len(order)) - np.searchsorted(entities, entities)
        return Panel(frame[order], entities, offsets)
    times = compute_periods(frame[time], entities, reference.times if reference else None)
    changes = np.diff(entities)
    if (
        not times.excluded_count
        and ((changes > 0) | (changes == 0) & (np.diff(times.steps) > 0)).all()
    ):
        # Already sorted. Copy the rows anyway: `frame` may share the caller's arrays.
        return Panel(frame[np.arange(frame.height)], entities, times.steps, times)
    order = np.lexsort((times.steps, entities))
    order = order[times.steps[order] >= 0]
    times = times.take(order)
    panel = Panel(frame[order], entities[order], times.steps, times)
    _validate_unique_keys(panel, keys)
    return panel


def encode_groups(frame: pl.DataFrame, columns: tuple[str, ...]) -> IntArray:
    """Number the distinct combinations of `columns` from 0, in sorted order. Null is a value."""
    if not columns:
        return np.zeros(frame.height, np.int64)
    first = frame[columns[0]]
    if len(columns) == 1 and first.dtype.is_integer() and len(first) and not first.has_nulls():
        values = first.to_numpy()
        if (values[1:] >= values[:-1]).all():
            return np.concatenate([[0], np.cumsum(values[1:] != values[:-1])])
    distinct = frame.select(columns).unique().sort(columns).with_row_index("@code")
    joined = frame.select(columns).join(
        distinct, on=columns, how="left", nulls_equal=True, maintain_order="left"
    )
    return joined["@code"].to_numpy().astype(np.int64)


def combine_codes(*codes: NDArray) -> IntArray:
    """Number the distinct combinations of the (n,) arrays `codes` from 0."""
    return encode_cells(np.array(codes).T)[0]


def _validate_unique_keys(panel: Panel, keys: list[str]) -> None:
    duplicates = np.flatnonzero((np.diff(panel.entities) == 0) & (np.diff(panel.periods) == 0))
    if len(duplicates):
        row = panel.frame.select(keys).row(int(duplicates[0]), named=True)
        key_values = ", ".join(f"{name} = {value}" for name, value in row.items())
        raise FirError(
            f"Duplicate rows: {key_values} occurs more than once ({len(duplicates):,} repeated in "
            "all). Each entity needs one row per time: remove the duplicates, or name the column "
            "that distinguishes them as the entity."
        )
