"""The benchmark section: actual indices against those expected from the utility's conditions."""

from functools import partial

import polars as pl

from fir.formats import format_count, format_number, format_ordinal, format_percent
from fir.indices import SAIDI, SAIFI, format_events, format_measure
from fir.report.column_format import format_column
from fir.report.shared_columns import IDENTITY_COLUMNS, YEAR
from fir.report.table_definition import Column, Table
from fir.report.utilities import common
from fir.report.utilities.blocks import ChartPanel, Listing, Paragraph, Row, Section, Text
from fir.report.utilities.common import INDEX_LABEL, format_index, format_rank, index_rows
from fir.report.utilities.scorecard_charts import build_expected_chart
from fir.report.utilities.sections import neighbor_tables
from fir.report.utilities.selection import Selection

MAIN_OUTCOMES = {"saidi_no_med": "no_med", "saidi_all": "all"}
CHARTED = {"saidi_no_med": SAIDI, "saidi_all": SAIDI, "saifi_no_med": SAIFI}
_BRIEF_FILTER = """(
    outcome like 'saidi%'
    or (utility_id, state, year) in (select (utility_id, state, last_year) from filers)
)"""
FEW_NEIGHBORS = 5
TYPE_CONDITIONS = ("ownership", "size", "standard")  # the others describe the territory
HARD_FACTOR = 1.25  # the product of the other factors; an easy territory is at its reciprocal
TIMES = "\N{MULTIPLICATION SIGN}"
# Each condition's label, and the format and unit of its value.
CONDITIONS = {
    "ownership": ("Ownership", "", ""),
    "size": ("Size", "count", " customers"),
    "density": ("Density", "count", " customers a circuit"),
    "shared_counties": ("Shared counties", "1f", " utilities a county"),
    "customer_mix": ("Customer mix", "percent", " residential"),
    "voltage": ("Highest distribution voltage", "1f", " kV"),
    "standard": ("Standard", "", ""),
    "region": ("Region", "", ""),
    "state": ("Its state's other utilities", "", ""),
    "neighbours": ("Its neighbours, over all years", "", ""),
    "neighbours_year": ("Its neighbours' year", "", ""),
}
METHOD = [
    "The expected index is a robust regression of its log on ownership, size, density, customer "
    "mix, voltage, standard and region, and on how other utilities in its state and counties fare "
    "beyond their own conditions. It is fitted on other utilities: none of its own indices enters. "
    "One utility in ten lies above its 80% interval by construction, and one in ten below.",
    "The adjustment cannot see trees, terrain, line miles, undergrounding, the age of equipment or "
    "local weather, so a gap may be hardship that it missed, and a figure within the range shows "
    "neither fault nor merit. It explains and does not excuse: neighbours share a regulator, and "
    "ownership counts as a condition. The factors are associations, and their product is surer "
    "than any one. A utility that shares its counties with few others tends to serve their "
    "countryside too. Neighbours serve any of its counties. Their year is bad at 1.25 times their "
    "own medians, and good at 0.8.",
]


def build_benchmark_section(selection: Selection) -> Section:
    years = selection.read_result("benchmarks", _BRIEF_FILTER if selection.is_brief else "true")
    current = selection.filter_year(years)
    summary = selection.read_result("benchmark_summary").with_columns(year="last_year")
    summary = selection.filter_year(summary).drop("year")
    contributions = selection.filter_year(selection.read_result("contributions"))
    similar = neighbor_tables.read_similar(selection)
    is_main = pl.col("outcome").is_in(list(MAIN_OUTCOMES))
    summaries = index_rows(summary.filter(is_main), "outcome")
    factors = index_rows(_multiply_factors(contributions.filter(is_main)), "outcome")
    paragraphs = (
        _build_answer(rows, summaries.get(key, {}), factors.get(key, {}))
        for key, rows in index_rows(current.filter(is_main).drop_nulls("actual"), "outcome").items()
    )
    panels = {
        outcome: ChartPanel.from_index(index, format_measure(outcome), outcome)
        for outcome, index in CHARTED.items()
        if outcome in MAIN_OUTCOMES or not selection.is_brief
    }
    title = "Its indices by year, and those that its conditions lead one to expect"
    answers = common.build_answers(selection, "benchmarks", paragraphs, _explain_no_answer)
    return Section(
        "benchmark",
        "Is it bad, or is its territory hard?",
        [answers, _build_ingest_hint(selection, current)],
        [
            _build_index_table(current, is_summary=False),
            build_expected_chart(title, years, panels, "80%", "results.benchmarks"),
            *([] if selection.is_brief else [_build_index_table(summary, is_summary=True)]),
            _build_factor_table(selection, contributions, current),
            neighbor_tables.build_year_table(years, MAIN_OUTCOMES),
            *([] if selection.is_brief else [neighbor_tables.build_neighbor_table(selection)]),
            neighbor_tables.build_similar_table(similar),
        ],
        method=[*METHOD, *_describe_scores(selection)],
        lists={
            "indices": current,
            "last_five_years": summary,
            "contributions": contributions,
            "similar": similar.drop("link"),
            "years": years,
        },
        exports=partial(_build_exports, selection, current),
    )


