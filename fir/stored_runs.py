"""Store a run of the study, and read any stored run back."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import count
from typing import Any, Literal

import polars as pl
from duckdb import ColumnExpression, ConstantExpression

from fir.errors import Command, FirError, Option
from fir.store import connect, publish
from fir.warehouse.home import Home
from fir.warehouse.raw_tables import insert_frame

# Every role but "side" marks a main study: with default settings, the server's, or published ones.
Role = Literal["side", "default", "served", "published"]

_RUNS_QUERY = """
select run_id, name, role, created, version, settings, inputs, summary ->> 'effect' as effect,
    run_id in (select run_id from results.main_run) as is_main,
    exists (from workbooks where release = 'final' and not contains(inputs, sha256)) as is_behind,
    summary, rowid as position
from results.runs order by position
"""
_RUN_QUERY = f"""
select run_id, name, role, summary, is_main, is_behind from ({_RUNS_QUERY})
where run_id = $run or lower(name) = lower($run) or (lower($run) = 'main' and is_main)
order by run_id = $run desc, position desc
limit 1
"""
_TABLES_QUERY = """
select table_name, bool_or(column_name = 'utility_id')
from duckdb_columns() semi join duckdb_tables() using (table_oid)
where schema_name = 'results' group by all order by all
"""


@dataclass(frozen=True, eq=False)
class StoredRun:
    """`summary` is the run's result as JSON. Its tables are loaded on demand."""

    home: Home
    run_id: str
    name: str
    role: Role  # at the time it was stored
    summary: dict[str, Any]
    is_main: bool  # at the time it was loaded
    is_behind: bool  # other workbooks were ingested after it

    @property
    def created(self) -> datetime:
        return datetime.fromisoformat(self.summary["created"])

    def table(self, name: str) -> pl.DataFrame:
        """The run's rows of a table in the schema `results`, in the order they were stored."""
        if name not in self._tables:
            with connect(self.home) as db:
                is_per_utility = dict(db.sql(_TABLES_QUERY).fetchall())
                if name not in is_per_utility:
                    raise FirError(
                        f"A run has no table {name!r}. Choose from {', '.join(is_per_utility)}."
                    )
                # Connecting costs more than reading all the small tables, so read them at once.
                small_tables = [table for table in is_per_utility if not is_per_utility[table]]
                run_filter = ColumnExpression("run_id") == ConstantExpression(self.run_id)
                for table in {name, *small_tables} - self._tables.keys():
                    rows = db.table(f'results."{table}"').filter(run_filter)
                    self._tables[table] = rows.pl().drop("run_id")
        return self._tables[name]

    @cached_property
    def _tables(self) -> dict[str, pl.DataFrame]:
        return {}


def store_run(
    home: Home,
    name: str,
    role: Role,
    summary: Mapping[str, Any],
    tables: Mapping[str, pl.DataFrame],
) -> str:
    """Add a run, and return its id. `summary` has created (UTC), version, settings and inputs."""
    with publish(home) as db:
        created = datetime.fromisoformat(summary["created"]).replace(tzinfo=None)
        existing_ids = set(db.sql("select run_id from results.runs").pl()["run_id"])
        timestamp = f"{created:%Y%m%d-%H%M%S}"
        ids = (f"{timestamp}-{number}" if number > 1 else timestamp for number in count(1))
        run_id = next(candidate for candidate in ids if candidate not in existing_ids)
        run = {
            "name": name,
            "role": role,
            "created": created,
            "version": summary["version"],
            "seed": summary["settings"]["seed"],
            "settings": json.dumps(summary["settings"]),
            "inputs": json.dumps(summary["inputs"]),
            "summary": json.dumps(summary, allow_nan=False),
        }
        for table, rows in {"runs": pl.DataFrame([run]), **tables}.items():
            if rows.height:
                insert_frame(db, f"results.{table}", rows.with_columns(run_id=pl.lit(run_id)))
    return run_id


def list_runs(home: Home) -> pl.DataFrame:
    """Oldest first: the columns of `results.runs` but summary; effect, is_main and is_behind."""
    with connect(home) as db:
        return db.sql(_RUNS_QUERY).pl().drop("summary", "position")


def find_main_run(home: Home) -> StoredRun | None:
    """The newest run of the home's main study, if it has been run."""
    return _find_run(home, "main")


def load_run(home: Home, run: str | None = None) -> StoredRun:
    """The run of that id, the newest of that name or, by default, the main study."""
    requested = " ".join((run or "").split()) or "main"
    if stored_run := _find_run(home, requested):
        return stored_run
    names = ", ".join(map(repr, list_runs(home)["name"].reverse().unique(maintain_order=True)[:20]))
    if not names:
        raise FirError(
            f"No study is stored in {home.directory} yet.", t"Run {Command('analyze')} first."
        )
    if requested.lower() == "main":
        raise FirError(
            f"{home.directory} has only side studies: {names}.",
            t"To select one, set {Option('run')}.",
            t"For a main study, run {Command('analyze')} with the default settings.",
        )
    raise FirError(f"There is no run {run!r} in {home.directory}. Choose from {names}.")


def _find_run(home: Home, run: str) -> StoredRun | None:
    with connect(home) as db:
        row = db.execute(_RUN_QUERY, {"run": run}).fetchone()
    if row is None:
        return None
    run_id, name, role, summary, is_main, is_behind = row
    return StoredRun(home, run_id, name, role, json.loads(summary), is_main, is_behind)
