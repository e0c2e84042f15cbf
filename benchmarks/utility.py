"""Measure the errors and coverage of the numbers for one utility, on a home with EIA's workbooks.

    python benchmarks/utility.py HOME [--trials 200] [--seed 1000]

The methods were chosen on seeds below 100 and on half of the utilities; "other half" is the rest.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl

import fir
from fir.store import connect
from fir.utility.assessment import assess_filings
from fir.utility.benchmark import compute_benchmarks
from fir.utility.benchmark_model import FOLD_COUNT, assign_folds
from fir.utility.targets import compute_targets
from fir.utility.utility_filings import OUTCOMES, UNIT, UtilityFilings, load_filings, select_trusted
from fir.warehouse.home import Home

STEADY = 0.1  # an AMI share that moved less than this over all years
FALSE_ADOPTERS = 0.2
UNSEEN_BY_ROLLOUTS = pl.col("utility_id") % 2 == 1
UNSEEN_BY_BENCHMARK = pl.col("utility_id") // 7 % 2 == 1


def estimate_false_rollouts(rows: pl.DataFrame, outcome: str, seed: int) -> pl.DataFrame:
    """`fir.rollouts` for random years of adoption at utilities whose AMI share stayed flat."""
    share, year = pl.col("ami_share"), pl.col("year")
    steady = rows.filter((share.max() - share.min()).over(UNIT) < STEADY)
    units = steady.group_by(UNIT).agg(pl.col("size").last()).sort(UNIT)
    rng = np.random.default_rng(seed)
    years = rng.choice(rows["year"].unique().sort()[2:-1], units.height)
    units = units.with_columns(
        start=np.where(rng.random(units.height) < FALSE_ADOPTERS, years, 9999)
    )
    panel = steady.join(units.drop("size"), on=UNIT).with_columns(
        y=select_trusted(outcome).log(),
        treated=year >= pl.col("start"),
        log_size=select_trusted("customers").median().over(UNIT).log(),
    )
    estimates = fir.rollouts(panel, "y", "treated", entity=UNIT, time="year", controls="log_size")
    before = panel.filter(~pl.col("treated")).group_by(UNIT).agg(own_mean=pl.col("y").mean())
    return estimates.drop_nulls("low").join(before, on=UNIT).join(units, on=UNIT)


def score_by_group(cases: pl.DataFrame, unseen: pl.Expr, **scores: pl.Expr) -> pl.DataFrame:
    """Scores for all cases, for the half that played no part in choices, and by size class."""
    groups = [
        cases.with_columns(size=pl.lit("all")),
        cases.filter(unseen).with_columns(size=pl.lit("other half")),
        cases.drop_nulls("size").sort("size"),
    ]
    return (
        pl.concat(groups)
        .group_by("outcome", "size", maintain_order=True)
        .agg(utilities=pl.struct(UNIT).n_unique(), **scores)
        .sort("outcome", maintain_order=True)
    )


def score_rollouts(rows: pl.DataFrame, trials: int, seed: int) -> pl.DataFrame:
    cases = pl.concat(
        estimate_false_rollouts(rows, outcome, seed + trial).with_columns(outcome=pl.lit(outcome))
        for outcome in OUTCOMES
        for trial in range(trials)
    )
    return score_by_group(
        cases,
        UNSEEN_BY_ROLLOUTS,
        mae=pl.col("estimate").abs().mean(),
        own_mean_mae=(pl.col("actual") - pl.col("own_mean")).abs().mean(),
        coverage=((pl.col("low") <= 0) & (pl.col("high") >= 0)).mean(),
        margin=(pl.col("high") - pl.col("estimate")).median(),
        power=(pl.col("high") - pl.col("detectable") < 0).mean(),
    )


def score_benchmarks(filings: UtilityFilings, seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Scores of single years against held-out peers, and the coverage of five-year means."""
    tables, keys = compute_benchmarks(filings, seed=seed), [*UNIT, "year"]
    cases = tables["benchmarks"].join(filings.rows.select(*keys, "ownership", "size"), on=keys)
    cases = cases.with_columns(fold=assign_folds(cases["utility_id"], seed)).drop_nulls("actual")
    actual, fold = pl.col("actual"), pl.col("fold")
    peers = pl.coalesce(
        pl.when(fold == n).then(
            actual.filter(fold != n).median().over("outcome", "ownership", "size", "year")
        )
        for n in range(FOLD_COUNT)
    )
    mae, peers_mae = ((actual / pl.col(name)).log().abs().mean() for name in ("expected", "peers"))
    coverage = actual.is_between("low", "high").mean()
    yearly = score_by_group(
        cases.with_columns(peers=peers).drop_nulls(["peers", "ownership", "size"]),
        UNSEEN_BY_BENCHMARK,
        mae=mae,
        peers_mae=peers_mae,
        gain=1 - mae / peers_mae,
        coverage=coverage,
    )
    sizes = filings.rows.group_by(UNIT).agg(pl.col("size").last())
    recent = tables["benchmark_summary"].join(sizes, on=UNIT)
    return yearly, score_by_group(recent, UNSEEN_BY_BENCHMARK, coverage=coverage)


def measure_fold_noise(filings: UtilityFilings, seed: int) -> float:
    """The median, over filings, of the SD of log expected SAIDI over five draws of the folds."""
    draws = [compute_benchmarks(filings, seed=seed + n)["benchmarks"] for n in range(5)]
    logs = np.log([draw.filter(outcome="saidi_no_med")["expected"] for draw in draws])
    return float(np.median(logs.std(axis=0, ddof=1)))


def replicate_tenfold(filings: UtilityFilings) -> UtilityFilings:
    """Ten times the utilities in the same states, each copy with neighbours of its own."""

    def replicate(frame: pl.DataFrame, *ids: str) -> pl.DataFrame:
        return pl.concat(frame.with_columns(pl.col(ids) + n * 1_000_000) for n in range(10))

    return UtilityFilings(
        replicate(filings.rows, "utility_id"),
        replicate(filings.neighbours, "utility_id", "neighbour_id"),
    )


def measure_cpu_seconds(filings: UtilityFilings) -> float:
    start = time.process_time()
    assess_filings(filings)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1000)
    args = parser.parse_args()
    with connect(Home(args.home)) as db:
        filings = load_filings(db)
    yearly, recent = score_benchmarks(filings, args.seed)
    targets = compute_targets(filings.rows)
    tables = {
        "False roll-outs": score_rollouts(filings.rows, args.trials, args.seed),
        "The benchmark on held-out utilities": yearly,
        "Its five-year means": recent,
        "Forecasts by rolling origin": targets["backtest"],
        "Chances of a miss": targets["target_backtest"],
    }
    with pl.Config(
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=160,
        float_precision=3,
        tbl_formatting="MARKDOWN",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
    ):
        for title, table in tables.items():
            print(f"\n{title}\n\n{table}")
    print(f"\nSD of log expected SAIDI between draws: {measure_fold_noise(filings, args.seed):.3f}")
    once, ten = measure_cpu_seconds(filings), measure_cpu_seconds(replicate_tenfold(filings))
    print(f"\nCPU seconds: {once:.2f}, and {ten:.2f} at ten times the utilities")


if __name__ == "__main__":
    main()
