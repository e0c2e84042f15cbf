"""Forecasts of a panel's column, as a frame."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from fir.arrays import FloatArray, IntArray
from fir.core.contingency import validate_count
from fir.errors import FirError
from fir.io.frames import to_frame, validate_names
from fir.io.periods import compute_periods
from fir.panel.adjust.time_patterns import find_season
from fir.panel.design import Design
from fir.panel.forecast.forecaster import History, InputSeries, fit_forecaster
from fir.panel.forecast.grid import Grid, encode_column, take_log
from fir.panel.lags import Panel
from fir.panel.layout import Candidate

MAX_HORIZON = 10_000
MAX_FORECASTS = 2_000_000
QUANTILES = {"forecast": 0.5, "low": 0.1, "high": 0.9}  # the median minimizes the absolute error
STEP_COLUMN = "step"  # the forecasts' time column if the panel has none
_SEASON_SAMPLE_SIZE = 50  # series in which the season length is estimated


@dataclass(frozen=True)
class ForecastTarget:
    """The column `output` of `panel`, to be forecast from each variable in `lags`."""

    panel: Panel
    entity: tuple[str, ...]
    time: str | None
    output: str
    lags: Mapping[str, Sequence[int]]
    log: bool = False

    @cached_property
    def values(self) -> FloatArray:
        """The output, on the log scale if `log`; NaN if missing."""
        column = self.panel.frame.get_column(self.output, default=None)
        if column is None or not column.dtype.is_numeric():
            raise FirError(f"The output {self.output!r} is not numeric, so it cannot be forecast.")
        (values,) = encode_column(column, column)
        return take_log(values) if self.log else values

    @cached_property
    def season_length(self) -> int:
        """From the calendar or, if the times are integers, estimated from the values."""
        times = self.panel.times
        if times and times.calendar.unit != "step":
            return times.season
        observed = np.flatnonzero(~np.isnan(self.values))
        series = np.split(observed, np.flatnonzero(np.diff(self.panel.entities[observed])) + 1)
        sample = sorted(series, key=len)[-_SEASON_SAMPLE_SIZE:]
        votes = Counter(find_season(self.values[rows], self.panel.periods[rows]) for rows in sample)
        # Detection often fails on a short series, so a tenth of the sample is enough.
        return next((n for n, k in votes.most_common() if n > 1 and k >= len(sample) / 10), 1)

    def build_history(self, grid: Grid, future: pl.DataFrame | None = None) -> History:
        """`future` has a row per series and step, and a column per supplied input."""
        times, length = self.panel.times, self.season_length
        phases = times.phases if times and times.season == length else self.panel.periods % length
        names = [name for name in self.lags if name != self.output]
        inputs = [x for name in names for x in self._get_inputs(name, grid, future)]
        lags = tuple(self.lags.get(self.output, ()))
        if length + 1 < grid.period_count < 2 * length:  # too short to estimate a seasonal pattern
            lags = tuple(sorted({*lags, length}))
        output = grid.pivot_values(self.values)[: grid.period_count]
        return History(output, grid.pivot_phases(phases, length), length, lags, inputs, self.log)

    def _get_inputs(self, name: str, grid: Grid, future: pl.DataFrame | None) -> list[InputSeries]:
        column, lags, end = self.panel.frame[name], tuple(self.lags[name]), grid.period_count
        arrays = [grid.pivot_values(values) for values in encode_column(column, column)]
        if future is not None and name in future.columns:
            for array, values in zip(arrays, encode_column(future[name], column), strict=True):
                supplied = values.reshape(-1, grid.horizon).T
                array[end:] = np.where(np.isnan(supplied), array[end:], supplied)
        missing = np.argwhere(np.isnan(arrays[0][end : end + max(grid.horizon - min(lags), 0)].T))
        if len(missing) and future is not None and name in future.columns:
            row = future.row(int(missing[0, 0] * grid.horizon + missing[0, 1]), named=True)
            keys = ", ".join(f"{k} = {row[k]}" for k in (*self.entity, self.time or STEP_COLUMN))
            hint = "Supply it for every series and step, or omit the column to forecast it too."
            raise FirError(f"`future` lacks {name} for {keys}.", hint)
        return [InputSeries(array, lags, has_future=not len(missing)) for array in arrays]


def build_forecast_target(
    design: Design, selected: Sequence[Candidate], log: bool
) -> ForecastTarget:
    lags: dict[str, list[int]] = {}
    for candidate in selected:
        lags.setdefault(candidate.variable, []).append(candidate.lag)
    layout = design.layout
    return ForecastTarget(design.panel, layout.entity, layout.time, design.output_name, lags, log)


def forecast_frame(series: ForecastTarget, horizon: int, future: Any = None) -> pl.DataFrame:
    """See `Model.forecast`."""
    validate_count(horizon, "horizon")
    grid = Grid(series.panel, np.flatnonzero(~np.isnan(series.values)), horizon)
    series_count = len(grid.last_rows)
    if horizon > MAX_HORIZON or horizon * series_count > MAX_FORECASTS:
        limits = f"{MAX_HORIZON:,} steps and {MAX_FORECASTS:,} rows"
        raise FirError(f"A forecast is limited to {limits}. Use a shorter horizon.")
    steps = np.tile(np.arange(1, horizon + 1), series_count)
    rows = _build_keys(series, grid.last_rows.repeat(horizon), steps)
    supplied = None if future is None else _join_future(series, rows, steps, to_frame(future))
    origins = np.full(series_count, grid.period_count - 1), np.arange(series_count)
    votes = fit_forecaster(series.build_history(grid, supplied)).predict_votes(origins, horizon)
    values = np.array([[step.quantile(p) for p in QUANTILES.values()] for step in votes])
    values = np.exp(values) if series.log else values
    return rows.with_columns(**{name: values[:, i].T.ravel() for i, name in enumerate(QUANTILES)})


def _build_keys(series: ForecastTarget, last_rows: IntArray, steps: IntArray) -> pl.DataFrame:
    """The entity and time columns of the rows `steps` periods after the panel's `last_rows`."""
    if reserved := QUANTILES.keys() & {*series.entity, series.time}:
        raise FirError(f"The column name {reserved.pop()!r} is reserved in forecasts. Rename it.")
    times = series.panel.times
    time = (
        times.calendar.advance_times(times.times.gather(last_rows), steps)
        if times
        else pl.Series(steps)
    )
    keys = [series.panel.frame[name].gather(last_rows) for name in series.entity]
    return pl.DataFrame([*keys, time.alias(series.time or STEP_COLUMN)])


