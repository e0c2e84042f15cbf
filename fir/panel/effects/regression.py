"""A regression with two sets of fixed effects, by least squares, the robust loss or Poisson's."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from fir.arrays import FloatArray, IntArray
from fir.panel.effects import loss
from fir.panel.effects.fixed_effects import (
    FixedEffects,
    Projection,
    compact_codes,
    count_distinct,
    sum_by_code,
)
from fir.panel.effects.inference import Influence, correct_for_leverage
from fir.panel.effects.normal_equations import NormalEquations, Regressors

Estimator = Literal["robust", "least_squares", "poisson"]


@dataclass(frozen=True)
class RowGroups:
    """Each row's entity, period (of its group, if groups have their own), cluster and weight."""

    entities: IntArray
    periods: IntArray
    clusters: IntArray
    weights: FloatArray
    conventional: bool  # whether errors go without the correction for few clusters

    @cached_property
    def effects(self) -> FixedEffects:
        return FixedEffects(self.entities, self.periods)

    @cached_property
    def cluster_periods(self) -> tuple[IntArray, IntArray, IntArray]:
        """Each row's pair of cluster and period, then each pair's cluster and its period."""
        if (self.clusters == self.entities).all():
            return np.arange(len(self.clusters)), self.clusters, self.periods
        pairs = compact_codes(self.clusters * (self.periods.max() + 1) + self.periods)
        row = np.empty(pairs.max() + 1, np.int64)
        row[pairs] = np.arange(len(pairs))
        return pairs, self.clusters[row], self.periods[row]


@dataclass(frozen=True)
class Regression:
    """A fit. `scores` is the loss's first derivative at each row's residual."""

    grouping: RowGroups
    coefficients: FloatArray  # 0 for a collinear column
    equations: NormalEquations  # weighted by the loss's second derivative
    scores: FloatArray
    score_scales: (
        FloatArray  # the scores' standard deviations under the working model, up to a factor
    )
    # Each score's derivative by its entity's log scale, and that log scale's by the residual.
    scale_derivatives: tuple[FloatArray, FloatArray] | None = None

    @property
    def curvature(self) -> FloatArray:
        return self.equations.projection.weights

    def compute_influence(self, columns: Iterable[int]) -> tuple[Influence, FloatArray]:
        """The sum of the coefficients of `columns`, and its derivative by each row's score."""
        contrast = np.bincount(list(columns), minlength=len(self.coefficients)).astype(np.float64)
        estimate = float(contrast @ self.coefficients)
        direction = self.equations.compute_direction(contrast)
        return self.attribute_error(estimate, direction, self.scores), direction

    def attribute_error(
        self,
        estimate: float,
        direction: FloatArray,
        scores: FloatArray,
        extra: FloatArray | float = 0,
    ) -> Influence:
        """Each cluster's part in the error of `estimate`: `direction @ scores`, plus `extra`."""
        clusters, weighted_direction = self.grouping.clusters, direction * self.curvature
        information = sum_by_code(clusters, direction * weighted_direction)
        by_cluster = sum_by_code(clusters, direction * scores) + extra
        by_cluster /= self.compute_relative_slope(direction)
        if self.grouping.conventional:
            return self._apply_conventional_factor(estimate, by_cluster)
        pairs, pair_cluster, pair_period = self.grouping.cluster_periods
        shared = sum_by_code(pairs, weighted_direction) ** 2
        # A cluster also draws the period effects towards itself.
        through_periods = sum_by_code(pair_cluster, shared / self._period_weights[pair_period])
        leverage = information / information.sum() + through_periods / (
            information + 1e-12 * information.sum()
        )
        variances = sum_by_code(clusters, (direction * self.score_scales) ** 2)
        return correct_for_leverage(estimate, by_cluster, leverage, variances)

    def replace_means(self, rows: IntArray, means: FloatArray, outcome: FloatArray) -> Regression:
        """A Poisson fit, linearized at other `means` in `rows`, which have the values `outcome`."""
        scores, curvature, weights = (
            self.scores.copy(),
            self.curvature.copy(),
            self.grouping.weights,
        )
        scores[rows], curvature[rows] = weights[rows] * (outcome - means), weights[rows] * means
        return replace(self, scores=scores, equations=_reweight(self.equations, curvature))

    def compute_relative_slope(self, direction: FloatArray) -> float:
        """The estimating equation's slope along `direction`, relative to that at fixed scales.

        An entity that disagrees with the estimate gets a larger scale and so pulls less, which
        flattens the equation and widens the interval.
        """
        if self.scale_derivatives is None:
            return 1.0
        by_scale, by_residual = (
            sum_by_code(self.grouping.entities, direction * values)
            for values in self.scale_derivatives
        )
        return float(np.clip(1 + by_scale @ by_residual / (direction**2 @ self.curvature), 0.5, 1))

    def _apply_conventional_factor(self, estimate: float, scores: FloatArray) -> Influence:
        """The clustered error that Stata and fixest print (CR1), from each cluster's score."""
        rows, cluster_count = len(self.scores), count_distinct(self.grouping.clusters)
        terms = int(self.equations.independent.sum()) + count_distinct(self.grouping.periods)
        factor = cluster_count / max(cluster_count - 1, 1) * (rows - 1) / max(rows - terms, 1)
        return Influence(estimate, scores * factor**0.5, cluster_count - 1.0)

    @cached_property
    def _period_weights(self) -> FloatArray:
        return sum_by_code(self.grouping.periods, self.curvature)


