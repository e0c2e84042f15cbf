"""Targets for next year: a baseline, a dead band, peer quartiles, and miss probabilities."""

from collections.abc import Iterator

import polars as pl

from fir.utility.forecast_backtest import run_backtest
from fir.utility.index_forecast import Forecasts, IndexHistory
from fir.utility.utility_filings import OUTCOMES, RECENT_YEARS, UNIT, select_index, select_trusted

MIN_BASELINE_YEARS = 3
MIN_PEERS = 4
# Each target's name, as in its column `miss_...`, and the column that holds it.
TARGETS = {
    "baseline": "baseline",
    "sd_high": "sd_high",
    "band": "band_high",
    "peer_q1": "peer_q1",
    "peer_median": "peer_median",
    "peer_q3": "peer_q3",
}
_PEER_GROUP = ("ownership", "size")
_QUARTILES = {"peer_q1": 0.25, "peer_median": 0.5, "peer_q3": 0.75}


def compute_targets(rows: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """Compute the tables `forecasts` and `targets` for next year, and the backtests of both."""
    tables: dict[str, list[pl.DataFrame]] = {}
    for outcome in OUTCOMES:
        for name, table in _build_outcome_tables(rows, outcome):
            if table.height:
                tables.setdefault(name, []).append(table.with_columns(outcome=pl.lit(outcome)))
    return {name: pl.concat(parts) for name, parts in tables.items()}


def _build_outcome_tables(rows: pl.DataFrame, outcome: str) -> Iterator[tuple[str, pl.DataFrame]]:
    history = IndexHistory(rows, outcome)
    future, past = history.forecast_next_year(), history.forecast_past_years()
    years = [year for period in (future, past) if period for year in period.frame["year"].unique()]
    baselines = _compute_baselines(rows, outcome, years)
    if future:
        yield "forecasts", future.frame
        yield "targets", _build_targets(future, baselines)
    if past:
        yield "backtest", run_backtest(rows, outcome, past.frame)
        yield "target_backtest", _score_targets(rows, outcome, _build_targets(past, baselines))


def _compute_baselines(rows: pl.DataFrame, outcome: str, years: list[int]) -> pl.DataFrame:
    """For each of `years`, the mean of the five before it, and the peers' quartiles of that."""
    value, baseline = pl.col("value"), pl.col("baseline")
    observations = rows.select(*UNIT, "year", *_PEER_GROUP, value=select_trusted(outcome))
    earlier = pl.concat(
        observations.with_columns(pl.col("year") + age, age=age).filter(pl.col("year").is_in(years))
        for age in range(RECENT_YEARS, 0, -1)
    )
    baselines = (
        earlier.group_by(*UNIT, "year")
        .agg(
            pl.col(*_PEER_GROUP, "age").last(),
            baseline=value.mean(),
            baseline_years=value.count(),
            sd_high=value.std(),
        )
        .filter(pl.col("baseline_years") >= MIN_BASELINE_YEARS)
        .with_columns(baseline.round(9), (pl.col("sd_high") + baseline).round(9))
    )
    peers = (
        baselines.filter(age=1)
        .group_by(*_PEER_GROUP, "year")
        .agg(peers=pl.len(), **{n: baseline.quantile(p, "linear") for n, p in _QUARTILES.items()})
        .filter(pl.col("peers") >= MIN_PEERS)
    )
    return baselines.join(peers, on=[*_PEER_GROUP, "year"], how="left").drop(*_PEER_GROUP, "age")


def _build_targets(forecasts: Forecasts, baselines: pl.DataFrame) -> pl.DataFrame:
    table = forecasts.frame.join(baselines, on=[*UNIT, "year"], how="left", maintain_order="left")
    # The dead band is the forecast interval, extended to include the baseline.
    table = table.with_columns(
        band_low=pl.min_horizontal("low", "baseline"),
        band_high=pl.max_horizontal("high", "baseline"),
    )
    misses = {
        f"miss_{name}": forecasts.compute_exceedance(table[column].to_numpy())
        for name, column in TARGETS.items()
    }
    table = table.with_columns(**misses).fill_nan(None).drop_nulls("baseline")
    return table.drop("forecast", "low", "high", "years_known")


def _score_targets(rows: pl.DataFrame, outcome: str, past: pl.DataFrame) -> pl.DataFrame:
    """For each kind of target, the mean predicted miss probability and the observed miss rate."""
    actual = rows.select(*UNIT, "year", actual=select_index(outcome))
    cases = past.join(actual, on=[*UNIT, "year"], maintain_order="left")
    return pl.concat(
        cases.drop_nulls(f"miss_{name}").select(
            target=pl.lit(name),
            cases=pl.len(),
            predicted=pl.col(f"miss_{name}").mean().round(9),
            observed=(pl.col("actual") > pl.col(column)).mean(),
        )
        for name, column in TARGETS.items()
    ).filter(pl.col("cases") > 0)
