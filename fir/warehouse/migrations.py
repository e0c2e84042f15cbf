"""Apply the numbered migrations in sql/schema."""

from duckdb import DuckDBPyConnection

from fir.errors import FirError, Option
from fir.warehouse.home import Home
from fir.warehouse.sql_files import Query, load_queries


def apply_migrations(db: DuckDBPyConnection, home: Home) -> None:
    for version, migration in list_pending_migrations(db, home).items():
        db.execute(migration.text)
        db.execute(f"insert into migrations values ({version}, '{migration.name}')")


def list_pending_migrations(db: DuckDBPyConnection, home: Home) -> dict[int, Query]:
    migrations = {int(query.name.split("_")[0]): query for query in load_queries("schema")}
    if ("migrations",) not in db.execute("show tables").fetchall():
        return migrations
    applied = {version for (version,) in db.execute("select version from migrations").fetchall()}
    if max(applied) > max(migrations):
        raise FirError(
            f"{home.warehouse} has format {max(applied)}, from a newer gridfir; this one reads up "
            f"to format {max(migrations)}. Upgrade gridfir.",
            t"To use another directory, set {Option('home')}.",
        )
    return {version: query for version, query in migrations.items() if version not in applied}
