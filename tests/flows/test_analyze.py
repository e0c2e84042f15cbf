import subprocess
import sys

import pytest
from prefect import get_client

from fir.stored_runs import load_run
from fir.study.settings import StudySettings
from flows.analyze import analyze
from flows.events import REPORT_READY
from flows.whatif import whatif
from tests.flows.harness import FAST_SETTINGS, read_latest_results, wait_until

pytestmark = pytest.mark.slow


def test_side_study_is_named_in_events_and_forms_and_keeps_the_main_study(api, home, tmp_path):
    (tmp_path / "storms.csv").write_text(
        "year,storms\n" + "".join(f"{y},{y % 4}\n" for y in range(2013, 2025))
    )
    overrides = {
        "subset": "cooperative",
        "history_classes": 3,
        "variables": [{"name": "storms", "file": str(tmp_path / "storms.csv")}],
    }
    before, deployment_id = (
        read_latest_results(home),
        whatif.to_deployment("what-if", tags=["gridfir"]).apply(),
    )

    run_id = analyze(StudySettings(**FAST_SETTINGS.model_dump() | overrides))

    flow_run, name = api.list_runs()[0], "cooperative-history_classes-3"
    (message,) = wait_until(lambda: api.get_event_messages(REPORT_READY, flow_run))
    assert f"side study \u201c{name}\u201d" in message
    assert "Cooperative utilities" in message
    assert read_latest_results(home) == before
    assert load_run(home, name).run_id == run_id
    with get_client(sync_client=True) as client:
        schema = client.read_deployment(deployment_id).parameter_openapi_schema
        client.delete_deployment(deployment_id)
    assert schema["properties"]["run"]["anyOf"][0]["enum"][:2] == ["main", name]
    assert "middle" in schema["definitions"]["GroupComparison"]["properties"]["history"]["enum"]


def test_worker_threads_import_no_module_that_can_deadlock(home):
    script = f"""
import sys, threading
from pathlib import Path
from fir.study.analyze import Home, StudySettings, analyze

def print_import(event, arguments):
    if event == "import" and threading.current_thread() is not threading.main_thread():
        print(arguments[0])

sys.addaudithook(print_import)
analyze(Home(Path(sys.argv[1])), StudySettings(**{FAST_SETTINGS.model_dump(mode="json")}))
"""
    modules = subprocess.check_output([sys.executable, "-c", script, home.root], text=True).split()
    assert [name for name in modules if name.startswith(("fir", "scipy", "pyarrow"))] == []
