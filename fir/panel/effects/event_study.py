"""Adopters' change since the period before adoption, less that of entities yet to adopt.

Each cohort is set against its own controls, so no earlier adopter serves as one. That is what
makes a plain two-way event study go wrong when effects differ between cohorts. Every adopter
counts once, so cohorts weigh by their adopters; by least squares this is Callaway and Sant'Anna's
estimator with not-yet-treated controls.
"""

from dataclasses import dataclass, replace

import numpy as np

from fir.arrays import BoolArray, FloatArray, IntArray
from fir.panel.effects.fixed_effects import compact_codes, count_distinct, sum_by_code
from fir.panel.effects.inference import Influence, compute_joint_p_value, correct_for_leverage
from fir.panel.effects.loss import (
    BEND,
    MAX_ITERATIONS,
    TOLERANCE,
    differentiate_loss,
    estimate_scale,
)
from fir.panel.effects.observations import Observations
from fir.panel.effects.regression import Estimator
from fir.panel.effects.result_types import EventPeriod, EventStudy
from fir.panel.effects.within import NotEstimable, WithinFit

MIN_ADOPTERS = 5  # in a period; fewer would only blunt the test of the others


@dataclass(frozen=True)
class _Pairs:
    """Rows just before a possible adoption, each with its entity's row of the compared period."""

    base: IntArray
    other: IntArray
    adopts: BoolArray  # whether the entity adopts next, or is a control
    cohorts: IntArray


@dataclass(frozen=True)
class _Comparison:
    """One period around adoption. The arrays have a value for each cluster."""

    estimate: float
    scores: FloatArray
    leverage: FloatArray
    variances: FloatArray
    slopes: FloatArray  # for each pair instead: the estimate's derivative by its change
    adopters: IntArray  # their entities
    weight: float

    def compute_influence(self) -> Influence:
        return correct_for_leverage(self.estimate, self.scores, self.leverage, self.variances)


def compare_cohorts(fit: WithinFit, periods: int, alpha: float) -> EventStudy:
    """So many `periods` before and after adoption. The average starts at the fit's longest lag.

    What `fit` attributes to the treatment is taken out before adoption, so that the early part of
    a gradual roll-out is not read as an earlier trend.
    Raises `NotEstimable` if no period of the average has enough adopters in several clusters.
    """
    data, lag, effects = fit.data, fit.lags[-1], fit.predict_effects()
    before, after = fit.adjust_outcome(effects), fit.adjust_outcome()
    is_usable = ~np.isnan(data.treatment) & (data.weights > 0) & data.is_compliant
    waves = np.unique(data.panel.periods[is_usable & ~np.isnan(after)])
    next_waves = np.append(waves, -1)[np.searchsorted(waves, data.panel.periods, "right")]
    # Between distant waves, a window of `periods` steps would hold few records or none.
    spacing = int(np.median(np.diff(waves))) if len(waves) > 1 else 0
    periods = min(periods * spacing, int(data.panel.periods.max()))
    comparisons, implied = {}, {}
    for period in _list_offsets(waves, -periods, max(periods, lag)):
        values = before if period < 0 else after
        pairs = _find_pairs(data, is_usable & ~np.isnan(values), next_waves, period)
        if pairs.adopts.sum() < MIN_ADOPTERS:
            continue
        comparison = _compare_period(data, pairs, values, fit.estimator)
        if comparison and comparison.compute_influence().freedom:
            comparisons[period] = (
                _add_prediction_error(comparison, pairs, fit) if period < 0 else comparison
            )
            implied[period] = _compute_implied(data, pairs, effects) if period >= 0 else 0.0
    averaged = {period: part for period, part in comparisons.items() if period >= lag}
    if not averaged:
        raise NotEstimable(
            f"No event study: it takes {MIN_ADOPTERS} entities in several clusters that cross the "
            f"threshold of {data.threshold:g} and are still above it at lag {lag} or later, "
            "and two that have not crossed it by then."
        )
    return EventStudy(
        **vars(_average_periods(list(averaged.values())).compute_interval(alpha)),
        first=min(averaged),
        last=max(averaged),
        pretrend_p=compute_joint_p_value(
            [part.compute_influence() for period, part in comparisons.items() if period < 0]
        ),
        adopters=count_distinct(np.concatenate([part.adopters for part in comparisons.values()])),
        periods=tuple(
            EventPeriod(
                **vars(part.compute_influence().compute_interval(alpha)),
                period=period,
                adopters=len(part.adopters),
                implied=implied[period],
            )
            for period, part in comparisons.items()
        ),
    )


def _list_offsets(waves: IntArray, first: int, last: int) -> list[int]:
    """The distances from `first` to `last` that occur between two `waves`."""
    starts, stops = np.searchsorted(waves, [waves + first, waves + last + 1])
    distances = (waves[a:b] - wave for wave, a, b in zip(waves, starts, stops, strict=True))
    return sorted({distance for group in distances for distance in group.tolist()})


def _average_periods(parts: list[_Comparison]) -> Influence:
    """Each period weighs by its adopters."""
    shares = np.array([part.weight for part in parts]) / sum(part.weight for part in parts)
    return correct_for_leverage(
        float(shares @ [part.estimate for part in parts]),
        shares @ [part.scores for part in parts],
        shares @ [part.leverage for part in parts],
        (shares @ np.sqrt([part.variances for part in parts])) ** 2,
    )


