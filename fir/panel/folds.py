"""Cross-validation folds."""

from dataclasses import dataclass

import numpy as np

from fir.arrays import BoolArray, IntArray
from fir.core.contingency import renumber_labels, validate_count
from fir.errors import FirError
from fir.panel.design import Design

MAX_FOLDS = 100


@dataclass(frozen=True)
class Folds:
    """Each row's fold (n,). Fold 0 is never held out; a rolling fold trains on earlier ones."""

    fold: IntArray
    rolling: bool

    def get_splits(self) -> list[tuple[BoolArray, BoolArray]]:
        """The training mask and the holdout mask of each non-empty fold."""
        folds = np.flatnonzero(np.bincount(self.fold)[1:]) + 1
        return [(self.fold < k if self.rolling else self.fold != k, self.fold == k) for k in folds]


def make_rolling_folds(periods: IntArray, fold_count: int) -> Folds:
    """Rolling-origin folds: the last `fold_count` spans of `periods`.

    A span is one period, or a tenth of the periods if there are at least twenty.
    """
    ranks, period_count = renumber_labels(periods)
    fold_count = min(fold_count, period_count - 1)
    width = max(period_count // max(10, 2 * fold_count), 1)
    return Folds(np.maximum(fold_count - (period_count - 1 - ranks) // width, 0), True)


def make_folds(design: Design, fold_count: int, seed: int) -> Folds:
    """Rolling-origin folds for rows ordered in time; else seeded folds grouped by entity."""
    periods = design.row_periods
    is_rolling = design.layout.serial and periods.min() < periods.max()
    if validate_count(fold_count, "folds", 1 if is_rolling else 2) > MAX_FOLDS:
        raise FirError(f"Hold out at most {MAX_FOLDS} folds, not {fold_count:,}.")
    if is_rolling:
        return make_rolling_folds(periods, fold_count)
    units, unit_count = renumber_labels(design.row_entities)
    if unit_count < fold_count:
        units, unit_count = np.arange(design.row_count), design.row_count
    unit_folds = np.random.default_rng(seed).permutation(unit_count) % fold_count + 1
    return Folds(unit_folds[units], False)
