"""After an interrupted run, the warehouse and report are intact and the next run completes."""

import os
import signal
import sqlite3
import time
from contextlib import closing

import pytest
from filelock import FileLock

from fir.store import list_loaded_files
from fir.stored_runs import list_runs
from flows.refresh import refresh
from flows.server.process import ServerDirectory
from tests.flows.harness import (
    FAST_FLAGS,
    FAST_SETTINGS,
    FIR_COMMAND,
    read_latest_results,
    read_until,
    start_process,
    wait_until,
)

pytestmark = pytest.mark.slow


def read_files(report):
    return {path: path.read_bytes() for path in report.rglob("*") if path.is_file()}


def start_run(home, workbooks, **variables):
    command = [*FIR_COMMAND, "run", "--source", workbooks, "--home", home.root, *FAST_FLAGS]
    return start_process(*command, **variables)


@pytest.mark.parametrize(("stage", "run_count"), [("analyze", 1), ("report", 2)])
def test_a_refresh_finishes_the_work_of_a_killed_run(api, home, workbooks, stage, run_count):
    previous_report = (home.reports / "latest").resolve()
    before = read_files(previous_report)
    with start_run(home, workbooks, PREFECT_API_URL=api.url) as process:
        read_until(process, "Loaded")
        if stage == "report":
            wait_until((home.reports / ".building").exists, interval_seconds=0.01)
        os.killpg(process.pid, signal.SIGKILL)

    assert list_runs(home).height == run_count
    assert list_loaded_files(home)[-1].year == 2024
    assert (home.reports / "latest").resolve() == previous_report

    refresh(str(workbooks), settings=FAST_SETTINGS)

    assert list_runs(home).height == 2  # a study that was stored is not run again
    assert read_latest_results(home)["last_year"] == 2024
    assert read_files(previous_report) == before


def test_the_second_of_two_commands_waits_for_the_first(home, workbooks):
    command = *FIR_COMMAND, "ingest", "--source", workbooks, "--home", home.root
    with start_process(*command) as first, start_process(*command) as second:
        outputs = [process.communicate()[0] for process in (first, second)]

    assert (first.returncode, second.returncode) == (0, 0), outputs
    assert sorted("Loaded 6 workbooks" in output for output in outputs) == [False, True]
    assert sorted("Nothing new" in output for output in outputs) == [False, True]


def test_ctrl_c_is_recorded_and_a_kill_leaves_no_server(home, workbooks):
    directory = ServerDirectory(home.root)
    directory.path.mkdir()
    directory.incomplete_marker.touch()  # as after a kill during the first start
    directory.database.write_bytes(b"half a database")

    with FileLock(home.root / "run.lock"):  # blocks each run until it is signaled
        with start_run(home, workbooks) as process:
            read_until(process, "Waiting for another run")
            process.kill()
        with directory.create_process_lock().acquire(timeout=60):
            pass  # the server has exited

        with start_run(home, workbooks) as process:
            read_until(process, "Waiting for another run")
            time.sleep(0.3)  # a line that is interrupted while printing is printed again
            os.killpg(process.pid, signal.SIGINT)
            assert process.stdout.read() == "Stopped. What was already stored is unchanged.\n"
            assert process.wait() == 130

    with closing(sqlite3.connect(directory.database)) as db:
        states = db.execute("select state_name from flow_run").fetchall()
    assert states == [("Crashed",), ("Crashed",)]
