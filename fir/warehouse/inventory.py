"""The declared file kinds and the loaded source files."""

from collections.abc import Sequence
from dataclasses import astuple, fields

from duckdb import DuckDBPyConnection

from fir.formats import format_year_ranges
from fir.io.source_files import FileKind, LoadedFile


def read_loaded_files(db: DuckDBPyConnection) -> list[LoadedFile]:
    columns = ", ".join(field.name for field in fields(LoadedFile))
    query = f"select {columns} from raw.workbooks where replaced_by is null order by year, kind"
    return [LoadedFile(*row) for row in db.execute(query).fetchall()]


def read_file_kinds(db: DuckDBPyConnection) -> list[FileKind]:
    return [FileKind(*row) for row in db.execute("from raw.file_kinds order by rowid").fetchall()]


def write_file_kinds(db: DuckDBPyConnection, kinds: Sequence[FileKind]) -> None:
    """Store `kinds`, and set `partly_read` on the files whose parser version has changed."""
    stored_versions = {kind.name: kind.parser_version for kind in read_file_kinds(db)}
    db.execute("delete from raw.file_kinds")
    for kind in kinds:
        db.execute("insert into raw.file_kinds values (?, ?, ?, ?, ?, ?, ?)", astuple(kind))
        if kind.parser_version != stored_versions.get(kind.name, 1):
            db.execute(
                "update raw.workbooks set partly_read = true "
                "where kind = ? and replaced_by is null",
                [kind.name],
            )


def describe_missing_files(db: DuckDBPyConnection) -> list[str]:
    """A sentence for each kind in the table `missing_workbooks`."""
    rows = db.execute(
        "select kind, gives, list(year order by year) from missing_workbooks "
        "group by all order by all"
    )
    return [
        f"For {contents}, ingest the {kind} workbook of {format_year_ranges(years)}."
        for kind, contents, years in rows.fetchall()
    ]
