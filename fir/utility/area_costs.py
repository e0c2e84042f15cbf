"""Outage costs of each state and of the nation: by customer class, per customer and as shares."""

import polars as pl

from fir.utility.rates import CLASSES


def summarize_area_costs(area_costs: pl.DataFrame) -> pl.DataFrame:
    """Pivot rows of `results.area_costs` to one row per state, year and events.

    `beyond_surveys` and `doubtful` are shares of the total cost.
    """

    def select_class(customer_class: str, column: str = "usd") -> pl.Expr:
        return pl.col(column).filter(pl.col("customer_class") == customer_class).first()

    total = pl.when(select_class("total") > 0).then(select_class("total"))
    return area_costs.group_by("state", "year", "events").agg(
        *(select_class("total", column) for column in ("usd", "low", "high")),
        **{name: select_class(name) for name in CLASSES},
        per_customer=total / select_class("total", "customers"),
        beyond_surveys=select_class("total", "beyond_surveys_usd") / total,
        doubtful=select_class("total", "doubtful_usd") / total,
    )
