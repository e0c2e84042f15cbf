"""Which outcomes are counts."""

import numpy as np

from fir.arrays import FloatArray


def is_count(values: FloatArray) -> bool:
    """Whether all `values` but NaN are whole numbers from 0 up, and a quarter are under 10.

    Larger whole numbers, such as minutes or dollars, behave as any amount does.
    """
    values = values[~np.isnan(values)]
    is_whole = values.min(initial=0) >= 0 and (values == values.round()).all()
    return bool(is_whole and 4 * (values < 10).sum() >= len(values))
