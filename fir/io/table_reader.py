"""Read a user's CSV, Excel or Parquet table, which may have titles, notes and empty rows."""

import csv
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import fastexcel
import polars as pl

from fir.errors import FirError, Location
from fir.io.csv_reader import CsvSheet
from fir.io.dates import parse_date_columns
from fir.io.encoding import decode_text
from fir.io.excel_reader import ExcelSheet
from fir.io.frames import validate_literal_names, validate_names
from fir.io.numerals import infer_column_types, parse_numbers
from fir.io.periods import find_time_columns

MAX_BYTES = 1_000_000_000  # parsing text takes about ten times its size in memory
_HEADER_SEARCH_ROWS = 50
_ROW_NUMBER = "@row"  # a column of row numbers from 1, as in a spreadsheet
_EXCEL_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_TOTAL_LABEL = r"(?i)^(grand )?(totals?|sum|average|mean)\b"


@dataclass(frozen=True)
class Dialect:
    """Overrides for the properties of a file that are otherwise detected."""

    separator: str | None = None
    decimal: str | None = None
    header: Sequence[int] = ()  # row numbers, from 1
    date_format: str | None = None


@dataclass(frozen=True)
class ParsedFile:
    """A file's typed columns, and notes on the rows and columns that were skipped."""

    frame: pl.DataFrame
    notes: tuple[str, ...] = ()


def read_table(
    path: str | Path,
    columns: Sequence[str],
    *,
    all_columns: bool = False,
    keys: Sequence[str] = (),
    dialect: Dialect = Dialect(),
) -> ParsedFile:
    """Read `columns` and any time column, or all columns if `all_columns`. `keys` may mix types.

    Names match case-insensitively, and are returned as `columns` spells them. The header is the
    first row that contains them; in a workbook, on the first sheet that does.
    """
    path = Path(path)
    location = Location(str(path))
    if not path.is_file():
        raise FirError(f"There is no file {path}.", location=location)
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            table = _read_parquet(path, columns, all_columns)
        else:
            table = _read_spreadsheet(path, columns, all_columns, keys, dialect)
        if dialect.date_format:
            return replace(table, frame=parse_date_columns(table.frame, dialect.date_format))
        return table
    except FirError as error:  # the parsers know the row and the column, but not the file
        location = replace(error.location or location, file=str(path))
        raise FirError(f"{path}: {error.message}", *error.hints, location=location) from None
    except fastexcel.FastExcelError:
        problem = "is not a workbook that can be read. Save it again as .xlsx or CSV."
    except (pl.exceptions.PolarsError, csv.Error) as error:
        reason = str(error).splitlines()[0][:200]
        problem = f"is damaged or has an unclosed quote ({reason}). Save it again."
    raise FirError(f"{path} {problem}", location=location)


def _read_parquet(path: Path, columns: Sequence[str], all_columns: bool) -> ParsedFile:
    scan = pl.scan_parquet(path, glob=False)
    scan = scan.rename(_match_column_names(scan.collect_schema().names(), columns))
    if not all_columns:
        scan = scan.select(_add_time_columns(scan.head(1000).collect(), columns))
    return ParsedFile(scan.collect())


def _open_sheets(path: Path, separator: str | None) -> Sequence[CsvSheet | ExcelSheet]:
    if path.stat().st_size > MAX_BYTES:
        raise FirError(f"The file is over {MAX_BYTES / 1e9:.0f} GB. Save it as Parquet.")
    if path.suffix.lower() in _EXCEL_SUFFIXES:
        workbook = fastexcel.read_excel(path)
        return [ExcelSheet(workbook, name) for name in workbook.sheet_names]
    text = decode_text(path.read_bytes())
    if "\0" in text:
        raise FirError("The file is not text. Save it as CSV, or name it .xlsx or .parquet.")
    if not text.strip():
        raise FirError("The file is empty.")
    return [CsvSheet(text, separator)]


def _read_spreadsheet(
    path: Path, columns: Sequence[str], all_columns: bool, keys: Sequence[str], dialect: Dialect
) -> ParsedFile:
    requested = set(map(_normalize_name, columns))
    heads = {s: s.read_rows(_HEADER_SEARCH_ROWS) for s in _open_sheets(path, dialect.separator)}
    sheet, head = max(
        heads.items(),
        key=lambda item: len(requested & {_normalize_name(c) for row in item[1] for c in row}),
    )
    header = [number - 1 for number in dialect.header] or _find_header_indices(head, requested)
    if max(header) >= len(head):
        raise FirError(f"There is no row {max(header) + 1} that could be the header.")
    notes = []
    if len(header) > 1:
        notes.append(f"Rows {header[0] + 1} to {header[-1] + 1} are read as one header.")
    names = _merge_header_rows([head[index] for index in header], requested)
    body = sheet.read_body(max(header)).with_row_index(_ROW_NUMBER, max(header) + 2)
    body = _select_data_rows(_name_columns(body, names, notes), notes)
    row_numbers, body = body[_ROW_NUMBER], body.drop(_ROW_NUMBER)
    body = body.rename(_match_column_names(body.columns, columns))
    body = body if all_columns else body.select(_add_time_columns(body, columns))
    frame = infer_column_types(body, row_numbers, keys, sheet.separator, dialect.decimal)
    return ParsedFile(frame, tuple(notes))


def _add_time_columns(frame: pl.DataFrame, columns: Sequence[str]) -> list[str]:
    """`columns` and the detected time columns, which are needed to order the rows."""
    return list(dict.fromkeys([*columns, *find_time_columns(frame)]))


