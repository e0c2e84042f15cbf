"""The library's stages as Prefect tasks."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, cast

from prefect import Task
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from fir.stages import RETRY_DELAY_SECONDS, StageRunner
from flows.runtime import task
from flows.server.internals import get_linked_result


@dataclass(frozen=True)
class TaskStageRunner(StageRunner):
    """Runs each stage as a task of the current flow."""

    cluster: TaskRunner[Any] | None = None  # where `map` runs; by default on threads
    upstream: Any = None  # the result of a task whose side effects the stages of `run` read

    def run[R](self, name: str, function: Callable[..., R], *arguments: Any) -> R:
        stage: Any = task(name)(function)
        return cast(R, stage(*arguments, wait_for=self.upstream and [self.upstream]))

    def run_each[R](self, stages: Mapping[str, Callable[..., R]], *arguments: Any) -> list[R]:
        return _run_tasks([(task(name)(stage), arguments) for name, stage in stages.items()])

    def map[R](
        self,
        name: str,
        function: Callable[..., R],
        items: Iterable[Any],
        *arguments: Any,
        is_retryable: Callable[[Exception], bool] | None = None,
    ) -> list[R]:
        item_parameter = next(iter(inspect.signature(function).parameters))
        run_name = f"{name}: {{{item_parameter}!s}}"
        mapped: Task[..., R] = task(name)(function).with_options(task_run_name=run_name)
        if is_retryable:
            mapped = mapped.with_options(
                retries=len(RETRY_DELAY_SECONDS),
                retry_delay_seconds=RETRY_DELAY_SECONDS,
                retry_condition_fn=lambda _task, _run, state: is_retryable(cast(Any, state.data)),
            )
        return _run_tasks([(mapped, (item, *arguments)) for item in items], self.cluster)


def _run_tasks[R](
    calls: Sequence[tuple[Task[..., R], Sequence[Any]]], cluster: TaskRunner[Any] | None = None
) -> list[R]:
    """Submit each task with its arguments, and return the results in order."""
    threads = ThreadPoolTaskRunner[Any](max_workers=os.process_cpu_count())
    with nullcontext(cluster) if cluster else threads as runner:
        futures = [
            runner.submit(stage, inspect.signature(stage.fn).bind(*arguments).arguments)
            for stage, arguments in calls
        ]
        return [get_linked_result(future) for future in futures]