def _multiply_factors(contributions: pl.DataFrame) -> pl.DataFrame:
    """The products of the factors of the utility's type, and of those of its territory."""
    factor, is_type = pl.col("factor"), pl.col("condition").is_in(TYPE_CONDITIONS)
    return contributions.group_by("key", "outcome").agg(
        kind=factor.filter(is_type).product(), territory=factor.filter(~is_type).product()
    )


def _build_ingest_hint(selection: Selection, current: pl.DataFrame) -> Text:
    """A hint on missing workbooks, without which the model has no neighbors or density."""
    hints = " ".join(selection.ingest_hints)
    text = f"The warehouse lacks workbooks that would sharpen this. {hints}"
    return Text.build(Paragraph(key, text) for key in current["key"].unique() if hints)


def _explain_no_answer(filing: Row) -> str:
    if filing["saidi_no_med"] or filing["saidi_all"]:
        return f"The study has no expected value for its {filing['year']} filing."
    return f"It filed no SAIDI for {filing['year']}."


def _describe_position(row: Row) -> str:
    if row["actual"] > row["high"]:
        return "worse than"
    return "better than" if row["actual"] < row["low"] else "within"


def _build_answer(
    rows: dict[str, Row], summaries: dict[str, Row], factors: dict[str, Row]
) -> Paragraph:
    outcomes = [outcome for outcome in MAIN_OUTCOMES if outcome in rows]
    first, events = rows[outcomes[0]], [format_events(MAIN_OUTCOMES[o]) for o in outcomes]
    positions = [_describe_position(rows[outcome]) for outcome in outcomes]
    lead = f"In {first['year']} it was {positions[0]} the range expected of it"
    if len(set(positions)) > 1:
        lead += f" {events[0]}, and {positions[1]} it with them"
    comparisons = [
        f"{format_index(o, rows[o]['actual'])} {phrase}, against an expected "
        f"{format_index(o, rows[o]['expected'], False)} (80% interval "
        f"{format_index(o, rows[o]['low'], False)} to {format_index(o, rows[o]['high'], False)})"
        for o, phrase in zip(outcomes, events, strict=True)
    ]
    sentences = [f"Its SAIDI was {', and '.join(comparisons)}."]
    if products := factors.get(outcomes[0]):
        factor = products["territory"]
        label = "easy" if factor <= 1 / HARD_FACTOR else "ordinary"
        sentences.append(
            f"Its territory looks {'hard' if factor >= HARD_FACTOR else label}: {events[0]}, "
            "utilities of its ownership, size and standard have "
            f"{format_number(products['kind'], 2)} "
            "times the typical SAIDI, and its territory and neighbours multiply that by "
            f"{format_number(factor, 2)}."
        )
    if (summary := summaries.get(outcomes[0])) and summary["years"] > 1:
        rank = summary["rank"]
        rank = (
            f", {format_ordinal(rank)} best of {summary['ranked']:,} in the nation" if rank else ""
        )
        sentences.append(
            f"Over {common.format_years(summary)} it had {format_number(summary['ratio'], 2)} "
            f"times the expected, {_describe_position(summary)} the range{rank}."
        )
    if year_class := rows[outcomes[-1]]["neighbours_year"]:
        neighbors = rows[outcomes[-1]]["neighbours"]
        subject = (
            format_count(neighbors, "neighbour") if neighbors < FEW_NEIGHBORS else "neighbours"
        )
        sentences.append(f"Its {subject} had a {year_class} year {events[-1]}.")
    return Paragraph(first["key"], " ".join(sentences), f"{lead}.")


