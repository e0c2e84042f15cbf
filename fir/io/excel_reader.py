"""Read a worksheet as string cells, with the interface of `CsvSheet`."""

import fastexcel
import polars as pl


class ExcelSheet:
    separator = None

    def __init__(self, workbook: fastexcel.ExcelReader, name: str) -> None:
        self.workbook, self.name = workbook, name
        sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        self.cells = sheet.to_polars()

    def read_rows(self, limit: int) -> list[list[str]]:
        return [[cell or "" for cell in row] for row in self.cells.head(limit).rows()]

    def read_body(self, header_index: int) -> pl.DataFrame:
        """The rows below the row at `header_index`."""
        body = self.cells.slice(header_index + 1)
        if body.is_empty():
            return body
        # fastexcel rounds a number to nine decimals when it converts it to a string.
        typed = self.workbook.load_sheet(
            self.name, header_row=None, skip_rows=header_index + 1, schema_sample_rows=None
        ).to_polars()
        return body.with_columns(c.cast(pl.String) for c in typed if c.dtype.is_float())
