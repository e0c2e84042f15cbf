"""The formulas of Shukla and Nutaro."""

import math
from statistics import NormalDist

import numpy as np

from fir.arrays import FloatArray

DETERMINISTIC_BITS = 1e-9  # a conditional entropy up to this counts as 0


def bin_probabilities(mean: float, sigma: float, classes: int) -> FloatArray:
    """Eq. 13, normalized to sum to 1: as printed, it loses the mass outside [0, 1].

    Args:
        mean, sigma: The mean and SD of a normal output on the scale [0, 1].
        classes: The number of equal-width bins of [0, 1].
    Returns: Each bin's probability.
    """
    normal = NormalDist(mean, sigma)
    mass = np.diff([normal.cdf(edge) for edge in np.linspace(0, 1, classes + 1)])
    return mass / mass.sum()


def resolution_ratio(sigma: float, classes: int) -> float:
    """Eq. 12. Returns rho: the noise SD `sigma`, on [0, 1], in widths of `classes` equal bins."""
    return sigma * classes


def sparsity(rows: float, cells: float) -> float:
    """Eq. 11. Returns lambda: the row count `rows` per cell of a mask with `cells` cells."""
    return rows / cells


def empty_share(lambda_: float) -> float:
    """Returns the expected share of empty cells, for Poisson counts with mean `lambda_`."""
    return math.exp(-lambda_)


def occupied_cell_rows(lambda_: float) -> float:
    """Remark 1. Returns an occupied cell's mean rows, for Poisson counts with mean `lambda_`."""
    return lambda_ / -math.expm1(-lambda_)


def excess_risk(variance: float, rows: float, cells: float, true_cells: float) -> float | None:
    """Theorem 2.

    Args:
        variance: The noise variance.
        rows: The number of training rows.
        cells, true_cells: The cell counts of a larger mask and of the true mask.
    Returns: The larger mask's extra held-out MSE; None if lambda < 1 (Remark 1).
    """
    return variance * (cells - true_cells) / rows if sparsity(rows, cells) >= 1 else None


def rows_needed(cells: float, entropy: float, alpha: float = 0.05) -> float:
    """Theorem 3.

    Args:
        cells: K, the mask's cell count.
        entropy: H, the conditional entropy of the true mask, in bits.
        alpha: The one-sided significance level of z.
    Returns: 4 z^2 K / H^2; infinity if H is 0.
    """
    z = NormalDist().inv_cdf(1 - alpha)
    return 4 * z**2 * cells / entropy**2 if entropy > DETERMINISTIC_BITS else math.inf


def table_one(rho: float, lambda_: float, entropy: float, alpha: float = 0.05) -> str:
    """Table I.

    Args:
        rho, lambda_: The results of `resolution_ratio` and `sparsity`.
        entropy, alpha: As in `rows_needed`.
    Returns: "deterministic", "resolved_dense", "resolved_sparse", "collapse" or "ceiling".
    """
    if rho >= 1:
        return "ceiling"
    if entropy <= DETERMINISTIC_BITS:
        return "deterministic"
    if lambda_ < 1:
        return "collapse"
    return "resolved_dense" if lambda_ >= rows_needed(1, entropy, alpha) else "resolved_sparse"


def recommend_classes(sigma: float, rows: int, inputs: int, alpha: float = 0.05) -> int | None:
    """Remark 2: q classes per column must give rho < 1 and lambda >= max(1, 4 z^2 / log2(q)^2).

    Args:
        sigma: The noise SD of an output scaled to [0, 1].
        rows, inputs: The number of rows, and of inputs in the mask.
        alpha: The one-sided significance level of z.
    Returns: The largest such q; None if there is none from 2 up.
    """
    best = None
    for q in range(2, int(rows ** (1 / inputs)) + 2):
        if resolution_ratio(sigma, q) >= 1:
            break
        if rows >= max(q**inputs, rows_needed(q**inputs, math.log2(q), alpha)):
            best = q
    return best
