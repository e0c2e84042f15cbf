"""The robust loss: a smooth form of Huber's, square for small residuals and absolute for large."""

import numpy as np

from fir.arrays import FloatArray, IntArray
from fir.panel.effects.fixed_effects import sum_by_code

# The constants were chosen on placebos: see docs/effects.md.
BEND = 0.7  # in robust standard deviations of all residuals
ENTITY_BEND = 1.0  # in those of the entity's own, whose tails are lighter
PRIOR_ROWS = 2  # an entity's log scale shrinks to the mean as if it had so many average rows more
SMALLEST_RESIDUAL = 0.2  # in robust standard deviations; bounds the weight of a steady entity
_MAD_TO_SD = 1.4826
# Fitting stops when a step is this small a part of the standard error, which takes about ten.
TOLERANCE = 5e-3
MAX_ITERATIONS = 200


def estimate_scale(residuals: FloatArray, fitted: float = 0) -> float:
    """The residuals' standard deviation, as their median size implies it.

    A model can fit exactly as many rows as it has terms. Where those are a large share, `fitted`,
    a higher quantile is taken, or the scale would shrink to nothing.
    """
    middle = min(int(len(residuals) * max(0.5, 0.25 + 0.75 * fitted)), len(residuals) - 1)
    return _MAD_TO_SD * float(np.partition(np.abs(residuals), middle)[middle])


def estimate_entity_scales(
    residuals: FloatArray, entities: IntArray, scale: float
) -> tuple[FloatArray, FloatArray]:
    """For each row, its entity's scale relative to the others', and that log scale's derivative.

    The scale is the shrunken geometric mean of the entity's absolute residuals, which one outlier
    hardly moves. The derivative is with respect to the row's residual.
    """
    squares = residuals**2 + (SMALLEST_RESIDUAL * scale) ** 2
    logs, row_counts = np.log(squares) / 2, np.bincount(entities) + PRIOR_ROWS
    relative = np.exp(sum_by_code(entities, logs - logs.mean()) / row_counts)
    return relative[entities], residuals / squares / row_counts[entities]


def differentiate_loss(
    residuals: FloatArray, bend: FloatArray | float, weights: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The weighted loss's first and second derivatives, and the weights of the next step.

    Those lie between Newton's, which can overshoot, and those of reweighted least squares, which
    are slow. Any step under twice the length of the latter's is sure to lower the loss.
    """
    shrink = 1 / (1 + (residuals / bend) ** 2)
    reweighted = weights * np.sqrt(shrink)
    curvature = reweighted * shrink
    return reweighted * residuals, curvature, (2 * reweighted + curvature) / 3