def _build_index_table(rows: pl.DataFrame, is_summary: bool) -> Listing:
    rows = common.format_outcome_rows(
        rows.drop_nulls("actual"), "actual", "expected", "low", "high"
    )
    rows = rows.with_columns(
        nation=format_rank("rank", "ranked"), in_state=format_rank("state_rank", "state_ranked")
    )
    columns = [
        INDEX_LABEL,
        Column("actual", "Filed", "id"),
        Column("expected", "Expected", "id"),
        *common.build_interval_columns("id", "80% interval"),
        Column("ratio", "Filed / expected", "2f"),
        Column("nation", "Nation", "id", "Rank by that ratio"),
        Column("in_state", "State", "id", "Rank by that ratio"),
    ]
    terminal_labels = {c.name: c.label for c in columns[:5]}
    terminal_labels |= {"low": "80% from", "nation": "Rank by ratio"}
    title = "Geometric means of its last five years" if is_summary else "Its indices in {year}"
    table = Table(f"{title}, against those expected", rows, columns)
    if is_summary:
        return Listing(table, ["results.benchmark_summary"])
    return Listing(table, ["results.benchmarks"], terminal_labels)


def _build_factor_table(
    selection: Selection, contributions: pl.DataFrame, current: pl.DataFrame
) -> Listing:
    """The table from the typical index, through each condition's factor, to the expected index."""
    outcomes = list(CHARTED)
    contributions = contributions.filter(pl.col("outcome").is_in(outcomes))
    texts = contributions.with_columns(
        text=pl.lit(TIMES) + format_column(contributions["factor"], "2f")
    )
    sources = {outcome: (outcome, "text") for outcome in outcomes}
    factors = common.pivot_columns(texts, "outcome", ["key", "condition"], sources)
    facts = selection.current["key", "ownership", "standard", "region"]
    values = texts.unique(["key", "condition"])["key", "condition", "value"].join(facts, on="key")
    factors = factors.join(values, on=["key", "condition"], maintain_order="left")
    condition = pl.col("condition")
    displays = [pl.when(condition == name).then(name) for name in facts.columns[1:]] + [
        pl.when(condition == name, pl.col("value").is_not_null()).then(
            pl.lit(format_column(factors["value"], value_format)) + unit
        )
        for name, (_, value_format, unit) in CONDITIONS.items()
        if value_format
    ]
    labels = {name: label for name, (label, _, _) in CONDITIONS.items()}
    fallback = pl.col("value").round_sig_figs(3).cast(pl.String).fill_null("")
    factors = factors.select(
        "key", *outcomes, label=condition.replace(labels), display=pl.coalesce(*displays, fallback)
    )
    endpoints = common.format_outcome_rows(
        current.join(contributions, on=["key", "outcome"], how="semi"), "typical", "expected"
    )
    first, last = (
        common.pivot_columns(endpoints, "outcome", ["key"], {o: (o, column) for o in outcomes})
        .with_columns(label=pl.lit(label), display=pl.lit(""))
        .join(factors, on="key", how="semi")
        for column, label in (("typical", "A typical utility"), ("expected", "Expected of it"))
    )
    columns = [
        Column("label", "Condition"),
        Column("display", "At this utility"),
        *(Column(outcome, format_measure(outcome), "id") for outcome in outcomes),
    ]
    rows = pl.concat([first, factors, last], how="diagonal")
    table = Table("What each condition contributes in {year}", rows, columns)
    return Listing(table, ["results.contributions", "results.benchmarks"])


def _describe_scores(selection: Selection) -> list[str]:
    scores = selection.read_result("benchmark_scores", "size = 'all'")
    rows = scores.filter(pl.col("outcome").is_in(list(MAIN_OUTCOMES))).sort("outcome").reverse()
    sentences = [
        f"For {format_measure(row['outcome'])} of held-out utilities, the mean error of the log is "
        f"{format_number(row['mae'], 2)}, against {format_number(row['peers_mae'], 2)} for the "
        "peers' median, "
        f"and the interval held {format_percent(row['coverage'])} of {row['cases']:,} filings."
        for row in rows.iter_rows(named=True)
    ]
    return [" ".join(sentences)] if sentences else []


def _build_exports(selection: Selection, current: pl.DataFrame) -> list[Table]:
    figures = [
        Column("expected", "Expected", "", meaning="that expected from conditions and neighbours."),
        Column("low", "Low", "", meaning="the low end of its 80% interval."),
        Column("high", "High", "", meaning="the high end of its 80% interval."),
        Column("ratio", "Filed / expected", "2f", meaning="filed over expected.", unit="ratio"),
        Column("rank", "Rank", "count", meaning="by that ratio; 1 is best.", unit="rank"),
    ]
    newest = current.filter(year=selection.records.year).drop_nulls("actual")
    rows, columns = common.pivot_outcomes(selection, newest, "year", figures)
    title = "Each utility's indices against those expected"
    return [
        Table(title, rows, [*IDENTITY_COLUMNS, YEAR, *columns], "benchmarks", is_study_table=True)
    ]
