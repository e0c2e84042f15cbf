"""A sampler for the permutation tests whose cost hardly depends on the row count.

Permuting single rows preserves the margins of each stratum's table, and makes each entry
hypergeometric given the previous ones. So the table is sampled from its margins (Patefield, 1981).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fir.arrays import FloatArray, IntArray
from fir.core.kernels.draws import Seed, TableLayout, compute_min_entropy, get_random_bits
from fir.core.kernels.jit import kernel, kernel_helper
from fir.core.kernels.table_sums import fill_zeros


class Margin(NamedTuple):
    """The nonzero entries of one margin, sorted by stratum."""

    offsets: IntArray  # each entry's term of the flat table index
    counts: IntArray
    bounds: IntArray  # each stratum's first entry, and then the entry count


def count_margin(stratum: NDArray, offsets: NDArray) -> Margin:
    span = int(offsets.max()) + 1
    entries, counts = np.unique(stratum * span + offsets, return_counts=True)
    return Margin(entries % span, counts, entries.searchsorted(np.arange(stratum.max() + 2) * span))


class _Batch(NamedTuple):
    """Several draws, sampled together so that the loops over them vectorize."""

    counts: NDArray[np.uint32]  # (draws, table size)
    remaining: FloatArray  # (permuted entries, draws) the rows not yet assigned
    scratch: FloatArray  # (7, draws)


class MarginSampler(NamedTuple):
    fixed: Margin
    permuted: Margin
    log_factorial: FloatArray
    observed: NDArray[np.uint32]  # the table of draw 0
    layout: TableLayout

    def sample(self, seed: Seed, first: int, out: NDArray) -> None:
        size = min(32, 1 + 2**18 // self.layout.size)
        counts, scratch = (np.empty((n, self.layout.size), np.uint32) for n in (size, 2))
        batch = _Batch(counts, np.empty((len(self.permuted.counts), size)), np.empty((7, size)))
        _sample_tables(self, seed, first, batch, scratch, out)


@kernel
def _sample_tables(
    sampler: MarginSampler, seed: Seed, first: int, batch: _Batch, scratch: NDArray, out: NDArray
) -> None:
    size = len(batch.counts)
    for draw in range(len(out)):
        if draw % size == 0:
            for b in range(size):
                fill_zeros(batch.counts[b])
            for stratum in range(len(sampler.fixed.bounds) - 1):
                _sample_stratum(stratum, sampler, seed, first + draw, batch)
        counts = batch.counts[draw % size] if first + draw else sampler.observed
        out[draw] = compute_min_entropy(counts, sampler.layout, scratch)


@kernel_helper
def _sample_stratum(
    stratum: int, sampler: MarginSampler, seed: Seed, first: int, batch: _Batch
) -> None:
    """Draw the rows of each fixed entry from the permuted entries, without replacement."""
    fixed, permuted, log_factorial = sampler.fixed, sampler.permuted, sampler.log_factorial
    size, total, u, hits = batch.scratch[0], batch.scratch[1], batch.scratch[2], batch.scratch[3]
    start, stop, unassigned = permuted.bounds[stratum], permuted.bounds[stratum + 1], 0
    per_draw = len(fixed.counts) * len(permuted.counts)
    for j in range(start, stop):
        unassigned += permuted.counts[j]
        for b in range(len(u)):
            batch.remaining[j, b] = permuted.counts[j]
    for i in range(fixed.bounds[stratum], fixed.bounds[stratum + 1]):
        for b in range(len(u)):
            size[b], total[b] = fixed.counts[i], unassigned
        unassigned -= fixed.counts[i]
        for j in range(start, stop):
            successes = batch.remaining[j]
            for b in range(len(u)):
                bits = get_random_bits(seed, (first + b) * per_draw + i * len(permuted.counts) + j)
                u[b] = np.int64(bits >> np.uint64(11)) * 2.0**-53
            parameters = total, successes, size
            _sample_hypergeometric(parameters, u, log_factorial, batch.scratch[4:], hits)
            for b in range(len(u)):
                batch.counts[b, fixed.offsets[i] + permuted.offsets[j]] += int(hits[b])
                total[b] -= successes[b]
                successes[b] -= hits[b]
                size[b] -= hits[b]


@kernel_helper
def _sample_hypergeometric(
    parameters: tuple, u: NDArray, log_factorial: NDArray, scratch: NDArray, out: NDArray
) -> None:
    """Inverse transform sampling of the uniform variates `u`, searching outward from the mode."""
    total, successes, size = parameters
    mode, up, down, pending = scratch[0], scratch[1], scratch[2], 0
    for i in range(len(out)):
        mode[i], up[i] = _find_mode(int(total[i]), int(successes[i]), int(size[i]), log_factorial)
        out[i], down[i], u[i] = mode[i], up[i], u[i] - up[i]
        pending += u[i] >= 0
    step = 0.0
    while pending:
        step, pending = step + 1, 0
        for i in range(len(out)):
            # The 2 x 2 table at the mode. Outside the support, a factor is 0.
            a, b, c = mode[i], successes[i] - mode[i], size[i] - mode[i]
            d = total[i] - a - b - c
            above = up[i] * ((b + 1 - step) * (c + 1 - step) / ((a + step) * (d + step)))
            below = down[i] * ((a + 1 - step) * (d + 1 - step) / ((b + step) * (c + step)))
            remainder = u[i] - above - below
            out[i] += (step if u[i] < above else -step) * ((u[i] >= 0) & (remainder < 0))
            up[i], down[i], u[i] = above, below, remainder
            pending += (remainder >= 0) & (above + below > 1e-18)  # ends despite rounding errors


@kernel_helper
def _find_mode(total: int, successes: int, size: int, log_factorial: NDArray) -> tuple[int, float]:
    """The mode of the hypergeometric distribution, and its probability."""
    if successes == total or size == total:
        return successes + size - total, 1.0
    k, rest = int((successes + 1.0) * (size + 1) / (total + 2)), total - successes - size
    f = log_factorial
    margins = f[successes] + f[total - successes] + f[size] + f[total - size] - f[total]
    return k, np.exp(margins - f[k] - f[successes - k] - f[size - k] - f[rest + k])
