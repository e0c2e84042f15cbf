"""Open a home's warehouse with the registered datasets, which an upgrade may need to re-parse."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from duckdb import DuckDBPyConnection

from fir.datasets.registry import load_datasets
from fir.io.source_files import LoadedFile
from fir.reparse import reparse_files
from fir.warehouse.connection import open_current, open_published
from fir.warehouse.home import Home
from fir.warehouse.inventory import read_loaded_files
from fir.warehouse.transaction import begin_transaction
from fir.warehouse.upgrade import Catalog, is_current


def load_catalog() -> Catalog:
    kinds = [kind for dataset in load_datasets() for kind in dataset.file_kinds]
    return Catalog(kinds, reparse_files)


def connect(home: Home) -> AbstractContextManager[DuckDBPyConnection]:
    """Open a read-only connection in the current format, without changing `home`."""
    return open_current(home, load_catalog())


@contextmanager
def publish(home: Home) -> Iterator[DuckDBPyConnection]:
    """Yield a writable copy, which replaces the warehouse unless an exception is raised."""
    with begin_transaction(home, load_catalog()) as transaction:
        yield transaction.db
        transaction.commit()


def upgrade_warehouse(home: Home) -> None:
    """Publish the warehouse in the current format, if it exists and is outdated."""
    if home.warehouse.exists():
        with open_published(home) as db:
            if is_current(db, home, load_catalog()):
                return
        with publish(home):
            pass


def list_loaded_files(home: Home) -> list[LoadedFile]:
    """The current source files, sorted by year and kind; empty if there is no warehouse."""
    if not home.warehouse.exists():
        return []
    with connect(home) as db:
        return read_loaded_files(db)
