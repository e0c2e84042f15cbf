"""Weighted least squares on dense and sparse regressors, with the fixed effects eliminated."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpotrf
from scipy.sparse import csr_array

from fir.arrays import BoolArray, FloatArray, IntArray
from fir.panel.effects.fixed_effects import Projection, sum_by_code

type Matrix = FloatArray | csr_array

# A column is collinear if the others leave less than this share of its sum of squares.
_COLLINEAR = 1e-8


@dataclass(frozen=True)
class Regressors:
    """(columns, rows) matrices, whose columns are numbered in sequence."""

    blocks: tuple[Matrix, ...]

    @cached_property
    def _slices(self) -> list[slice]:
        ends = np.cumsum([block.shape[0] for block in self.blocks])
        return [
            slice(end - block.shape[0], end) for end, block in zip(ends, self.blocks, strict=True)
        ]

    def multiply(self, values: FloatArray) -> FloatArray:
        """Each column's inner product with the (rows) `values`."""
        return np.concatenate([block @ values for block in self.blocks])

    def predict(self, coefficients: FloatArray) -> FloatArray:
        """The (rows) linear combination of the columns."""
        first, *others = (
            coefficients[columns] @ block
            for columns, block in zip(self._slices, self.blocks, strict=True)
        )
        return sum(others, first)

    def compute_gram(self, projection: Projection) -> tuple[FloatArray, FloatArray]:
        """The cross products of the columns' residuals, and the columns' own sums of squares."""
        effects, weights = projection.effects, projection.weights
        weighted = [_scale(block, weights) for block in self.blocks]
        by_many = [_sum_by(block, effects.many, effects.shape[0]) for block in weighted]
        means = [_scale(block, 1 / projection.many_weights) for block in by_many]
        by_few = np.vstack(
            [
                _densify(_sum_by(block, effects.few, effects.shape[1]))
                - _densify(mean @ projection.table)
                for block, mean in zip(weighted, means, strict=True)
            ]
        )
        products = _multiply_blocks(weighted, list(self.blocks))
        explained = _multiply_blocks(means, by_many) + by_few @ projection.solve(by_few.T)
        return products - explained, products.diagonal()


class NormalEquations:
    """The equations for the columns `independent`, by default all that are not collinear."""

    def __init__(
        self,
        regressors: Regressors,
        projection: Projection,
        independent: BoolArray | None = None,
    ) -> None:
        self.regressors, self.projection = regressors, projection
        self.gram, self._squares = regressors.compute_gram(projection)
        self.independent = self._find_independent() if independent is None else independent
        self._system = self.gram[np.ix_(self.independent, self.independent)]
        # Keeps the system regular where a Poisson mean, and so its weight, tends to zero.
        self._system += np.diag(1e-13 * self._squares[self.independent])

    def _solve(self, products: FloatArray) -> FloatArray:
        solution = np.zeros(products.shape)
        solution[self.independent] = np.linalg.solve(self._system, products[self.independent])
        return solution

    def fit(self, scores: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The coefficients and fitted values of a response; `scores` is it times the weights."""
        by_effects = self.projection.fit_weighted(scores)
        remainder = scores - self.projection.weights * by_effects
        coefficients = self._solve(self.regressors.multiply(remainder))
        by_columns = self.projection.residualize(self.regressors.predict(coefficients))
        return coefficients, by_effects + by_columns

    def compute_direction(self, contrast: FloatArray) -> FloatArray:
        """For each row, the derivative of `contrast @ coefficients` with respect to its score."""
        return self.projection.residualize(self.regressors.predict(self._solve(contrast)))

    def compute_variances(self) -> FloatArray:
        """Each coefficient's variance for unit errors; infinite where it is not identified."""
        inverse = self._solve(np.eye(len(self.gram)))
        # A coefficient is identified if no collinear column is expressed through its column.
        collinear, norms = ~self.independent, np.sqrt(self._squares)
        loadings = np.abs(inverse @ self.gram[:, collinear]) * norms[:, None]
        identified = self.independent & (loadings <= 1e-4 * norms[collinear]).all(axis=1)
        return np.where(identified, inverse.diagonal(), np.inf)

    def _find_independent(self) -> BoolArray:
        """Which columns add something to the effects and to the columns before them."""
        norms = np.sqrt(np.maximum(self._squares, 1e-300))
        # With so small a ridge, a collinear column has a tiny pivot and leaves later ones intact.
        scaled = self.gram / norms / norms[:, None] + 1e-3 * _COLLINEAR * np.eye(len(norms))
        independent = scaled.diagonal() > _COLLINEAR
        while independent.any():
            columns = np.flatnonzero(independent)
            factor, failed = dpotrf(scaled[np.ix_(columns, columns)], lower=True)
            small = factor.diagonal()[: failed - 1 if failed else None] ** 2 <= _COLLINEAR
            independent[columns[np.flatnonzero(small)]] = False
            if not failed:
                break
            independent[columns[failed - 1]] = False
        return independent


def _scale(matrix: Matrix, factors: FloatArray) -> Matrix:
    if isinstance(matrix, np.ndarray):
        return matrix * factors
    data = matrix.data * factors[matrix.indices]
    return csr_array((data, matrix.indices, matrix.indptr), matrix.shape)


def _sum_by(matrix: Matrix, codes: IntArray, level_count: int) -> Matrix:
    if isinstance(matrix, np.ndarray):
        return sum_by_code(codes, matrix, level_count)
    shape = matrix.shape[0], level_count
    totals = csr_array((matrix.data, codes[matrix.indices], matrix.indptr), shape, copy=True)
    totals.sum_duplicates()
    return totals


def _multiply_blocks(first_blocks: list[Matrix], second_blocks: list[Matrix]) -> FloatArray:
    return np.block(
        [[_densify(first @ second.T) for second in second_blocks] for first in first_blocks]
    )


def _densify(matrix: Matrix) -> FloatArray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
