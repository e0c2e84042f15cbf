import pytest

import flows.reproduce
from fir.papers.claims import build_claims_table
from fir.papers.experiments import EXPERIMENTS
from tests.flows.harness import wait_until

pytestmark = pytest.mark.slow


def test_the_flow_reports_each_experiments_claims_in_order(api, home, monkeypatch):
    experiments = dict(list(EXPERIMENTS.items())[:2])
    monkeypatch.setattr(flows.reproduce, "EXPERIMENTS", experiments)
    latest = (home.reports / "latest").resolve()

    claims, page = flows.reproduce.reproduce()

    assert claims.equals(build_claims_table(experiment() for experiment in experiments.values()))
    assert claims["experiment"][-1] in page.read_text(encoding="utf-8")
    flow_run = api.list_runs()[0]
    upstream = wait_until(lambda: api.get_task_graph(flow_run).get("Write the page"))
    assert upstream == experiments.keys()
    assert api.get_artifacts(flow_run).keys() == {"claims", "papers"}
    assert (home.reports / "latest").resolve() == latest
