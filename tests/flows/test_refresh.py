import shutil
from itertools import pairwise

import pytest

from fir.errors import FirError
from fir.report.page_registry import PARTS
from fir.store import list_loaded_files
from fir.stored_runs import load_run
from fir.study.analyze import ANALYSES
from fir.study.analyze import analyze as analyze_without_prefect
from flows.events import RELEASE_LOADED, REPORT_READY, RUN_FAILED
from flows.ingest import ingest
from flows.refresh import refresh, run
from tests.flows.harness import FAST_SETTINGS, read_latest_results, wait_until

pytestmark = pytest.mark.slow


def assert_graph_is_connected(graph):
    """Assert that each stage's tasks have an edge from every task of the preceding stage."""
    parse_tasks = {name for name in graph if name.startswith("Parse: ")}
    sweep_tasks = {name for name in graph if name.startswith("Sweep: ")}
    assert len(parse_tasks) == 6
    stages = [
        {"Fetch the workbooks"},
        {"Compare checksums"},
        parse_tasks,
        {"Load the raw tables"},
        {"Build the models"},
        {"Run the checks"},
        {"Publish the warehouse"},
        {"Load the filings and the variables"},
        {*ANALYSES, *sweep_tasks},
        {"Store the results"},
        {"Read the report's data"},
        {f"Write the report: {part}" for part in PARTS},
        {"Write the exports"},
        {"Publish the report"},
    ]
    for upstream, downstream in pairwise(stages):
        for name in downstream:
            assert upstream <= graph[name], name


def test_refresh_ingests_analyzes_and_reports_a_new_release(api, home, workbooks):
    index = refresh(str(workbooks), settings=FAST_SETTINGS)

    assert index == (home.reports / "latest" / "index.html").resolve()
    assert read_latest_results(home)["last_year"] == 2024
    flow_run = api.list_runs()[0]
    assert flow_run.name == "Refresh: loaded 2024"
    wait_until(lambda: api.get_task_states(flow_run).get("Publish the report") == "Completed")
    tasks = api.get_task_states(flow_run)
    assert {"Parse: Reliability_2024.xlsx", *ANALYSES} < tasks.keys()
    assert sum(name.startswith("Sweep: outcome caidi") for name in tasks) == 2
    assert_graph_is_connected(api.get_task_graph(flow_run))
    artifacts = api.get_artifacts(flow_run)
    assert artifacts.keys() == {"data-checks", "what-changed", "findings", "chart", "report"}
    assert r"Reliability\_2024.xlsx" in artifacts["what-changed"]
    assert "data:image/" in artifacts["chart"]
    assert wait_until(lambda: api.get_event_messages(RELEASE_LOADED, flow_run)) == [
        "Loaded 6 workbooks of 2024."
    ]
    assert str(index) in wait_until(lambda: api.get_event_messages(REPORT_READY, flow_run))[0]

    flow_summary = load_run(home).summary
    library_summary = load_run(home, analyze_without_prefect(home, FAST_SETTINGS)).summary
    assert flow_summary | {"created": 0} == library_summary | {"created": 0}


def test_refresh_without_new_data_parses_and_computes_nothing(api, home, workbooks):
    analyze_without_prefect(home, FAST_SETTINGS.model_copy(update={"seed": 1}))  # a side study
    before = home.warehouse.read_bytes(), sorted(home.reports.iterdir())

    assert refresh(str(workbooks / "2023"), settings=FAST_SETTINGS) is None

    assert (home.warehouse.read_bytes(), sorted(home.reports.iterdir())) == before
    flow_run = api.list_runs()[0]
    assert flow_run.name == "Refresh: nothing new"
    wait_until(lambda: "Look for results on this data" in api.get_task_states(flow_run))
    assert api.get_task_states(flow_run).keys() == {
        "Fetch the workbooks",
        "Compare checksums",
        "Look for results on this data",
    }
    assert not api.get_event_messages(RELEASE_LOADED, flow_run)


def test_run_with_one_invalid_workbook_changes_nothing(api, home, workbooks, tmp_path):
    source = shutil.copytree(workbooks, tmp_path / "source")
    (source / "2024" / "Advanced_Meters_2024.xlsx").write_bytes(b"not a workbook")
    before = home.warehouse.read_bytes(), read_latest_results(home)

    with pytest.raises(FirError, match=r"Advanced_Meters_2024\.xlsx"):
        run(str(source), settings=FAST_SETTINGS)

    assert (home.warehouse.read_bytes(), read_latest_results(home)) == before
    (message,) = wait_until(lambda: api.get_event_messages(RUN_FAILED, api.list_runs()[0]))
    assert message.startswith(f"The run flow failed. {source}")
    ingest(str(workbooks))
    assert list_loaded_files(home)[-1].year == 2024
