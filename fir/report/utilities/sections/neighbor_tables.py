"""The benchmark section's tables of neighboring and of similar utilities."""

import polars as pl

from fir.indices import EVENTS, SAIDI, SAIFI
from fir.report.shared_columns import CUSTOMERS, STATE, UTILITY, YEAR
from fir.report.table_definition import Column, Table
from fir.report.utilities import common
from fir.report.utilities.blocks import Listing
from fir.report.utilities.selection import Selection
from fir.utility.utility_filings import select_index

MAX_BRIEF_SIMILAR = 5
MAX_NEIGHBORS = 10
_INDEX_COLUMNS = [
    Column(f"{index.name}_{events}", index.name.upper(), index.format, EVENTS[events])
    for index, events in ((SAIDI, "no_med"), (SAIFI, "no_med"), (SAIDI, "all"))
]


def build_year_table(years: pl.DataFrame, outcomes: dict[str, str]) -> Listing:
    parts = {
        "own_ratio": ("Own ratio", "2f"),
        "neighbours_ratio": ("Their ratio", "2f"),
        "neighbours_year": ("Their year", "id"),
        "neighbours": ("Neighbours", "count"),
    }
    sources = {f"{part}_{outcome}": (outcome, part) for outcome in outcomes for part in parts}
    years = years.filter(pl.col("outcome").is_in(list(outcomes)))
    with_neighbors = years.filter((pl.col("neighbours").max() > 0).over("key"))
    rows = common.pivot_columns(with_neighbors, "outcome", ["key", "year"], sources)
    columns = [YEAR] + [
        Column(f"{part}_{outcome}", *label_and_format, EVENTS[events])
        for outcome, events in outcomes.items()
        for part, label_and_format in parts.items()
    ]
    table = Table(
        "Did its neighbours have a bad year too? SAIDI as a ratio to each one's usual",
        rows.sort("year").reverse(),
        columns,
    )
    return Listing(table, ["results.benchmarks"])


def build_neighbor_table(selection: Selection) -> Listing:
    """The neighbors that share the most counties, noting those with the same parent company."""
    parents = selection.directory.other_names.filter(kind="parent")["key", "name"]
    affiliates = parents.join(parents.rename({"key": "other"}), on="name").unique(["key", "other"])
    note = pl.when(pl.col("name").is_not_null()).then(pl.lit("same parent (model-labelled)"))
    rows = (
        selection.read_mart("neighbours", current_year=True)
        .with_columns(other=pl.format("{}-{}", "neighbour_id", "state"))
        .join(_select_filings(selection), on=["other", "year"])
        .join(affiliates, on=["key", "other"], how="left")
        .with_columns(note=note.fill_null(""))
        .sort("county_share", "customers", "other", descending=True, nulls_last=True)
    )
    columns = [
        UTILITY,
        Column("county_share", "Share of its counties", "percent"),
        CUSTOMERS,
        *_INDEX_COLUMNS,
        Column("note", "Note"),
    ]
    title = f"Its neighbours in {{year}}, up to the {MAX_NEIGHBORS} that share most counties"
    return Listing(Table(title, rows.head(MAX_NEIGHBORS), columns), ["neighbours"])


def _select_filings(selection: Selection) -> pl.DataFrame:
    """Every filing, with its key in `other`."""
    indices = (select_index(column.name) for column in _INDEX_COLUMNS)
    return selection.records.utility_years.select(
        "year", "customers", *indices, other="key", utility_name=common.FLAGGED_NAME
    )


def read_similar(selection: Selection) -> pl.DataFrame:
    """The similar utilities, with their filings for the scorecard's year."""
    condition = f"position <= {MAX_BRIEF_SIMILAR}" if selection.is_brief else "true"
    other = pl.format("{}-{}", "similar_id", "similar_state")
    is_linked = pl.col("other").is_in(list(selection.in_report))
    return (
        selection.read_result("similar_utilities", condition)
        .select("key", "position", other=other, its_state="similar_state")
        .join(selection.current["key", "year"], on="key")
        .join(_select_filings(selection), on=["other", "year"])
        .with_columns(link=pl.when(is_linked).then("#" + pl.col("other")))
        .sort("key", "position")
    )


def build_similar_table(rows: pl.DataFrame) -> Listing:
    columns = [UTILITY._replace(link="link"), STATE._replace(name="its_state"), CUSTOMERS]
    title = "The most similar utilities, the closest first, in {year}"
    table = Table(title, rows, columns + _INDEX_COLUMNS)
    return Listing(table, ["results.similar_utilities"])
