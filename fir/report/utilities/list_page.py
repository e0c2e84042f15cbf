"""The page that lists and searches the utilities."""

import json
from typing import Any

import polars as pl

from fir.report.context import Report
from fir.report.markup import compress_text, render_body
from fir.report.measures import VIEWS, build_view_columns
from fir.report.shared_columns import (
    AMI_SHARE,
    CUSTOMERS,
    CUTOFF,
    DOUBTFUL,
    IDENTITY_COLUMNS,
    OWNERSHIP,
    YEAR,
)
from fir.report.table_definition import Table
from fir.report.utilities import name_matching
from fir.report.utilities.directory import Directory

_INDEX_COLUMNS = build_view_columns(VIEWS)
_FACT_COLUMNS = [*IDENTITY_COLUMNS, OWNERSHIP, CUSTOMERS, AMI_SHARE, YEAR]
_FILTER_NAMES = ("state", "ownership", "size", "region", "year")


def write_list_page(report: Report, directory: Directory) -> Table:
    """A state's report also includes the out-of-state peers, hidden by default."""
    indices = pl.col(column.name for column in _INDEX_COLUMNS)
    all_rows = directory.latest_filings.with_columns(
        pl.when(indices > 0).then(indices),
        is_outside=pl.col("state") != report.state if report.state else pl.lit(False),
    )
    area_rows = all_rows.filter(~pl.col("is_outside"))
    page_rows = all_rows.filter(~pl.col("is_outside") | (pl.col("year") == report.records.year))
    cutoff = pl.col("momentary_cutoff")
    note = pl.concat_str(
        pl.when("doubtful").then(pl.lit("doubtful")),
        pl.when(pl.col("standard") == "Other").then(pl.lit("not IEEE")),
        pl.when(cutoff == "1 minute").then(pl.lit("1-minute cut-off")),
        separator=", ",
        ignore_nulls=True,
    )
    columns = [
        _FACT_COLUMNS[0]._replace(link="link", annotation="note"),
        *_FACT_COLUMNS[1:],
        *_INDEX_COLUMNS,
    ]
    link = pl.when(~pl.col("is_outside")).then(pl.format("utility.html#{}", "key"))
    table = Table(
        "Utilities", page_rows.with_columns(note=note.replace("", None), link=link), columns
    )
    filter_values = dict(
        page_rows.select("key", pl.concat_list(pl.col(_FILTER_NAMES).cast(pl.String))).rows()
    )
    entries = [
        (key, names, counties, filter_values.get(key))
        for key, names, counties, has_scorecard in directory.entries
        if key in filter_values or (not has_scorecard and key.endswith(report.state or ""))
    ]
    report.write_page(
        "utilities.html",
        table=table,
        fact_count=len(_FACT_COLUMNS),
        filters=_build_filters(page_rows),
        search={
            "spelled": name_matching.ABBREVIATIONS,
            "ignored": name_matching.STOP_WORDS,
            "generic": name_matching.GENERIC_WORDS,
            "countyWords": name_matching.COUNTY_WORDS,
            "states": directory.states,
            "entries": compress_text(json.dumps(entries, separators=(",", ":"))),
            "rows": compress_text(render_body(table)),
            "filtered": _FILTER_NAMES,
        },
    )
    title = "Utilities, each with its newest filing"
    return Table(title, area_rows, [*_FACT_COLUMNS, *_INDEX_COLUMNS, DOUBTFUL, CUTOFF], "utilities")


def _build_filters(rows: pl.DataFrame) -> list[tuple[str, str, list[tuple[Any, Any]]]]:
    """Each drop-down's name, label, and (value, text) options."""

    def list_options(value: str, text: str = "") -> list[tuple[Any, Any]]:
        pairs = rows.select(value=value, text=text or value)
        return pairs.drop_nulls().unique().sort("text").rows()

    sizes = rows.drop_nulls("size").sort("customers", descending=True)["size"]
    return [
        ("state", "State", list_options("state", "state_name")),
        ("region", "Region", list_options("region")),
        ("ownership", "Ownership", list_options("ownership")),
        ("size", "Size", [(size, size) for size in sizes.unique(maintain_order=True)]),
        ("year", "Last filing", list_options("year")[::-1]),
    ]
