"""The connection to the Dask cluster that runs the sweep's tasks."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from prefect.task_runners import TaskRunner

from fir.errors import FirError
from fir.formats import format_count
from flows.runtime import log_info
from flows.server.internals import drain_client_queues

CONNECT_TIMEOUT_SECONDS = 10


@contextmanager
def connect_to_cluster(address: str) -> Iterator[TaskRunner[Any] | None]:
    """Yield a task runner for the Dask scheduler at `address`, or None if `address` is empty."""
    if not address:
        yield None
        return
    try:
        from prefect_dask import DaskTaskRunner
    except ImportError as error:
        raise FirError(
            'Dask needs the extra: in gridfir\'s checkout, pip install ".[dask]".'
        ) from error
    client_options = {"timeout": CONNECT_TIMEOUT_SECONDS}
    with DaskTaskRunner(address=address, client_kwargs=client_options) as cluster:
        try:
            # Importing this package turns Prefect's telemetry off before a task imports Prefect.
            workers = cluster.client.run(import_module, "flows")
        except ImportError as error:
            raise FirError(
                f"Install gridfir with its dask extra on each worker of {address}."
            ) from error
        except (OSError, ValueError) as error:
            raise FirError(
                f"No Dask scheduler answers at {address}; give its address as tcp://HOST:PORT."
            ) from error
        log_info(
            f"The sweep runs on {address}, which has {format_count(len(workers), 'worker')} now."
        )
        try:
            yield cluster
        finally:
            cluster.client.run(_drain_worker)


async def _drain_worker() -> None:
    """A worker outlives the run, and would send the next run's events to this run's server."""
    await asyncio.to_thread(drain_client_queues)
