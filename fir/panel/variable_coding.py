"""Convert one column of a frame to numbers, and then to labeled classes."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fir.arrays import FloatArray
from fir.core.classes import Categorical, Coding, Edges, Levels, Quantiles, Scheme
from fir.errors import FirError
from fir.panel.lags import Panel

TEXT_DTYPES = (pl.String, pl.Categorical, pl.Enum, pl.Boolean)


@dataclass(frozen=True)
class Variable:
    """A column and its scheme. Text is coded by its index in `levels`."""

    name: str
    scheme: Scheme
    levels: tuple[str, ...] | None = None

    @property
    def per_period(self) -> bool:
        return isinstance(self.scheme, Quantiles) and self.scheme.per_period

    @property
    def is_categorical(self) -> bool:
        return isinstance(self.scheme, Categorical)

    def get_values(self, panel: Panel) -> FloatArray:
        """The column as floats, NaN where it is missing or infinite."""
        column = panel.frame[self.name]
        if self.levels is not None:
            text = column.cast(pl.String)
            codes = text.cast(pl.Enum(self.levels), strict=False).to_physical().cast(pl.Float64)
            column = codes.fill_null(-1.0).set(text.is_null(), None)
        elif column.dtype in TEXT_DTYPES and column.null_count() < len(column):
            raise FirError(f"{self.name!r} holds text, but the model was fitted to numbers.")
        values = column.cast(pl.Float64).to_numpy()
        is_finite = np.isfinite(values)
        return values if is_finite.all() else np.where(is_finite, values, np.nan)

    def compute_numbers(self, panel: Panel) -> FloatArray:
        """The coding's input: the values or, if `per_period`, their within-period classes."""
        values = self.get_values(panel)
        if not (isinstance(self.scheme, Quantiles) and self.scheme.per_period):
            return values
        value, class_count = pl.col("value"), self.scheme.count
        edges = (value.quantile(i / class_count, "linear") for i in range(1, class_count))
        # Ties at a period's minimum stay in the lowest class, as they do for pooled edges.
        is_above_minimum = value > value.min().over("period")
        classes = pl.sum_horizontal(value >= e.over("period") for e in edges) * is_above_minimum
        table = pl.DataFrame({"value": values, "period": panel.periods}, nan_to_null=True)
        return table.select(classes.cast(pl.Float64)).to_series().to_numpy()

    def fit_coding(self, numbers: FloatArray) -> Coding:
        scheme = self.scheme
        if isinstance(scheme, Quantiles) and scheme.per_period:
            scheme = Edges(range(1, scheme.count), labels=scheme.labels)
        coding = scheme.fit(numbers)
        if self.levels is not None and isinstance(coding, Levels):
            return replace(coding, labels=tuple(self.levels[int(i)] for i in coding.values))
        return coding


def make_variable(
    column: pl.Series, scheme: int | Scheme | None, default_scheme: int | Scheme
) -> Variable:
    """A text `column` is categorical. A numeric one uses `scheme`, or else `default_scheme`."""
    if column.dtype in TEXT_DTYPES:
        if scheme is not None and not isinstance(scheme, Categorical):
            raise FirError(f"{column.name!r} holds text, so its classes can only be Categorical().")
        levels = column.drop_nulls().unique().sort().cast(pl.String)
        return Variable(column.name, Categorical(), tuple(levels))
    if not has_supported_dtype(column):
        raise FirError(f"{column.name!r} holds {column.dtype} values. Use numbers or text.")
    scheme = default_scheme if scheme is None else scheme
    return Variable(column.name, scheme if isinstance(scheme, Scheme) else Quantiles(scheme))


def has_supported_dtype(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype in (*TEXT_DTYPES, pl.Null)
