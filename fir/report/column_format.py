"""Format a column as text, once per distinct rounded value: a report has a million cells."""

import numpy as np
import polars as pl

from fir.formats import FORMATS, MISSING

# By format: the number of the value's decimals that are displayed.
_DECIMALS = {"count": 0, "dollars": 0, "1f": 1, "2f": 2, "3f": 3, "4f": 4}
_DECIMALS |= {"percent": 2, "change": 2, "percent1": 3, "change1": 3}


def format_column(values: pl.Series, format: str) -> pl.Series:
    """A vectorized equivalent of `FORMATS[format].show` on each of `values`."""
    formatter = FORMATS[format].format_value
    if format in ("text", "id") and (values.dtype == pl.String or values.dtype.is_integer()):
        return values.cast(pl.String).fill_null(MISSING)
    if format not in _DECIMALS or len(values) < 100:
        return pl.Series(values.name, map(formatter, values.to_list()), pl.String)
    exact, scale = values.cast(pl.Float64).to_numpy(), 10 ** _DECIMALS[format]
    with np.errstate(invalid="ignore", over="ignore"):
        scaled = exact * scale
        rounded = np.rint(scaled)
        # Near a tie, Python rounds by the exact float, which scaling loses; keep those exact.
        is_safe = (np.abs(scaled - rounded) < 0.499) & (np.abs(scaled) < 1e12)
    unique, inverse = np.unique(np.where(is_safe, rounded / scale, exact), return_inverse=True)
    return pl.Series(values.name, list(map(formatter, unique.tolist())), pl.String).gather(inverse)
