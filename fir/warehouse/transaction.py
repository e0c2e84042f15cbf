"""Publish a new warehouse atomically.

A writer changes a copy and renames it over the published file. Readers therefore never block a
writer, and a crash leaves the published file intact.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection
from filelock import FileLock, Timeout

from fir.errors import FirError, Option
from fir.io.atomic import replace_durably
from fir.warehouse.database import (
    delete_database,
    get_file_signature,
    get_wal_path,
    wait_for_writer,
)
from fir.warehouse.home import Home
from fir.warehouse.upgrade import Catalog, open_upgraded_copy

LOCK_TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Transaction:
    db: DuckDBPyConnection  # a writable copy of the warehouse, in the current format
    commit: Callable[[], None]  # closes `db` and publishes the copy


@contextmanager
def begin_transaction(home: Home, catalog: Catalog) -> Iterator[Transaction]:
    """Lock and copy the warehouse. The copy is discarded on exit unless it was committed."""
    temporary_path = home.directory / "warehouse.draft"
    merged_wal = home.directory / "merged.wal"
    wal = get_wal_path(home.warehouse)

    def commit() -> None:
        copy_context.close()
        wait_for_writer(home.warehouse)
        if get_file_signature(home.warehouse) != signature:
            raise FirError(
                f"Another program wrote to {home.warehouse} during this run. Its changes were "
                "kept and this run's were discarded. Run again."
            )
        # Move the old WAL first, so that it is never next to the new file.
        if wal.exists() and includes_wal:
            wal.rename(merged_wal)
        elif wal.exists():
            _archive_foreign_wal(wal)
        replace_durably(temporary_path, home.warehouse)

    def clean_up() -> None:
        if merged_wal.exists() and temporary_path.exists():  # `commit` was interrupted
            if wal.exists():
                _archive_foreign_wal(merged_wal)
            else:
                merged_wal.rename(wal)
        merged_wal.unlink(missing_ok=True)
        delete_database(temporary_path)

    with translate_write_errors(home), _lock_warehouse(home):
        clean_up()  # after a killed run
        try:
            wait_for_writer(home.warehouse)
            signature = get_file_signature(home.warehouse)
            with ExitStack() as copy_context:
                db, includes_wal = copy_context.enter_context(
                    open_upgraded_copy(home, catalog, temporary_path)
                )
                yield Transaction(db, commit)
        finally:
            clean_up()


@contextmanager
def translate_write_errors(home: Home) -> Iterator[None]:
    """Raise FirError for an I/O error, such as a full disk or a denied permission."""
    try:
        yield
    except (
        OSError,
        duckdb.IOException,
        duckdb.FatalException,
        duckdb.TransactionException,
    ) as error:
        raise FirError(
            f"Could not write to {home.directory} ({str(error).splitlines()[0]}). No data was "
            "lost. Free some space or check its permissions, and run again.",
            t"To use another directory, set {Option('home')}.",
        ) from error


@contextmanager
def _lock_warehouse(home: Home) -> Iterator[None]:
    home.directory.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(home.directory / "warehouse.lock", timeout=LOCK_TIMEOUT_SECONDS):
            yield
    except Timeout as error:
        raise FirError(
            f"Another run is still writing to {home.warehouse}. Let it finish, and run again."
        ) from error


def _archive_foreign_wal(wal: Path) -> None:
    target = wal.rename(wal.with_name(f"unmatched-{wal.stat().st_mtime_ns}.wal"))
    logging.getLogger("fir").info(f"{wal} belongs to another file, and is kept as {target.name}.")
