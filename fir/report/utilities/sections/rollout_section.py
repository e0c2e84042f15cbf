"""The roll-out section: indices after adoption, against those expected without it."""

from dataclasses import replace
from functools import partial

import polars as pl

from fir.formats import format_change, format_count, format_list, format_percent
from fir.indices import INDICES, format_events, format_measure
from fir.report.shared_columns import IDENTITY_COLUMNS
from fir.report.table_definition import Column, Table
from fir.report.utilities import common, study_text
from fir.report.utilities.blocks import ChartPanel, Listing, Panels, Paragraph, Row, Section
from fir.report.utilities.common import INDEX_LABEL, index_rows
from fir.report.utilities.scorecard_charts import build_expected_chart
from fir.report.utilities.selection import Selection
from fir.report.utilities.study_text import StudyText
from fir.utility.utility_filings import OUTCOMES

METHOD = [
    "The expected index comes from utilities that had not adopted by the same year. They show how "
    "the next years follow from a utility's earlier level and size, and what each year did to "
    "everyone. The gap compares geometric means over the first three years after that of adoption. "
    "Doubtful filings are left out.",
    "The 90% interval is the range of errors that the same prediction makes at those utilities, "
    "where nothing was rolled out. One such interval in ten leaves out zero by chance. The "
    "smallest fall is the one that its record would show four times in five. A gap holds whatever "
    "else changed in those years, such as tree trimming, automation or the way outages are "
    "recorded: it is no proof of cause. Each index is predicted by itself, so the gaps of SAIFI "
    "and CAIDI need not multiply to that of SAIDI.",
]
_NO_RECORD = "Its record cannot say."
_NOT_COMPARED = {
    "not_adopted": ("There is no roll-out to judge.", "{no_adoption}"),
    "from_start": (
        _NO_RECORD,
        "Its roll-out came before its first filing, so there are no earlier years to compare with.",
    ),
    "too_few_before": (_NO_RECORD, "{adoption} It has too few years of figures before that."),
    "none_after": (
        "It is too early to say.",
        "{adoption} It has filed no figures for a later year.",
    ),
    "no_comparison": (
        _NO_RECORD,
        "{adoption} The years after it lack usable figures, or utilities to compare with.",
    ),
}


def build_rollout_section(selection: Selection) -> Section:
    gaps, paths = selection.read_result("rollouts"), selection.read_result("rollout_years")
    adoptions = selection.read_result("adoptions")
    study = StudyText(selection.study.result) if selection.study else None
    compared = index_rows(gaps, "outcome")
    paragraphs = (
        _describe_gaps(compared[key], study)
        if key in compared
        else _describe_status(key, status, adopted, study)
        for key, status, adopted in adoptions["key", "status", "adopted"].iter_rows()
        if study and (key in compared or status in _NOT_COMPARED)
    )
    ownership_effects = study_text.describe_ownership_effects(selection)
    paragraphs = (p._replace(text=p.text + ownership_effects.get(p.key, "")) for p in paragraphs)
    answer = common.build_answers(
        selection, "adoptions", paragraphs, lambda _: "The study has no record of its roll-out."
    )
    return Section(
        "rollout",
        "What did its roll-out do?",
        [answer],
        [
            _build_gap_table(gaps),
            *(_build_chart(paths, adoptions, events) for events in ("no_med", "all")),
            *study_text.build_estimate_tables(selection, study),
        ],
        method=[*METHOD, *(study.method if study else [])],
        record=adoptions["key", "adopted", "status"].with_columns(
            pl.lit(value).alias(name) for name, value in (study.fields if study else {}).items()
        ),
        lists={"gaps": gaps, "years": paths},
        exports=partial(_build_exports, selection, gaps),
    )


