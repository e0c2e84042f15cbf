"""Each series' seasonal pattern, by classical decomposition. Arrays are (periods, series)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from fir.arrays import BoolArray, FloatArray, IntArray

FALSE_DISCOVERY_RATE = 0.02  # of the series' F tests for seasonality


@dataclass(frozen=True)
class Season:
    """A value is its adjusted value x `factor` + `shift`, which are (phases, series)."""

    factor: FloatArray
    shift: FloatArray
    inflation: FloatArray  # (series,) the ratio of out-of-sample to in-sample errors

    def get_components(self, phases: IntArray) -> tuple[FloatArray, FloatArray]:
        series = np.arange(phases.shape[1])
        return self.factor[phases, series], self.shift[phases, series]


def fit_season(values: FloatArray, phases: IntArray, length: int, proportional: bool) -> Season:
    """An additive pattern, or a multiplicative one if `proportional` and that fits better."""
    series_count, series = values.shape[1], np.arange(values.shape[1])
    if length < 2 or len(values) < 2 * length:
        shape = length, series_count
        return Season(np.ones(shape), np.zeros(shape), np.ones(series_count))
    trend = _estimate_trend(values, length)
    shift, inflation = _estimate_pattern(values - trend, phases, length)
    is_positive = proportional & ~((values <= 0) | (trend <= 0)).any(axis=0)
    log_ratios = np.log(np.where(is_positive, values, 1) / np.where(is_positive, trend, 1))
    logs, log_inflation = _estimate_pattern(log_ratios, phases, length)
    factor = np.exp(logs) / np.exp(logs).mean(axis=0)
    shift_error = np.nansum(np.abs(values - trend - shift[phases, series]), axis=0)
    factor_error = np.nansum(np.abs(values - trend * factor[phases, series]), axis=0)
    use_factor = is_positive & (factor_error < shift_error)
    inflation = np.where(use_factor, log_inflation, inflation)
    return Season(np.where(use_factor, factor, 1), np.where(use_factor, 0, shift), inflation)


def _estimate_trend(values: FloatArray, length: int) -> FloatArray:
    """The centered moving average over one season, interpolated in gaps and extrapolated."""
    weights = np.convolve(np.ones(length), np.ones(2 - length % 2))
    half, trend = len(weights) // 2, np.full(values.shape, np.nan)
    for column, series in enumerate(values.T):
        observed = np.flatnonzero(~np.isnan(series))
        if len(observed) >= 2 * length:
            periods = np.arange(observed[0], observed[-1] + 1)
            filled = np.interp(periods, observed, series[observed])
            mean = np.convolve(filled, weights / weights.sum(), "valid")
            trend[periods, column] = np.pad(mean, half, "reflect", reflect_type="odd")
    return trend


def _estimate_pattern(detrended: FloatArray, phases: IntArray, length: int) -> list[FloatArray]:
    """Each phase's mean with James-Stein shrinkage, and each series' error inflation."""
    series_count, is_observed = detrended.shape[1], ~np.isnan(detrended)
    cell = (phases * series_count + np.arange(series_count))[is_observed]
    counts, sums = (
        np.bincount(cell, weights, length * series_count).reshape(length, series_count)
        for weights in (None, detrended[is_observed])
    )
    means, n = sums / np.maximum(counts, 1), np.maximum(counts.sum(axis=0), length + 1)
    between = (means * sums).sum(axis=0) - sums.sum(axis=0) ** 2 / n
    within = np.nansum(detrended**2, axis=0) - (means * sums).sum(axis=0)
    variance = np.maximum(within, 1e-12 * between + 1e-300) / (n - length)
    f_statistic = np.maximum(between / (length - 1) / variance, 1)
    is_seasonal = _control_fdr(fdtrc(length - 1, n - length, f_statistic))
    shrinkage = np.where(is_seasonal, 1 - 1 / f_statistic, 0)
    leverage = np.minimum(shrinkage * length / n, 0.5)
    return [shrinkage * (means - means.mean(axis=0)), np.sqrt((1 + leverage) / (1 - leverage))]


def _control_fdr(p_values: FloatArray) -> BoolArray:
    """The Benjamini-Hochberg rejections. `scipy.stats` has this too, but is slow to import."""
    ordered = np.sort(p_values)
    is_below = ordered <= FALSE_DISCOVERY_RATE * np.arange(1, len(ordered) + 1) / len(ordered)
    return p_values <= ordered[is_below].max(initial=-1)
