"""Sentences on the year's findings for a state or, where `state` is None, the nation."""

from collections.abc import Sequence

import polars as pl

from fir.formats import format_list, format_money, format_number, format_ordinal, format_percent
from fir.indices import INDICES, SAIDI, SAIFI, Index
from fir.report.cost_tables import Costs
from fir.report.measures import AVERAGE_YEAR_COUNT, DEFAULT, WITH_EVENTS, View, format_ranks
from fir.report.report_queries import NATION
from fir.report.state_figures import Row, StateFigures

type Finding = tuple[str, str] | None  # the lead and its support; None if the data is insufficient

LEVEL_THRESHOLD = 0.025  # a smaller change of the five-year average is "about level"
COVERAGE_THRESHOLD = 0.8  # a lower share of customers gets a warning
CUTOFF_THRESHOLD = 0.05  # this share of customers with other cut-offs gets a warning


def format_headline(states: StateFigures, state: str | None = None) -> str:
    year, minutes = states.records.year, states.get_latest(WITH_EVENTS, state)["saidi"]
    if minutes is None:
        return f"Electric reliability in {year}"
    duration = f"{minutes / 60:.1f} hours" if minutes >= 120 else f"{minutes:.0f} minutes"
    location = f" in {add_article(states.names[state])}" if state else ""
    return f"The average customer{location} was without power for {duration} in {year}"


def list_findings(states: StateFigures, costs: Costs, state: str | None) -> list[tuple[str, str]]:
    findings = [
        _describe_major_events(states, state),
        _describe_ordinary_days(states, state),
        _describe_saidi_rank(states, state) if state else _describe_spread(states),
        _describe_meters(states, state),
        _describe_cost(costs, state),
        _describe_price(costs, state),
    ]
    return list(filter(None, findings))


def describe_ranks(states: StateFigures, state: str, view: View) -> str:
    row, name = states.get_latest(view, state), add_article(states.names[state])
    year = states.records.year
    if all(row[index.name] is None for index in INDICES):
        return f"No utility in {name} filed figures for {year} {view.phrase}."
    if not any(row[f"{index.name}_rank"] for index in INDICES):
        return (
            f"In {year}, {view.phrase}, {name} has no rank: the filings of most of its customers' "
            "utilities hold zeros, which stand for blanks."
        )
    return f"In {year}, {view.phrase}, {name} ranked {format_ranks(row)} (1st is best)."


def list_warnings(states: StateFigures, state: str, view: View) -> list[str]:
    row, warnings = states.get_latest(view, state), [describe_doubts(states, state, [view])]
    if row["coverage"] and row["coverage"] < COVERAGE_THRESHOLD:
        share, name = format_percent(row["coverage"]), add_article(states.names[state])
        warnings.append(f"These figures cover only {share} of customers in {name}.")
    if (row["other_cutoff_share"] or 0) >= CUTOFF_THRESHOLD:
        warnings.append(
            f"Utilities with {format_percent(row['other_cutoff_share'])} of these customers do not "
            "end "
            "momentary interruptions at five minutes, as IEEE does. A shorter cut-off counts more "
            "outages; \u201cIEEE only\u201d compares like with like."
        )
    return list(filter(None, warnings))


def describe_doubts(states: StateFigures, state: str, views: Sequence[View]) -> str:
    """Give each figure that doubtful filings change, with and without them; empty if none."""
    clauses = [
        f"{i.name.upper()} {view.phrase} is {i.format_value(row[f'{i.name}_without_doubtful'])} "
        f"({format_ordinal(rank)}), not {i.format_value(row[i.name])} "
        f"({format_ordinal(row[f'{i.name}_rank'])})"
        for view, row in ((view, states.get_latest(view, state)) for view in views)
        for i in INDICES
        if (rank := row[f"{i.name}_rank_without_doubtful"])
    ]
    if not clauses:
        return ""
    filers = states.doubtful_filers.get(state)
    cause = (
        f"doubtful filings, from {format_list(filers)}" if filers else "zeros that stand for blanks"
    )
    return f"* Like EIA's, these figures count {cause}. Leave them out, and {'; '.join(clauses)}."


