import shutil

import pytest

from flows.report import report
from tests.flows.harness import read_latest_results

pytestmark = pytest.mark.slow


def test_simulated_report_is_labeled_and_stored_separately(api, home, demo_home):
    shutil.copytree(demo_home.directory, home.root / "demo")
    before = read_latest_results(home)

    index = report("Michigan", demo=True)

    assert index.is_relative_to(home.root / "demo")
    assert read_latest_results(home) == before
    flow_run = api.list_runs()[0]
    assert flow_run.name == "Report: Michigan (simulated)"
    assert api.get_artifacts(flow_run)["simulated-report"].startswith("**Simulated data")
