"""Every use of Prefect's internals, which a release of Prefect may change.

The functions import Prefect themselves: a command loads this module before it configures Prefect,
and only the server's process needs `prefect.server`.
"""

import asyncio
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from prefect.deployments.runner import RunnerDeployment
    from prefect.futures import PrefectFuture
    from starlette.applications import Starlette

DRAIN_TIMEOUT_SECONDS = 10


def create_prefect_app(is_persistent: bool) -> Starlette:
    """The API server. A persistent one also has the UI and the scheduler."""
    from prefect.server.api.server import create_app

    return create_app(ephemeral=not is_persistent)


def migrate_database() -> None:
    from prefect.server.database import provide_database_interface

    asyncio.run(provide_database_interface().create_db())


def wait_for_event_consumers(timeout_seconds: float) -> None:
    """Wait until the server in this process has consumed every event that it received."""
    from prefect.server.utilities.messaging.memory import METRICS

    events, deadline = METRICS["events"], time.monotonic() + timeout_seconds
    while events["consumed"] < events["published"] and time.monotonic() < deadline:
        time.sleep(0.02)


def drain_client_queues() -> None:
    """Send this process's queued events and logs. Call it before the server stops."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    EventsWorker.drain_all(timeout=DRAIN_TIMEOUT_SECONDS)
    APILogWorker.drain_all(timeout=DRAIN_TIMEOUT_SECONDS)


def reload_settings() -> None:
    """Apply the environment variables that changed after Prefect was imported."""
    from prefect.context import refresh_global_settings_context

    refresh_global_settings_context()


def omit_schedules(deployment: RunnerDeployment) -> None:
    """Unset `schedules`: even an empty list replaces the schedules that users created."""
    deployment.model_fields_set.discard("schedules")


def get_linked_result[R](future: PrefectFuture[R]) -> R:
    """The result, linked to its task run for the graph. Prefect does not link a Dask result."""
    from prefect.utilities.engine import link_state_to_task_run_result

    result = future.result()
    link_state_to_task_run_result(future.state, result)
    return result
