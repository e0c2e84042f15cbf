"""A record of each flow run, in a SQLite database in the home.

`fir status`, the list of reports and notifications read it, so they need no Prefect server, and
they include the runs on a user's server.
"""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from fir.errors import FirError, Location

RUNNING = "Running"

_INTO_RUNS = "into runs (id, flow, name, state) values (?, ?, ?, ?)"
_SCHEMA = """
create table if not exists runs (
    id text primary key,
    flow text not null,
    name text not null,
    started text not null default (strftime('%Y-%m-%d %H:%M', 'now')),
    state text not null,
    error text not null default '',
    messages text not null default '',
    end_order integer unique
)
"""


@dataclass(frozen=True)
class RunRecord:
    id: str
    flow: str
    name: str
    started: str  # UTC
    state: str
    error: str
    messages: str  # its events' messages, one per line
    end_order: int | None  # 1 for the first run of the home to end, and so on


@dataclass(frozen=True)
class RunHistory:
    root: Path

    @property
    def file(self) -> Path:
        return self.root / "history.db"

    def start(self, run_id: str, flow: str, name: str) -> None:
        self._write(f"insert or replace {_INTO_RUNS}", run_id, flow, name, RUNNING)

    def rename(self, run_id: str, name: str) -> None:
        self._write("update runs set name = ? where id = ?", name, run_id)

    def add_message(self, run_id: str, message: str) -> None:
        self._write("update runs set messages = messages || ? where id = ?", f"{message}\n", run_id)

    def end(self, run_id: str, flow: str, name: str, state: str, error: str = "") -> None:
        """Record the final `state`, once per run. `start` need not have been called."""
        self._write(f"insert or ignore {_INTO_RUNS}", run_id, flow, name, state)
        update = (
            "update runs set state = ?, error = ?, "
            "end_order = (select coalesce(max(end_order), 0) + 1 from runs) "
            "where id = ? and end_order is null"
        )
        self._write(update, state, error, run_id)

    def list_newest(self, limit: int) -> list[RunRecord]:
        return self._select("order by rowid desc limit ?", limit)

    def get_last_end_order(self) -> int:
        last = self._select("where end_order is not null order by end_order desc limit ?", 1)
        return (last[0].end_order or 0) if last else 0

    def list_ended_after(self, end_order: int) -> list[RunRecord]:
        return self._select("where end_order > ? order by end_order", end_order)

    def _select(self, clause: str, parameter: int) -> list[RunRecord]:
        if not self.file.exists():
            return []
        with closing(sqlite3.connect(f"{self.file.as_uri()}?mode=ro", uri=True, timeout=60)) as db:
            if not db.execute("pragma table_info(runs)").fetchone():  # the first run is creating it
                return []
            rows = db.execute(f"select * from runs {clause}", [parameter]).fetchall()
        return [RunRecord(*row) for row in rows]

    def _write(self, statement: str, *parameters: str) -> None:
        self.root.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.file, timeout=60)) as db, db:
                db.execute(_SCHEMA)
                db.execute(statement, parameters)
        except sqlite3.Error as error:
            raise FirError(
                f"Could not write to {self.file} ({error}). Free some space or check its "
                "permissions; if it is damaged, delete it.",
                location=Location(str(self.file)),
            ) from error
