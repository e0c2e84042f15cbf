"""Bring a copy of a warehouse up to date with the migrations, the parsers and the models."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from duckdb import DuckDBPyConnection

from fir.io.source_files import FileKind, LoadedFile, ParsedFile
from fir.warehouse.checks import GateError, run_checks
from fir.warehouse.database import attach_copy, attach_database, create_session
from fir.warehouse.home import Home
from fir.warehouse.inventory import read_file_kinds, read_loaded_files, write_file_kinds
from fir.warehouse.migrations import apply_migrations, list_pending_migrations
from fir.warehouse.models import build_models, is_built

STORAGE_VERSION = "v1.4.0"  # the oldest DuckDB that detects the WAL of another file


@dataclass(frozen=True)
class Catalog:
    """What the warehouse needs from the datasets, supplied by its caller."""

    file_kinds: list[FileKind]
    # Parses the files in a home whose rows are outdated or absent, given the loaded files.
    reparse_files: Callable[[Home, list[LoadedFile]], list[ParsedFile]]


def is_current(db: DuckDBPyConnection, home: Home, catalog: Catalog) -> bool:
    return (
        not list_pending_migrations(db, home)
        and is_built(db)
        and read_file_kinds(db) == catalog.file_kinds
    )


@contextmanager
def open_upgraded_copy(
    home: Home, catalog: Catalog, target: Path
) -> Iterator[tuple[DuckDBPyConnection, bool]]:
    """Yield a writable, current copy at `target`, and whether it includes the original's WAL."""
    with create_session() as db:
        # An unfinished copy is discarded, so it needs no WAL of its own.
        options = f"storage_version '{STORAGE_VERSION}', recovery_mode 'no_wal_writes'"
        includes_wal = False
        if exists := home.warehouse.exists():
            includes_wal = attach_copy(db, home.warehouse, target, options)
        else:
            attach_database(db, target, options)
        if not is_current(db, home, catalog):
            apply_migrations(db, home)
            write_file_kinds(db, catalog.file_kinds)
            if exists and not _load_reparsed_files(db, home, catalog):
                build_models(db)
        yield db, includes_wal
        db.execute("checkpoint warehouse")


def _load_reparsed_files(db: DuckDBPyConnection, home: Home, catalog: Catalog) -> bool:
    """Re-parse, build and check. Returns False if nothing is outdated or a check fails.

    Data must not make an upgrade fail: `missing_workbooks` lists what is left for an ingest.
    """
    from fir.warehouse.raw_tables import insert_files  # imports Polars, which is slow

    loaded_files = read_loaded_files(db)
    parsed_files = catalog.reparse_files(home, loaded_files)
    if not parsed_files and not any(file.partly_read for file in loaded_files):
        return False
    db.begin()
    try:
        insert_files(db, parsed_files)
        build_models(db)
        run_checks(db)
    except GateError:
        db.rollback()
        return False
    db.commit()
    return True
