"""Source files and their provenance: the types that the datasets and the warehouse share.

The stored tables call a source file of any format a workbook.
"""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from fir.errors import FirError, Location

if TYPE_CHECKING:
    import polars as pl

MAX_BYTES = 250_000_000  # per file, compressed or not; EIA's are under 20 MB


@dataclass(frozen=True)
class FileKind:
    """A series of source files, one per year. SQL reads these fields from `raw.file_kinds`."""

    name: str  # unique across datasets
    raw_tables: list[str]
    key_columns: list[str]  # match the rows of two versions of a file
    optional_columns: list[str] = field(default_factory=list)  # a version may lack these
    parser_version: int = 1  # a change re-parses the loaded files
    contents: str | None = None  # if set, a year without this file is reported as lacking it
    min_row_ratio: float | None = None  # of an adjacent year's row count; None skips the check


@dataclass(frozen=True)
class SourceFile:
    """One version of the file of one kind and year: the unit of loading."""

    kind: str
    year: int
    release: str  # "final" or "early"
    name: str
    origin: str  # a path or URL; a zip member follows "!"
    sha256: str
    content: bytes = field(repr=False)
    download_path: Path | None = None  # the file in the HTTP cache that contains it

    def __str__(self) -> str:
        return self.name

    @property
    def is_csv(self) -> bool:
        return self.name.lower().endswith((".csv", ".tsv"))


@dataclass(frozen=True)
class ParsedFile:
    """A source file's rows by raw table. Each table has the columns `sheet` and `sheet_row`.

    The optional table `notes` has the rows that are not data, with `reason` and `content`.
    """

    workbook: SourceFile
    tables: dict[str, pl.DataFrame] = field(repr=False)
    rows_read: int
    simulated: bool


@dataclass(frozen=True)
class LoadedFile:
    """The current version of a source file in the warehouse: a row of `raw.workbooks`."""

    kind: str
    year: int
    release: str
    name: str
    origin: str
    sha256: str
    loaded_at: datetime  # UTC
    workbook_id: int
    partly_read: bool  # parsed by another parser version


def validate_size(byte_count: int, origin: str) -> None:
    if byte_count > MAX_BYTES:
        raise FirError(
            f"{origin} exceeds the size limit of {MAX_BYTES / 1e6:.0f} MB, compressed or "
            "uncompressed. Download it again, or extract its workbooks and ingest those.",
            location=Location(origin),
        )
