"""Open an Excel workbook, and load each sheet as a grid of strings with cell addresses."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import fastexcel
import olefile
import polars as pl

from fir.datasets.eia861.sources import ZIP_ERRORS, validate_zip
from fir.errors import FirError, Location
from fir.io.source_files import SourceFile

MAX_CELLS = 20_000_000  # in a sheet's used range; EIA's largest has 150,000


@dataclass(frozen=True)
class SheetCells:
    """A sheet as strings. Row 0 is Excel's row 1."""

    origin: str
    name: str
    cells: pl.DataFrame
    first_column: int
    errors: list[tuple[int, int]]  # (row, column) indices of cells such as #DIV/0!

    def format_address(self, row: int, column: int) -> str:
        return f"{_format_column(self.first_column + column + 1)}{row + 1}"

    def build_error(self, cell_range: str, problem: str) -> FirError:
        message = f"{self.origin}, sheet {self.name}, {cell_range}: {problem}"
        return FirError(message, location=Location(self.origin, self.name))


@contextmanager
def open_excel(workbook: SourceFile) -> Iterator[fastexcel.ExcelReader]:
    try:
        content = workbook.content
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                _validate_dimensions(archive, workbook.origin)
        elif content.startswith(olefile.MAGIC):
            _validate_sectors(content)
        yield fastexcel.read_excel(content)
    except BaseException as error:
        # The exception class of a Rust panic cannot be imported.
        read_errors = (fastexcel.FastExcelError, OSError, *ZIP_ERRORS)
        if not isinstance(error, read_errors) and type(error).__name__ != "PanicException":
            raise
        raise FirError(
            f"{workbook.origin} cannot be read as an Excel workbook "
            f"({str(error).splitlines()[0]}). Get a fresh copy, or remove it from the source.",
            location=Location(workbook.origin),
        ) from error


def load_grid(excel: fastexcel.ExcelReader, name: str, workbook: SourceFile) -> SheetCells:
    sheet = excel.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    if not sheet.width:
        return SheetCells(workbook.origin, name, pl.DataFrame(), 0, [])
    batch, errors = sheet.to_arrow_with_errors()
    positions = [error.position for error in errors.errors] if errors else []
    first_column = sheet.selected_columns[0].absolute_index
    if _has_uncalculated_formulas(workbook.content):
        formulas = _find_formula_cells(workbook, name)
        positions += [(row, column - first_column) for row, column in formulas]
    return SheetCells(workbook.origin, name, pl.DataFrame(batch), first_column, positions)


def validate_sheet_size(row_count: int, column_count: int, origin: str) -> None:
    if row_count * column_count > MAX_CELLS:
        raise FirError(
            f"{origin} has a sheet that reaches cell {_format_column(column_count)}{row_count}, "
            f"past the limit of {MAX_CELLS:,} cells. Delete the rows and columns beyond the table.",
            location=Location(origin),
        )


def _format_column(number: int) -> str:
    """Excel's letters for the column `number`: 1 is A, and 27 is AA."""
    quotient, remainder = divmod(number - 1, 26)
    return (_format_column(quotient) if quotient else "") + chr(ord("A") + remainder)


def _validate_sectors(content: bytes) -> None:
    """Reject an .xls with a cyclic sector chain, as after zero-filling: fastexcel would hang."""
    with olefile.OleFileIO(io.BytesIO(content), raise_defects=olefile.DEFECT_INCORRECT) as file:
        links = [sector for sector in file.fat if sector <= olefile.MAXREGSECT]
        if len(set(links)) < len(links):
            raise OSError("its sectors are damaged")
        for stream in file.listdir():
            file.openstream(stream)


def _validate_dimensions(archive: zipfile.ZipFile, origin: str) -> None:
    """Limit each sheet's used range, which fastexcel allocates even if it is empty."""
    validate_zip(archive, origin)
    for name in archive.namelist():
        with archive.open(name) as member:
            dimension = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(2048))
        if dimension:
            digits = enumerate(letter - ord("A") + 1 for letter in reversed(dimension[1]))
            column_count = sum(digit * 26**power for power, digit in digits)
            validate_sheet_size(int(dimension[2]), column_count, origin)


def _find_formula_cells(workbook: SourceFile, sheet: str) -> list[tuple[int, int]]:
    """The (row, column) of each formula. fastexcel reads an uncalculated one as empty or 0."""
    import openpyxl  # slow to import, and rarely needed

    with closing(openpyxl.load_workbook(io.BytesIO(workbook.content), read_only=True)) as book:
        cells = (cell for row in book[sheet].iter_rows() for cell in row)
        return [(cell.row - 1, cell.column - 1) for cell in cells if cell.data_type == "f"]


def _has_uncalculated_formulas(content: bytes) -> bool:
    """Scripts set `fullCalcOnLoad` when they save formulas without results; Excel does not."""
    if not content.startswith(b"PK"):
        return False
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        names = archive.namelist()
        return (
            "xl/workbook.xml" in names
            and b"fullCalcOnLoad" in archive.read("xl/workbook.xml")
            and any(re.search(rb"<f[ >]", archive.read(name)) for name in names)
        )
