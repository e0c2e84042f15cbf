"""Benchmark tables: each utility's actual and expected indices, ranks, and validation scores."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fir.utility.benchmark_model import FOLD_COUNT, BenchmarkModel, Prediction
from fir.utility.conditions import find_similar_utilities
from fir.utility.spatial_features import add_overlap_weights
from fir.utility.utility_filings import OUTCOMES, UNIT, UtilityFilings, select_index, select_trusted

MIN_YEARS = 3  # for a utility's median, or a multi-year rank
BAD_YEAR_RATIO = 1.25  # to a utility's median; a good year is at its reciprocal
_FILING_COLUMNS = ("ownership", "size", "is_doubtful", "still_files")
_TEMPORARY_COLUMNS = ("fold", "recent", "recent_low", "recent_high", "peers_median")


def compute_benchmarks(
    filings: UtilityFilings, variables: Sequence[str] = (), seed: int = 0
) -> dict[str, pl.DataFrame]:
    """`variables` are columns to use as extra conditions; `seed` assigns the folds."""
    model = BenchmarkModel(filings, variables, seed)
    median_ratios = _compute_median_ratios(filings)
    yearly_tables, contributions = [], []
    for outcome, prediction in model.predict():
        table = _build_yearly_table(model, outcome, prediction)
        yearly_tables.append(table.hstack(median_ratios[outcome]))
        contributions.append(_build_contributions(model, outcome, prediction))
    rows = pl.concat(yearly_tables).drop_nulls(["expected", "low", "high"])
    rows = rows.sort(UNIT, maintain_order=True)
    ranked = _add_ranks(rows, ~pl.col("is_doubtful"), partition="year")
    return {
        "benchmarks": ranked.drop(*_FILING_COLUMNS, *_TEMPORARY_COLUMNS),
        "benchmark_summary": _summarize_recent_years(rows),
        "contributions": pl.concat(contributions).sort(UNIT, maintain_order=True),
        "similar_utilities": find_similar_utilities(filings.rows),
        "benchmark_scores": _score_predictions(rows),
    }


def _build_yearly_table(
    model: BenchmarkModel, outcome: str, prediction: Prediction
) -> pl.DataFrame:
    logs = prediction.terms.sum(axis=1)
    rows = model.rows.select(*UNIT, "year", *_FILING_COLUMNS, actual=select_index(outcome))
    rows = rows.with_columns(
        outcome=pl.lit(outcome),
        expected=np.exp(logs),
        low=np.exp(logs + prediction.margins[:, 0]),
        high=np.exp(logs + prediction.margins[:, 1]),
        typical=np.exp(prediction.terms[:, 0]),
        recent_low=prediction.recent_margins[:, 0],
        recent_high=prediction.recent_margins[:, 1],
        recent=model.is_recent,
        fold=model.fold,
    )
    actual, fold = pl.col("actual"), pl.col("fold")
    # The reference forecast: the out-of-fold median by ownership, size class and year.
    peers = rows.group_by("ownership", "size", "year").agg(
        actual.filter(fold != n).median().alias(str(n)) for n in range(FOLD_COUNT)
    )
    peers = peers.unpivot(
        index=["ownership", "size", "year"], variable_name="fold", value_name="peers_median"
    ).cast({"fold": pl.Int64})
    rows = rows.join(peers, on=peers.columns[:-1], how="left", maintain_order="left")
    return rows.fill_nan(None).with_columns(ratio=actual / pl.col("expected"))


def _build_contributions(
    model: BenchmarkModel, outcome: str, prediction: Prediction
) -> pl.DataFrame:
    """Each condition's multiplicative factor on the typical index, in each utility's last year."""
    is_last = np.diff(model.spatial.unit_codes, append=-1) != 0
    last_rows = np.flatnonzero(is_last & ~np.isnan(prediction.terms.sum(axis=1)))
    names, missing = model.condition_names, np.full(model.rows.height, np.nan)
    values = np.column_stack([model.conditions.values.get(name, missing) for name in names])
    return model.rows.select(*UNIT, "year")[last_rows.repeat(len(names))].with_columns(
        outcome=pl.lit(outcome),
        condition=pl.Series(names * len(last_rows), dtype=pl.String),
        value=pl.Series(values[last_rows].ravel(), nan_to_null=True),
        factor=np.exp(prediction.terms[last_rows, 1:]).ravel(),
    )


def _compute_median_ratios(filings: UtilityFilings) -> dict[str, pl.DataFrame]:
    """By outcome, each filing's ratio to its utility's median, and that of its neighbors."""
    keys = [*UNIT, "year"]

    def compute_log_ratio(outcome: str) -> pl.Expr:
        median = pl.when(select_trusted(outcome).count() >= MIN_YEARS).then(
            select_trusted(outcome).median()
        )
        return (select_index(outcome) / median.over(UNIT)).log().alias(outcome)

    utility_rows = filings.rows.select(*keys, "is_doubtful", *map(compute_log_ratio, OUTCOMES))
    others = utility_rows.filter(~pl.col("is_doubtful")).rename({"utility_id": "neighbour_id"})
    links = add_overlap_weights(filings.neighbours).join(others, on=["neighbour_id", *keys[1:]])
    log_ratios, weight = pl.col(OUTCOMES), pl.col("weight")
    mean = (log_ratios * weight).sum() / (log_ratios.is_not_null() * weight).sum()
    neighbor_means = links.group_by(keys).agg(
        mean.round(9).name.suffix("_near"), log_ratios.count().name.suffix("_count")
    )
    joined = utility_rows.join(neighbor_means, on=keys, how="left", maintain_order="left")
    joined = joined.fill_nan(None)
    ratio = pl.col("neighbours_ratio")
    year_class = (
        pl.when(ratio >= BAD_YEAR_RATIO)
        .then(pl.lit("bad"))
        .when(ratio <= 1 / BAD_YEAR_RATIO)
        .then(pl.lit("good"))
        .when(ratio.is_not_null())
        .then(pl.lit("usual"))
    )
    return {
        outcome: joined.select(
            own_ratio=pl.col(outcome).exp(),
            neighbours=pl.col(f"{outcome}_count").fill_null(0),
            neighbours_ratio=pl.col(f"{outcome}_near").exp(),
        ).with_columns(neighbours_year=year_class)
        for outcome in OUTCOMES
    }


def _add_ranks(rows: pl.DataFrame, is_eligible: pl.Expr, partition: str) -> pl.DataFrame:
    """Rank the `is_eligible` rows by `ratio`, ascending, in the nation and in the state."""
    ratio = pl.when(is_eligible).then(pl.col("ratio").round(9))
    areas = {"": ["outcome", partition], "state_": ["outcome", partition, "state"]}
    return rows.with_columns(
        column.over(area).alias(prefix + name)
        for prefix, area in areas.items()
        for name, column in {"rank": ratio.rank("min"), "ranked": ratio.count()}.items()
    )


def _summarize_recent_years(rows: pl.DataFrame) -> pl.DataFrame:
    """Geometric means over each utility's last five years, without doubtful filings."""

    def exp_mean(logs: pl.Expr) -> pl.Expr:
        return logs.mean().round(12).exp()

    expected = pl.col("expected").log()
    summary = (
        rows.filter("recent", ~pl.col("is_doubtful"), pl.col("actual").is_not_null())
        .group_by(*UNIT, "outcome", "still_files", maintain_order=True)
        .agg(
            first_year=pl.col("year").min(),
            last_year=pl.col("year").max(),
            years=pl.len(),
            actual=exp_mean(pl.col("actual").log()),
            expected=exp_mean(expected),
            low=exp_mean(expected + pl.col("recent_low")),
            high=exp_mean(expected + pl.col("recent_high")),
        )
        .with_columns(ratio=pl.col("actual") / pl.col("expected"))
    )
    is_eligible = pl.col("still_files") & (pl.col("years") >= MIN_YEARS)
    return _add_ranks(summary, is_eligible, partition="still_files").drop("still_files")


def _score_predictions(rows: pl.DataFrame) -> pl.DataFrame:
    """Out-of-fold mean absolute log errors and interval coverage, overall and by size class."""
    actual = pl.col("actual")
    cases = rows.select("outcome", "size", "actual", "expected", "low", "high", "peers_median")
    cases = cases.drop_nulls()
    return (
        pl.concat([cases.with_columns(size=pl.lit("all")), cases])
        .group_by("outcome", "size")
        .agg(
            cases=pl.len(),
            mae=(actual / pl.col("expected")).log().abs().mean().round(9),
            peers_mae=(actual / pl.col("peers_median")).log().abs().mean().round(9),
            coverage=actual.is_between("low", "high").mean(),
        )
        .sort("outcome", "size")
    )
