"""Run `fir` in subprocesses, and query a Prefect server."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import ArtifactFilter, FlowRunFilter

from fir.study.settings import StudySettings

FIR_COMMAND = [sys.executable, "-m", "flows.cli"]
FAST_TOML = 'draws = 99\n[sweep]\ndraws = 99\noutcomes = ["caidi_no_med"]\n'
FAST_FLAGS = ["--draws", "99", "--sweep-draws", "99", "--sweep-outcomes", "caidi_no_med"]
FAST_SETTINGS = StudySettings(draws=99, sweep={"draws": 99, "outcomes": ["caidi_no_med"]})


def build_environment(**variables):
    """The environment of a user without Prefect settings, plus `variables`."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PREFECT", "FIR_"))}
    return inherited | {"PREFECT_HOME": os.environ["PREFECT_HOME"], "COLUMNS": "200"} | variables


def run_fir(*arguments, cwd=None, **variables):
    command = [*FIR_COMMAND, *map(str, arguments)]
    return subprocess.run(
        command,
        capture_output=True,
        text=True,
        cwd=cwd,
        env=build_environment(**variables),
        timeout=300,
    )


@contextmanager
def start_process(*command, **variables):
    """Start `command` in a new process group, with stderr merged into stdout."""
    with subprocess.Popen(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=build_environment(**variables),
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(60)
            finally:
                process.kill()


def read_until(process, prefix):
    """The first line of output that starts with `prefix`."""
    lines = []
    for line in process.stdout:
        if line.startswith(prefix):
            return line.strip()
        lines.append(line)
    raise AssertionError(f"no line starts with {prefix!r} in: {''.join(lines)}")


def wait_until(condition, timeout_seconds=180, interval_seconds=0.2):
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(interval_seconds)
    return result


def read_latest_results(home):
    return json.loads((home.reports / "latest" / "results.json").read_bytes())


class ServerApi:
    """Queries of a Prefect server."""

    def __init__(self, address):
        self.address, self.url = address, f"{address}/api"

    def create_client(self):
        return SyncPrefectClient(self.url)

    def list_runs(self):
        """The started flow runs, newest first."""
        query_filter = FlowRunFilter(start_time={"is_null_": False})
        with self.create_client() as client:
            return client.read_flow_runs(flow_run_filter=query_filter, sort="START_TIME_DESC")

    def wait_for_run(self, name):
        def list_final_runs():
            return [run for run in self.list_runs() if run.name == name and run.state.is_final()]

        return wait_until(list_final_runs)[0]

    def get_task_states(self, run):
        with self.create_client() as client:
            tasks = client.read_task_runs(flow_run_filter=FlowRunFilter(id={"any_": [run.id]}))
        return {task.name: task.state_name for task in tasks}

    def get_task_graph(self, run):
        """The names of each task run's upstream task runs, by its name."""
        with self.create_client() as client:
            tasks = client.read_task_runs(flow_run_filter=FlowRunFilter(id={"any_": [run.id]}))
        names = {task.id: task.name for task in tasks}
        return {
            task.name: {names.get(edge.id) for edges in task.task_inputs.values() for edge in edges}
            for task in tasks
        }

    def get_artifacts(self, run):
        query_filter = ArtifactFilter(flow_run_id={"any_": [run.id]})
        with self.create_client() as client:
            return {
                item.key: item.data for item in client.read_artifacts(artifact_filter=query_filter)
            }

    def get_event_messages(self, event, run):
        related = {"id": [f"prefect.flow-run.{run.id}"]}
        query_filter = {"filter": {"event": {"name": [event]}, "related": related}}
        with self.create_client() as client:
            events = client.request("POST", "/events/filter", json=query_filter).json()["events"]
        return [event["payload"]["message"] for event in events]


class _QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


class _Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.received.append(body)
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@contextmanager
def _serve_on_loopback(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def serve_mirror(directory):
    """Serve a directory on loopback."""
    with _serve_on_loopback(partial(_QuietFiles, directory=directory)) as server:
        yield f"http://127.0.0.1:{server.server_port}/"


@contextmanager
def serve_webhook():
    """A server at `url` that responds with `status`, and appends accepted bodies to `received`."""
    with _serve_on_loopback(_Webhook) as server:
        server.url = f"json://127.0.0.1:{server.server_port}/hook"
        server.status, server.received = 200, []
        yield server


def publish_release(workbooks, site):
    """Publish a year's directory of workbooks as a zip at `site`, in EIA's layout."""
    archive = shutil.make_archive(str(site / "packing"), "zip", workbooks)
    (site / "zip").mkdir(exist_ok=True)
    shutil.move(archive, site / "zip" / f"f861{workbooks.name}.zip")