def has_doubtful_years(states: StateFigures, state: str, view: View) -> bool:
    return any(states.get_doubtful_years(view, state, index) for index in INDICES)


def describe_trend(states: StateFigures, state: str, view: View, index: Index) -> Finding:
    """Compare five-year averages of `index`, since single years are too noisy."""
    row = states.get_latest(view, state)
    if (trend := row[f"{index.name}_trend"]) is None:
        return None
    direction = "Improving" if trend < 0 else "Worsening"
    average, year = index.format_value(row[f"{index.name}_average"]), row["year"]
    return "About level" if abs(trend) < LEVEL_THRESHOLD else direction, (
        f"the {_format_period(year)} average, {average}, is {_format_difference(trend)} that of "
        + _format_period(year - AVERAGE_YEAR_COUNT)
        + _format_caveat(states, state, view, index)
    )


def add_article(name: str) -> str:
    return f"the {name}" if name.startswith("District") else name


def _format_caveat(states: StateFigures, state: str | None, view: View, index: Index) -> str:
    cutoff_year = states.records.year - 2 * AVERAGE_YEAR_COUNT
    years = [year for year in states.get_doubtful_years(view, state, index) if year > cutoff_year]
    return f" (doubtful filings move {format_list(years)})" if years else ""


def _format_period(last_year: int) -> str:
    return f"{last_year - AVERAGE_YEAR_COUNT + 1}\N{EN DASH}{last_year % 100:02}"


def _format_difference(share: float) -> str:
    if round(100 * share) == 0:
        return "level with"
    return f"{format_percent(abs(share))} {'above' if share > 0 else 'below'}"


def _format_indices(row: Row) -> str:
    return (
        f"the average customer lost {format_number(row['saidi'])} minutes, in "
        f"{format_number(row['saifi'], 2)} outages that lasted {format_number(row['caidi'])} "
        "minutes each"
    )


def _describe_major_events(states: StateFigures, state: str | None) -> Finding:
    total, ordinary = states.get_latest(WITH_EVENTS, state), states.get_latest(DEFAULT, state)
    if not total["caidi"]:
        return None
    history = states.get_history(WITH_EVENTS, state)["saidi"].drop_nulls()
    text = f"With major events, {_format_indices(total)}."
    if (change := total["saidi_change1"]) is not None:
        text += f" Time without power was {_format_difference(change)} that of {total['year'] - 1}"
        for word, extreme in ("highest", max), ("lowest", min):
            if len(history) > 2 and total["saidi"] == extreme(history):
                text += f", and the {word} of the {len(history)} years held"
        text += "."
    # The ratio of the two figures is meaningful only if they cover nearly the same customers.
    is_comparable = abs((total["coverage"] or 0) - (ordinary["coverage"] or 0)) < 0.05
    if not is_comparable or ordinary["saidi"] is None or ordinary["saidi"] > total["saidi"]:
        return "The total includes storms and other major events.", text
    share = format_percent(1 - ordinary["saidi"] / total["saidi"])
    return f"Major events, such as storms, caused {share} of the total.", text


def _describe_ordinary_days(states: StateFigures, state: str | None) -> Finding:
    row = states.get_latest(DEFAULT, state)
    if not row["caidi"]:
        return None
    text = f"Without major events, {_format_indices(row)}."
    trends = [row[f"{index.name}_trend"] for index in INDICES]
    if None in trends:
        return (
            f"On ordinary days the average outage lasted {format_number(row['caidi'])} minutes.",
            text,
        )
    saidi, saifi, caidi = map(_format_difference, trends)
    text += (
        f" Averaged over {_format_period(row['year'])}, time without power was {saidi} the five "
        f"years before{_format_caveat(states, state, DEFAULT, SAIDI)}, outage frequency "
        f"{saifi} them, and restoration time {caidi} them."
    )
    direction = "risen" if trends[0] > 0 else "fallen"
    direction = "held about level" if abs(trends[0]) < LEVEL_THRESHOLD else direction
    return f"On ordinary days, time without power has {direction}.", text


