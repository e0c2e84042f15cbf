"""Read-only connections. An outdated warehouse is read through an upgraded copy in the cache."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection
from filelock import FileLock

from fir.errors import Command, FirError
from fir.io.atomic import replace_durably
from fir.io.cache import get_cache_directory
from fir.warehouse import sql_files
from fir.warehouse.database import (
    attach_copy,
    attach_database,
    create_session,
    delete_database,
    get_file_signature,
)
from fir.warehouse.home import Home
from fir.warehouse.upgrade import Catalog, is_current, open_upgraded_copy

MAX_CACHED_COPIES = 4


@contextmanager
def open_current(home: Home, catalog: Catalog) -> Iterator[DuckDBPyConnection]:
    """Connect to the warehouse in the current format, without changing `home`."""
    if not home.warehouse.exists():
        command = Command("ingest", source="demo") if home.demo else Command("ingest")
        raise FirError(f"There is no warehouse in {home.directory} yet.", t"Run {command} first.")
    with open_published(home) as db:
        if is_current(db, home, catalog):
            yield db
            return
    with create_session() as db:
        _attach_cached_upgrade(db, home, catalog)
        yield db


@contextmanager
def open_published(home: Home) -> Iterator[DuckDBPyConnection]:
    """Connect to the published file in whichever format it has."""
    with ExitStack() as stack, create_session() as db:
        try:
            attach_database(db, home.warehouse, "read_only")
        except duckdb.Error:
            # Another program's write lock blocks readers, but not a file copy.
            directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            attach_copy(db, home.warehouse, directory / "copy.duckdb", "read_only")
        yield db


def _attach_cached_upgrade(db: DuckDBPyConnection, home: Home, catalog: Catalog) -> None:
    """The copy is reused until the warehouse, the SQL or the file kinds change."""
    directory = get_cache_directory("warehouses")
    sql_texts = [file.read_bytes() for file in sorted(sql_files.SQL_DIRECTORY.rglob("*.*"))]
    key = f"{home.warehouse}{get_file_signature(home.warehouse)}{sql_texts}{catalog.file_kinds}"
    cached_path = directory / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.duckdb"
    with FileLock(directory / "lock"):
        if not cached_path.exists():
            temporary_path = directory / "draft"
            delete_database(temporary_path)
            with open_upgraded_copy(home, catalog, temporary_path):
                pass
            copies = sorted(directory.glob("*.duckdb"), key=lambda file: -file.stat().st_mtime)
            for expired_path in copies[MAX_CACHED_COPIES - 1 :]:
                expired_path.unlink()
            replace_durably(temporary_path, cached_path)
        attach_database(db, cached_path, "read_only")
