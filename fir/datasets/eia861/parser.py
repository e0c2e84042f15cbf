"""Parse a workbook into typed raw tables. Values stay as filed; sql/ interprets them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from re import fullmatch

import polars as pl

from fir.datasets.eia861.csv_sheets import load_csv
from fir.datasets.eia861.grids import SheetCells, load_grid, open_excel
from fir.datasets.eia861.headers import Row, find_label_row, locate_columns, normalize_label
from fir.datasets.eia861.layouts import SIMULATED_BANNER, WORKBOOKS, YEAR, RawColumn, SheetLayout
from fir.errors import FirError, Location
from fir.io.source_files import ParsedFile, SourceFile

MAX_HEADER_ROWS = 40
_THOUSANDS_PATTERN = r"^-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
_KEY_COLUMNS = ("year", "utility_id", "state")


def parse_workbook(workbook: SourceFile) -> ParsedFile:
    frames_by_table = defaultdict(list)
    rows_read, simulated = 0, False
    for index, (sheet, grid) in enumerate(_load_sheets(workbook)):
        if index and grid.cells.is_empty():
            continue
        header = _find_header(grid, sheet)
        banner = normalize_label(" ".join(cell for row in header for cell in row if cell))
        simulated |= normalize_label(SIMULATED_BANNER) in banner
        _validate_release(workbook, banner)
        positions = _resolve_columns(grid, header, sheet, workbook.year)
        body = _extract_body(grid, len(header), positions)
        data, notes = _split_notes(grid, body, positions)
        if data.is_empty() and not index and not sheet.allow_empty:
            raise grid.build_error(f"row {len(header) + 1}", "no data follows the header.")
        rows_read += body.height
        frames_by_table["notes"].append(notes)
        frames_by_table[sheet.table].append(_cast_columns(grid, data, positions, workbook.year))
    tables = {name: pl.concat(frames, how="diagonal") for name, frames in frames_by_table.items()}
    return ParsedFile(workbook, tables, rows_read, simulated)


def _load_sheets(workbook: SourceFile) -> list[tuple[SheetLayout, SheetCells]]:
    """The sheets to parse, the main one first. A CSV file has only the main sheet."""
    if workbook.is_csv:
        return [(WORKBOOKS[workbook.kind].sheets[0], load_csv(workbook))]
    with open_excel(workbook) as excel:
        sheets = _match_sheets(workbook, excel.sheet_names)
        return [(sheet, load_grid(excel, name, workbook)) for name, sheet in sheets]


def _match_sheets(workbook: SourceFile, names: list[str]) -> list[tuple[str, SheetLayout]]:
    """A workbook's only sheet may have any name."""
    sheets = WORKBOOKS[workbook.kind].sheets
    matches = [
        (name, sheet)
        for sheet in sheets
        for name in names
        if fullmatch(sheet.pattern, normalize_label(name))
    ]
    if not matches and len(names) == 1:
        return [(names[0], sheets[0])]
    if sum(sheet is sheets[0] for _, sheet in matches) != 1:
        raise FirError(
            f"{workbook.origin} needs exactly one sheet named "
            f"'{sheets[0].pattern.split('?')[-1].title()}', but has {', '.join(names)}. "
            "Rename the sheet that contains the data.",
            location=Location(workbook.origin),
        )
    return matches


def _find_header(grid: SheetCells, sheet: SheetLayout) -> Sequence[Row]:
    """The rows from the top of the sheet down to its labels."""
    rows = grid.cells.head(MAX_HEADER_ROWS).rows()
    label_index = find_label_row(rows, sheet.columns)
    if label_index is None:
        raise grid.build_error(
            f"rows 1-{MAX_HEADER_ROWS}",
            f"no row has labels such as '{YEAR.headers[0]}'. Restore EIA's header.",
        )
    return rows[: label_index + 1]


def _validate_release(workbook: SourceFile, banner: str) -> None:
    if "early release" in banner and workbook.release != "early":
        raise FirError(
            f"{workbook.origin} is marked as an early release, but its name is not. Rename it "
            f"{workbook.kind}_{workbook.year}_Data_Early_Release.xlsx, or get the final release.",
            location=Location(workbook.origin),
        )


def _resolve_columns(
    grid: SheetCells, header: Sequence[Row], sheet: SheetLayout, year: int
) -> dict[RawColumn, int]:
    matches = locate_columns(header, sheet.columns)
    for column, indices in matches.items():
        if len(indices) > 1:
            cells = " and ".join(grid.format_address(len(header) - 1, index) for index in indices)
            raise grid.build_error(
                f"cells {cells}",
                f"each matches the header '{column.headers[0]}'. Rename or remove all but one.",
            )
        if not indices and column.since and year >= column.since:
            spellings = " or ".join(f"'{text}'" for text in column.headers)
            row = len(header) - 1
            raise grid.build_error(
                "cells "
                f"{grid.format_address(row, 0)}:{grid.format_address(row, grid.cells.width - 1)}",
                f"no column has the header {spellings}. Restore it; if EIA has renamed it, "
                "add the new spelling to fir/datasets/eia861/layouts.py.",
            )
    return {column: indices[0] for column, indices in matches.items() if indices}


