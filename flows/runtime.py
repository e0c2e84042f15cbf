"""Shared by all flows: Prefect's decorators with our defaults, logging, and the home's lock."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from typing import Any

import prefect
from filelock import FileLock, Timeout
from prefect import Flow, State, Task, get_client, get_run_logger
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import FlowRun
from prefect.context import FlowRunContext
from prefect.runtime import flow_run

from fir.errors import FirError, Message, ReferenceFormatter, render_message
from fir.warehouse.home import Home
from flows.cli import format_command_reference
from flows.environment import get_home_root
from flows.events import emit_failure
from flows.form_hints import format_form_reference
from flows.history import RunHistory
from flows.progress import logger, show_activity
from flows.startup import tune_interpreter


def flow[**P, R](name: str) -> Callable[[Callable[P, R]], Flow[P, R]]:
    """Declare a flow that records its runs in the home's history, and emits an event on failure."""

    def decorate(function: Callable[P, R]) -> Flow[P, R]:
        @prefect.flow(
            name=name,
            persist_result=False,
            on_failure=[_record_failure],
            on_crashed=[_record_failure],
            on_cancellation=[_record_cancellation],
        )
        @wraps(function)
        def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
            history = RunHistory(get_home_root())
            if _is_deployed():  # such a run has a dedicated process
                tune_interpreter()
            history.start(flow_run.id, name, flow_run.name)
            with _format_errors():
                result = function(*args, **kwargs)
            history.end(flow_run.id, name, flow_run.name, "Completed")
            return result

        return wrapper

    return decorate


def task[**P, R](name: str) -> Callable[[Callable[P, R]], Task[P, R]]:
    """Declare a task. Prefect caches nothing: the home holds the downloads and the results."""

    def decorate(function: Callable[P, R]) -> Task[P, R]:
        @prefect.task(
            name=name, task_run_name=lambda: name, cache_policy=NO_CACHE, persist_result=False
        )
        @wraps(function)
        def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
            show_activity(name)
            with _format_errors():
                return function(*args, **kwargs)

        return wrapper

    return decorate


def log_info(message: Message) -> None:
    """Write `message` to the run's log, and to the terminal if there is one."""
    text = render_message(message, _get_reference_formatter())
    get_run_logger().info(text)
    logger.info(text)


def set_run_name(name: str, home: Home) -> None:
    """Rename the current flow run, in Prefect and in the history."""
    name = f"{name} (simulated)" if home.demo else name
    with get_client(sync_client=True) as client:
        client.set_flow_run_name(flow_run.id, name)
    RunHistory(home.root).rename(flow_run.id, name)


@contextmanager
def lock_home(home: Home) -> Iterator[None]:
    """Hold the lock that serializes the runs that write to `home`, however they were started."""
    home.directory.mkdir(parents=True, exist_ok=True)
    lock = FileLock(home.directory / "run.lock")
    try:
        acquired_lock = lock.acquire(timeout=0)
    except Timeout:
        log_info("Waiting for another run in this home to finish.")
        acquired_lock = lock.acquire()
    with acquired_lock:
        yield


def _is_deployed() -> bool:
    context = FlowRunContext.get()
    return bool(context and context.flow_run and context.flow_run.deployment_id)


def _get_reference_formatter() -> ReferenceFormatter:
    """That of the form or the command that started the current run, which has the flow's name."""
    format_reference = format_form_reference if _is_deployed() else format_command_reference
    return partial(format_reference, flow_run.flow_name)


@contextmanager
def _format_errors() -> Iterator[None]:
    """Make `str(error)`, which Prefect logs and stores, use the terms of the run's interface."""
    try:
        yield
    except FirError as error:
        error.format_reference = _get_reference_formatter()
        raise


def _record_failure(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    error = state.result(raise_on_failure=False) if state.is_failed() and state.data else None
    message = str(error) if isinstance(error, FirError) else state.message
    reason = (message or "It stopped unexpectedly.").removeprefix(
        "Flow run encountered an exception: "
    )
    emit_failure(flow.name, str(flow_run.id), reason)
    state_name = "Crashed" if state.is_crashed() else "Failed"
    RunHistory(get_home_root()).end(str(flow_run.id), flow.name, flow_run.name, state_name, reason)


def _record_cancellation(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    RunHistory(get_home_root()).end(str(flow_run.id), flow.name, flow_run.name, "Cancelled")
