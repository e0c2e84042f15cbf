"""Load a sheet that was saved as CSV into the grid that its workbook would give."""

import csv
from itertools import zip_longest

import polars as pl

from fir.datasets.eia861.grids import SheetCells, validate_sheet_size
from fir.datasets.eia861.sources import CSV_LABEL
from fir.errors import FirError, Location
from fir.io.csv_reader import CsvSheet
from fir.io.encoding import decode_text
from fir.io.source_files import SourceFile

# The first two match only numbers whose separator cannot be a thousands separator.
_DECIMAL_COMMA = r"^\s*-?(0,\d+|[\d.]+,(\d{1,2}|\d{4,})|\d{4,},\d+)\s*$"
_DECIMAL_POINT = r"^\s*-?(0\.\d+|[\d,]+\.(\d{1,2}|\d{4,})|\d{4,}\.\d+)\s*$"
_COMMA_NUMBER = r"^\s*-?(\d{1,3}([. \xa0\u202f]\d{3})+|\d+)(,\d+)?\s*$"


def load_csv(workbook: SourceFile) -> SheetCells:
    """The separator is the character that follows EIA's label "Utility Number"."""
    text, origin = decode_text(workbook.content), workbook.origin
    label = CSV_LABEL.search(text)
    assert label, "a CSV file without the label is not listed as a workbook"
    try:
        rows = CsvSheet(text, label["separator"]).read_rows()
    except csv.Error as error:
        message = f"{origin} has a stray quote or is damaged ({error}). Save it as CSV again."
        raise FirError(message, location=Location(origin)) from error
    validate_sheet_size(len(rows), max(map(len, rows)), origin)
    _validate_row_lengths(rows, origin, label["separator"])
    columns = zip_longest(*rows)
    cells = pl.DataFrame(pl.Series(str(i), column, pl.String) for i, column in enumerate(columns))
    return SheetCells(origin, "CSV", _convert_decimal_commas(cells), 0, [])


def _validate_row_lengths(rows: list[list[str]], origin: str, separator: str) -> None:
    """An extra or missing separator would shift a row's values to the wrong columns."""
    start = next(i for i, row in enumerate(rows) if CSV_LABEL.search(separator.join([*row, ""])))
    width = len(rows[start])
    min_width = max(number for number, cell in enumerate(rows[start], 1) if cell.strip())
    for number, row in enumerate(rows[start:], start + 1):
        is_data = sum(bool(cell.strip()) for cell in row) > 3
        if is_data and (any(map(str.strip, row[width:])) or len(row) < min_width):
            raise FirError(
                f"{origin}, row {number}: it has {len(row)} values, but the header has {width}. "
                f"Quote the values that contain {separator!r}, and write '.' for a missing value.",
                location=Location(origin, row=number),
            )


def _convert_decimal_commas(cells: pl.DataFrame) -> pl.DataFrame:
    """Convert 1.234,5 to 1234.5, if `cells` has decimal commas and no decimal point."""

    def has_match(pattern: str) -> bool:
        return bool(cells.select(pl.any_horizontal(pl.all().str.contains(pattern)).any()).item())

    if has_match(_DECIMAL_POINT) or not has_match(_DECIMAL_COMMA):
        return cells
    text = pl.all()
    number = text.str.replace_all(r"[. \xa0\u202f]", "").str.replace(",", ".")
    return cells.select(pl.when(text.str.contains(_COMMA_NUMBER)).then(number).otherwise(text))