def _extract_body(grid: SheetCells, start: int, positions: dict[RawColumn, int]) -> pl.DataFrame:
    """The non-blank rows from index `start` on, as trimmed text. EIA's `.` becomes null."""
    for row, position in grid.errors:
        if row >= start and position in positions.values():
            raise grid.build_error(
                f"cell {grid.format_address(row, position)}",
                "it contains an Excel error such as #N/A, or a formula that was saved without its "
                "result. Enter the value, or '.' if it is missing.",
            )
    texts = {column.name: _select_text(position) for column, position in positions.items()}
    body = grid.cells.slice(start).select(
        **texts,
        sheet=pl.lit(grid.name),
        sheet_row=pl.int_range(start + 1, start + 1 + pl.len()),
    )
    null_rows = body.filter(pl.all_horizontal(pl.col(*texts).is_null()))["sheet_row"]
    blank_rows = [row for row in null_rows if not _join_row_text(grid, row)]
    return body.filter(~pl.col("sheet_row").is_in(blank_rows))


@cache
def _select_text(position: int) -> pl.Expr:
    text = pl.nth(position).str.strip_chars()
    return pl.when(text != "", text != ".").then(text)


def _join_row_text(grid: SheetCells, sheet_row: int) -> str:
    return " ".join(" ".join(filter(None, grid.cells.row(sheet_row - 1))).split())


def _split_notes(
    grid: SheetCells, body: pl.DataFrame, positions: dict[RawColumn, int]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    value_count = pl.sum_horizontal(pl.col(column.name for column in positions).is_not_null())
    keys = pl.col(key for key in _KEY_COLUMNS if key in body.columns)
    reason = (
        pl.when(value_count <= 1)
        .then(pl.lit("a note, not data"))
        .when(pl.col("year").str.to_lowercase() == normalize_label(YEAR.headers[0]))
        .then(pl.lit("a repeated header"))
        .when(pl.any_horizontal(keys.str.contains("(?i)total")))
        .then(pl.lit("a total"))
        .when(pl.all_horizontal(keys.is_null()))
        .then(pl.lit("names no year, utility or state"))
    )
    body = body.with_columns(reason=reason)
    notes = body.drop_nulls("reason").select("sheet", "sheet_row", "reason")
    texts = [_join_row_text(grid, row) for row in notes["sheet_row"]]
    content = pl.Series("content", texts, pl.String)
    return body.filter(pl.col("reason").is_null()).drop("reason"), notes.with_columns(content)


def _cast_columns(
    grid: SheetCells, data: pl.DataFrame, positions: dict[RawColumn, int], year: int
) -> pl.DataFrame:
    values = data.with_columns(_cast_column(column, has_commas=False) for column in positions)
    if not values.null_count().equals(data.null_count()):  # rare, and slower to parse
        values = data.with_columns(_cast_column(column, has_commas=True) for column in positions)
    for column, position in positions.items():
        text, value = data[column.name], values[column.name]
        problem = None
        if value.null_count() > text.null_count():
            is_invalid = value.is_null() & text.is_not_null()
            expected = "an integer" if column.type == "integer" else "a number"
            problem = f"{text.filter(is_invalid)[0]!r} is not {expected}. Correct it, or enter '.'."
        elif column.name in _KEY_COLUMNS and value.has_nulls():
            is_invalid = value.is_null()
            problem = f"the {column.headers[0]} is missing. Fill it in."
        elif column is YEAR and (is_invalid := value != year).any():
            problem = (
                f"the year is {value.filter(is_invalid)[0]}, but the file name has {year}. "
                "Correct the one that is wrong."
            )
        if problem:
            row = data["sheet_row"].filter(is_invalid)[0] - 1
            raise grid.build_error(f"cell {grid.format_address(row, position)}", problem)
    return values


@cache
def _cast_column(column: RawColumn, has_commas: bool) -> pl.Expr:
    """Cast to `column.type`; invalid numbers become null. A comma may only separate thousands."""
    text = pl.col(column.name)
    if column.type == "text":
        return text.str.replace_all(r"\s{2,}|[^\S ]", " ")
    if has_commas:
        digits = text.str.replace_all(",", "", literal=True)
        text = pl.when(text.str.contains(_THOUSANDS_PATTERN)).then(digits).otherwise(text)
    number = text.cast(pl.Float64, strict=False)
    if column.type == "integer":
        return pl.when(number % 1 == 0).then(number).cast(pl.Int32, strict=False)
    return pl.when(number.abs() < 1e15).then(number)
