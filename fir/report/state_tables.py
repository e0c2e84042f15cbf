"""The tables of the states, of the nation and of each state's utilities."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from fir.indices import INDICES, Index
from fir.report.column_format import format_column
from fir.report.measures import AVERAGE_YEAR_COUNT, DEFAULT, INDEX_COLUMNS, VIEWS, View
from fir.report.report_queries import NATION, Records
from fir.report.shared_columns import (
    AMI_SHARE,
    CUSTOMERS,
    DOUBTFUL,
    IDENTITY_COLUMNS,
    STATE_NAME,
    UTILITY,
    YEAR,
)
from fir.report.state_figures import StateFigures
from fir.report.table_definition import Column, Table

VIEW_LABELS = pl.DataFrame([{"view": view.key, "counted": view.label} for view in VIEWS])
VIEW_LABEL = Column("counted", "Counted", meaning="The outages and the utilities that are counted.")
COVERAGE = Column(
    "coverage",
    "Customers covered",
    "percent",
    meaning="The customers of the utilities behind SAIDI, as a share of all customers.",
)
OTHER_CUTOFF = Column(
    "other_cutoff_share",
    "Other cut-off",
    "percent",
    meaning="The share of the customers covered whose utility does not end momentary "
    "interruptions at IEEE's five minutes.",
)
UNITS_NOTE = "SAIDI and CAIDI are in minutes, SAIFI in outages per customer."
RANKS_NOTE = f"Rank 1 is the lowest, and best. {UNITS_NOTE}"
TRENDS_NOTE = (
    "The 5-year change compares the 5-year average with that of the five years before; an "
    "average needs all five."
)
DOUBTFUL_NOTE = "* Without doubtful filings, where they move the figure by 5% or more."
CUTOFF_NOTE = (
    "Other cut-off: the share of customers whose utility does not end momentary interruptions "
    "at five minutes."
)
TREND_SUFFIXES = ("_average", "_change1", "_trend")
DOUBTFUL_SUFFIXES = ("_without_doubtful", "_rank_without_doubtful")


def _build_index_columns(value_label: int | str, *suffixes: str) -> list[Column]:
    """For each index, its value under `value_label` and the columns that end in `suffixes`."""
    return [
        column._replace(name=index.name + column.name, group=index.title)
        for index in INDICES
        for column in _define_index_columns(index, str(value_label))
        if column.name in ("", *suffixes)
    ]


def _define_index_columns(index: Index, value_label: str) -> list[Column]:
    """Every column of `index`, each named by its suffix."""
    name, figure = index.name.upper(), partial(Column, format=index.format, unit=index.unit)
    rank = f"The state's rank on {name}; 1 is the lowest, and best."
    average = f"The mean {name} of the year and the four before."
    trend = "The 5-year average against that of the five years before."
    adjusted = f"{name} without doubtful filings and zeros that stand for blanks. "
    adjusted += "Given where they move it by 5% or more."
    adjusted_rank = "The rank of that figure among the other states as filed."
    return [
        Column("_rank", "Rank", "count", meaning=rank),
        figure("", value_label, meaning=f"{index.title} in the year."),
        figure("_average", "5-year average", meaning=average),
        Column("_change1", "1-year change", "change", meaning=f"{name} against the year before."),
        Column("_trend", "5-year change", "change", meaning=trend),
        figure("_without_doubtful", "Without doubtful filings", meaning=adjusted),
        Column("_rank_without_doubtful", "Rank without them", "count", meaning=adjusted_rank),
    ]


def _annotate_columns(columns: Sequence[Column]) -> list[Column]:
    """Show the annotations of `annotate_figures` under each index's value and rank."""
    names = {index.name + suffix for index in INDICES for suffix in ("", "_rank")}
    return [
        c._replace(annotation=f"{c.name}_annotation") if c.name in names else c for c in columns
    ]


def annotate_figures(states: StateFigures) -> pl.DataFrame:
    """Add the value and the rank without doubtful filings, as text, to `states.figures`."""
    rows = states.figures.with_columns(
        pl.when(f"{i.name}_doubtful").then(f"{i.name}_without_doubtful") for i in INDICES
    )
    for index in INDICES:
        name, rank = index.name, pl.col(f"{index.name}_rank_without_doubtful")
        is_zeros = pl.col(f"{name}_rank").is_null() & pl.col(f"{name}_doubtful")
        value = pl.lit(format_column(rows[f"{name}_without_doubtful"], index.format) + "*")
        annotation = pl.when(is_zeros).then(pl.lit("zeros")).when(rank.is_not_null()).then(value)
        rows = rows.with_columns(
            annotation.alias(f"{name}_annotation"),
            pl.format("{}*", rank).alias(f"{name}_rank_annotation"),
        )
    return rows.join(VIEW_LABELS, on="view", maintain_order="left")