def _describe_saidi_rank(states: StateFigures, state: str) -> Finding:
    rows = {view: states.get_latest(view, state) for view in (DEFAULT, WITH_EVENTS)}
    if not (ranked := [(view, row) for view, row in rows.items() if row["saidi_rank"]]):
        return None
    view, row = ranked[0]
    lead = (
        f"It ranked {format_ordinal(row['saidi_rank'])} of {row['saidi_of']} on SAIDI "
        f"{view.phrase}."
    )
    sentences = [f"{view.label}, it ranked {format_ranks(row)}." for view, row in ranked]
    return lead, " ".join([*sentences, "1st is best."])


def _describe_spread(states: StateFigures) -> Finding:
    is_ranked = pl.all_horizontal(pl.col(f"{index.name}_rank") > 0 for index in INDICES)
    rows = states.figures.filter(is_ranked, view=DEFAULT.key, year=states.records.year)
    if rows.height < 2:
        return None

    def format_extreme(index: Index, row_index: int) -> str:
        row = rows.sort(index.name, "state_name").row(row_index, named=True)
        digits = 2 if index == SAIFI else 0
        text = f"{format_number(row[index.name], digits)} in {add_article(row['state_name'])}"
        if row[f"{index.name}_doubtful"]:
            adjusted = format_number(row[f"{index.name}_without_doubtful"], digits)
            text += f" ({adjusted} without its doubtful filings)"
        return text

    saidi, saifi, caidi = (
        f"from {format_extreme(i, 0)} to {format_extreme(i, -1)}" for i in INDICES
    )
    ratio = max(rows["saidi"]) / min(rows["saidi"])
    return (
        f"Time without power differs {format_number(ratio, 0 if ratio >= 10 else 1)}-fold between "
        "states.",
        f"Without major events, minutes lost ran {saidi}; outages {saifi}; "
        f"and minutes per outage {caidi}.",
    )


def _describe_cost(costs: Costs, state: str | None) -> Finding:
    row = costs.get_row(state)
    if not row["usd_all"]:
        return None
    text = f"That is with major events, at survey rates in {costs.unit}. "
    text += costs.describe_uncertainty(state, "all")
    if row["usd_no_med"]:
        text += f" Without major events the cost was {format_money(row['usd_no_med'])}."
    return f"Outages cost customers about {format_money(row['usd_all'])} in {costs.year}.", text


def _describe_price(costs: Costs, state: str | None) -> Finding:
    row = costs.get_row(state)
    if not (price := row["residential_cents_per_kwh"]):
        return None
    bill = format_number(row["residential_bill_usd"], prefix="$")
    text = f"The average yearly bill was {bill}, where the utility supplied the energy too."
    if state:
        national_price = costs.get_row(None)["residential_cents_per_kwh"]
        text += f" The price was {_format_difference(price / national_price - 1)} the nation's."
    return f"Households paid {format_number(price, 1)} cents a kWh in {costs.year}.", text


def _describe_meters(states: StateFigures, state: str | None) -> Finding:
    years = states.records.area_years.filter(state=state or NATION).drop_nulls("ami_share")
    if years.is_empty():
        return None
    first, last = years.row(0, named=True), years.row(-1, named=True)
    meter_count = last["ami_meters"]
    formatted = (
        f"{meter_count / 1e6:.1f} million" if meter_count >= 1e6 else format_number(meter_count)
    )
    text = (
        f"In {last['year']} utilities counted {formatted} meters with two-way "
        "communication (advanced metering infrastructure, or AMI)."
    )
    if first != last:
        text += f" In {first['year']} the share was {format_percent(first['ami_share'])}."
    return f"Smart meters make up {format_percent(last['ami_share'])} of all meters.", text
