"""Local linear regression on fuzzy nearest neighbors, and its selection on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fir.arrays import FloatArray, IntArray
from fir.core.fuzzy import NeighborIndex, predict_local_linear

CLASS_COUNT = 3
MAX_TRAINING_ROWS = 20_000
MAX_HELD_OUT = 1_000
_BATCH_SIZE = 5_000  # queries whose neighbors are in memory at once
_HELD_OUT_SHARE = 0.4  # the newest rows


@dataclass(frozen=True)
class Features:
    inputs: FloatArray  # (n, d) for the neighbor search
    regressors: FloatArray  # (n, p) for the regression
    baseline: FloatArray  # (n,) subtracted from the target
    spread: FloatArray  # (n,) the expected absolute error

    def __getitem__(self, rows: IntArray | slice) -> Features:
        return Features(*(array[rows] for array in vars(self).values()))

    @classmethod
    def from_inputs(cls, inputs: FloatArray) -> Features:
        return cls(inputs, inputs, np.zeros(len(inputs)), np.ones(len(inputs)))


@dataclass(frozen=True)
class LocalModel:
    features: Features
    targets: FloatArray
    k: int | None  # the number of neighbors; None for one linear model of all rows

    @cached_property
    def _index(self) -> NeighborIndex:
        return NeighborIndex(self.features.inputs, CLASS_COUNT)

    def predict(self, queries: Features, excluded: IntArray | None = None) -> FloatArray:
        """`excluded` has for each query the training row that contains its target, or -1."""
        x, y = self.features.regressors, self.targets - self.features.baseline
        precision = (self.features.spread.min() / self.features.spread) ** 2 + 1e-100
        if self.k is None:
            rows, weights = np.arange(len(y))[None], precision[None]
            return queries.baseline + predict_local_linear(x, y, rows, weights, queries.regressors)
        predictions = np.empty(len(queries.inputs))
        for start in range(0, len(predictions), _BATCH_SIZE):
            batch = slice(start, start + _BATCH_SIZE)
            batch_excluded = None if excluded is None else excluded[batch]
            rows, weights = self._index.find_neighbors(
                queries.inputs[batch], self.k, batch_excluded
            )
            weights = weights * precision[rows]
            predictions[batch] = predict_local_linear(
                x, y, rows, weights, queries.regressors[batch]
            )
        # A regression on few rows is not extrapolated beyond the range of the targets.
        return queries.baseline + predictions.clip(y.min(), y.max())


def select_model(
    feature_sets: Sequence[Features], targets: FloatArray, benchmark: FloatArray | None = None
) -> tuple[int, LocalModel] | None:
    """The index of the best feature set, and its model of all rows, which are oldest first.

    None if there are too few rows, or no model significantly beats the predictions `benchmark`.
    """
    split = int(len(targets) * (1 - _HELD_OUT_SHARE))
    test = np.arange(split, len(targets), 1 + (len(targets) - split) // MAX_HELD_OUT)
    spread, errors = feature_sets[-1].spread[test], {}
    for index, features in enumerate(feature_sets):
        p = features.regressors.shape[1]
        neighbor_counts = [k for k in (100, 30, 4 + 4 * p) if 4 + 4 * p <= k <= split / 2]
        for k in [None, *neighbor_counts] if split >= 2 * p + 2 else []:
            predictions = LocalModel(features[:split], targets[:split], k).predict(features[test])
            errors[index, k] = np.abs(predictions - targets[test]) / spread
    if not errors:
        return None
    best = next(iter(errors))
    for (index, k), error in errors.items():
        # A model with fewer neighbors must be better by one standard error.
        if _is_improvement(errors[best] - error, 0 if k is None else 1):
            best = (index, k)
    if benchmark is not None:
        gain = np.abs(benchmark - targets)[test] / spread - errors[best]
        if not _is_improvement(gain, 2.5):
            return None
    return best[0], LocalModel(feature_sets[best[0]], targets, best[1])


def _is_improvement(gain: FloatArray, standard_errors: float) -> bool:
    return bool(gain.mean() > standard_errors * gain.std() / np.sqrt(len(gain)))
