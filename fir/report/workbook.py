"""Tables as one Excel workbook: a sheet of contents, then a formatted sheet for each."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs
from rustpy_xlsxwriter import FastExcel, Format

from fir.formats import FORMATS
from fir.report.table_definition import Column, Table

NAVY, GRAY = "#12304a", "#5b6573"
HEADING_ROW = 4  # zero-based; below the title, the source, the note and an empty row
LINE_HEIGHT, MAX_HEIGHT = 15, 409  # points; the second is Excel's limit
FILL_RATIO = 0.8  # the share of a line that wrapped text fills
NUMBER_WIDTH, MAX_TEXT_WIDTH, MIN_TITLE_WIDTH = 15, 70, 130  # characters
CONTENTS_COLUMNS = Column("title", "What it holds"), Column("rows", "Rows", "count")


def format_heading(column: Column) -> str:
    """Join the group and the label, since filters and pivot tables need one header row."""
    return f"{column.group}: {column.label}" if column.group else column.label


def write_workbook(path: Path, title: str, tables: Sequence[Table], sources: Sequence[str]) -> None:
    """Each frame must have only its table's columns. `sources` has each sheet's subtitle."""
    workbook = FastExcel(str(path), autofit=False)
    rows = [(f"internal:'{t.name}'!A1", t.title, t.frame.height, t.name) for t in tables]
    frame = pl.DataFrame(rows, ["link", "title", "rows", "name"], orient="row")
    columns = [Column("link", "Sheet"), *CONTENTS_COLUMNS, Column("name", "CSV file")]
    contents = Table(title, frame, columns, "Contents")
    _add_sheet(workbook, contents, sources[0], url_columns={"Sheet": "CSV file"})
    for table, source in zip(tables, sources, strict=True):
        _add_sheet(workbook, table, source)
    workbook.save()


def _add_sheet(workbook: FastExcel, table: Table, source: str, **options: Any) -> None:
    frame = table.frame.with_columns(
        cs.boolean().replace_strict({True: "yes", False: "no"}, return_dtype=pl.String),
        (cs.temporal() | cs.by_dtype(pl.Null)).cast(pl.String),
    )
    frame.columns = headings = _build_unique_headings(table.columns)
    widths = [_get_width(values) for values in frame]
    # The title and notes are merged across at least two columns.
    last_column = max(min(bisect_left([*accumulate(widths)], MIN_TITLE_WIDTH), len(widths) - 1), 1)
    note_format = Format().set_font_color(GRAY).set_text_wrap().set_align("top")
    lines = [
        (table.title, Format().set_bold().set_font_size(14).set_font_color(NAVY)),
        (source, note_format),
        *([(table.note, note_format)] if table.note else []),
    ]
    title_width = sum(widths[: last_column + 1])
    heights = {row: _get_height(len(text), title_width) for row, (text, _) in enumerate(lines)}
    heights |= {0: 24, HEADING_ROW: max(map(_get_height, map(len, headings), widths, strict=True))}
    heights |= _get_wrapped_heights(frame, widths)
    header_format = Format().set_bold().set_font_color("#ffffff").set_background_color(NAVY)
    workbook.sheet(
        table.name,
        frame,
        header_row=HEADING_ROW,
        header_format=header_format.set_text_wrap().set_align("top").set_align("center"),
        merge_ranges=[(row, 0, row, last_column, *line) for row, line in enumerate(lines)],
        row_heights={**heights},
        column_widths=[*widths],
        column_formats=list(map(_build_format, table.columns, widths, strict=True)),
        # Shared strings make a sheet smaller, but buffer all of it in memory.
        dedupe_strings=2_000 < frame.height < 30_000,
        autofilter=True,
        sheet_view={"gridlines": False},
        page_setup={"landscape": True, "fit_to_pages": (1, 0), "repeat_rows": HEADING_ROW},
        **options,
    )
    workbook.freeze(row=HEADING_ROW + 1, col=1, sheet=table.name)


def _build_unique_headings(columns: Sequence[Column]) -> list[str]:
    headings = [format_heading(column) for column in columns]
    return [
        f"{text} ({column.name})" if headings.count(text) > 1 else text
        for text, column in zip(headings, columns, strict=True)
    ]


def _build_format(column: Column, width: int) -> Format:
    format = Format().set_num_format(FORMATS[column.format].excel).set_align("top")
    if column.format in ("text", "id"):
        format = format.set_align("left").set_indent(1)
    return format.set_text_wrap() if width == MAX_TEXT_WIDTH else format


def _get_wrapped_heights(frame: pl.DataFrame, widths: Sequence[int]) -> dict[int, int]:
    """Return the height of each row whose text wraps, which LibreOffice does not compute."""
    names = [name for name, w in zip(frame.columns, widths, strict=True) if w == MAX_TEXT_WIDTH]
    if not names:
        return {}
    longest = pl.max_horizontal(frame[name].str.len_chars() for name in names)
    rows = pl.select(length=longest).with_row_index(offset=HEADING_ROW + 1)
    wrapped = rows.filter(pl.col("length") > FILL_RATIO * MAX_TEXT_WIDTH)
    return {row: _get_height(length, MAX_TEXT_WIDTH) for row, length in wrapped.iter_rows()}


def _get_width(values: pl.Series) -> int:
    if values.dtype != pl.String:
        return NUMBER_WIDTH
    longest = values.str.len_chars().max()
    return min(max(NUMBER_WIDTH, 4 + (longest if isinstance(longest, int) else 0)), MAX_TEXT_WIDTH)


def _get_height(length: int, width: int) -> int:
    return min(LINE_HEIGHT * math.ceil(length / (FILL_RATIO * width)) + 3, MAX_HEIGHT)