def _describe_gaps(gaps: dict[str, Row], study: StudyText) -> Paragraph:
    outcomes = [outcome for outcome in OUTCOMES if outcome in gaps]
    outcome = study.outcome if study.outcome in gaps else outcomes[0]
    row, name = gaps[outcome], format_measure(outcome)
    significant = [o for o in outcomes if gaps[o]["low"] > 0 or gaps[o]["high"] < 0]
    if outcome in significant:
        lead = f"Its {name} was {'higher' if row['estimate'] > 0 else 'lower'} than expected."
    else:
        lead = f"Its own record does not settle the effect on {name}."
    sentences = [
        study.describe_adoption(row["adopted"]),
        f"In {common.format_years(row)} its {outcome[:5].upper()} was "
        f"{format_percent(abs(row['estimate']))} {'above' if row['estimate'] > 0 else 'below'} "
        "what was expected without the roll-out (90% interval "
        f"{format_change(row['low'])} to {format_change(row['high'])}).",
    ]
    if outcome not in significant and row["detectable"]:
        sentences.append(
            f"Only a fall of {format_percent(row['detectable'])} or more would likely show."
        )
    if others := [o for o in significant if o != outcome]:
        names = format_list(
            [f"{format_measure(o)} ({format_change(gaps[o]['estimate'])})" for o in others]
        )
        sentences.append(f"Outside the expected range{' too' * (outcome in significant)}: {names}.")
    if significant:
        compared = format_count(len(outcomes), "comparison")
        sentences.append(f"Each of its {compared} has a one in ten chance of that by luck.")
    return Paragraph(row["key"], " ".join([*sentences, study.sentence]), lead)


def _describe_status(key: str, status: str, adopted: int | None, study: StudyText) -> Paragraph:
    lead, text = _NOT_COMPARED[status]
    text = text.format(adoption=study.describe_adoption(adopted), no_adoption=study.no_adoption)
    return Paragraph(key, f"{text} {study.sentence}", lead)


def _build_gap_table(gaps: pl.DataFrame) -> Listing:
    span = pl.format("{}\N{EN DASH}{}", "first_year", "last_year")
    columns = [
        INDEX_LABEL,
        Column("span", "Years", "id"),
        Column("actual", "Filed", "id"),
        Column("expected", "Expected", "id"),
        Column("estimate", "Gap", "change"),
        *common.build_interval_columns("change", "90% interval"),
        Column("detectable", "Smallest fall it could show", "percent"),
        Column("years_before", "Years before", "count"),
    ]
    rows = common.format_outcome_rows(gaps, "actual", "expected").with_columns(
        span=pl.when(pl.col("first_year") < pl.col("last_year")).then(span).otherwise("last_year")
    )
    table = Table("After its roll-out, against what was expected without it", rows, columns)
    labels = {c.name: c.label for c in columns[:7] if c.name != "span"} | {"low": "90% from"}
    return Listing(table, ["results.rollouts"], labels)


def _build_chart(paths: pl.DataFrame, adoptions: pl.DataFrame, events: str) -> Panels:
    title = f"Its indices {format_events(events)}, and those expected without its roll-out"
    panels = {f"{index.name}_{events}": ChartPanel.from_index(index) for index in INDICES}
    paths = paths.filter(pl.col("outcome").str.ends_with(events))
    chart = build_expected_chart(title, paths, panels, "90%", "results.rollout_years")
    markers = adoptions.select("key", year="adopted", adopted=1)
    rows = chart.frame.join(markers, on=["key", "year"], how="left")
    return replace(chart, frame=rows, legend=chart.legend | {"adopted": "Its roll-out"})


def _build_exports(selection: Selection, gaps: pl.DataFrame) -> list[Table]:
    figures = [
        Column("actual", "Filed", "", meaning="its geometric mean in years 1 to 3 after adoption."),
        Column("expected", "Expected", "", meaning="that expected without the roll-out."),
        Column("estimate", "Gap", "change1", meaning="filed over expected, less one."),
        Column("low", "Low", "change1", meaning="the low end of the gap's 90% interval."),
        Column("high", "High", "change1", meaning="the high end of the gap's 90% interval."),
        Column(
            "detectable", "Smallest fall", "percent1", meaning="the least that would likely show."
        ),
    ]
    rows, columns = common.pivot_outcomes(selection, gaps, "adopted", figures)
    adopted = Column("adopted", "Adopted", "id", meaning="The year of adoption.")
    title = "Each roll-out against what was expected without it"
    return [
        Table(title, rows, [*IDENTITY_COLUMNS, adopted, *columns], "rollouts", is_study_table=True)
    ]
