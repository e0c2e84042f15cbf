"""Convert users' data to Polars frames, and validate column names."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from fir.errors import FirError


def to_frame(data: Any) -> pl.DataFrame:
    """A Polars frame from Polars, pandas, a dict of columns, or an (n, d) array as x1 ... xd."""
    if isinstance(data, pl.DataFrame | pl.LazyFrame | pl.Series):
        return data.to_frame() if isinstance(data, pl.Series) else data.lazy().collect()
    if type(data).__module__.startswith("pandas"):
        return _convert_pandas(data)
    if isinstance(data, Mapping):
        if len({len(column) for column in data.values()}) > 1:
            raise FirError("The columns must all have the same number of rows.")
        return pl.DataFrame(dict(data), strict=False)
    array = data.astype(float).filled(np.nan) if np.ma.is_masked(data) else np.asarray(data)
    if array.ndim not in (1, 2):
        raise FirError("Give a Polars or pandas frame, a dict of columns, or an (n, d) array.")
    columns = array.reshape(len(array), -1).T
    return pl.DataFrame({f"x{i + 1}": column for i, column in enumerate(columns)})


def _convert_pandas(data: Any) -> pl.DataFrame:
    """Named or date index levels become columns, periods dates, and mixed objects strings."""
    import pandas as pd

    data = pd.DataFrame(data).rename(columns=str)
    if data.columns.has_duplicates:
        duplicate = data.columns[data.columns.duplicated()][0]
        raise FirError(f"Several columns are named {duplicate!r}. Give each a unique name.")
    for level, name in enumerate(data.index.names):
        inferred_type = data.index.get_level_values(level).inferred_type
        if name is None and inferred_type in ("datetime64", "datetime", "date", "period"):
            names = data.index.names
            data = data.rename_axis([*names[:level], "index", *names[level + 1 :]])
    levels = [name for name in data.index.names if name not in (None, *data.columns)]
    data = data.reset_index(levels) if levels else data
    for name, column in data.items():
        values = column.cat.categories if column.dtype == "category" else column
        inferred_type = pd.api.types.infer_dtype(values)
        if inferred_type == "period":
            data[name] = column.dt.to_timestamp()
        elif inferred_type in ("mixed", "mixed-integer", "interval"):
            data[name] = column.astype("string")
    return pl.from_pandas(data)


def to_names(names: str | Iterable[str] | None) -> tuple[str, ...]:
    """One name, several or none, as a tuple without duplicates."""
    if isinstance(names, str):
        return (names,)
    return () if names is None else tuple(dict.fromkeys(names))


def validate_names(names: Iterable[str], choices: Sequence[str], noun: str = "column") -> None:
    """Raise if one of `names` is not in `choices`, and suggest the closest match."""
    for name in names:
        if name not in choices:
            matches = difflib.get_close_matches(str(name), choices, 1)
            hint = f" Did you mean {matches[0]!r}?" if matches else ""
            listed = ", ".join(choices[:30]) + (", ..." if len(choices) > 30 else "")
            raise FirError(
                f"There is no {noun} {name!r}.{hint} Choose from: "
                f"{replace_control_characters(listed)}."
            )


def validate_literal_names(names: Iterable[str]) -> None:
    for name in names:
        if name == "*" or (name.startswith("^") and name.endswith("$")):
            raise FirError(f"Rename the column {name!r}: Polars reads that name as a pattern.")


def replace_control_characters(text: str) -> str:
    """Replace the control characters in `text`, which a terminal would interpret."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", text)