def link_states(states: Sequence[str]) -> pl.Expr:
    """The column `link`: the URL of the profile for each of `states`, and null for other rows."""
    url = pl.format("states/{}.html", "state")
    return pl.when(pl.col("state").is_in(states)).then(url).alias("link")


def build_rank_table(figures: pl.DataFrame, year: int, view: View, linked: Sequence[str]) -> Table:
    rows = figures.filter(view=view.key, year=year).sort(pl.col("state") != NATION, "state_name")
    index_columns = _annotate_columns(_build_index_columns(year, "_rank", *TREND_SUFFIXES))
    columns = [STATE_NAME._replace(link="link"), *index_columns, COVERAGE]
    notes = [RANKS_NOTE, TRENDS_NOTE]
    if view.mixes_standards:
        columns.append(OTHER_CUTOFF)
        notes.append(CUTOFF_NOTE)
    annotations = {text for i in INDICES for text in rows[f"{i.name}_annotation"].drop_nulls()}
    if annotations - {"zeros"}:
        notes.append(DOUBTFUL_NOTE)
    if "zeros" in annotations:
        notes.append("Zeros: most of the figure is zeros that stand for blanks, so it has no rank.")
    title, rows = f"State ranks in {year}, {view.phrase}", rows.with_columns(link_states(linked))
    return Table(title, rows, columns, f"ranks-{view.slug}", " ".join(notes))


def build_rank_export(table: Table, year: int) -> Table:
    """Add the title's and the annotations' content as columns, since a CSV file has neither."""
    columns = _build_index_columns(year, "_rank", *TREND_SUFFIXES, *DOUBTFUL_SUFFIXES)
    columns = [STATE_NAME, *columns, COVERAGE, OTHER_CUTOFF, YEAR, VIEW_LABEL]
    return replace(table, columns=columns, note=f"{RANKS_NOTE} {TRENDS_NOTE}")


def build_history_table(figures: pl.DataFrame) -> Table:
    columns = [YEAR, *_annotate_columns(_build_index_columns("Value", "_rank")), COVERAGE]
    return Table("By year", figures.reverse(), columns)


def build_history_export(figures: pl.DataFrame) -> Table:
    rows = figures.filter(pl.col("state") != NATION).sort("counted", "state", "year")
    columns = _build_index_columns("Value", "_rank", *DOUBTFUL_SUFFIXES)
    columns = [STATE_NAME, VIEW_LABEL, YEAR, *columns, COVERAGE]
    return Table("States by year", rows, columns, "state-years", RANKS_NOTE)


def build_national_table(records: Records) -> Table:
    columns = [YEAR, *INDEX_COLUMNS, AMI_SHARE._replace(format="percent1")]
    rows = records.national_years.filter(standard="any").reverse()
    return Table("The United States by year", rows, columns, "national-years", UNITS_NOTE)


def build_utility_table(filings: pl.DataFrame, trends: pl.DataFrame, year: int) -> Table:
    """List utilities by state and view, largest first; only the default view lists every filer."""
    cutoff = pl.col("momentary_cutoff").replace(
        {"1 minute": "1-minute cut-off", "5 minutes": None, "other": "other cut-off"}
    )
    remarks = pl.concat_str(
        pl.when("doubtful").then(pl.lit("doubtful")).otherwise("earlier_remark"),
        pl.when(pl.col("standard") == "Other").then(pl.lit("not IEEE")),
        cutoff,
        separator=", ",
        ignore_nulls=True,
    )
    # An earlier doubtful filing affects the average, and possibly the change.
    earlier_remarks = (
        filings.filter("doubtful", (year - pl.col("year")).is_between(1, AVERAGE_YEAR_COUNT - 1))
        .group_by("key")
        .agg(earlier_remark="doubtful in " + pl.col("year").cast(pl.String).str.join(" and "))
    )
    rows = (
        filings.filter(year=year)
        .join(earlier_remarks, on="key", how="left")
        .with_columns(link=pl.format("utility.html#{}", "key"), remark=remarks.replace("", None))
        .join(VIEW_LABELS, how="cross")
        .join(trends, on=["key", "view", "year"], how="left")
        .filter(pl.col("events").is_not_null() | (pl.col("view") == DEFAULT.key))
        .sort("state", "counted", -pl.col("customers"), "key", nulls_last=True)
    )
    index_columns = _build_index_columns(year, "_average", "_change1")
    columns = [
        UTILITY._replace(link="link", annotation="remark"),
        CUSTOMERS,
        *index_columns,
        AMI_SHARE,
    ]
    return Table(f"Each state's utilities in {year}", rows, columns, "state-utilities", UNITS_NOTE)


def build_utility_export(table: Table) -> Table:
    return replace(table, columns=[*IDENTITY_COLUMNS, VIEW_LABEL, *table.columns[1:], DOUBTFUL])
