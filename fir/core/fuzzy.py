"""Classic FIR inference: k nearest neighbors on fuzzy positions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from fir.arrays import FloatArray, IntArray

_RIDGE = 1e-9  # relative to a regressor's variance; makes collinear regressors solvable


def fuzzify_values(values: FloatArray, landmarks: FloatArray) -> FloatArray:
    """The positions class + side x (1 - membership), given the (q + 1,) bounds of q classes.

    Membership is Gaussian: 1 at the center of a class and 0.5 at its bounds. So positions are
    continuous, and an outlier lies at most half a class beyond the outermost bound.
    """
    landmarks = np.unique(landmarks)
    if len(landmarks) < 2:
        return np.zeros(len(values))
    classes = np.searchsorted(landmarks[1:-1], values, side="right")
    low, high = landmarks[classes], landmarks[classes + 1]
    offset = (2 * values - low - high) / (high - low)
    membership = 0.5 ** (offset**2)
    return classes + np.sign(offset) * (1 - membership)


@dataclass(frozen=True)
class Votes:
    """A weighted empirical distribution for each of m queries."""

    outputs: FloatArray  # (m, k); each row is sorted
    weights: FloatArray  # (m, k); each row sums to 1

    @cached_property
    def _cumulative_weights(self) -> FloatArray:
        return self.weights.cumsum(axis=1)

    def quantile(self, probability: float) -> FloatArray:
        """(m,) the first output whose cumulative weight reaches `probability`."""
        indices = (self._cumulative_weights >= probability - 1e-12).argmax(axis=1)
        return self.outputs[np.arange(len(indices)), indices]

    def evaluate_cdf(self, limits: FloatArray) -> FloatArray:
        """(m,) the total weight of the outputs below each query's limit."""
        return (self.weights * (self.outputs < limits[:, None])).sum(axis=1)


class NeighborIndex:
    """FIR's rule base: training rows (n, d), each input cut into `class_count` quantile classes."""

    def __init__(self, inputs: FloatArray, class_count: int) -> None:
        self._landmarks = np.quantile(inputs, np.linspace(0, 1, class_count + 1), axis=0).T
        self._tree = KDTree(self._fuzzify_rows(inputs), balanced_tree=False)

    def _fuzzify_rows(self, rows: FloatArray) -> FloatArray:
        return np.column_stack(list(map(fuzzify_values, rows.T, self._landmarks, strict=True)))

    def find_neighbors(
        self, queries: FloatArray, k: int, excluded: IntArray | None = None
    ) -> tuple[IntArray, FloatArray]:
        """The (m, k) nearest training rows, and their weights, which decrease with distance.

        `excluded` has for each query a training row that gets the weight 0, or -1.
        """
        ranks = range(1, min(k + (excluded is not None), self._tree.n) + 1)
        distance, neighbors = self._tree.query(self._fuzzify_rows(queries), k=ranks)
        # The margin gives the farthest neighbor a positive weight, even if all are equidistant.
        weights = 1 - (distance / (1.001 * distance[:, -1:] + 1e-12)) ** 2
        if excluded is not None:
            weights[neighbors == excluded[:, None]] = 0
        return neighbors, weights / weights.sum(axis=1, keepdims=True)


def collect_votes(
    inputs: FloatArray, output: FloatArray, queries: FloatArray, *, class_count: int, k: int
) -> Votes:
    """The outputs of the `k` training rows, (n, d) and (n,), nearest to each of (m, d) queries."""
    neighbors, weights = NeighborIndex(inputs, class_count).find_neighbors(queries, k)
    outputs = output[neighbors]
    order = np.argsort(outputs, axis=1)
    return Votes(np.take_along_axis(outputs, order, 1), np.take_along_axis(weights, order, 1))


def predict_local_linear(
    x: FloatArray, y: FloatArray, neighbors: IntArray, weights: FloatArray, queries: FloatArray
) -> FloatArray:
    """(m,) predictions by weighted least squares on each query's neighbors (Takagi-Sugeno).

    `neighbors` and `weights` are (m, k), or (1, k) for one regression that serves every query.
    """
    weights = weights / weights.sum(axis=1, keepdims=True)
    x, y = x[neighbors], y[neighbors]
    x_mean, y_mean = np.einsum("mk,mkp->mp", weights, x), np.einsum("mk,mk->m", weights, y)
    x = x - x_mean[:, None]
    weighted = (x * weights[..., None]).transpose(0, 2, 1)
    gram = weighted @ x
    diagonal = np.arange(x.shape[2])
    gram[:, diagonal, diagonal] *= 1 + _RIDGE
    # A regressor that is constant among the neighbors gets the slope 0.
    gram[:, diagonal, diagonal] += (1e-9 * x_mean) ** 2 + 1e-300
    slopes = np.linalg.solve(gram, weighted @ (y - y_mean[:, None])[..., None])[..., 0]
    return y_mean + ((queries - x_mean) * slopes).sum(axis=1)
