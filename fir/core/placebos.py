"""Each adopter's untreated outcome, predicted and calibrated from placebos.

A case is an entity at an *origin* period: an adopter at its adoption, or a placebo, which is still
untreated then. Placebos give the regression of later on earlier periods, and its errors without
treatment. Arrays are (entities, periods), with NaN for missing values.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fir.arrays import BoolArray, FloatArray, IntArray
from fir.core.regression import compute_conformal_quantile, fit_error_scale, fit_huber, fit_ridge

LOOKBACK = 8  # periods before the origin that are used
MIN_PRE_PERIODS = 2  # observed periods before the origin
MIN_PLACEBOS = 5  # per origin, to estimate its intercept
EXTRA_ORIGINS = 20  # besides the adoption periods, so that a single cohort is calibrated too
DECAY = 0.6  # a period's weight in the recent level, relative to the next period's
POWER = 0.8


@dataclass(frozen=True)
class UntreatedPrediction:
    """For m adopters. Paths are (m, horizons) from the adoption period; the rest is (m,)."""

    path: FloatArray
    path_margin: FloatArray
    actual: FloatArray  # the mean over the `averaged` horizons, as is `expected`
    expected: FloatArray
    margin: FloatArray
    detectable: FloatArray
    before: IntArray  # observed periods before adoption
    averaged: BoolArray  # (m, horizons)


def predict_untreated(
    outcome: FloatArray,
    controls: FloatArray,
    untreated: BoolArray,
    adopters: IntArray,
    adopted: IntArray,
    *,
    averaged: range,
    horizons: int,
    level: float,
) -> UntreatedPrediction:
    """Predict the entities `adopters` from their adoption periods, `adopted`, onward.

    `controls` is (controls, entities, periods). No treated value enters any fit.
    """
    effects = _estimate_common_effects(np.where(untreated, outcome, np.nan), controls)
    adjusted, past, ahead = outcome - effects, np.arange(-LOOKBACK, 0), np.arange(horizons)
    origins = np.union1d(adopted, np.linspace(0, outcome.shape[1] - 1, EXTRA_ORIGINS).astype(int))
    placebos, origin_indices = np.nonzero(untreated[:, origins])
    # A column per case: its entity and its origin.
    cases = np.hstack([[adopters, adopted], [placebos, origins[origin_indices]]])
    history = _get_windows(adjusted, cases, past)
    lengths = (~np.isnan(history)).sum(axis=1)
    is_adopter, is_usable = np.arange(len(history)) < len(adopters), lengths >= MIN_PRE_PERIODS
    is_predicted, adopter_lengths = is_usable[is_adopter], lengths[is_adopter]
    cases, lengths = cases[:, is_usable], lengths[is_usable]
    history, is_adopter = history[is_usable], is_adopter[is_usable]

    targets = _get_windows(np.where(untreated, adjusted, np.nan), cases, ahead)
    covariates = [_compute_imputed_means(_get_windows(c, cases, past)) for c in controls]
    origin = np.searchsorted(origins, cases[1])
    path, spread, support = _predict_paths(history, covariates, targets, is_adopter, origin)

    # A placebo's error is in-sample for its origin's intercept, and an adopter's is not.
    errors = (targets - path) * np.sqrt((support + 1) / np.maximum(support - 1, 1))
    features = np.column_stack([np.log(spread), 1 / lengths, *covariates])
    gaps = np.where(is_adopter[:, None], _get_windows(adjusted, cases, ahead) - path, errors)
    is_averaged = np.isin(ahead, averaged) & ~np.isnan(gaps)
    mean_features = np.column_stack([features, 1 / np.maximum(is_averaged.sum(axis=1), 1)])
    mean_errors = _compute_row_means(np.where(is_averaged, errors, np.nan))
    margin, detectable = _calibrate_margins(mean_features, mean_errors, is_adopter, level)
    path_margins = [_calibrate_margins(features, e, is_adopter, level)[0] for e in errors.T]

    def pad_adopters(values: NDArray) -> NDArray:
        padded = np.full((len(adopters), *values.shape[1:]), np.nan)
        padded[is_predicted] = values
        return padded

    is_averaged, cases = is_averaged[is_adopter], cases[:, is_adopter]
    path = path[is_adopter] + _get_windows(effects, cases, ahead)
    actual = _get_windows(outcome, cases, ahead)
    return UntreatedPrediction(
        path=pad_adopters(path),
        path_margin=pad_adopters(np.column_stack(path_margins)),
        actual=pad_adopters(_compute_row_means(np.where(is_averaged, actual, np.nan))),
        expected=pad_adopters(_compute_row_means(np.where(is_averaged, path, np.nan))),
        margin=pad_adopters(margin),
        detectable=pad_adopters(np.where(is_averaged.any(axis=1), detectable, np.nan)),
        before=adopter_lengths,
        averaged=pad_adopters(is_averaged) == 1,
    )


def _estimate_common_effects(outcome: FloatArray, controls: FloatArray) -> FloatArray:
    """The sum of the period and control effects, from a two-way fixed-effects regression."""
    centered = [np.nan_to_num(c - _compute_imputed_means(c)[:, None]) for c in controls]
    is_observed = ~np.isnan(outcome)
    weights = is_observed.astype(float)
    by_entity, by_period = np.maximum(weights.sum(axis=1), 1), np.maximum(weights.sum(axis=0), 1)

    def demean_two_way(values: FloatArray) -> tuple[FloatArray, FloatArray]:
        values = np.where(is_observed, values, 0)
        row_sums, column_sums = values.sum(axis=1), values.sum(axis=0)
        period = np.zeros(len(by_period))
        for _ in range(50):
            entity = (row_sums - weights @ period) / by_entity
            period = (column_sums - entity @ weights) / by_period
        return (values - entity[:, None] - period)[is_observed], period

    residuals, period = demean_two_way(outcome)
    effects = np.broadcast_to(period, outcome.shape)
    if centered:
        demeaned = [demean_two_way(control) for control in centered]
        slopes = fit_ridge(np.column_stack([within for within, _ in demeaned]), residuals)
        for slope, control, (within, period) in zip(slopes, centered, demeaned, strict=True):
            if within @ within > 1e-12 * (control**2).sum():  # not collinear with the periods
                effects = effects + slope * (control - period)
    return effects


def _predict_paths(
    history: FloatArray,
    covariates: list[FloatArray],
    targets: FloatArray,
    is_adopter: BoolArray,
    origin: IntArray,
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each case's predicted path, the spread of its history, and each horizon's placebo count."""
    path, support = np.full(targets.shape, np.nan), np.zeros(targets.shape)
    if is_adopter.all() or not is_adopter.any():
        return path, np.ones(len(is_adopter)), support
    is_observed = ~np.isnan(history)
    lengths = is_observed.sum(axis=1)
    ordered, rows = np.sort(history, axis=1), np.arange(len(history))
    median = (ordered[rows, (lengths - 1) // 2] + ordered[rows, lengths // 2]) / 2
    deviation = np.nansum(np.abs(history - median[:, None]), axis=1)
    # One pseudo-observation of the typical deviation keeps a short history's spread away from 0.
    spread = (deviation + (np.median(deviation / (lengths - 1)) or 1.0)) / lengths

    # Predictions shrink toward the placebos' mean. That would bias adopters whose mean differs by
    # more than the tolerance (half an SD and two standard errors), so they shrink toward theirs.
    center = median[~is_adopter].mean()
    gap = median[is_adopter].mean() - center
    tolerance = median[~is_adopter].var() * (0.25 + 4 / is_adopter.sum())
    level = median - (center + is_adopter * (gap - tolerance / gap if gap**2 > tolerance else 0))

    weights = is_observed * DECAY ** np.arange(LOOKBACK)[::-1]
    recent = np.nansum(history * weights, axis=1) / weights.sum(axis=1)
    last = history[rows, LOOKBACK - 1 - is_observed[:, ::-1].argmax(axis=1)]
    features = np.column_stack(
        [level, level / lengths, recent - median, last - median, *covariates]
    )
    origin_count = int(origin.max()) + 1
    for horizon, target in enumerate(targets.T):
        train = ~is_adopter & ~np.isnan(target)
        placebo_counts = np.bincount(origin[train], minlength=origin_count)[origin]
        train &= placebo_counts >= MIN_PLACEBOS
        if train.any():
            # With few placebos the slopes would overfit, so only the intercepts are fitted.
            x = features if train.sum() >= 15 * features.shape[1] else features[:, :0]
            change = (target - median)[train]
            slopes, intercepts = fit_huber(x[train], change, origin[train], origin_count)
            path[:, horizon] = median + x @ slopes + intercepts[origin]
            support[:, horizon] = placebo_counts
    return path, spread, support


def _calibrate_margins(
    features: FloatArray, errors: FloatArray, is_adopter: BoolArray, level: float
) -> tuple[FloatArray, FloatArray]:
    """Each adopter's interval half-width, and its minimum detectable decrease at POWER."""
    train = ~is_adopter & ~np.isnan(errors)
    if not train.any():
        return np.full(is_adopter.sum(), np.nan), np.full(is_adopter.sum(), np.nan)
    x = features if train.sum() >= 30 * features.shape[1] else features[:, :0]
    fitted, scale = fit_error_scale(x[train], errors[train], x[is_adopter])
    scores = errors[train] / fitted
    margin = scale * compute_conformal_quantile(np.abs(scores), level)
    return margin, margin + scale * max(compute_conformal_quantile(scores, POWER), 0)


def _get_windows(values: FloatArray, cases: IntArray, offsets: IntArray) -> FloatArray:
    """(cases, offsets) each case's values at `offsets` from its origin; NaN out of bounds."""
    entities, periods = cases[0, :, None], cases[1, :, None] + offsets
    in_bounds = (periods >= 0) & (periods < values.shape[1])
    return np.where(in_bounds, values[entities, np.where(in_bounds, periods, 0)], np.nan)


def _compute_row_means(values: FloatArray) -> FloatArray:
    """`np.nanmean` of each row, without its warning for an all-NaN row."""
    counts = (~np.isnan(values)).sum(axis=1)
    return np.nansum(values, axis=1) / np.where(counts, counts, np.nan)


def _compute_imputed_means(values: FloatArray) -> FloatArray:
    """Each row's mean. An all-NaN row gets the mean of the other means, or 0."""
    means = _compute_row_means(values)
    return np.nan_to_num(means, nan=np.nan_to_num(_compute_row_means(means[None])[0]))
