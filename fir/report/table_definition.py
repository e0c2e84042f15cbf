"""One table definition for HTML, CSV, Excel and the terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple, Self

import polars as pl

from fir.report.column_format import format_column


class Column(NamedTuple):
    name: str  # in the frame, and in CSV files
    label: str  # on pages and sheets
    format: str = "text"  # a key of FORMATS
    group: str = ""  # a heading that spans adjacent columns
    link: str = ""  # the frame's column with each cell's URL
    meaning: str = ""  # a sentence for the dictionary; every exported column needs one
    unit: str = ""  # of the exported values, where the format does not imply it
    annotation: str = ""  # the frame's column with the small text under each cell


@dataclass(frozen=True)
class Table:
    title: str
    frame: pl.DataFrame
    columns: Sequence[Column]
    name: str = ""  # of its CSV file and its sheet, if it is exported; at most 31 characters
    note: str = ""
    is_study_table: bool = False  # whether its figures depend on the run's question and group

    def head(self, row_count: int) -> Self:
        return replace(self, frame=self.frame.head(row_count))

    def format_rows(self) -> Iterator[tuple[str, ...]]:
        formatted = (format_column(self.frame[c.name], c.format).to_list() for c in self.columns)
        return zip(*formatted, strict=True)


def list_column_groups(columns: Sequence[Column]) -> list[tuple[str, int]]:
    """Return each group's heading and the number of columns that it spans."""
    return [(group, len(list(run))) for group, run in groupby(c.group for c in columns)]
