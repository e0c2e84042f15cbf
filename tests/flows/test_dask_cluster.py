import sys

import pytest

from fir.errors import FirError, Option
from fir.stored_runs import load_run
from flows.analyze import analyze
from flows.dask_cluster import connect_to_cluster
from flows.environment import get_home_root
from flows.history import RunHistory
from flows.runtime import flow
from flows.tasks import TaskStageRunner
from tests.flows.harness import FAST_SETTINGS, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def dask_client():
    distributed = pytest.importorskip("distributed")
    pytest.importorskip("prefect_dask")
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_cluster_returns_the_local_results(api, home, dask_client):
    expected = load_run(home).table("sweep")

    run_id = analyze(FAST_SETTINGS, build_report=False, dask=dask_client.scheduler.address)

    assert sum(dask_client.run(lambda dask_worker: dask_worker.state.executed_count).values()) == 2
    flow_run = api.list_runs()[0]
    wait_until(lambda: sum(name.startswith("Sweep") for name in api.get_task_states(flow_run)) == 2)
    upstream = wait_until(lambda: api.get_task_graph(flow_run).get("Store the results"))
    assert sum(name.startswith("Sweep") for name in upstream) == 2
    assert expected.height == 4
    assert load_run(home, run_id).table("sweep").equals(expected)


def test_error_on_a_worker_is_rendered_for_the_command(api, dask_client):
    def raise_error(year):
        raise FirError(f"{year} failed.", t"Add {Option('reissues')}.", t"Set {Option('life')}.")

    @flow("ingest")
    def fail_on_worker(address: str):
        with connect_to_cluster(address) as cluster:
            TaskStageRunner(cluster).map("Fail", raise_error, [2024])

    with pytest.raises(FirError, match=r"^2024 failed\. Add --reissues\.$"):
        fail_on_worker(dask_client.scheduler.address)
    assert RunHistory(get_home_root()).list_newest(1)[0].error == "2024 failed. Add --reissues."


def test_missing_extra_is_named_in_the_error(api, home, monkeypatch):
    monkeypatch.setitem(sys.modules, "prefect_dask", None)
    with pytest.raises(FirError, match=r"\.\[dask\]"):
        analyze(FAST_SETTINGS, dask="tcp://127.0.0.1:1")
