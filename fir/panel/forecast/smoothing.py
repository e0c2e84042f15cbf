"""Each series' level, slope and spread at every period, from that period and earlier ones.

Arrays are (periods, series), with NaN for missing values. No single smoother fits a random walk, a
trend and white noise, so several are averaged. Each is weighted by its likelihood on the series so
far, with a prior estimated from the whole panel.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fir.arrays import BoolArray, FloatArray

LEVEL_DECAYS = (1e-6, 0.2, 0.4, 0.6, 0.8, 0.92, 1.0)  # a value's weight relative to the next one's
SLOPES = ((1.0, 0.0), (1.0, 0.5), (1.0, 1.0), (0.9, 0.5), (0.9, 1.0))  # (decay, damping factor)
ERROR_DECAY = 0.99
SLOPE_PRIOR = 200.0  # in periods squared; shrinks the slope of a short series toward 0


@dataclass(frozen=True)
class Smoothed:
    """NaN before a series' first value. The forecast h periods ahead is level + h x slope."""

    level: FloatArray
    slope: FloatArray
    gain: FloatArray  # the share of a forecast error that is added to the level
    spread: FloatArray  # the mean absolute error one period ahead
    observed_count: FloatArray


def smooth_series(values: FloatArray, training: BoolArray, proportional: bool) -> Smoothed:
    """Panel-wide parameters use only the `training` periods. `proportional` allows errors that
    scale with the level, and is false for logs."""
    is_observed = ~np.isnan(values)
    observed_count = is_observed.cumsum(axis=0).astype(float)
    is_scored = is_observed & (observed_count > 1)
    error_count = sum_discounted(is_scored.astype(float), ERROR_DECAY)
    floor = 1e-12 * np.maximum.accumulate(np.abs(np.nan_to_num(values)), axis=0) + 1e-300

    def sum_errors(level: FloatArray, slope: FloatArray) -> FloatArray:
        errors = np.abs(values - shift_periods(level + slope, 1))
        return sum_discounted(np.where(is_scored, errors, 0), ERROR_DECAY)

    smoothers = list(_run_smoothers(values, is_observed))
    # Under Laplace errors, the likelihood is the summed absolute error to the power -n.
    likelihood = np.stack([sum_errors(level, slope) for level, slope, _ in smoothers])
    likelihood += floor
    np.divide(likelihood.min(axis=0), likelihood, out=likelihood)
    np.power(likelihood, error_count, out=likelihood)
    last, series = np.maximum(training.sum(axis=0) - 1, 0), np.arange(values.shape[1])
    weights = likelihood * _estimate_prior(likelihood[:, last, series])[:, None, None]
    weights /= weights.sum(axis=0)
    level, slope, gain = (
        sum(map(np.multiply, weights, components, strict=True), np.zeros(values.shape))
        for components in zip(*smoothers, strict=True)
    )
    error_sum = sum_errors(level, slope)
    # The prior of the spread is the median error, relative to the level if that varies less.
    is_used, prior = training & (error_count > 0) & (error_sum > 0), 0.0
    if is_used.any():
        error, size = error_sum[is_used] / error_count[is_used], level[is_used]
        prior = float(np.median(error))
        if proportional and (size > 0).all() and np.log(error / size).var() < np.log(error).var():
            prior = np.median(error / size) * np.maximum(level, size.min())
    prior_weight = np.exp(-observed_count / 6)
    spread = np.maximum((error_sum + prior_weight * prior) / (error_count + prior_weight), floor)
    return Smoothed(level, slope, gain, spread, observed_count)


def sum_discounted(values: FloatArray, decay: float | FloatArray) -> FloatArray:
    """Cumulative sums over the periods, in which each value weighs `decay` times the next."""
    sums = values.copy()
    if len(sums) < 2 * sums[0].size:  # for many short series, a loop over periods is fastest
        for period in range(1, len(sums)):
            sums[period] += decay * sums[period - 1]
        return sums
    stride = 1
    while stride < len(sums):
        sums[stride:] += decay**stride * sums[:-stride]
        stride *= 2
    return sums


def shift_periods(values: FloatArray, lag: int) -> FloatArray:
    shifted = np.full(values.shape, np.nan)
    shifted[lag:] = values[: max(len(values) - lag, 0)]
    return shifted


def compute_ewma(values: FloatArray, decay: float | FloatArray) -> FloatArray:
    """The exponentially weighted moving average, carried forward over missing values."""
    is_observed = ~np.isnan(values)
    weight = np.where(is_observed, sum_discounted(is_observed.astype(float), decay), np.nan)
    return fill_forward(sum_discounted(np.nan_to_num(values), decay) / weight, is_observed)


def fill_forward(values: FloatArray, is_observed: BoolArray) -> FloatArray:
    if is_observed.all():
        return values
    last = np.maximum.accumulate(np.arange(len(values))[:, None] * is_observed, axis=0)
    return np.take_along_axis(values, last, axis=0)


def _run_smoothers(values: FloatArray, is_observed: BoolArray) -> Iterator[tuple[FloatArray, ...]]:
    """The level, slope and gain of exponential smoothing with drift, for each setting."""
    periods = np.arange(len(values), dtype=float)[:, None]
    time = np.where(is_observed, periods, np.nan)
    fitted = {decay: _fit_slope(values, time, decay) for decay in {decay for decay, _ in SLOPES}}
    slopes = [damping * fitted[decay] for decay, damping in SLOPES]
    for decay in LEVEL_DECAYS:
        mean, age = compute_ewma(values, decay), periods - compute_ewma(time, decay)
        weight = np.where(is_observed, sum_discounted(is_observed.astype(float), decay), np.nan)
        gain = fill_forward(1 / weight, is_observed)
        for slope in slopes:
            yield mean + slope * age, slope, gain


def _fit_slope(values: FloatArray, time: FloatArray, decay: float) -> FloatArray:
    """The slope of the discounted least-squares line through the values up to each period."""
    is_observed = ~np.isnan(values)
    y, t, yt, tt = (compute_ewma(v, decay) for v in (values, time, values * time, time**2))
    weight = fill_forward(sum_discounted(is_observed.astype(float), decay), is_observed)
    # The prior decays, so that a long exact line is fitted exactly.
    prior = SLOPE_PRIOR * np.exp(-is_observed.cumsum(axis=0) / 6)
    return weight * (yt - y * t) / (weight * (tt - t**2) + prior)


def _estimate_prior(likelihood: FloatArray) -> FloatArray:
    """The smoothers' unnormalized mixture weights, by EM on (smoothers, series) likelihoods."""
    prior = np.ones(len(likelihood))
    for _ in range(30):
        posterior = prior[:, None] * likelihood
        prior = (posterior / posterior.sum(axis=0)).sum(axis=1) + 0.5
    return prior
