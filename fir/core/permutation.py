"""Permutation tests of whether inputs lower the output's entropy, conditional on other inputs.

Rows form units, units form groups, and each draw permutes the tested inputs among the units of
each group. A unit is one row, or one entity's history.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fir.arrays import FloatArray, IntArray
from fir.core.contingency import encode_cells, renumber_labels, validate_count, validate_labels
from fir.core.kernels.draws import CountingSampler, ScanningSampler, TableLayout, Units
from fir.core.kernels.jit import run_in_chunks
from fir.core.kernels.margins import MarginSampler, count_margin
from fir.core.kernels.table_sums import build_nlogn_table, get_fixed_point_scale
from fir.errors import FirError

MIN_MOVABLE = 0.5
MAX_DRAWS = 10_000_000
PILOT_DRAWS = 99
EARLY_STOP_THRESHOLD = 5_000_000  # rows x draws

# Estimated costs, from which the fastest sampler is chosen.
SHUFFLE_ROW_NS = 0.9  # to shuffle and count one row
SCAN_ROW_NS = 2.0  # to scan one row of one tested column
TABLE_ENTRY_NS = 0.3  # to score one table entry for one tested column
MARGIN_ENTRY_NS = 12.0  # to sample one entry of a stratum's table from its margins


@dataclass(frozen=True, eq=False)
class PermutationTest:
    statistic: float  # the observed entropy drop, in bits
    null: FloatArray  # (draws,)
    p_value: float | None  # (1 + hits) / (1 + draws); None if `movable` is under MIN_MOVABLE
    p_error: float | None  # its Monte Carlo standard error
    movable: float  # the share of rows in groups of at least two units

    def scale_drops(self, factor: float) -> Self:
        return replace(self, statistic=self.statistic * factor, null=self.null * factor)


def run_permutation_test(
    output: ArrayLike,
    tested: ArrayLike,
    conditioning: ArrayLike,
    *,
    joint: bool = False,
    strata: ArrayLike | None = None,
    entities: ArrayLike | None = None,
    times: ArrayLike | None = None,
    length: int | None = None,
    draws: int = 9999,
    seed: int = 0,
    stop_early: bool = False,
) -> PermutationTest:
    """Test whether `tested` (n, t) lowers the entropy of `output` (n,) given `conditioning` (n, g).

    All arrays contain integer labels; g may be 0. The statistic is the largest drop of one tested
    column, or if `joint` the drop of all together. Rows are permuted within `strata`. With
    `entities` and `times`, histories are permuted instead, among entities with the same times and
    strata. `length` replaces both for contiguous histories of that many rows. With `stop_early`, a
    slow test ends after PILOT_DRAWS if over a fifth of them are hits.
    """
    y, class_count = renumber_labels(validate_labels(output, "output", ndim=1))
    n = len(y)
    tested = validate_labels(tested, "tested", ndim=2, row_count=n)
    if tested.shape[1] == 0:
        raise FirError("`tested` has no columns, so there are no inputs to test.")
    if validate_count(draws, "draws") > MAX_DRAWS:
        raise FirError(f"`draws` is {draws:,}, and the limit is {MAX_DRAWS:,}.")
    state = np.random.SeedSequence(validate_count(seed, "seed", 0)).generate_state(1, np.uint64)[0]
    cell, _ = encode_cells(validate_labels(conditioning, "conditioning", ndim=2, row_count=n))
    order: NDArray | slice = slice(None)
    if length and strata is None:
        starts = np.arange(0, n + 1, length, dtype=np.uint32)
        units, movable = Units(starts, np.zeros(len(starts) - 1, np.uint32)), float(length < n)
    else:
        if length:
            entities, times = np.divmod(np.arange(n), length)
        order, units, movable = _group_units(n, strata, entities, times)
    nlogn, x = build_nlogn_table(n), tested.T[:, order].T
    sampler, draw_ns = _choose_sampler(y[order], class_count, x, cell[order], joint, units, nlogn)
    entropies = np.empty(1 + draws, np.int64)

    def run_draws(start: int, stop: int) -> None:
        out = entropies[start:stop]
        cost_ns = len(out) * draw_ns
        run_in_chunks(lambda a, b: sampler.sample(state, start + a, out[a:b]), len(out), cost_ns)

    pilot = min(draws, PILOT_DRAWS) if stop_early and n * draws > EARLY_STOP_THRESHOLD else draws
    run_draws(0, 1 + pilot)
    if pilot == draws or 5 * np.count_nonzero(entropies[1 : 1 + pilot] <= entropies[0]) > pilot:
        entropies, draws = entropies[: 1 + pilot], pilot
    else:
        run_draws(1 + pilot, 1 + draws)
    pair, _ = renumber_labels(cell * class_count + y)
    baseline = nlogn[np.bincount(cell)].sum() - nlogn[np.bincount(pair)].sum()
    drops = np.maximum(baseline - entropies, 0) / (get_fixed_point_scale(n) * n)
    statistic, null = float(drops[0]), drops[1:]
    if movable < MIN_MOVABLE:
        return PermutationTest(statistic, null, None, None, movable)
    # A tie counts as a hit, and different tables can tie up to rounding error.
    p = (1 + np.count_nonzero(null >= statistic - 1e-12)) / (1 + draws)
    return PermutationTest(statistic, null, float(p), float(np.sqrt(p * (1 - p) / draws)), movable)


def _group_units(
    n: int, strata: ArrayLike | None, entities: ArrayLike | None, times: ArrayLike | None
) -> tuple[NDArray, Units, float]:
    """The order of the `n` rows by group, unit and time; the units; and the movable share."""

    def encode_labels(labels: ArrayLike, name: str) -> tuple[IntArray, int]:
        return renumber_labels(validate_labels(labels, name, ndim=1, row_count=n))

    stratum, _ = encode_labels(np.zeros(n, int) if strata is None else strata, "strata")
    if entities is None and times is None:
        order, length, group = np.arange(n), np.ones(n, int), stratum
    elif entities is None or times is None:
        raise FirError("Permuting histories needs both `entities` and `times`.")
    else:
        entity, _ = encode_labels(entities, "entities")
        time, period_count = encode_labels(times, "times")
        order = np.argsort(entity * period_count + time, kind="stable")
        is_duplicate = np.diff((entity * period_count + time)[order]) == 0
        if is_duplicate.any():
            a, b = order[is_duplicate.argmax() :][:2]
            raise FirError(f"Rows {a} and {b} have the same entity and time. Keep one of them.")
        length = np.bincount(entity)
        group = _encode_sequences((stratum * period_count + time)[order], length)
    by_group = np.argsort(group.astype(np.min_scalar_type(group.max())), kind="stable")
    sizes, old_start = np.bincount(group), (length.cumsum() - length)[by_group]
    length, group = length[by_group], group[by_group]
    start, group_start = np.append(0, length.cumsum()), (sizes.cumsum() - sizes)[group]
    order = order[np.arange(n) + np.repeat(old_start - start[:-1], length)]
    units = Units(start.astype(np.uint32), group_start.astype(np.uint32))
    return order, units, float(length[sizes[group] > 1].sum() / n)


def _encode_sequences(values: IntArray, lengths: IntArray) -> IntArray:
    """Split `values` into consecutive sequences of `lengths`, and number the distinct ones."""
    starts, codes, next_code = lengths.cumsum() - lengths, np.empty(len(lengths), np.int64), 0
    for length in np.unique(lengths):
        indices = np.flatnonzero(lengths == length)
        sequences = values[starts[indices, None] + np.arange(length)].view(f"V{8 * length}").ravel()
        distinct, inverse = np.unique(sequences, return_inverse=True)
        codes[indices], next_code = next_code + inverse, next_code + len(distinct)
    return codes


def _choose_sampler(
    y: IntArray,
    class_count: int,
    tested: NDArray,
    cell: IntArray,
    joint: bool,
    units: Units,
    nlogn: NDArray,
) -> tuple[CountingSampler | ScanningSampler | MarginSampler, float]:
    """The fastest sampler, and its nanoseconds per draw. All sample the same distribution."""
    n, conditioning_cells = len(y), int(cell.max()) + 1
    x, tested_cells = encode_cells(tested)
    cell_rows = np.empty(tested_cells, np.intp)  # one row of each tested cell
    cell_rows[x] = np.arange(n)
    classes = (
        [np.arange(tested_cells)] if joint else [renumber_labels(c)[0] for c in tested[cell_rows].T]
    )
    columns, stride = np.array(classes, np.uint32), class_count * conditioning_cells
    table_cost = len(columns) * tested_cells * stride * TABLE_ENTRY_NS
    scan_cost = len(columns) * n * SCAN_ROW_NS
    if scan_cost < table_cost:
        pair, _ = renumber_labels(cell * class_count + y)
        order = np.argsort(pair, kind="stable")
        runs = np.array([order, cell[order], pair[order]], np.uint32)
        return ScanningSampler(units, runs, columns.take(x, axis=1), nlogn), scan_cost

    levels, size = columns.max(axis=1).astype(np.int64) + 1, tested_cells * stride
    layout = TableLayout(columns, levels, class_count, conditioning_cells, size, nlogn)
    fixed, permuted = y * conditioning_cells + cell, x * stride
    if len(units.group_start) == n:  # units are single rows, so only the margins matter
        stratum, _ = renumber_labels(units.group_start)
        margins = count_margin(stratum, fixed), count_margin(stratum, permuted)
        cost = float(np.diff(margins[0].bounds) @ np.diff(margins[1].bounds)) * MARGIN_ENTRY_NS
        # A smaller speedup would not offset the seconds that this kernel takes to compile.
        if 4 * cost < n * SHUFFLE_ROW_NS:
            log_factorial = np.append(0, np.log(np.arange(1, n + 1)).cumsum())
            observed = np.bincount(fixed + permuted, minlength=size).astype(np.uint32)
            return MarginSampler(*margins, log_factorial, observed, layout), cost + table_cost
    return CountingSampler(units, fixed, permuted, layout), n * SHUFFLE_ROW_NS + table_cost