def _find_header_indices(rows: list[list[str]], requested: set[str]) -> list[int]:
    """The first row with the `requested` names, or the adjacent rows that share them."""
    matches = [requested.intersection(map(_normalize_name, row)) for row in rows]
    cell_counts = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(cell_counts):
        raise FirError("There is no header row with the column names.")
    # A title may equal a column name, but it is the first and only cell of its row.
    is_title = [
        cell_count == 1 and bool(row[0].strip()) and max(cell_counts) > 1
        for cell_count, row in zip(cell_counts, rows, strict=True)
    ]
    indices = [index for index, cell_count in enumerate(cell_counts) if cell_count]
    best = max(indices, key=lambda index: (len(matches[index]), not is_title[index]))
    nearby = [i for i in indices if abs(i - best) < 4 and matches[i] - matches[best]]
    if nearby and requested == matches[best].union(*(matches[index] for index in nearby)):
        return list(range(min(best, *nearby), max(best, *nearby) + 1))
    return [best]


def _merge_header_rows(rows: list[list[str]], requested: set[str]) -> list[str]:
    """Name each column by its header cell that is in `requested`, else by its first."""
    names = []
    for index in range(len(rows[-1])):
        cells = [" ".join(row[index].split()) for row in rows if index < len(row)]
        cells = list(filter(None, cells)) or [""]
        if index == 0:  # pandas writes the name of the index in the last row
            cells.reverse()
        names.append(next((cell for cell in cells if _normalize_name(cell) in requested), cells[0]))
    return names


def _normalize_name(name: str) -> str:
    return "".join(name.casefold().replace("_", " ").replace("\ufeff", "").split())


def _match_column_names(names: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    """Map each of a file's `names` to its spelling in `columns`, or to itself."""
    spellings = {_normalize_name(name): name for name in columns if name not in names}
    renamed = [n if n in columns else spellings.get(_normalize_name(n), n) for n in names]
    _validate_column_names(renamed)
    validate_names(columns, renamed)
    return dict(zip(names, renamed, strict=True))


def _validate_column_names(names: Sequence[str]) -> None:
    for name, column_count in Counter(names).items():
        if column_count > 1:
            raise FirError(f"{column_count} columns are named {name!r}. Give each a unique name.")
    validate_literal_names(names)


def _name_columns(body: pl.DataFrame, names: list[str], notes: list[str]) -> pl.DataFrame:
    """Apply `names` and drop unnamed columns. An unnamed first column of dates becomes `index`."""
    body = body.with_columns(pl.exclude(_ROW_NUMBER).str.strip_chars().replace("", None))
    renames = {}
    for number, (column, name) in enumerate(zip(body.columns[1:], names, strict=True), 1):
        if name or (number == 1 and find_time_columns(body.select(column))):
            renames[column] = name or "index"
        elif body[column].count():
            notes.append(f"Column {number} has no name, and is not read.")
    _validate_column_names(list(renames.values()))
    return body.select(_ROW_NUMBER, *renames).rename(renames)


def _select_data_rows(body: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Drop empty rows, repeated headers and footer rows, and append to `notes`."""
    names = body.columns[1:]
    body = body.filter(pl.any_horizontal(pl.col(names).is_not_null()))
    is_header = pl.all_horizontal(pl.col(name).eq_missing(name) for name in names)
    headers, body = body.filter(is_header), body.filter(~is_header)
    row_count = body.height
    if not row_count:
        raise FirError("There are no rows below the header.")
    while row_count > 1 and _ends_with_footer_row(body.head(row_count).drop(_ROW_NUMBER)):
        row_count -= 1
    for kind, rows in ("a repeated header", headers), ("a total or a note", body.slice(row_count)):
        if rows.height:
            numbers = ", ".join(map(str, rows[_ROW_NUMBER].head(10))) + ", ..." * (rows.height > 10)
            first_cell = next(filter(None, rows.row(0)[1:]))
            notes.append(f"Skipped as {kind}: row {numbers} ({first_cell[:40]!r}).")
    return body.head(row_count)


def _ends_with_footer_row(body: pl.DataFrame) -> bool:
    """Whether the last row is a one-cell note, or a labeled total of the rows above it."""
    above = body.head(-1)
    label, *cells = (column for column in body.tail(1) if column.count())
    if not cells:
        is_note = label.str.contains(r"^(\p{L}.*[ :]|[#*(`])").item()
        return bool(is_note and body.width > 1 and label.name == body.columns[0])
    if not label.str.contains(_TOTAL_LABEL).item():
        return False
    above = above.filter(~above[label.name].str.contains(_TOTAL_LABEL).fill_null(False))
    return any(_is_aggregate(cell, above[cell.name], decimal) for cell in cells for decimal in ".,")


def _is_aggregate(cell: pl.Series, column: pl.Series, decimal: str) -> bool:
    """Whether `cell` is the sum or the mean of `column`, within rounding error."""
    value, terms = parse_numbers(cell, decimal).item(), parse_numbers(column, decimal).drop_nulls()
    if value is None or len(terms) < 2:
        return False
    precision = 10.0 ** -len(cell.item().partition(decimal)[2])
    # Integers may be IDs, which can equal their mean by chance, so only an exact sum counts.
    if precision == 1 and (terms % 1 == 0).all():
        return bool(value == terms.sum())
    total = terms.to_numpy().sum()
    tolerance = precision * len(terms) ** 0.5 + 1e-9 * abs(total)
    return bool(abs(value - total) <= tolerance or abs(value - total / len(terms)) <= precision)
