"""The cost section: annual outage costs by customer class, and residential prices."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from fir.formats import format_list, format_money, format_number, format_percent
from fir.indices import EVENTS, format_events
from fir.report.shared_columns import BILL, CUSTOMERS, DOUBTFUL, IDENTITY_COLUMNS, PRICE, YEAR
from fir.report.table_definition import Column, Table
from fir.report.utilities import common, scorecard_charts
from fir.report.utilities.blocks import ChartPanel, Listing, Panels, Paragraph, Row, Section
from fir.report.utilities.common import index_rows
from fir.report.utilities.selection import Selection
from fir.utility.costs import compute_class_burden, load_utility_costs

PANELS = [
    ChartPanel("Residential price", "residential_cents_per_kwh", "1f", "cents per kWh"),
    ChartPanel("Residential bill", "residential_bill_usd", "dollars", "dollars a year"),
]
PRICES = [panel.field for panel in PANELS]
METHOD = (
    "A class's cost is its customers times SAIFI times the rate for one interruption as long as "
    "CAIDI, read off straight lines between the surveyed lengths. The range takes each class at "
    "its lowest and highest source; it is no confidence interval. Businesses make up nearly all of "
    "the dollars, at national rates: its own customers were not surveyed, and one SAIFI and CAIDI "
    "stand for all classes. An industrial class that uses under 50,000 kWh a customer is priced as "
    "commercial. Customers by class come from the Sales workbook, which counts them a little "
    "differently. Prices and bills are in each year's own dollars, for customers who buy their "
    "energy from it."
)


def build_cost_section(selection: Selection) -> Section:
    rates = selection.rates
    if selection.rates_path:
        costs = load_utility_costs(selection.db, *selection.unit, rates)
        costs = selection.filter_year(costs.with_columns(key=pl.lit(selection.keys[0])))
    else:
        costs = selection.filter_year(selection.read_result("outage_costs"))
    dollar_year = rates["dollar_year"][0]
    caveat = ", at rates quoted second-hand" * rates["note"].str.contains("second-hand").any()
    basis = f"Those are {dollar_year} dollars{caveat}"
    prices = _select_prices(selection)
    prices_by_key = {row["key"]: row for row in prices.iter_rows(named=True)}
    homes = index_rows(costs.filter(customer_class="residential"), "events")
    paragraphs = (
        _build_answer(totals, homes[key], prices_by_key[key], basis)
        for key, totals in index_rows(costs.filter(customer_class="total"), "events").items()
    )
    return Section(
        "cost",
        "What do its outages cost?",
        [common.build_answers(selection, "outage_costs", paragraphs, _explain_no_answer)],
        [
            _build_class_table(costs, dollar_year, is_stored=not selection.rates_path),
            *([] if selection.is_brief else [_build_price_chart(selection)]),
        ],
        method=[METHOD, *_cite_rates(rates)],
        record=prices.with_columns(dollar_year=dollar_year),
        lists={"classes": costs},
        exports=partial(_build_exports, selection, costs, dollar_year),
    )


def _select_prices(selection: Selection) -> pl.DataFrame:
    states = selection.records.state_years.filter(standard="any").select(
        "state", "year", state_cents_per_kwh="residential_cents_per_kwh"
    )
    utility_prices = selection.current.select("key", "state", "year", *PRICES)
    return utility_prices.join(states, on=["state", "year"], how="left", maintain_order="left")


def _build_price_chart(selection: Selection) -> Panels:
    priced = selection.filings.filter(pl.col("residential_bill_usd").is_not_null())
    return Panels(
        "What homes pay it, against its peers",
        scorecard_charts.join_peer_quartiles(selection, PRICES).join(priced, on="key", how="semi"),
        PANELS,
        scorecard_charts.LEGEND,
        ["utility_years", "peer_quartiles"],
    )


def _explain_no_answer(filing: Row) -> str:
    if filing["caidi_no_med"] or filing["caidi_all"]:
        return f"The study has no customers by class for its {filing['year']} filing."
    return f"A cost takes both SAIDI and SAIFI, which it did not file for {filing['year']}."


def _build_answer(
    totals: dict[str, Row], homes: dict[str, Row], prices: Row, basis: str
) -> Paragraph:
    event_kinds = [events for events in EVENTS if events in totals]
    first, home = totals[event_kinds[0]], homes[event_kinds[0]]
    amounts = [
        f"{format_money(totals[events]['usd'])} {format_events(events)}" for events in event_kinds
    ]
    ranges = [
        f"{format_money(totals[e]['low'])} to {format_money(totals[e]['high'])}"
        for e in event_kinds
    ]
    spread = f"; the surveys range from {', and from '.join(ranges)}"
    sentences = [f"{basis}{spread * (first['low'] < first['high'])}."]
    if phrases := [format_events(e) for e in event_kinds if totals[e]["beyond_surveys"]]:
        subject = f"The cost {format_list(phrases)}"
        sentences.append(f"{subject} rests on lengths of outage beyond the surveys.")
    if home["customers"] and first["usd"]:
        share, usd = compute_class_burden(home["usd"], home["customers"], first["usd"])
        phrase = format_events(event_kinds[0])
        sentences.append(
            f"Homes bear {format_percent(share)} of the cost {phrase}, {format_money(usd)} each."
        )
    if (price := prices["residential_cents_per_kwh"]) and (bill := prices["residential_bill_usd"]):
        state = prices["state_cents_per_kwh"]
        sentences.append(
            f"A home paid {format_number(bill, prefix='$')} for the year's power, "
            f"at {format_number(price, 1)} cents a "
            f"kWh{f' (its state: {state:.1f})' if state else ''}."
        )
    lead = f"About {', and '.join(amounts)}, in {first['year']}."
    return Paragraph(first["key"], " ".join(sentences), lead)


def _build_class_table(costs: pl.DataFrame, dollar_year: int, is_stored: bool) -> Listing:
    caveat = pl.when("beyond_surveys").then(pl.lit(", beyond the surveys"))
    events = pl.col("events").replace(EVENTS).str.to_lowercase()
    label = pl.format("{}, {}", pl.col("customer_class").str.to_titlecase(), events)
    rows = costs.sort("events", descending=True, maintain_order=True).with_columns(
        pl.col("usd", "low", "high").round_sig_figs(3),
        label=label + caveat.fill_null(""),
        rate=pl.when(pl.col("customer_class") != "total").then("usd_per_interruption"),
    )
    columns = [
        Column("label", "Class"),
        CUSTOMERS,
        Column("rate", "Dollars an interruption", "2f"),
        Column("usd", "Cost", "dollars"),
        *common.build_interval_columns("dollars", "Range of the surveys"),
    ]
    table = Table(f"The cost of its outages in {{year}}, in {dollar_year} dollars", rows, columns)
    sources = ["results.outage_costs" if is_stored else "utility_years", "utility_classes"]
    return Listing(table, sources, {"label": "Class", "customers": "Customers", "usd": "Cost"})


def _cite_rates(rates: pl.DataFrame) -> Iterator[str]:
    for index, rows in enumerate(rates.partition_by("source")):
        opening = "The range also draws on" if index else "The rates are from"
        notes = rows["note"].drop_nulls().unique(maintain_order=True)
        yield " ".join([f"{opening} {rows['source'][0]}.", *notes])


def _build_exports(selection: Selection, costs: pl.DataFrame, dollar_year: int) -> list[Table]:
    beyond = "Whether outages outlast the surveys"
    # Each figure's customer class, source column, label and description.
    figures = {
        "residential_usd": ("residential", "usd", "Homes", "The cost to residential customers"),
        "commercial_usd": ("commercial", "usd", "Commerce", "The cost to commercial customers"),
        "industrial_usd": ("industrial", "usd", "Industry", "The cost to industrial customers"),
        "usd": ("total", "usd", "Total", "The cost to all customers"),
        "low_usd": ("total", "low", "Low", "The total with each class at its lowest source"),
        "high_usd": ("total", "high", "High", "The total with each class at its highest source"),
        "beyond_surveys": ("total", "beyond_surveys", "Beyond", beyond),
    }
    sources, columns = {}, []
    for events in ("no_med", "all"):
        for figure, (customer_class, source, label, meaning) in figures.items():
            sources[name := f"{figure}_{events}"] = (f"{customer_class} {events}", source)
            description = f"{meaning}, {format_events(events)}."
            column = Column(name, label, group=EVENTS[events], meaning=description)
            in_dollars = column._replace(format="dollars", unit=f"{dollar_year} dollars a year")
            columns.append(in_dollars if "usd" in figure else column)
    costs = costs.filter(year=selection.records.year).with_columns(
        pl.col("usd", "low", "high").round_sig_figs(3).cast(pl.Int64),
        part=pl.format("{} {}", "customer_class", "events"),
    )
    wide = common.pivot_columns(costs, "part", ["key"], sources)
    rows = selection.current.join(wide, on="key", maintain_order="left")
    columns = [*IDENTITY_COLUMNS, YEAR, *columns, PRICE, BILL, DOUBTFUL]
    return [Table("What each utility's outages cost", rows, columns, "utility-costs")]
