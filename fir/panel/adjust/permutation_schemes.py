"""Permutation schemes under the null hypothesis of no association."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fir.arrays import BoolArray, IntArray
from fir.core.contingency import encode_cells, renumber_labels
from fir.core.permutation import PermutationTest, run_permutation_test

Swap = Literal["rows", "histories", "blocks", "groups"]

MIN_BLOCKS = 8  # more, and so shorter, blocks reject too often on short or persistent series
MAX_BLOCKS = 64
PILOT_ROWS = 60_000
MIN_SLOTS = 200_000  # a padded table may have this many slots, or four per row if that is more


@dataclass(frozen=True, eq=False)
class PermutationScheme:
    """Each row's unit and time. Units exchange the tested inputs at equal times.

    A unit may have several rows at a time, or none. Without `units`, single rows are permuted.
    """

    swap: Swap
    units: IntArray | None = None
    times: IntArray | None = None

    def run_test(
        self,
        output: NDArray,
        tested: NDArray,
        given: NDArray,
        strata: IntArray | None,
        **options: Any,
    ) -> PermutationTest:
        """Run `run_permutation_test` under this scheme."""
        is_real, length = None, None
        if self.units is not None:
            rows, is_real, length = self._slots
            output, tested, given = (array.T[..., rows].T for array in (output, tested, given))
            strata = None if strata is None else strata[rows]
        if is_real is not None:
            # Padding supplies inputs only. With a constant output in its own cell, it adds no
            # entropy.
            given = np.where(is_real, encode_cells(given)[0] + 1, 0)[:, None]
            output = np.where(is_real, output, output[0])
        data, result = (output, tested, given), None
        if options.get("stop_early") and len(output) > 4 * PILOT_ROWS:
            result = _run_pilot_test(data, strata, length, options)
        result = result or run_permutation_test(*data, strata=strata, length=length, **options)
        return (
            result
            if is_real is None
            else result.scale_drops(len(is_real) / np.count_nonzero(is_real))
        )

    @cached_property
    def _slots(self) -> tuple[IntArray | slice, BoolArray | None, int]:
        """The rows by unit and slot, which slots are not padding, and the slots per unit."""
        assert self.units is not None and self.times is not None
        # Fast path: the rows are already balanced and sorted, apart from at most 1% at the end.
        length = int(np.argmax(self.units != self.units[0])) or len(self.units)
        prefix = slice(len(self.units) // length * length)
        units, times = (array[prefix].reshape(-1, length) for array in (self.units, self.times))
        is_sorted = (units == units[:, :1]).all() and (np.diff(units[:, 0]) > 0).all()
        if is_sorted and (times == times[0]).all() and units.size >= 0.99 * len(self.units):
            return prefix, None, length
        rows, is_real = pad_units(self.units, self.times)
        return rows.ravel(), None if is_real.all() else is_real.ravel(), rows.shape[1]


def _run_pilot_test(
    data: tuple[NDArray, NDArray, NDArray],
    strata: IntArray | None,
    length: int | None,
    options: dict,
) -> PermutationTest | None:
    """Test a subset of the rows. None unless the drop exceeds three times that of every draw."""
    output, tested, given = data
    stride = length or 1
    unit_count = min(len(output) // stride, max(PILOT_ROWS // stride, MAX_BLOCKS))
    slot_count = min(stride, PILOT_ROWS // unit_count)
    rows = (np.arange(unit_count)[:, None] * stride + np.arange(slot_count)).ravel()
    subset = output[rows], tested[rows], given[rows]
    strata = None if strata is None else strata[rows]
    pilot = run_permutation_test(*subset, strata=strata, length=length and slot_count, **options)
    if pilot.p_value is None or pilot.statistic <= 3 * pilot.null.max():
        return None
    # Report the drop on all rows. As a single unit, they need no permutation.
    full = run_permutation_test(
        *data, length=len(output), joint=options.get("joint", False), draws=1
    )
    return replace(pilot, statistic=full.statistic)


def pad_units(units: IntArray, times: IntArray) -> tuple[IntArray, BoolArray]:
    """Arrange the rows by unit and slot, with the same slots for every unit.

    Returns each slot's row, and a mask that is false for padding. A time that a unit lacks is
    filled from its nearest time, and a unit with fewer rows at a time repeats them.
    """
    (units, unit_count), (times, time_count) = renumber_labels(units), renumber_labels(times)
    max_slots = max(4 * len(units), MIN_SLOTS)
    if unit_count * time_count > max_slots:  # little overlap: count time from each unit's start
        pairs, _ = renumber_labels(units * time_count + times)
        first_pairs = np.full(unit_count, len(pairs))
        np.minimum.at(first_pairs, units, pairs)
        times = pairs - first_pairs[units]
        time_count = min(int(times.max()) + 1, max(max_slots // unit_count, 1))
    included = np.flatnonzero(times < time_count)
    keys = (units * time_count + times)[included]
    order, shape = included[np.argsort(keys, kind="stable")], (unit_count, -1)
    sizes: IntArray = np.bincount(keys, minlength=unit_count * time_count)
    if (sizes == sizes[0]).all():
        return order.reshape(shape), np.ones(len(order), bool).reshape(shape)
    starts, sizes = (np.cumsum(sizes) - sizes).reshape(shape), sizes.reshape(shape)
    steps = np.arange(time_count)
    before = np.maximum.accumulate(np.where(sizes > 0, steps, -2 * time_count), axis=1)
    after = np.minimum.accumulate(np.where(sizes > 0, steps, 3 * time_count)[:, ::-1], 1)[:, ::-1]
    nearest_times = np.where(steps - before <= after - steps, before, after)
    nearest = np.arange(unit_count)[:, None], nearest_times
    # The largest groups are truncated if the table would be mostly padding.
    members = np.arange(min(int(sizes.max()), max(max_slots // sizes.size, 1)))
    rows = order[starts[nearest][..., None] + members % sizes[nearest][..., None]]
    return rows.reshape(shape), (members < sizes[..., None]).reshape(shape)


def make_block_scheme(
    periods: IntArray, season: int, memory: float, is_fitted: bool
) -> PermutationScheme:
    """Blocks of time, much longer than `memory`, that are permuted for all entities at once.

    Blocks span complete seasons if possible. If the season `is_fitted` to only a few cycles, its
    phases are permuted instead. Either way, each phase keeps the zero sum that fitting imposed.
    """
    times = periods - periods.min()
    ranks, period_count = renumber_labels(periods)
    times = ranks if times.max() >= 2 * period_count else times
    span = int(times.max()) + 1
    blocks = int(np.clip(span / (12 * memory), MIN_BLOCKS, MAX_BLOCKS))
    # The last block may be short. In a long series it is a remainder that can be dropped.
    length = -(-span // blocks) if 8 * blocks <= span < 100 * blocks else max(span // blocks, 1)
    if span >= (MIN_BLOCKS - 0.5) * season or (is_fitted and season < 7 and span >= 6 * season):
        length = max(min(round(length / season), span // (MIN_BLOCKS * season)), 1) * season
    elif is_fitted and season >= 7:
        cycles, phases = np.divmod(times, season)
        width = max(season // 12, 1)
        return PermutationScheme("blocks", phases // width, cycles * width + phases % width)
    return PermutationScheme("blocks", *np.divmod(times, length))
