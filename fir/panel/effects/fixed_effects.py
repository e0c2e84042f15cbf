"""Residualize columns on two sets of fixed effects, by weighted least squares."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.sparse import csr_array, diags_array

from fir.arrays import FloatArray, IntArray

# Up to these sizes, a dense table of one set's levels by the other's is faster than a sparse one.
_MAX_DENSE_LEVELS = 1_000
_MAX_CELLS_PER_ROW = 100
# Each connected set of levels makes the system singular; this ridge selects one solution.
_RIDGE = 1e-11


def compact_codes(codes: IntArray) -> IntArray:
    """The codes counted from 0 without gaps, in the same order."""
    if codes.max(initial=0) > 8 * len(codes):
        return np.unique(codes, return_inverse=True)[1]
    used = np.bincount(codes) > 0
    return codes if used.all() else (np.cumsum(used) - 1)[codes]


def count_distinct(codes: IntArray) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


def sum_by_code(codes: IntArray, values: FloatArray, levels: int = 0) -> FloatArray:
    """(rows) to (levels), or (columns, rows) to (columns, levels): the total at each level."""
    if values.ndim > 1:
        return np.array([sum_by_code(codes, column, levels) for column in values])
    return np.asarray(np.bincount(codes, values, levels), np.float64)


class FixedEffects:
    """Two codes for each row, such as its entity and its period."""

    def __init__(self, first: IntArray, second: IntArray) -> None:
        self.few, self.many = sorted((compact_codes(first), compact_codes(second)), key=np.max)
        self.shape = int(self.many.max()) + 1, int(self.few.max()) + 1
        self.cells = self.many * self.shape[1] + self.few


class Projection:
    """The weighted least-squares projection on `effects`. All `weights` are positive.

    The set with many levels is eliminated by its means, which leaves a small system for the other.
    """

    def __init__(self, effects: FixedEffects, weights: FloatArray) -> None:
        self.effects, self.weights = effects, weights
        self.many_weights = sum_by_code(effects.many, weights)
        diagonal = sum_by_code(effects.few, weights) * (1 + _RIDGE)
        cell_count, row_count = effects.shape[0] * effects.shape[1], len(weights)
        self.solve: Callable[[FloatArray], FloatArray]
        if cell_count <= 4 * row_count or (
            effects.shape[1] <= _MAX_DENSE_LEVELS
            and cell_count <= _MAX_CELLS_PER_ROW * min(row_count, 300_000)
        ):
            self.table = sum_by_code(effects.cells, weights, cell_count).reshape(effects.shape)
            system = np.diag(diagonal) - (self.table.T / self.many_weights) @ self.table
            self.solve = partial(np.linalg.solve, system)
        else:
            from scipy.sparse.linalg import splu

            self.table = csr_array((weights, (effects.many, effects.few)), effects.shape)
            eliminated = self.table.T @ diags_array(1 / self.many_weights) @ self.table
            self.solve = splu((diags_array(diagonal) - eliminated).tocsc(), "MMD_AT_PLUS_A").solve

    def fit_weighted(self, weighted: FloatArray) -> FloatArray:
        """The fitted values of (rows) or (columns, rows) that are already times the weights."""
        many, few = self.effects.many, self.effects.few
        means = sum_by_code(many, weighted) / self.many_weights
        few_effects = self.solve((sum_by_code(few, weighted) - means @ self.table).T)
        means -= (self.table @ few_effects).T / self.many_weights
        fitted = means.take(many, axis=-1)
        fitted += few_effects.T.take(few, axis=-1)
        return fitted

    def residualize(self, columns: FloatArray) -> FloatArray:
        """The residuals of (rows) or (columns, rows) on the fixed effects."""
        return columns - self.fit_weighted(columns * self.weights)
