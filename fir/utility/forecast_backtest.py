"""Out-of-sample errors of the forecasts, against three baseline methods."""

import numpy as np
import polars as pl

from fir.arrays import FloatArray
from fir.utility.utility_filings import UNIT, select_index

NORMAL_975 = 1.96
METHODS = ("fir", "last_year", "three_year_median", "cell_means")
_LAGS = ["lag1", "lag2", "lag3"]


def run_backtest(rows: pl.DataFrame, outcome: str, forecasts: pl.DataFrame) -> pl.DataFrame:
    """Score the `forecasts` of past years that follow three consecutive observed years."""
    observed = rows.select(*UNIT, "year", actual=select_index(outcome)).drop_nulls()
    lagged = observed
    for lag, name in enumerate(_LAGS, 1):
        earlier = observed.select(*UNIT, pl.col("year") + lag, pl.col("actual").alias(name))
        lagged = lagged.join(earlier, on=[*UNIT, "year"], maintain_order="left")
    first_year = lagged["year"].min()
    years = [year for year in forecasts["year"].unique().sort() if first_year and year > first_year]
    if not years:
        return pl.DataFrame()
    lagged = lagged.with_columns(cell_means=_predict_cell_means(lagged, years)).drop_nans(
        "cell_means"
    )
    cases = lagged.join(
        forecasts.select(*UNIT, "year", "low", "high", fir="forecast"),
        on=[*UNIT, "year"],
        maintain_order="left",
    )
    if cases.is_empty():
        return pl.DataFrame()
    cases = cases.with_columns(
        last_year="lag1", three_year_median=pl.concat_list(_LAGS).list.median()
    )
    errors = cases.select("utility_id", (pl.col(METHODS) - pl.col("actual")).abs().name.keep())
    coverage = cases.select(pl.col("actual").is_between("low", "high").mean()).item()
    is_fir = pl.col("method") == "fir"
    return _compare_errors(errors).with_columns(
        pl.when(~is_fir).then(pl.col("difference", "low", "high")),
        cases=cases.height,
        coverage=pl.when(is_fir).then(coverage),
        first_year=cases["year"].min(),
        last_year=cases["year"].max(),
    )


def _predict_cell_means(lagged: pl.DataFrame, years: list[int]) -> FloatArray:
    """The paper's forecast: the mean of earlier cases with the same high/low pattern of lags."""
    year, actual, lags = (lagged[names].to_numpy() for names in ("year", "actual", _LAGS))
    means = np.full(len(year), np.nan)
    for origin in years:
        is_earlier, is_origin = year < origin, year == origin
        cell = (lags >= np.median(actual[is_earlier])) @ [1, 2, 4]
        counts = np.bincount(cell[is_earlier], minlength=8)
        cell_means = np.bincount(cell[is_earlier], actual[is_earlier], 8) / np.maximum(counts, 1)
        means[is_origin] = np.where(counts, cell_means, actual[is_earlier].mean())[cell[is_origin]]
    return means


def _compare_errors(errors: pl.DataFrame) -> pl.DataFrame:
    """Each method's MAE, and FIR's minus it, with a 95% interval clustered by utility."""
    utility_codes = np.unique(errors["utility_id"], return_inverse=True)[1]
    values = errors.select(METHODS).to_numpy()
    mae = values.mean(axis=0)
    difference = mae[0] - mae
    deviations = values[:, :1] - values - difference
    sums = np.array([np.bincount(utility_codes, column) for column in deviations.T])
    margin = NORMAL_975 * np.sqrt((sums**2).sum(axis=1)) / len(values)
    table = pl.DataFrame({"method": METHODS, "mae": mae, "difference": difference})
    return table.with_columns(low=difference - margin, high=difference + margin)
