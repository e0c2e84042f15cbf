"""Tables and sentences on the outage costs and household prices of the states and the nation."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from fir.formats import format_list, format_money, format_percent
from fir.indices import EVENTS, SAIDI
from fir.report.context import Report
from fir.report.measures import View
from fir.report.report_queries import NATION, run_query
from fir.report.shared_columns import BILL, PRICE, STATE_NAME, YEAR
from fir.report.state_figures import Row
from fir.report.state_tables import DOUBTFUL_NOTE, annotate_figures, link_states
from fir.report.table_definition import Column, Table
from fir.utility.area_costs import summarize_area_costs
from fir.utility.rates import CLASSES

PRICED_EVENTS = ("no_med", "all")
MIN_REPORTED_SHARE = 0.05  # a smaller doubtful or extrapolated share of a cost is not mentioned
MILLION_COLUMNS = "usd", "low", "high", *CLASSES
CAVEATS = {
    "beyond_surveys": "lies beyond the outage lengths surveyed",
    "doubtful": "comes from doubtful filings",
}


class Costs:
    """Costs come from the report's run, and are null without one; prices from the warehouse."""

    def __init__(self, report: Report) -> None:
        run_id, keys = report.run.run_id if report.run else None, ["state", "year"]
        costs = summarize_area_costs(run_query(report.db, "area_costs", run_id))
        figures = annotate_figures(report.states)
        areas = report.records.area_years.select(*keys, "state_name", PRICE.name, BILL.name)
        for events in PRICED_EVENTS:
            saidi = figures.filter(view=View("any", events).key)[*keys, "saidi", "saidi_annotation"]
            rows = saidi.join(costs.filter(events=events), on=keys, how="left")
            rows = rows.select(*keys, pl.exclude(keys).name.suffix(f"_{events}"))
            areas = areas.join(rows, on=keys, how="left", maintain_order="left")
        priced = areas.drop_nulls("usd_all")  # ends earlier if the run is older than the data
        self.year = int(max((priced if priced.height else areas)["year"]))
        self._rows = {row["state"]: row for row in areas.filter(year=self.year).rows(named=True)}
        self._in_millions = areas.with_columns(
            pl.col(f"{name}_{events}") / 1e6 for name in MILLION_COLUMNS for events in PRICED_EVENTS
        )
        rates = run_query(report.db, "cost_rates", run_id)
        self.unit = f"{rates['dollar_year'][0]} dollars" if rates.height else "dollars"
        self.source_note = _describe_rates(rates, self.unit) if rates.height else ""

    def get_row(self, state: str | None) -> Row:
        return self._rows.get(state or NATION) or dict.fromkeys(self._in_millions.columns)

    def describe_uncertainty(self, state: str | None, events: str) -> str:
        row = self.get_row(state)
        low, high = format_money(row[f"low_{events}"]), format_money(row[f"high_{events}"])
        sentences = [f"The range is {low} to {high}."] if low != high else []
        if caveats := [
            f"{format_percent(share)} {phrase}"
            for name, phrase in CAVEATS.items()
            if (share := row[f"{name}_{events}"] or 0) >= MIN_REPORTED_SHARE
        ]:
            sentences.append(f"Of the cost, {format_list(caveats)}.")
        return " ".join(sentences)

    def build_page_table(self, linked_states: Sequence[str]) -> Table:
        rows = self._in_millions.filter(year=self.year).with_columns(link_states(linked_states))
        names = ("saidi", "usd", "low", "high", "per_customer", "beyond_surveys")
        columns = [STATE_NAME._replace(link="link"), *self._build_columns(names), PRICE, BILL]
        columns = [c for c in columns if rows[c.name].count() or c.format == "text"]
        note = self.source_note and (
            f"{self.source_note} Beyond the surveys: the share of the cost that comes from outages "
            "longer or shorter than any surveyed. "
        )
        note += "Prices and bills are of that year, for households that buy energy from their "
        note += "utility."
        if any(rows[f"saidi_annotation_{events}"].count() for events in PRICED_EVENTS):
            note += f" {DOUBTFUL_NOTE} The costs include them."
        title = "Outage costs and household prices" if self.source_note else "Household prices"
        return Table(f"{title} in {self.year}", rows, columns, "costs-and-prices", note)

    def build_export(self) -> Table:
        names = ("saidi", *MILLION_COLUMNS, "per_customer", *CAVEATS)
        columns = [STATE_NAME, YEAR, *self._build_columns(names), PRICE, BILL]
        title = "Outage costs and household prices, by state and year"
        note = self.source_note
        note += " All but the cost per customer are in millions." if note else ""
        return Table(title, self._in_millions, columns, "costs-and-prices", note)

    def _build_columns(self, names: Sequence[str]) -> list[Column]:
        unit = self.unit
        cost = partial(Column, "", format="count", unit=f"millions of {unit}")
        share = partial(Column, "", format="percent")
        columns = {
            "saidi": Column("", "SAIDI", SAIDI.format, meaning=f"{SAIDI.title}.", unit=SAIDI.unit),
            "usd": cost(
                "Cost, $ million", meaning="What outages cost the reporting utilities' customers."
            ),
            "low": cost("Low", meaning="The cost at the lowest of the sources' rates."),
            "high": cost("High", meaning="The cost at the highest of the sources' rates."),
            **{c: cost(c.capitalize(), meaning=f"The cost to {c} customers.") for c in CLASSES},
            "per_customer": Column(
                "", "Per customer", "dollars", meaning="The cost over all customers.", unit=unit
            ),
            "beyond_surveys": share(
                "Beyond the surveys",
                meaning="The share of the cost from outages of a length not surveyed.",
            ),
            "doubtful": share("Doubtful", meaning="The share of the cost from doubtful filings."),
        }
        return [
            columns[name]._replace(
                name=f"{name}_{events}",
                group=EVENTS[events],
                annotation=f"saidi_annotation_{events}" if name == "saidi" else "",
            )
            for events in PRICED_EVENTS
            for name in names
        ]


def _describe_rates(rates: pl.DataFrame, unit: str) -> str:
    quotation = ", quoted second-hand" if rates["note"].str.contains("second-hand").any() else ""
    return (
        f"Costs are in {unit}, for the utilities that report, at the rates of "
        f"{rates['source'][0]}{quotation}. A range runs from the lowest to the highest of the "
        "sources' rates; it is no confidence interval."
    )
