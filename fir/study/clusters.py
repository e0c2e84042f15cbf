"""Detect the level at which a treatment varies, regardless of its file's keys."""

from typing import Literal

import polars as pl

from fir.utility.utility_filings import UNIT

Cluster = Literal["utility_id", "state", "region"]

# The design effect is near 1 for independent utilities, and 1.4 for the AMI share. Regions need
# a higher threshold, because with only four of them it reaches 2 by chance.
_MIN_STATE_EFFECT = 2
_MIN_REGION_EFFECT = 4


def find_shared_level(rows: pl.DataFrame, treatment: str) -> Cluster:
    """The coarsest level within which changes of `treatment` are correlated."""
    value = pl.col("value")
    deviations = rows.select(*UNIT, "region", "year", value=pl.col(treatment)).drop_nulls("value")
    for _ in range(3):  # alternating demeaning approximately removes unit and year effects
        deviations = deviations.with_columns(value - value.mean().over(UNIT))
        deviations = deviations.with_columns(value - value.mean().over("year"))
    if _compute_design_effect(deviations, "state") < _MIN_STATE_EFFECT:
        return "utility_id"
    by_state = deviations.group_by("state", "region", "year").agg(value.sum())
    return "state" if _compute_design_effect(by_state, "region") < _MIN_REGION_EFFECT else "region"


def _compute_design_effect(deviations: pl.DataFrame, level: str) -> float:
    """The variance of the yearly totals at `level`, divided by that under independence."""
    totals = deviations.group_by(level, "year").agg(pl.col("value").sum())["value"]
    return float((totals**2).sum()) / (float((deviations["value"] ** 2).sum()) or 1)
