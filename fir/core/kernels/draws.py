"""Samplers for the permutation tests that shuffle units.

`sampler.sample(seed, first, out)` fills `out` with N x H(output | conditioning, tested) in fixed
point, minimized over the tested columns, for the draws from `first` on. Draw 0 is the observed
data. A draw depends only on the seed and its index, so the thread count changes no result.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fir.arrays import IntArray
from fir.core.kernels.jit import kernel, kernel_helper
from fir.core.kernels.table_sums import fill_zeros, sum_axis, sum_nlogn

Seed = np.uint64


class Units(NamedTuple):
    """The row ranges that are permuted. The units of one group are adjacent and exchangeable."""

    start: NDArray[np.uint32]  # each unit's first row, and then the row count
    group_start: NDArray[np.uint32]  # for each unit, the first unit of its group


class TableLayout(NamedTuple):
    """A draw's contingency table, of shape (tested cells, output classes, conditioning cells)."""

    columns: NDArray[np.uint32]  # (t, tested cells) each tested column's class in each cell
    levels: IntArray  # (t,)
    class_count: int
    conditioning_cells: int
    size: int
    nlogn: IntArray


class CountingSampler(NamedTuple):
    """Counts each draw's table. A row's index in it is its `fixed` plus its donor's `permuted`."""

    units: Units
    fixed: NDArray
    permuted: NDArray
    layout: TableLayout

    def sample(self, seed: Seed, first: int, out: NDArray) -> None:
        units, fixed, permuted, layout = self
        # Increments of one counter by consecutive rows are serialized. Spreading the rows over
        # several copies of a small table lets the increments overlap.
        copy_count = 4 if 16 * layout.size < len(fixed) else 1
        counts = np.empty(copy_count * layout.size, np.uint32)
        dtype = np.uint16 if len(counts) <= 2**16 else np.uint32  # halves the memory traffic
        sampler = CountingSampler(units, fixed.astype(dtype), permuted.astype(dtype), layout)
        for copy in range(1, copy_count):
            sampler.fixed[copy::copy_count] += copy * layout.size
        donor, scratch = np.empty_like(units.group_start), np.empty((3, layout.size), np.uint32)
        _count_draws(sampler, seed, first, (donor, counts, scratch), out)


@kernel
def _count_draws(
    sampler: CountingSampler, seed: Seed, first: int, buffers: tuple[NDArray, ...], out: NDArray
) -> None:
    units, fixed, permuted, layout = sampler
    start, (donor, counts, scratch) = units.start, buffers
    for draw in range(len(out)):
        _shuffle_units(units, seed, first + draw, donor)
        fill_zeros(counts)
        if len(donor) == len(fixed):  # single rows need no inner loop
            for i in range(len(fixed)):
                counts[fixed[i] + permuted[donor[i]]] += 1
        else:
            row, one = np.uint64(0), np.uint64(1)
            for unit in range(len(donor)):
                source, stop = np.uint64(donor[unit]), np.uint64(start[unit + 1])
                while row < stop:  # on short histories this compiles to faster code than a `for`
                    counts[fixed[row] + permuted[source]] += 1
                    row, source = row + one, source + one
        sum_axis(counts, len(counts) // layout.size, layout.size, scratch[2])
        out[draw] = compute_min_entropy(scratch[2], layout, scratch)


class ScanningSampler(NamedTuple):
    """Scores each draw without a table, for tested columns with many classes."""

    units: Units
    runs: NDArray  # (3, n) row, conditioning cell and (cell, output) pair, sorted by pair
    columns: NDArray  # (t, n)
    nlogn: IntArray

    def sample(self, seed: Seed, first: int, out: NDArray) -> None:
        scratch = np.empty((4, self.runs.shape[1]), np.uint32)
        _scan_draws(self, seed, first, np.empty_like(self.units.group_start), scratch, out)


@kernel
def _scan_draws(
    sampler: ScanningSampler, seed: Seed, first: int, donor: NDArray, scratch: NDArray, out: NDArray
) -> None:
    units, runs, columns, nlogn = sampler
    start, rows, source, permuted = units.start, runs[0], scratch[0], scratch[1]
    for draw in range(len(out)):
        _shuffle_units(units, seed, first + draw, donor)
        for unit in range(len(donor)):
            for i in range(start[unit + 1] - start[unit]):
                source[start[unit] + i] = donor[unit] + i
        for column in range(len(columns)):
            for i in range(len(rows)):
                permuted[i] = columns[column, source[rows[i]]]
            entropy = _scan_runs(runs[1], permuted, nlogn, scratch[2], scratch[3])
            entropy -= _scan_runs(runs[2], permuted, nlogn, scratch[2], scratch[3])
            if column == 0 or entropy < out[draw]:
                out[draw] = entropy


@kernel_helper
def _scan_runs(run: NDArray, x: NDArray, nlogn: NDArray, counts: NDArray, last_run: NDArray) -> int:
    """Sum n log n over the counts of each value of `x` within each run."""
    total = 0
    fill_zeros(counts)
    for i in range(len(x)):
        n = np.uint32(counts[x[i]] * (last_run[x[i]] == run[i]))
        counts[x[i]], last_run[x[i]] = n + 1, run[i]
        total += nlogn[np.uint32(n + 1)] - nlogn[n]
    return total


@kernel_helper
def _shuffle_units(units: Units, seed: Seed, draw: int, donor: NDArray) -> None:
    """Set `donor` to the first row of a random unit of the same group (inside-out Fisher-Yates)."""
    start, group_start, shift = units.start, units.group_start, np.uint64(32)
    for i in range(len(donor)):
        bits, span = get_random_bits(seed, draw * len(donor) + i), np.uint32(i + 1 - group_start[i])
        # (bits x span) >> 64, from products that fit in 64 bits.
        offset = ((bits >> shift) * span + (np.uint32(bits) * span >> shift)) >> shift
        donor[i] = np.uint32(group_start[i] + offset) if draw else np.uint32(i)
    for i in range(len(donor)):
        j = donor[i]
        donor[i] = donor[j]
        donor[j] = start[i]


@kernel_helper
def get_random_bits(seed: Seed, index: int) -> np.uint64:
    """Element `index` of the SplitMix64 stream. It is stateless, so it vectorizes."""
    z = seed + np.uint64(index) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel_helper
def compute_min_entropy(counts: NDArray, layout: TableLayout, scratch: NDArray) -> int:
    """Score each tested column's marginal of `counts`. Overwrites `scratch[:2]`."""
    minimum, stride = 2**63 - 1, layout.class_count * layout.conditioning_cells
    for column in range(len(layout.levels)):
        joint = counts
        if len(layout.levels) > 1:
            joint = scratch[0][: layout.levels[column] * stride]
            fill_zeros(joint)
            for j in range(layout.columns.shape[1]):
                source, target = counts[j * stride :], joint[layout.columns[column, j] * stride :]
                for i in range(stride):
                    target[i] += source[i]
        totals = scratch[1][: layout.levels[column] * layout.conditioning_cells]
        sum_axis(joint, layout.class_count, layout.conditioning_cells, totals)
        entropy = sum_nlogn(totals, layout.nlogn) - sum_nlogn(joint, layout.nlogn)
        minimum = entropy if entropy < minimum else minimum
    return minimum
