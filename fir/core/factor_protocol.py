"""The major-factor protocol of the entropy guidelines paper. Entropies are in nats.

Each entropy is compared with that of an equally large table in which noise (the same column,
permuted) replaces an input, so the bias of sparse tables cancels.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fir.arrays import FloatArray, IntArray
from fir.core.contingency import compute_conditional_entropy, renumber_labels
from fir.core.permutation import PermutationTest, run_permutation_test

TestFunction = Callable[..., PermutationTest]

NATS_PER_BIT = float(np.log(2))
ALPHA = 0.05
RELIABLE_CELL_COUNT = 10  # mean rows per cell, below which estimates are biased


@dataclass(frozen=True)
class Factor:
    """One input or a pair, tested against noise."""

    members: tuple[int, ...]
    entropy: float
    information: float  # plug-in I(output; members)
    low: float  # `low` to `high` is the 95% null interval of `information`
    high: float
    drop: float  # `information` minus its null mean
    successive_drop: float  # for a pair, the drop of the weaker member given the other
    part_drop: float | None  # for a pair, the drop of the weaker member given noise
    p_value: float | None  # of the successive drop
    cell_count: float  # rows per cell of the table, members x output
    confirmed: bool  # criterion C1: `information` exceeds `high`
    major: bool = False


def confirm_factor(
    output: NDArray, members: NDArray, test: TestFunction = run_permutation_test, **options: Any
) -> Factor:
    """Run the C1 test on the columns `members` (n, k) jointly. `options` are passed to `test`."""
    result = test(output, members, members[:, :0], joint=True, **options)
    low, high = np.quantile(result.null, [0.025, 0.975])
    table_size = np.prod([float(renumber_labels(column)[1]) for column in (output, *members.T)])
    return Factor(
        members=tuple(range(members.shape[1])),
        entropy=compute_conditional_entropy(output, members) * NATS_PER_BIT,
        information=result.statistic * NATS_PER_BIT,
        low=float(low) * NATS_PER_BIT,
        high=float(high) * NATS_PER_BIT,
        drop=_compute_net_drop(result),
        successive_drop=_compute_net_drop(result),
        part_drop=None,
        p_value=result.p_value,
        cell_count=float(len(output) / table_size),
        confirmed=result.p_value is not None and bool(result.statistic > high + 1e-12),
    )


def find_factors(
    inputs: NDArray,
    output: NDArray,
    *,
    ratio: float = 10,
    min_share: float = 0.01,
    draws: int = 199,
    seed: int = 0,
    test: TestFunction = run_permutation_test,
) -> list[Factor]:
    """Test every column of `inputs` (n, d), then every pair.

    A major factor is confirmed, and its successive drop is at least `min_share` of the output's
    entropy and significant after Bonferroni correction within its order. A pair must also
    interact: its successive drop is at least `ratio` times its `part_drop`.
    """
    test = partial(test, draws=draws, seed=seed)
    min_drop = min_share * compute_conditional_entropy(output, inputs[:, :0]) * NATS_PER_BIT
    permutation = np.random.default_rng(seed).permutation(len(output))
    factors = []
    for order in (1, 2):
        subsets = list(combinations(range(inputs.shape[1]), order))
        for members in subsets:
            x = inputs[:, members]
            factor, is_major = confirm_factor(output, x, test), True
            if order == 2:
                results = [test(output, x[:, [m]], x[:, [1 - m]]) for m in (0, 1)]
                weaker = int(_compute_net_drop(results[1]) < _compute_net_drop(results[0]))
                with_noise = test(output, x[:, [weaker]], x[permutation][:, [1 - weaker]])
                drop, part_drop = _compute_net_drop(results[weaker]), _compute_net_drop(with_noise)
                p = results[weaker].p_value
                factor = replace(factor, successive_drop=drop, part_drop=part_drop, p_value=p)
                # `part_drop` may be near 0 by chance, so its null SD is a lower bound.
                null_sd = float(with_noise.null.std()) * NATS_PER_BIT
                is_major = drop >= ratio * max(part_drop, null_sd)
            is_significant = (factor.p_value or 1) <= max(ALPHA / len(subsets), 1 / (draws + 1))
            is_major &= factor.confirmed and is_significant and factor.successive_drop >= min_drop
            factors.append(replace(factor, members=members, major=bool(is_major)))
    return factors


def _compute_net_drop(result: PermutationTest) -> float:
    return (result.statistic - float(result.null.mean())) * NATS_PER_BIT


def compute_successive_drop(output: NDArray, members: NDArray) -> float:
    """The smallest plug-in entropy drop of one column of `members` (n, k), given the others."""
    subsets = (np.delete(members, m, axis=1) for m in range(members.shape[1]))
    min_entropy = min(compute_conditional_entropy(output, subset) for subset in subsets)
    return (min_entropy - compute_conditional_entropy(output, members)) * NATS_PER_BIT


@dataclass(frozen=True)
class BinRanges:
    """One entry per occupied class of the output."""

    bins: IntArray
    rows: IntArray
    entropy: FloatArray  # of the sample labels in the bin
    low: FloatArray  # `low` to `high` is its 95% interval if the samples do not differ
    high: FloatArray
    commonest: IntArray  # the most overrepresented sample


def compute_bin_ranges(
    output: NDArray, sample: NDArray, draws: int = 999, seed: int = 0
) -> BinRanges:
    """Compare the classes of `sample` (n,) within each class of `output` (n,)."""
    (y, bin_count), (x, sample_count) = renumber_labels(output), renumber_labels(sample)
    counts = np.bincount(y * sample_count + x, None, bin_count * sample_count).reshape(
        bin_count, -1
    )
    rows, shares, rng = counts.sum(axis=1), counts.sum(axis=0) / len(y), np.random.default_rng(seed)
    nulls = (_compute_entropy(rng.multinomial(n, shares, draws)) for n in rows)
    low, high = np.transpose([np.quantile(null, [0.025, 0.975]) for null in nulls])
    high = np.maximum(high, _compute_entropy(shares))  # the overall shares are never a difference
    commonest = np.unique(sample)[(counts / shares).argmax(axis=1)]
    return BinRanges(np.unique(output), rows, _compute_entropy(counts), low, high, commonest)


def _compute_entropy(counts: NDArray) -> FloatArray:
    shares = np.sort(counts, axis=-1) / counts.sum(axis=-1, keepdims=True)
    return -(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=-1)
