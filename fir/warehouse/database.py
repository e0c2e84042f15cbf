"""Operations on a DuckDB file and its write-ahead log (WAL), which other programs may have open."""

import logging
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from fir.errors import FirError, Location

WRITER_TIMEOUT_SECONDS = 60


def create_session() -> DuckDBPyConnection:
    # Attach files to a private in-memory instance. `duckdb.connect(path)` would reuse any instance
    # that this process already has for the path, and could return stale data.
    return duckdb.connect(config={"autoinstall_known_extensions": False})


def quote_literal(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def attach_database(db: DuckDBPyConnection, file: Path, options: str) -> None:
    db.execute(f"attach {quote_literal(file)} as warehouse (type duckdb, {options}); use warehouse")


def attach_copy(db: DuckDBPyConnection, database: Path, target: Path, options: str) -> bool:
    """Copy `database` to `target` and attach it. Returns False if a foreign WAL was ignored."""
    _copy_database(database, target)
    try:
        try:
            attach_database(db, target, options)
            return True
        except duckdb.Error as error:
            if "WAL was" not in str(error):  # DuckDB's error for the WAL of another file
                raise
        get_wal_path(target).unlink()
        attach_database(db, target, options)
        return False
    except duckdb.Error as error:
        raise FirError(
            f"{database} cannot be opened ({str(error).splitlines()[0]}). If a newer gridfir "
            "wrote it, upgrade. If it is corrupt, move it away and ingest again.",
            location=Location(str(database)),
        ) from error


def get_wal_path(database: Path) -> Path:
    return database.with_name(f"{database.name}.wal")


def get_file_signature(database: Path) -> str:
    """A string that changes whenever the file or its WAL does."""
    stats = [file.stat() for file in (database, get_wal_path(database)) if file.exists()]
    return str([(stat.st_ino, stat.st_size, stat.st_mtime_ns) for stat in stats])


def _copy_database(database: Path, target: Path) -> None:
    if _find_writer(database):
        # Closing a file drops its process's POSIX locks on it, and the writer may be this process.
        script = "import shutil, sys; shutil.copyfile(*sys.argv[1:])"
        subprocess.run([sys.executable, "-c", script, database, target], check=True)
    else:
        database.copy(target)
    if get_wal_path(database).exists():
        get_wal_path(database).copy(get_wal_path(target))


def delete_database(database: Path) -> None:
    get_wal_path(database).unlink(missing_ok=True)
    database.unlink(missing_ok=True)


def _find_writer(database: Path) -> str | None:
    """A description of the process that has `database` open for writing, if any."""
    try:
        with create_session() as db:
            attach_database(db, database, "read_only")
    except duckdb.ResourceInUseException:
        return f"this process ({os.getpid()})"
    except duckdb.Error as error:
        if "Conflicting lock" in str(error):
            pid = re.search(r"\(PID ([1-9]\d*)\)", str(error))
            return f"process {pid[1]}" if pid else "another process"
    return None


def wait_for_writer(database: Path) -> None:
    """Wait until `database` has no writer, whose later commits a rename would discard."""
    if not (writer := _find_writer(database)):
        return
    logging.getLogger("fir").info(f"Waiting for {writer}, which has {database} open for writing.")
    deadline = time.monotonic() + WRITER_TIMEOUT_SECONDS
    while writer := _find_writer(database):
        if time.monotonic() > deadline or writer.startswith("this"):
            raise FirError(
                f"{database} is open for writing in {writer}, so it was not changed. Close that "
                "connection, or open it with read_only=True, and run again."
            )
        time.sleep(0.2)
