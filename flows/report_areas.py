"""The areas that a report can cover. A form lists them, so they need no warehouse."""

from functools import cache

import duckdb
import polars as pl

from fir.errors import FirError
from fir.warehouse.geography import match_states
from fir.warehouse.sql_files import load_queries

NATION = "United States"


def _create_states_database() -> duckdb.DuckDBPyConnection:
    """An in-memory database with only the table `states`."""
    (select_sql,) = (query.text for query in load_queries("marts") if query.name == "states")
    db = duckdb.connect()
    db.execute(f"create table states as {select_sql}")
    return db


@cache
def load_state_names() -> dict[str, str]:
    """Each state's name by its code, in order of name."""
    with _create_states_database() as db:
        rows = db.table("states").filter("not is_territory").order("state_name")
        return dict(rows.select("state, state_name").fetchall())


def find_state_name(query: str) -> str:
    """The name of the state whose code or name is `query`."""
    with _create_states_database() as db:
        code = match_states(db, pl.Series([query])).item()
    if code not in load_state_names():
        raise FirError(
            f"{query!r} is not a state. Give its code or its name, such as MI or Michigan."
        )
    return load_state_names()[code]
