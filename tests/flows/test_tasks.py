from collections import Counter
from dataclasses import dataclass
from functools import partial

import pytest

from fir.errors import FirError
from flows import tasks
from flows.runtime import flow
from flows.tasks import TaskStageRunner
from tests.flows.harness import wait_until

pytestmark = pytest.mark.slow


@dataclass(frozen=True)
class Item:
    value: int

    def __str__(self):
        return f"{{{self.value}}}"


def sum_items(items, offset=0):
    return Item(sum(item.value for item in items) + offset)


def test_each_stage_is_a_task_with_edges_from_its_inputs(api):
    @flow("stages")
    def run_stages():
        runner = TaskStageRunner()
        items = runner.run("List", lambda: [Item(1), Item(2)])
        scaled = runner.map("Scale", lambda item, by: Item(item.value * by[0]), items, [10])
        assert runner.map("Empty", sum_items, []) == []
        return runner.run_each({"Sum": sum_items, "{Sum}": partial(sum_items, offset=1)}, scaled)

    assert run_stages() == [Item(30), Item(31)]
    run = api.list_runs()[0]
    wait_until(lambda: len(api.get_task_states(run)) == 5)
    assert api.get_task_graph(run) == {
        "List": set(),
        "Scale: {1}": {"List"},
        "Scale: {2}": {"List"},
        "Sum": {"Scale: {1}", "Scale: {2}"},
        "{Sum}": {"Scale: {1}", "Scale: {2}"},
    }


def test_map_retries_only_retryable_errors(api, monkeypatch):
    monkeypatch.setattr(tasks, "RETRY_DELAY_SECONDS", [0, 0])
    attempt_counts = Counter()

    def download(name):
        attempt_counts[name] += 1
        if name == "flaky" and attempt_counts[name] == 2:
            return name
        raise FirError(name)

    @flow("downloads")
    def run_download(name):
        return TaskStageRunner().map(
            "Download", download, [name], is_retryable=lambda error: str(error) != "absent"
        )

    assert run_download("flaky") == ["flaky"]
    for name in ("absent", "down"):
        with pytest.raises(FirError, match=name):
            run_download(name)
    assert attempt_counts == {"flaky": 2, "absent": 1, "down": 3}
