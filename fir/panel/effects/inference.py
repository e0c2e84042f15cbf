"""Cluster-robust intervals and tests, with corrections for few clusters."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, stdtr, stdtrit

from fir.arrays import FloatArray

# Above this leverage, a cluster's residuals are too small to estimate the error.
MAX_LEVERAGE = 0.9


@dataclass(frozen=True)
class Estimate:
    """An estimate with its interval, and the p of a test that it is zero.

    `freedom` is the degrees of freedom of its t distribution. Where one cluster decides the
    estimate, its error is unknown: the interval is then infinite, and p is 1.
    """

    estimate: float
    low: float
    high: float
    standard_error: float
    p_value: float
    freedom: float


@dataclass(frozen=True)
class Influence:
    """An estimate, and for each cluster its part in the estimate's error."""

    estimate: float
    scores: FloatArray
    freedom: float

    @property
    def standard_error(self) -> float:
        return math.sqrt(self.scores @ self.scores) if self.freedom else math.inf

    def compute_interval(self, alpha: float) -> Estimate:
        error = self.standard_error
        if not self.freedom:
            return Estimate(self.estimate, -math.inf, math.inf, error, 1.0, 0.0)
        margin = float(stdtrit(self.freedom, 1 - alpha / 2)) * error
        t = abs(self.estimate) / max(error, 1e-12 * abs(self.estimate), 1e-300)
        p = float(2 * stdtr(self.freedom, -t))
        low, high = self.estimate - margin, self.estimate + margin
        return Estimate(self.estimate, low, high, error, p, self.freedom)


def correct_for_leverage(
    estimate: float, scores: FloatArray, leverage: FloatArray, variances: FloatArray
) -> Influence:
    """Bell and McCaffrey's correction (CR2), taken along the one direction that is estimated.

    Each cluster's `leverage` shrinks its residuals, so its score is scaled up. The
    degrees of freedom are Satterthwaite's, from the `variances` that the scores would have if all
    rows were equally noisy. Equal clusters give one less than their number.
    """
    shares = variances / variances.sum()
    if leverage.max() > MAX_LEVERAGE or shares.max() > 0.999:
        return Influence(estimate, scores, 0)
    overlap = shares**2 / (1 - shares)
    freedom = 1 / (shares @ shares + overlap.sum() ** 2 - overlap @ overlap)
    return Influence(estimate, scores / np.sqrt(1 - leverage), float(freedom))


def compute_joint_p_value(estimates: list[Influence]) -> float | None:
    """Hotelling's test that every estimate is zero. None if the clusters are too few for it."""
    if not estimates:
        return None
    estimate_count, freedom = (
        len(estimates),
        np.mean([influence.freedom for influence in estimates]),
    )
    if freedom <= estimate_count - 1:
        return None
    denominator_freedom = freedom - estimate_count + 1
    return float(
        fdtrc(
            estimate_count,
            denominator_freedom,
            _compute_wald_statistic(estimates, np.eye(estimate_count))
            * denominator_freedom
            / (freedom * estimate_count),
        )
    )


def compute_equality_p_value(estimates: list[Influence]) -> float | None:
    """Welch's test that the estimates are equal, allowing for clusters that several share."""
    estimate_count = len(estimates)
    if estimate_count < 2:
        return None
    precision = np.array([max(influence.standard_error, 1e-100) ** -2 for influence in estimates])
    spread = (1 - precision / precision.sum()) ** 2 @ [
        1 / influence.freedom for influence in estimates
    ]
    scale = (estimate_count - 1) * (1 + 2 * (estimate_count - 2) * spread / (estimate_count**2 - 1))
    wald = _compute_wald_statistic(estimates, np.diff(np.eye(estimate_count), axis=0))
    return float(fdtrc(estimate_count - 1, (estimate_count**2 - 1) / (3 * spread), wald / scale))


def _compute_wald_statistic(estimates: list[Influence], contrasts: FloatArray) -> float:
    values = contrasts @ [influence.estimate for influence in estimates]
    scores = contrasts @ np.array([influence.scores for influence in estimates])
    return float(values @ np.linalg.pinv(scores @ scores.T, hermitian=True) @ values)
