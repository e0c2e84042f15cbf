"""Regressions for prediction: the Huber fit, ridge, a model of error scale, conformal quantiles."""

import numpy as np

from fir.arrays import FloatArray, IntArray

HUBER_THRESHOLD = 1.345  # in robust standard deviations: 95% efficient on normal errors
_MAD_TO_SD = 1.4826
_ITERATIONS = 3  # the predictions converge long before the coefficients do


def fit_huber(
    x: FloatArray, y: FloatArray, groups: IntArray, count: int
) -> tuple[FloatArray, FloatArray]:
    """Huber regression of (n,) y on (n, d) x by IRLS, with an intercept for each of `count` groups.

    Returns the (d,) slopes and the (count,) intercepts, which are NaN for a group with no row.
    """
    order = np.argsort(groups, kind="stable")
    group_ids, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    data = np.ascontiguousarray(np.column_stack([x, y])[order].T)
    group_means = np.add.reduceat(data, starts, axis=1) / sizes
    data -= group_means.repeat(sizes, axis=1)
    weights = np.ones(len(y))
    for _ in range(_ITERATIONS):
        weighted = data * weights
        sums = np.add.reduceat(weighted, starts, axis=1)
        means = sums / np.add.reduceat(weights, starts)
        products = weighted @ data.T - means @ sums.T
        slopes = _solve_normal_equations(products[:-1, :-1], products[:-1, -1])
        contrast = np.append(-slopes, 1)
        abs_residuals = np.abs(contrast @ data - (contrast @ means).repeat(sizes))
        threshold = HUBER_THRESHOLD * _MAD_TO_SD * np.median(abs_residuals)
        if not threshold > 0:
            break
        weights = threshold / np.maximum(abs_residuals, threshold)
    intercepts = np.full(count, np.nan)
    intercepts[group_ids] = contrast @ (group_means + means)
    return slopes, intercepts


def fit_ridge(x: FloatArray, y: FloatArray) -> FloatArray:
    """Least squares, with a penalty just large enough to handle collinear columns."""
    return _solve_normal_equations(x.T @ x, x.T @ y)


def _solve_normal_equations(gram: FloatArray, products: FloatArray) -> FloatArray:
    # The trace term gives the slope 0 to a column that is nonzero only by rounding error.
    penalty = 1e-5 * np.diag(gram) + 1e-14 * np.trace(gram) + 1e-300
    return np.linalg.solve(gram + np.diag(penalty), products)


def fit_error_scale(
    x: FloatArray, errors: FloatArray, queries: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The scale of (n,) `errors`, log-linear in `x`, evaluated at `x` and at (m, d) `queries`."""
    abs_errors = np.abs(errors)
    if not abs_errors.mean() > 0:
        return np.ones(len(x)), np.ones(len(queries))
    center = x.mean(axis=0)
    x, queries = x - center, queries - center
    # The offset keeps errors near 0, whose logs are extreme, from dominating the fit.
    logs = np.log(abs_errors + 0.25 * abs_errors.mean())
    slopes = fit_ridge(x, logs - logs.mean())
    for _ in range(2):  # scoring steps of a gamma regression, with outliers clipped
        relative = abs_errors / np.exp(x @ slopes)
        relative = np.minimum(relative / relative.mean(), 5)
        slopes += fit_ridge(x, relative - relative.mean())
    fitted = x @ slopes
    # Extrapolation never gives a smaller scale than the smallest fitted one.
    return np.exp(fitted), np.exp(np.clip(queries @ slopes, fitted.min(), fitted.max() + 1))


def compute_conformal_quantile(scores: FloatArray, coverage: float) -> float:
    """The bound on a new score with probability `coverage`; NaN if there are too few scores."""
    rank = int(np.ceil(coverage * (len(scores) + 1) - 1e-9))
    return float(np.partition(scores, rank - 1)[rank - 1]) if 0 < rank <= len(scores) else np.nan
