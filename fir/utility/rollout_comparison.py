"""Each utility's indices after its roll-out, against their counterfactual predictions."""

from collections.abc import Sequence

import polars as pl

from fir.core.placebos import MIN_PRE_PERIODS
from fir.panel.effects.adoption import tabulate_adoptions
from fir.panel.rollout_effects import Adopters
from fir.utility.utility_filings import OUTCOMES, UNIT, select_trusted

AVERAGED_YEARS = range(1, 4)  # after adoption; in year 0 the roll-out is incomplete
HORIZON_COUNT = 7  # years charted, starting with the adoption year
LEVEL = 0.9


def compare_rollouts(
    rows: pl.DataFrame, treatment: str, threshold: float | None, conditions: Sequence[str] = ()
) -> dict[str, pl.DataFrame]:
    """Compute the tables `rollouts`, `rollout_years` and `adoptions`, without doubtful filings.

    The controls are size and the numeric columns among `conditions`.
    """
    numeric = [name for name in conditions if rows[name].dtype.is_numeric()]
    controls = {f"control{n}": pl.col(name) for n, name in enumerate(numeric)}
    controls["size"] = select_trusted("customers").median().over(UNIT).log()
    logs = rows.select(
        *UNIT,
        "year",
        *(select_trusted(outcome).log().alias(outcome) for outcome in OUTCOMES),
        treatment=pl.col(treatment).cast(pl.Float64).fill_nan(None),
        **controls,
    )
    adopters = Adopters.find(logs, "treatment", UNIT, "year", threshold)
    comparisons = [_compare_outcome(adopters, outcome, list(controls)) for outcome in OUTCOMES]
    gaps, years = (pl.concat(tables) for tables in zip(*comparisons, strict=True))
    return {
        "rollouts": gaps.drop_nulls("low").sort(UNIT, maintain_order=True),
        "rollout_years": years.sort(UNIT, maintain_order=True),
        "adoptions": _classify_adoptions(adopters, gaps),
    }


def _compare_outcome(
    adopters: Adopters, outcome: str, controls: list[str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    gaps, paths = adopters.compare(outcome, controls, AVERAGED_YEARS, HORIZON_COUNT, LEVEL)
    paths = paths.join(gaps.drop_nulls("low"), on=UNIT, how="semi", maintain_order="left")
    year, treatment = pl.col("year"), pl.col("treatment")
    spans = (
        paths.join(adopters.frame.select(*UNIT, "year", treatment), on=[*UNIT, "year"])
        .join(gaps.select(*UNIT, "adopted"), on=UNIT)
        .sort(*UNIT, "year")
        .group_by(UNIT)
        .agg(
            first_year=year.filter("averaged").min(),
            last_year=year.filter("averaged").max(),
            share_before=treatment.filter(year < pl.col("adopted")).mean().round(9),
            share_after=treatment.filter("averaged").mean().round(9),
        )
    )
    gaps = gaps.join(spans, on=UNIT, how="left", maintain_order="left").with_columns(
        pl.col("actual", "expected").exp(),
        pl.col("estimate", "low", "high").exp() - 1,
        detectable=1 - (-pl.col("detectable")).exp(),
        outcome=pl.lit(outcome),
    )
    paths = paths.with_columns(
        pl.col("actual", "expected", "low", "high").exp(), outcome=pl.lit(outcome)
    )
    return gaps.rename({"periods_before": "years_before", "periods_after": "years_after"}), paths


def _classify_adoptions(adopters: Adopters, gaps: pl.DataFrame) -> pl.DataFrame:
    """Each utility's adoption year, and a status code for whether it has a comparison."""
    coverage = gaps.group_by(UNIT).agg(
        compared=pl.col("low").is_not_null().any(),
        before=pl.col("years_before").max(),
    )
    adoption_years = tabulate_adoptions(
        adopters.frame, "treatment", entity=UNIT, time="year", threshold=adopters.threshold
    )
    last_years = adopters.frame.group_by(UNIT).agg(
        last=pl.col("year").filter(pl.any_horizontal(pl.col(OUTCOMES).is_not_null())).max()
    )
    status = (
        pl.when(pl.col("from_start").is_null())
        .then(pl.lit("no_record"))
        .when(pl.col("adopted").is_null())
        .then(pl.lit("not_adopted"))
        .when("from_start")
        .then(pl.lit("from_start"))
        .when("compared")
        .then(pl.lit("compared"))
        .when(pl.col("before") < MIN_PRE_PERIODS)
        .then(pl.lit("too_few_before"))
        .when(pl.col("last") <= pl.col("adopted"))
        .then(pl.lit("none_after"))
        .otherwise(pl.lit("no_comparison"))
    )
    joined = last_years.join(adoption_years, on=UNIT, how="left")
    joined = joined.join(coverage, on=UNIT, how="left")
    return joined.select(*UNIT, "adopted", status=status).sort(UNIT)
