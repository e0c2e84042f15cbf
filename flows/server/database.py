"""Create or migrate the database of a home's Prefect server.

Creating one runs all of Prefect's migrations, which takes seconds, so an empty database is cached
in the user's cache directory and copied.
"""

import sqlite3
from contextlib import closing, suppress
from importlib.metadata import version

from fir.io.atomic import write_atomically
from fir.io.cache import get_cache_directory
from flows.server.internals import migrate_database
from flows.server.process import ServerDirectory


def prepare_database(directory: ServerDirectory) -> None:
    prefect_version = version("prefect")
    if not directory.database.exists() or directory.incomplete_marker.exists():
        _create_database(directory, prefect_version)
    elif directory.version_file.exists() and directory.version_file.read_text() == prefect_version:
        return
    else:
        migrate_database()
    directory.version_file.write_text(prefect_version)


def _create_database(directory: ServerDirectory, prefect_version: str) -> None:
    directory.incomplete_marker.touch()
    for stale_file in directory.path.glob(f"{directory.database.name}*"):
        stale_file.unlink()
    template = get_cache_directory("prefect") / f"{prefect_version}.db"
    if template.exists():
        directory.database.write_bytes(template.read_bytes())
    else:
        migrate_database()
        with closing(sqlite3.connect(directory.database)) as db, suppress(OSError):
            write_atomically(template, db.serialize())
    directory.incomplete_marker.unlink()