def _find_pairs(
    data: Observations, is_usable: BoolArray, next_waves: IntArray, period: int
) -> _Pairs:
    """The pairs for `period` periods from adoption, in cohorts with an adopter and two controls."""
    times, adopted = data.panel.periods, data.adopted
    offsets = next_waves + period - times
    adopts = adopted == next_waves
    is_control = adopted > next_waves + max(period, 0)
    base = np.flatnonzero(is_usable & (next_waves > times) & (offsets != 0) & (adopts | is_control))
    other = data.panel.find_rows(base, offsets[base])
    is_paired = (other >= 0) & is_usable[other]
    base, other = base[is_paired], other[is_paired]
    adopts, cohorts = adopts[base], data.group_periods[base]
    keep = ((np.bincount(cohorts, adopts) > 0) & (np.bincount(cohorts, ~adopts) > 1))[cohorts]
    return _Pairs(base[keep], other[keep], adopts[keep], compact_codes(cohorts[keep]))


def _add_prediction_error(comparison: _Comparison, pairs: _Pairs, fit: WithinFit) -> _Comparison:
    """Allow for the error of the estimated effects that were taken out of the outcome."""
    row_count = len(fit.data.outcome)
    row_weights = sum_by_code(pairs.other, comparison.slopes, row_count)
    row_weights -= sum_by_code(pairs.base, comparison.slopes, row_count)
    errors, scores = fit.compute_prediction_scores(row_weights), comparison.scores.copy()
    scores[: len(errors)] -= errors
    return replace(comparison, scores=scores)


def _compute_implied(data: Observations, pairs: _Pairs, effects: FloatArray) -> float:
    """What the comparison would show if the outcome were the fit's `effects` alone."""
    change = np.nan_to_num(effects[pairs.other] - effects[pairs.base])
    return _compare_centers(change, pairs, data.weights[pairs.base], 0)[0]


def _compare_period(
    data: Observations, pairs: _Pairs, values: FloatArray, estimator: Estimator
) -> _Comparison | None:
    """None where a ratio of means is undefined."""
    adopts, cohorts, controls = pairs.adopts, pairs.cohorts, ~pairs.adopts
    weights, clusters = data.weights[pairs.base], data.clusters[pairs.base]
    start, end = values[pairs.base], values[pairs.other]
    if estimator == "poisson":
        if not (ratios := _compare_ratios(start, end, pairs, weights)):
            return None
        estimate, scores, curvature = ratios
    else:
        change = end - start
        bend = BEND * estimate_scale(change - np.median(change)) * (estimator == "robust")
        estimate, scores, curvature = _compare_centers(change, pairs, weights, bend)

    # A control matters by its share of its cohort's controls, and that cohort's share of adopters.
    total = curvature[adopts].sum()
    cohort_shares = sum_by_code(cohorts, curvature * adopts)[cohorts] / total
    control_totals = sum_by_code(cohorts, curvature * controls)[cohorts] + 1e-300
    direction = np.where(adopts, 1 / total, -cohort_shares / control_totals)
    scores = scores / np.sqrt(1 + 1e-12 - controls * curvature / control_totals)
    cluster_count = int(data.clusters.max()) + 1
    return _Comparison(
        estimate,
        sum_by_code(clusters, direction * scores, cluster_count),
        sum_by_code(clusters, curvature * adopts, cluster_count) / total,
        sum_by_code(clusters, direction * weights, cluster_count) ** 2 + 1e-300,
        direction * curvature,
        data.panel.entities[pairs.base[adopts]],
        float(weights[adopts].sum()),
    )


def _compare_centers(
    change: FloatArray, pairs: _Pairs, weights: FloatArray, bend: float
) -> tuple[float, FloatArray, FloatArray]:
    """The adopters' central gap from their controls, with each pair's score and curvature."""
    adopts, cohorts, controls = pairs.adopts, pairs.cohorts, ~pairs.adopts
    scores, curvature = np.empty(len(change)), np.empty(len(change))
    control_centers, scores[controls], curvature[controls] = _estimate_centers(
        change[controls], cohorts[controls], weights[controls], bend
    )
    gaps = change[adopts] - control_centers[cohorts[adopts]]
    # Where cohorts' effects differ by more than the noise, they are no outliers.
    bend = bend and max(bend, BEND * estimate_scale(gaps - np.median(gaps)))
    (estimate,), scores[adopts], curvature[adopts] = _estimate_centers(
        gaps, 0 * cohorts[adopts], weights[adopts], bend
    )
    return float(estimate), scores, curvature


def _compare_ratios(
    start: FloatArray, end: FloatArray, pairs: _Pairs, weights: FloatArray
) -> tuple[float, FloatArray, FloatArray] | None:
    """As `_compare_centres`, for the log of the adopters' total over what their controls imply."""
    adopts, cohorts = pairs.adopts, pairs.cohorts
    totals = sum_by_code(cohorts, weights * ~adopts * np.array([start, end]))
    weights = weights * (totals > 0).all(axis=0)[cohorts]
    expected = start * (totals[1] / np.maximum(totals[0], 1e-300))[cohorts]
    actual_total, expected_total = (weights * adopts) @ end, (weights * adopts) @ expected
    if not (actual_total > 0 and expected_total > 0):
        return None
    expected = expected * np.where(adopts, actual_total / expected_total, 1)
    estimate = float(np.log(actual_total / expected_total))
    return estimate, weights * (end - expected), weights * expected


def _estimate_centers(
    values: FloatArray, codes: IntArray, weights: FloatArray, bend: float
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each code's center, with the rows' scores and curvature. A `bend` of 0 gives means."""
    centers = sum_by_code(codes, weights * values) / sum_by_code(codes, weights)
    if not bend:
        return centers, weights * (values - centers[codes]), weights
    for _ in range(MAX_ITERATIONS):
        scores, curvature, step_weights = differentiate_loss(values - centers[codes], bend, weights)
        step = sum_by_code(codes, scores) / sum_by_code(codes, step_weights)
        centers += step
        if np.abs(step).max() < TOLERANCE * bend / 50:
            break
    return centers, scores, curvature
