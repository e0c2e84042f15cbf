"""Detect whether a column is discrete, sorted or serially correlated."""

from typing import Literal

import numpy as np

from fir.arrays import FloatArray
from fir.panel.adjust.time_patterns import SAMPLE_ROWS, compute_autocorrelation
from fir.panel.variable_coding import Variable


def is_discrete(variable: Variable, values: FloatArray) -> bool:
    """Whether `values` have so many ties that detrending would only split them by time."""
    if variable.is_categorical or variable.per_period:
        return True
    sample = values[:: max(len(values) // SAMPLE_ROWS, 1)]
    counts = np.unique(sample[~np.isnan(sample)], return_counts=True)[1]
    return len(counts) <= 5 or bool(3 * counts.max() > counts.sum())


def detect_row_order(
    values: FloatArray, positive_only: bool = False
) -> Literal["sorted", "serial"] | None:
    """Why adjacent `values` are correlated, if they are.

    `positive_only` ignores negative autocorrelation, which demeaning within groups induces.
    """
    values = values[~np.isnan(values)][:SAMPLE_ROWS]
    steps = np.diff(values)
    changes = np.flatnonzero(steps) + 1
    if not len(changes) or len(changes) == len(np.unique(values)) - 1 < len(values) / 2:
        return None  # each value forms one run
    if (steps >= 0).all() or (steps <= 0).all():
        return "sorted" if np.ptp(steps) > 1e-6 * np.abs(steps).max() else None
    restarts = changes[values[changes] == values[0]]
    if len(restarts) and (values[restarts[0] :] == values[: -restarts[0]]).all():
        return None  # exactly periodic, as on a grid
    ranks = np.searchsorted(np.sort(values), values).astype(np.float64)
    ranks -= ranks.mean()
    correlations = [compute_autocorrelation(ranks, lag) for lag in (1, 2, 3, 4)]
    largest = max(correlations if positive_only else np.abs(correlations))
    return "serial" if largest * np.sqrt(len(values)) > 3 else None
