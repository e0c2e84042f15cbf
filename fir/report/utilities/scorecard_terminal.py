"""A scorecard for the terminal. Every cell is plain text, never markup."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl
from rich.console import Group, RenderableType
from rich.text import Text as Line

from fir.errors import Command, format_command_line
from fir.report.measures import View
from fir.report.shared_columns import CUSTOMERS, UTILITY, YEAR
from fir.report.table_definition import Column, Table
from fir.report.terminal_tables import render_table
from fir.report.utilities import common
from fir.report.utilities.blocks import Block, Panels, Text, filter_blocks
from fir.report.utilities.directory import Directory
from fir.report.utilities.name_matching import Entry
from fir.report.utilities.scorecards import build_scorecard
from fir.report.utilities.selection import Selection

STYLES = {"warning": "yellow", "note": "dim"}


def render_scorecard(selection: Selection, view: View) -> RenderableType:
    name, year = selection.current["utility_name", "year"].row(0)
    parts: list[RenderableType] = [Line(f"{text}\n", "bold yellow") for text in selection.notices]
    parts.append(Line(name, "bold"))
    for index, section in enumerate(build_scorecard(selection)):
        blocks = filter_blocks([*section.answer, *section.detail], selection, view)
        renderables = [part for block in blocks for part in _render_block(block)]
        if index and renderables:
            parts.append(Line(f"\n{section.title.replace('{year}', str(year))}", "bold underline"))
        parts += renderables
    return Group(*parts)


def _render_block(block: Block) -> Iterator[RenderableType]:
    if isinstance(block, Text):
        for lead, text in block.frame["lead", "text"].iter_rows():
            style = STYLES.get(block.style, "")
            yield Line.assemble((lead, "bold"), " " * bool(lead), text, style=style)
    elif isinstance(block, Panels):
        if block.headline:
            yield from ("", render_table(block.headline))
    elif labels := block.in_terminal:
        columns = block.table.columns
        if isinstance(labels, dict):
            columns = [
                c._replace(label=labels[c.name], group="") for c in columns if c.name in labels
            ]
        yield Line(f"\n{block.table.title}", "italic")
        yield render_table(replace(block.table, columns=columns), gap=len(columns) < 6)


def render_utility_list(
    directory: Directory, entries: Sequence[Entry], view: View
) -> RenderableType:
    """List a utility's states, or a county's utilities, with their latest filings."""
    keys = [entry.key for entry in entries]
    rows = directory.latest_filings.filter(pl.col("key").is_in(keys))
    rows = rows.with_columns(utility_name=common.FLAGGED_NAME, **common.select_indices(view))
    columns = [Column("key", "Id"), UTILITY, YEAR, CUSTOMERS, *common.INDEX_COLUMNS]
    parts: list[RenderableType] = []
    if directory.records.simulated:
        parts.append(Line(f"{directory.records.source}\n", "bold yellow"))
    if rows.height:
        command = format_command_line(Command("utility", rows["key"][0]))
        parts += [
            Line(f"Newest figures, {view.phrase}:\n"),
            render_table(Table("", rows, columns)),
            Line(f"\nFor one scorecard: {command}"),
        ]
    if unscored := [f"{e.names[0]} ({e.state})" for e in entries if not e.has_scorecard]:
        parts.append(Line(f"With no reliability figures: {'; '.join(unscored)}."))
    return Group(*parts)