def _join_future(
    series: ForecastTarget, rows: pl.DataFrame, steps: IntArray, future: pl.DataFrame
) -> pl.DataFrame:
    """Left-join `future` to `rows`. Without a time column its rows are the steps; without an
    entity column they apply to every entity."""
    keys = [name for name in series.entity if name in future.columns]
    inputs = [name for name in future.columns if name not in (*series.entity, series.time)]
    validate_names(inputs, series.panel.frame.columns)
    inputs = [name for name in inputs if name in series.lags and name != series.output]
    if series.time and series.time in future.columns:
        future = future.drop_nulls(series.time)
        future = future.with_columns(
            compute_periods(future[series.time], like=series.panel.times).times
        )
        keys.append(series.time)
    else:
        step = pl.int_range(1, pl.len() + 1)
        future = future.with_columns((step.over(keys) if keys else step).alias("@step"))
        rows, keys = rows.with_columns(pl.Series("@step", steps)), [*keys, "@step"]
    try:
        numeric = [name for name in inputs if series.panel.frame[name].dtype.is_numeric()]
        future = future.cast({key: rows.schema[key] for key in keys})
        future = future.with_columns(pl.col(numeric).cast(pl.Float64))
    except pl.exceptions.PolarsError as error:
        reason = str(error).splitlines()[0]
        raise FirError(f"`future` must have the model's column types ({reason}).") from None
    if future.select(keys).is_duplicated().any():
        raise FirError("`future` has the same entity and time twice. Keep one row of each.")
    return rows.join(future.select(*keys, *inputs), on=keys, how="left", maintain_order="left")
