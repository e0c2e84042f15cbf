"""Residualize a column on the sources of spurious association."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from fir.arrays import FloatArray, IntArray
from fir.core.contingency import renumber_labels
from fir.panel.adjust.time_patterns import (
    SAMPLE_ROWS,
    Pattern,
    compute_innovations,
    demean,
    find_pattern,
    fit_autoregression,
    has_unequal_means,
    residualize,
)

# The entries of `Residual.removed`, as they are printed.
PERIOD_EFFECTS = "what all entities share in each period"
ENTITY_EFFECTS = "each entity's mean"
PERSISTENCE = "persistence (by autoregression)"
HETEROSCEDASTICITY = "changes in spread"

ERA_COUNT = 8  # equal spans of time
_MAX_AUTOCORRELATION = 0.85  # above this, a panel is prewhitened
_MIN_EFFECTIVE_ROWS = 40  # a series of fewer memory lengths is prewhitened


@dataclass(frozen=True, eq=False)
class Residual:
    """A column's adjusted values (n,), NaN where a value could not be adjusted."""

    values: FloatArray
    unwhitened: FloatArray  # `values` without the removal of persistence
    removed: tuple[str, ...] = ()
    pattern: Pattern = field(default_factory=Pattern)
    memory: float = 1.0  # steps per effectively independent value
    is_degenerate: bool = False  # only rounding error remains


def residualize_panel(
    values: FloatArray, entities: IntArray, periods: IntArray, prewhiten: bool
) -> Residual:
    """For many entities: remove period effects, near-unit roots and heteroscedasticity."""
    removed, original_std = [], values.std()
    if has_period_effects(demean(values, entities), periods):
        values = _remove_period_means(values, periods)
        removed.append(PERIOD_EFFECTS)
    unwhitened = values
    successors = np.flatnonzero(np.diff(entities) == 0) + 1
    if prewhiten and len(successors) > 2:
        current, previous = values[successors], values[successors - 1]
        is_observed = ~np.isnan(current + previous)
        y, x = np.array([current[is_observed], previous[is_observed]]) - np.nanmean(values)
        slope = y @ x / max(x @ x, 1e-300)
        if slope > _MAX_AUTOCORRELATION and (y != x).mean() > 0.5:
            values = np.full(len(values), np.nan)
            values[successors] = current - slope * previous
            removed.append(PERSISTENCE)
    if _is_degenerate(values, original_std):
        return Residual(values, unwhitened, tuple(removed), is_degenerate=True)
    return _stabilize_variance(Residual(values, unwhitened, tuple(removed)), periods)


def residualize_series(
    values: FloatArray, units: IntArray, periods: IntArray, calendar_season: int
) -> Residual:
    """For one series or a few, sorted by unit and period: reduce each to nearly white noise."""
    removed, original_std = [], values.std()
    edges = [0, *(np.flatnonzero(np.diff(units)) + 1), len(values)]
    series = [slice(*pair) for pair in pairwise(edges)]
    if len(series) > 1:
        demeaned = demean(values, units)
        if has_unequal_means(values, units):
            values = demeaned
            removed.append(ENTITY_EFFECTS)
        if has_period_effects(demeaned, periods):
            values = _remove_common_shocks(demeaned, periods, series)
            removed.append(PERIOD_EFFECTS)
    whitened, unwhitened = np.full_like(values, np.nan), np.full_like(values, np.nan)
    parts, pattern = [], Pattern()
    for span in series:
        rows = span.start + np.flatnonzero(~np.isnan(values[span]))
        if len(rows):
            part = _residualize_single_series(values[rows], periods[rows], calendar_season)
            whitened[rows], unwhitened[rows] = part.values, part.unwhitened
            parts.append(part)
            pattern |= part.pattern
            removed += part.removed
    degenerate = all(part.is_degenerate for part in parts) or _is_degenerate(values, original_std)
    memory = max((part.memory for part in parts), default=1.0)
    distinct = tuple(dict.fromkeys(removed))
    return Residual(whitened, unwhitened, distinct, pattern, memory, degenerate)


def _residualize_single_series(
    values: FloatArray, times: IntArray, calendar_season: int
) -> Residual:
    std = values.std()
    if len(values) < 4 or std == 0:
        return Residual(values, values, is_degenerate=True)
    standardized = (values - values.mean()) / std
    pattern = find_pattern(standardized, times, calendar_season)
    if removed := tuple(pattern.descriptions):
        values = standardized = pattern.remove(standardized, times)
    if _is_degenerate(standardized, 1):
        return Residual(values, values, removed, pattern, is_degenerate=True)
    coefficients, memory = fit_autoregression(standardized)
    residual = Residual(values, values, removed, pattern, memory)
    if len(coefficients) and memory * _MIN_EFFECTIVE_ROWS > len(values):
        innovations = compute_innovations(standardized, coefficients)
        residual = Residual(innovations, values, (*removed, PERSISTENCE), pattern)
    return _stabilize_variance(residual, np.arange(len(values)))


def _stabilize_variance(residual: Residual, times: IntArray) -> Residual:
    """Standardize `residual` within each era of `times` (from 0), if its variance changes.

    Entropy detects variance that grows in two series at once as an association.
    """
    values, span = residual.values, int(times.max()) + 1
    sample = np.arange(0, len(values), len(values) // SAMPLE_ROWS | 1)
    sample = sample[~np.isnan(values[sample])]
    era_count = min(ERA_COUNT, max(len(values) // 12, 1))
    eras = times[sample] * era_count // span
    deviations, sizes = np.abs(demean(values[sample], eras)), np.bincount(eras, minlength=era_count)
    scales = np.bincount(eras, deviations, era_count) / np.maximum(sizes, 1)
    reliable = scales[sizes >= 8]
    varies = len(reliable) and reliable.max() > 1.5 * reliable.min() > 0
    if not varies or not has_unequal_means(deviations, eras, 0.01):
        return residual
    means = np.bincount(eras, values[sample], era_count) / np.maximum(sizes, 1)
    eras = times * era_count // span
    values = (values - means[eras]) / np.where(sizes >= 8, scales, deviations.mean())[eras]
    unwhitened = residual.unwhitened if PERSISTENCE in residual.removed else values
    removed = (*residual.removed, HETEROSCEDASTICITY)
    return Residual(values, unwhitened, removed, residual.pattern, residual.memory)


def has_period_effects(values: FloatArray, periods: IntArray) -> bool:
    """Whether the mean differs by period or, with more power for a slow trend, by third."""
    ranks, period_count = renumber_labels(periods)
    return has_unequal_means(values, ranks) or has_unequal_means(values, 3 * ranks // period_count)


def _remove_period_means(values: FloatArray, periods: IntArray) -> FloatArray:
    """Demean `values` by period. The only value of a period becomes NaN."""
    ranks, _ = renumber_labels(periods)
    return np.where(np.bincount(ranks)[ranks] > 1, demean(values, ranks), np.nan)


def _remove_common_shocks(values: FloatArray, periods: IntArray, series: list[slice]) -> FloatArray:
    """Remove the period means, with a separate loading for each series (Pesaran, 2006)."""
    residuals = _remove_period_means(values, periods)
    for span in series:
        rows = span.start + np.flatnonzero(~np.isnan(residuals[span]))
        if len(rows) >= 30:
            residuals[rows] = residualize(residuals[rows], (values[rows] - residuals[rows])[None])
    return residuals


def _is_degenerate(values: FloatArray, original_std: float) -> bool:
    observed = values[~np.isnan(values)]
    return not len(observed) or bool(observed.std() <= 1e-7 * original_std)
