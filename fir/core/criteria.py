"""Criteria that rank masks, in bits. N is `row_count`, q is `class_count` and K the cell count."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fir.arrays import FloatArray

if TYPE_CHECKING:  # the charts import this module, and must not load Numba
    from fir.core.mask_entropy import MaskScores


def compute_bic(scores: MaskScores, row_count: int, class_count: int) -> FloatArray:
    """H + K (q - 1) log2(N) / 2N."""
    return scores.entropy + compute_bic_penalty(scores.cells, row_count, class_count)


def compute_bic_penalty(cells: FloatArray, row_count: int, class_count: int) -> FloatArray:
    return cells * (class_count - 1) * np.log2(row_count) / (2 * row_count)


def compute_miller_madow(scores: MaskScores, row_count: int, class_count: int) -> FloatArray:
    """The standard correction, H + K' (q - 1) / (2N ln 2), over the K' occupied cells."""
    return scores.entropy + scores.occupied * (class_count - 1) / (2 * row_count * np.log(2))


def compute_miller_madow_paper(scores: MaskScores, row_count: int) -> FloatArray:
    """Shukla and Nutaro's correction, H + (K - 1) / 2N, which omits q and the factor 1 / ln 2."""
    return scores.entropy + (scores.cells - 1) / (2 * row_count)


def find_minimum(criterion: ArrayLike) -> int:
    """The first index within rounding error of the minimum, so ties go to the smaller mask."""
    values = np.asarray(criterion, float)
    return int(np.argmax(values <= values.min() + 1e-11 * abs(values[0])))
