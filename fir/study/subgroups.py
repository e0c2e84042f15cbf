"""Effects by ownership, size, region, adoption year and baseline outcome."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy.special import stdtrit

from fir.panel.effects.observations import Observations
from fir.panel.effects.result_types import Subgroups
from fir.panel.effects.specification import Specification, fit_subgroups
from fir.study.declarations import Direction
from fir.study.effect_results import DIGITS, Difference, Dimension
from fir.study.question import UNIT

MIN_CHANGED = 10  # the minimum number of utilities with a treatment change
BASELINE_YEAR_COUNT = 2
OWNERSHIPS = {
    "Investor Owned": "investor_owned",
    "Cooperative": "cooperative",
    "Municipal": "municipal",
}
SIZES = {"under_10k": 0, "10k_to_100k": 10_000, "over_100k": 100_000}  # minimum customers
TERCILE_NAMES = {  # in ascending order of the outcome, by `better`
    "lower": ["best", "middle", "worst"],
    "higher": ["worst", "middle", "best"],
    "unknown": ["lowest", "middle", "highest"],
}
_INTERVAL_FIELDS = ("estimate", "low", "high")


def estimate_subgroups(
    data: Observations, specification: Specification, alpha: float, better: Direction
) -> tuple[tuple[Difference, ...], pl.DataFrame]:
    """Each dimension's equality test and each subgroup's row, with Bonferroni adjustments."""
    assignments = assign_subgroups(data, better)
    fits = {name: _fit_dimension(*assignments[name], specification, alpha) for name in assignments}
    fits = {name: fit for name, fit in fits.items() if len(fit.groups) > 1}
    differences = tuple(
        Difference(dimension=name, p_value=fit.p_value, p_adjusted=min(1, fit.p_value * len(fits)))
        for name, fit in fits.items()
        if fit.p_value is not None
    )
    group_count, rows = sum(len(fit.groups) for fit in fits.values()), []
    for name, fit in fits.items():
        mean_fit = fit
        if specification.estimator == "robust":
            by_least_squares = replace(specification, estimator="least_squares")
            mean_fit = _fit_dimension(*assignments[name], by_least_squares, alpha)
        means = {group.name: group for group in mean_fit.groups}
        for group in fit.groups:
            margin = stdtrit(group.freedom, 1 - alpha / group_count / 2) * group.standard_error
            rows.append(
                {
                    "dimension": name,
                    "subgroup": group.name,
                    "units": group.entities,
                    "changed": group.changed,
                    **{key: getattr(group, key) for key in _INTERVAL_FIELDS},
                    "low_adjusted": group.estimate - margin,
                    "high_adjusted": group.estimate + margin,
                    **{
                        f"mean_{key}": getattr(means.get(group.name), key, None)
                        for key in _INTERVAL_FIELDS
                    },
                }
            )
    return differences, pl.DataFrame(rows).with_columns(pl.col(pl.Float64).round(DIGITS))


def _fit_dimension(
    data: Observations, labels: pl.Series, specification: Specification, alpha: float
) -> Subgroups:
    options: dict[str, Any] = {"alpha": alpha, "own_periods": labels.name != "adoption"}
    return fit_subgroups(data, labels, specification, min_changed=MIN_CHANGED, **options)


def assign_subgroups(
    data: Observations, better: Direction
) -> dict[Dimension, tuple[Observations, pl.Series]]:
    """The data to fit for each dimension, and each row's group. A unit stays in one group."""
    rows = data.panel.frame
    ownership = pl.col("ownership").drop_nulls().last().over(UNIT)
    customers = pl.col("customers").median().over(UNIT)
    size = pl.coalesce(
        pl.when(customers >= minimum).then(pl.lit(name))
        for name, minimum in reversed(SIZES.items())
    )
    labels = rows.select(
        "region",
        ownership=ownership.replace_strict(
            OWNERSHIPS, default="other", return_dtype=pl.Enum([*OWNERSHIPS.values(), "other"])
        ),
        size=size.cast(pl.Enum(list(SIZES))),
    )
    return {
        "ownership": (data, labels["ownership"]),
        "size": (data, labels["size"]),
        "region": (data, labels["region"]),
        "adoption": (data, _assign_cohorts(data)),
        "earlier": _assign_baseline_terciles(data, TERCILE_NAMES[better]),
    }


def _assign_cohorts(data: Observations) -> pl.Series:
    """Split adopters into three similarly sized ranges of adoption year, such as 2014-2016."""
    rows = data.panel.frame.select(*UNIT, "year", adopts=data.panel.periods == data.adopted)
    adopted = pl.col("year").filter("adopts").first().over(UNIT)
    years = rows.select(pl.when(pl.Series(data.adopter)).then(adopted)).to_series()
    unit_years = years.filter(rows["adopts"]).drop_nulls().to_numpy()
    if not len(unit_years):
        return years.alias("adoption")
    edges = np.quantile(unit_years, [1 / 3, 2 / 3], method="lower")
    cohort = pl.sum_horizontal(pl.col("year") > edge for edge in edges)
    name = pl.format("{}-{}", pl.col("year").min().over(cohort), pl.col("year").max().over(cohort))
    return years.to_frame().select(adoption=pl.when(pl.col("year") > 0).then(name)).to_series()


def _assign_baseline_terciles(
    data: Observations, names: list[str]
) -> tuple[Observations, pl.Series]:
    """Terciles of each unit's first two outcomes, relative to the yearly medians.

    To avoid regression to the mean, those two years are excluded from the estimate, and each
    tercile is compared only with itself.
    """
    outcome = pl.col(data.outcome_name)
    is_baseline = outcome.is_not_null() & (outcome.cum_count().over(UNIT) <= BASELINE_YEAR_COUNT)
    residual = outcome - outcome.median().over("year")
    rows = data.panel.frame.with_columns(first=is_baseline, gap=residual)
    rows = rows.with_columns(level=pl.col("gap").filter("first").mean().over(UNIT))
    levels = rows.unique(UNIT)["level"].drop_nulls().to_numpy()
    edges = np.quantile(levels, [1 / 3, 2 / 3])
    low, high = ((pl.col("level") > edge).cast(pl.Int8) for edge in edges)
    tercile = low + high
    labels = rows.select(
        earlier=tercile.replace_strict(dict(enumerate(names)), return_dtype=pl.Enum(names))
    )
    later = replace(data, outcome=np.where(rows["first"], np.nan, data.outcome))
    return later, labels.to_series()