def build_equations(
    dense: FloatArray, sparse: csr_array | None, grouping: RowGroups
) -> NormalEquations:
    """The least-squares equations for the (columns, rows) of `dense`, then those of `sparse`."""
    projection, blocks = Projection(grouping.effects, grouping.weights), []
    if len(dense):
        # Residualized first, since cross products of columns with large levels lose their digits.
        centered = dense - dense.mean(axis=1, keepdims=True)
        residuals = projection.residualize(centered)
        before, after = (np.einsum("ij,ij->i", values, values) for values in (centered, residuals))
        residuals[after <= 1e-12 * before] = 0
        blocks.append(residuals)
    if sparse is not None:
        blocks.append(sparse)
    return NormalEquations(Regressors(tuple(blocks)), projection)


def regress(
    outcome: FloatArray,
    equations: NormalEquations,
    grouping: RowGroups,
    estimator: Estimator,
    *,
    entity_scales: bool = False,
    min_curvature: float = 0,
) -> Regression:
    """Fit `outcome`.

    With `entity_scales`, the robust loss weights each entity by its precision. `min_curvature`
    bounds a row's second derivative in the intervals, as a share of its robust weight.
    """
    if estimator == "poisson":
        return _fit_poisson(outcome, equations, grouping)
    weights, centered = grouping.weights, outcome - outcome.mean()
    coefficients, fitted = equations.fit(weights * centered)
    residuals = centered - fitted
    start = Regression(grouping, coefficients, equations, weights * residuals, weights)
    if estimator == "least_squares":
        return start
    # Residuals this small are rounding: the fit is exact, and no loss can better it.
    floor = 1e-9 * loss.estimate_scale(centered)
    if not 0 < floor < loss.estimate_scale(residuals, _count_terms(start) / len(outcome)):
        return start
    return _fit_robust(start, residuals, floor, entity_scales, min_curvature)


def _count_terms(fit: Regression) -> int:
    return sum(fit.grouping.effects.shape) + int(fit.equations.independent.sum())


def _reweight(equations: NormalEquations, weights: FloatArray) -> NormalEquations:
    projection = Projection(equations.projection.effects, weights)
    return NormalEquations(equations.regressors, projection, equations.independent)


def _fit_robust(
    start: Regression,
    residuals: FloatArray,
    floor: float,
    entity_scales: bool,
    min_curvature: float,
) -> Regression:
    """Iterate from the least-squares fit `start`, estimating the scales anew at each step."""
    grouping, coefficients = start.grouping, start.coefficients.copy()
    fitted_share = _count_terms(start) / len(residuals)
    relative, derivatives = np.ones(len(residuals)), None
    scale, is_settled = 0.0, False
    for _ in range(loss.MAX_ITERATIONS):
        previous, scale = scale, max(loss.estimate_scale(residuals, fitted_share), floor)
        bend: FloatArray | float = loss.BEND * scale
        if entity_scales:
            relative, derivatives = loss.estimate_entity_scales(residuals, grouping.entities, scale)
            common = max(loss.estimate_scale(residuals / relative, fitted_share), floor)
            bend = loss.ENTITY_BEND * common * relative
        scores, curvature, weights = loss.differentiate_loss(
            residuals, bend, grouping.weights / relative**2
        )
        if is_settled and abs(previous / scale - 1) < loss.TOLERANCE:
            break
        equations = _reweight(start.equations, weights)
        step, fitted = equations.fit(scores)
        residuals = residuals - fitted
        coefficients += step
        # The root mean square of the step, in standard errors, is within the tolerance.
        limit = loss.TOLERANCE**2 * len(step) * (scores @ scores) / weights.sum()
        is_settled = bool(step @ equations.gram @ step <= limit)
    shrink = 1 / (1 + (residuals / bend) ** 2)
    curvature, by_scale = curvature * np.maximum(1, min_curvature / shrink), -scores * (1 + shrink)
    return replace(
        start,
        coefficients=coefficients,
        equations=_reweight(start.equations, curvature),
        scores=scores,
        score_scales=grouping.weights / relative,
        scale_derivatives=None if derivatives is None else (by_scale, derivatives),
    )


def _fit_poisson(
    outcome: FloatArray, equations: NormalEquations, grouping: RowGroups
) -> Regression:
    """Newton's method for the Poisson pseudo-likelihood, which assumes only a log-linear mean."""
    weights, entities = grouping.weights, grouping.entities
    entity_means = sum_by_code(entities, outcome)[entities] / np.bincount(entities)[entities]
    coefficients, log_means = np.zeros(len(equations.gram)), np.log(entity_means)
    # A cell of zeros drives its log mean down without end.
    floor, decrement = log_means - 20, np.inf
    for _ in range(loss.MAX_ITERATIONS):
        means = np.exp(np.maximum(log_means, floor))
        scores, equations = weights * (outcome - means), _reweight(equations, weights * means)
        if decrement <= 1e-8 * (weights @ np.minimum(outcome, np.median(entity_means))):
            break
        step, fitted = equations.fit(scores)
        damping = 1 / max(fitted.max() / 2, 1)
        coefficients += damping * step
        log_means = log_means + damping * fitted
        decrement = fitted @ scores
    return Regression(
        grouping, coefficients, equations, scores, weights * np.sqrt(means * entity_means)
    )
