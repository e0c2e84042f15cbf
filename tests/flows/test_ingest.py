from itertools import pairwise

import pytest

from fir.errors import FirError
from flows import tasks
from flows.ingest import ingest
from tests.datasets.eia861.mock_site import make_status_responder, serve_site
from tests.datasets.eia861.sheets import RELIABILITY, make_reliability_row, make_zip, write_workbook
from tests.flows.harness import wait_until

pytestmark = pytest.mark.slow
ZIP_PATH = "/zip/f8612023.zip"


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "RETRY_DELAY_SECONDS", [0, 0, 0])
    path = write_workbook(
        tmp_path / "Reliability_2023.xlsx",
        [*RELIABILITY, make_reliability_row(1, (100, 1), year=2023)],
    )
    with serve_site({ZIP_PATH: make_zip({path.name: path.read_bytes()})}) as server:
        yield server


def test_each_stage_is_a_task_with_edges_from_its_inputs(api, site):
    site.faults[ZIP_PATH] = [make_status_responder(500)]
    assert [file.year for file in ingest(site.url).loaded] == [2023]

    run = api.list_runs()[0]
    wait_until(lambda: api.get_task_states(run).get("Publish the warehouse") == "Completed")
    graph = api.get_task_graph(run)
    stages = [
        "Download: f8612023.zip",
        "Fetch the workbooks",
        "Compare checksums",
        "Parse: Reliability_2023.xlsx",
        "Load the raw tables",
        "Build the models",
        "Run the checks",
        "Publish the warehouse",
    ]
    for upstream, downstream in pairwise(stages):
        assert upstream in graph[downstream]


@pytest.mark.parametrize(("status", "request_count"), [(503, 4), (403, 1)])
def test_only_the_task_retries_and_only_after_a_transient_error(api, site, status, request_count):
    site.faults["/zip/f8612013.zip"] = [make_status_responder(status)] * 9
    with pytest.raises(FirError, match=f"returned {status}"):
        ingest(site.url)
    assert site.requested_paths == ["/zip/f8612013.zip"] * request_count


def test_failed_gate_is_published_and_can_be_overridden(api, home, tmp_path):
    row = make_reliability_row(1, (120, 1.2, 100, 1.0), year=2024)
    workbook = write_workbook(tmp_path / "Reliability_2024.xlsx", [*RELIABILITY, row])

    with pytest.raises(FirError, match="--override-gate row_counts") as error:
        ingest(str(workbook))
    assert r"| row\_counts | failed |" in api.get_artifacts(api.list_runs()[0])["data-checks"]

    failed = [check.gate for check in error.value.checks if check.status == "failed"]
    ingest(str(workbook), override_gates=failed)
    assert r"| row\_counts | overridden |" in api.get_artifacts(api.list_runs()[0])["data-checks"]
