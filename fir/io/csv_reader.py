"""Split CSV text into string cells, for users' tables and for datasets' sheets."""

import csv
import io
from itertools import islice

import polars as pl

from fir.errors import FirError, Location, Option

_OVERFLOW_COLUMNS = 4  # read past the header's width, to detect rows with too many values
_MAX_HEAD_CHARACTERS = 2_000_000


class CsvSheet:
    """CSV text with any line ending. `separator` is detected if it is None."""

    def __init__(self, text: str, separator: str | None = None) -> None:
        self.text = text.replace("\r\n", "\n").replace("\r", "\n")
        self.separator = separator or _detect_separator(self.text)

    def read_rows(self, limit: int | None = None) -> list[list[str]]:
        """The first `limit` rows, unpadded. With no limit, bad quoting raises `csv.Error`."""
        return [row for row, _ in self._tokenize(limit)]

    def read_body(self, header_index: int) -> pl.DataFrame:
        """The rows below the row at `header_index`, padded to its width."""
        header, line_count = self._tokenize(header_index + 1)[-1]
        body = pl.read_csv(
            self.text.encode(),
            has_header=False,
            separator=self.separator,
            skip_lines=line_count,
            schema={f"column_{i}": pl.String for i in range(len(header) + _OVERFLOW_COLUMNS)},
            truncate_ragged_lines=True,
            missing_columns="insert",
            raise_if_empty=False,
        )
        overflow = pl.col(body.columns[-_OVERFLOW_COLUMNS:])
        is_too_long = body.select(pl.any_horizontal(overflow.str.strip_chars() != "")).to_series()
        if is_too_long.any():
            row_number = is_too_long.arg_true()[0] + header_index + 2
            raise FirError(
                f"Row {row_number} has more values than the header's {len(header)}. Quote the "
                f"values that contain {self.separator!r}.",
                t"If the separator is another character, set {Option('separator')}.",
                location=Location("", row=row_number),
            )
        return body.drop(body.columns[-_OVERFLOW_COLUMNS:])

    def _tokenize(self, limit: int | None) -> list[tuple[list[str], int]]:
        """Each row with the number of its last line. A quoted value may span lines."""
        lines = io.StringIO(self.text[:_MAX_HEAD_CHARACTERS] if limit else self.text)
        # Truncation may cut a quoted value, so only a complete read is strict.
        rows = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=not limit)
        return [(row, rows.line_num) for row in islice(rows, limit)]


def _detect_separator(text: str) -> str:
    """A comma, semicolon, tab or pipe. Defaults to the comma, as for a single column."""
    from clevercsv import Detector

    sample = "\n".join(text[:100_000].split("\n")[:100])
    dialect = Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    return dialect.delimiter if dialect and dialect.delimiter else ","
