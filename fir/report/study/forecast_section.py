"""The forecast's section of the study page."""

from dataclasses import replace
from functools import cached_property

import polars as pl

from fir.formats import format_count, format_number, format_percent
from fir.report.study.study_charts import TitledChart, build_backtest_spec
from fir.report.table_definition import Column, Table
from fir.study.declarations import BUILT_IN
from fir.study.runs import Study

DISPLAYED_INDEX = "caidi_no_med"
METHODS = {
    "fir": "FIR, fuzzy neighbours",
    "three_year_median": "Median of three years",
    "last_year": "Last year's value",
    "cell_means": "The paper's cell means",
}


class ForecastSection:
    def __init__(self, study: Study) -> None:
        self.study, self.forecasts = study, study.table("forecasts")

    @property
    def summary(self) -> str:
        """Empty if nothing was forecast."""
        if self.forecasts.is_empty():
            return ""
        units = self.forecasts.n_unique(["utility_id", "state"])
        utilities, year = self.forecasts["utility_id"].n_unique(), self.forecasts["year"][0]
        text = f"{year} is forecast for {format_count(utilities, 'utility', 'utilities')}"
        text += f" ({units:,} counted by state)." if units > utilities else "."
        for past in self.displayed_table.frame.drop_nulls("coverage").to_dicts():
            text += (
                f" On {format_count(past['cases'], 'past case')} of {past['first_year']} to "
                f"{past['last_year']}, the forecast of {BUILT_IN[DISPLAYED_INDEX].label} missed by "
                f"{format_number(past['mae'], 1)} minutes on average, and its 80% intervals held "
                f"{format_percent(past['coverage'])} of them."
            )
        return text

    @cached_property
    def backtest_table(self) -> Table:
        rows = self.study.table("backtest").with_columns(pl.col("method").replace(METHODS))

        def build_column(name: str, label: str, meaning: str, group: str = "") -> Column:
            unit = "minutes; for SAIFI, outages a customer"
            return Column(name, label, "2f", group, meaning=meaning, unit=unit)

        columns = [
            Column("outcome", "Index", meaning="The index that is forecast."),
            Column("method", "Method", meaning="How the forecast is made."),
            build_column("mae", "Average miss", "The mean absolute error."),
            build_column("difference", "FIR minus this", "FIR's error less this method's."),
            build_column("low", "From", "The low end of its 95% interval.", "95% interval"),
            build_column("high", "To", "The high end of its 95% interval.", "95% interval"),
            Column("cases", "Cases", "count", meaning="The past forecasts that are scored."),
            Column("coverage", "Held", "percent", meaning="The share inside FIR's 80% interval."),
        ]
        return Table("The forecast's backtest", rows.sort("outcome", "mae"), columns, "backtest")

    @cached_property
    def displayed_table(self) -> Table:
        """The backtest of `DISPLAYED_INDEX`, in minutes."""
        table = self.backtest_table
        columns = [table.columns[1], *(c._replace(format="1f") for c in table.columns[2:6])]
        return replace(table, frame=table.frame.filter(outcome=DISPLAYED_INDEX), columns=columns)

    @cached_property
    def backtest(self) -> TitledChart | None:
        if (rows := self.displayed_table.frame).is_empty():
            return None
        return TitledChart(build_backtest_spec(rows), format_backtest_title(rows))


def format_backtest_title(methods: pl.DataFrame) -> str:
    is_fir = pl.col("difference").is_null()
    fir_row, baselines = methods.filter(is_fir), methods.filter(~is_fir)
    # Round as the table does, so that an interval displayed as "to 0.0" is not significant.
    win_count = (baselines["high"].round(1) < 0).sum()
    loss_count = (baselines["low"].round(1) > 0).sum()
    quantifier = "all" if win_count == baselines.height else f"{win_count or 'none'} of the"
    text = (
        f"The forecast of CAIDI misses by {format_number(fir_row['mae'][0], 1)} minutes on "
        f"average, and clearly beats {quantifier} {baselines.height} simpler ones"
    )
    return text + (f"; it loses to {loss_count}" if loss_count else "")
