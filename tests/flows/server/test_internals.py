"""Fails first if a release of Prefect changes an internal that gridfir uses."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from prefect.settings import PREFECT_API_URL, temporary_settings

import flows
from flows.runtime import flow, task
from flows.server import internals
from flows.server.process import ServerDirectory, find_free_port, start_server

INTERNAL_MODULES = r"prefect\.(_|server|utilities|events\.worker|logging\.handlers)"


def test_no_other_module_imports_prefect_internals():
    importers = [
        file
        for file in Path(flows.__file__).parent.rglob("*.py")
        if re.search(rf"(from|import) {INTERNAL_MODULES}", file.read_text(encoding="utf-8"))
    ]
    assert importers == [Path(internals.__file__)]


@pytest.mark.slow
def test_temporary_server_records_every_task_run_before_it_stops(tmp_path, monkeypatch):
    monkeypatch.setenv("FIR_HOME", str(tmp_path))
    internals.drain_client_queues()  # an earlier test's workers belong to another server
    directory = ServerDirectory(tmp_path)
    directory.path.mkdir()

    @flow("count")
    def count():
        return [task("Convert")(lambda value: str(value))(index) for index in range(20)]

    with start_server(directory, find_free_port(), persistent=False) as server:
        server.wait_until_ready()
        with temporary_settings({PREFECT_API_URL: f"{server.address}/api"}):
            count()
            internals.drain_client_queues()

    with closing(sqlite3.connect(directory.database)) as db:
        assert db.execute("select state_name from task_run").fetchall() == [("Completed",)] * 20
    assert directory.log.read_text() == ""
