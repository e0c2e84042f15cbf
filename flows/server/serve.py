"""`fir serve`: the server and its UI, the deployments' runner and the reports, until stopped."""

import asyncio
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import Timeout

from fir.errors import FirError
from fir.io.atomic import write_atomically
from flows.history import RunHistory
from flows.server.client import prepare_prefect, recover_runs, use_home_server
from flows.server.internals import drain_client_queues
from flows.server.notifications import run_notifier
from flows.server.process import Server, ServerDirectory, find_free_port, start_server

if TYPE_CHECKING:
    from apprise import Apprise
    from prefect.runner import Runner


def serve(
    root: Path,
    port: int,
    source: str,
    settings: dict[str, Any],
    cron: str | None,
    services: Sequence[Apprise],
    on_ready: Callable[[str], None],
) -> None:
    """Serve until SIGINT or SIGTERM. `on_ready` receives the server's address."""
    directory = prepare_prefect(root)
    with (
        _lock_server(directory),
        start_server(directory, find_free_port(port), persistent=True) as server,
    ):
        use_home_server(server.address)
        # These import Prefect, whose settings are now in place, while the server starts.
        from flows.deployments import build_deployments, register_deployments
        from flows.server.schedules import build_refresh_schedules

        deployments, schedules = build_deployments(source, settings), build_refresh_schedules(cron)
        recover_runs(server)
        try:
            # A signal stops the notifier first, so that the runs it cancels are not reported.
            with run_notifier(RunHistory(root), services) as stop_notifier:
                runner = register_deployments(deployments, schedules)
                asyncio.run(_execute_runs(server, runner, on_ready, stop_notifier))
        finally:
            drain_client_queues()


@contextmanager
def _lock_server(directory: ServerDirectory) -> Iterator[None]:
    try:
        acquired_lock = directory.create_owner_lock().acquire(timeout=1)
    except Timeout as error:
        address = directory.read_address()
        raise FirError(
            f"{directory.root} is already being served at {address}."
            if address
            else f"A run is under way in {directory.root}; start `fir serve` once it has finished."
        ) from error
    with acquired_lock:
        directory.address_file.unlink(missing_ok=True)
        yield


async def _execute_runs(
    server: Server, runner: Runner, on_ready: Callable[[str], None], on_stop: Callable[[], None]
) -> None:
    runner_task = asyncio.create_task(runner.start())
    while not (runner.started or runner_task.done()):
        await asyncio.sleep(0.05)

    def stop(*arguments: Any) -> None:
        on_stop()
        runner.handle_sigterm(*arguments)

    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, stop)
    write_atomically(server.directory.address_file, server.address.encode())
    on_ready(server.address)
    try:
        # The runner relays its runs' output, such as the traceback of an interrupted run.
        with server.directory.runs_log.open("w") as log, redirect_stdout(log), redirect_stderr(log):
            while not runner_task.done() and server.process.poll() is None:
                await asyncio.wait([runner_task], timeout=1)
    finally:
        server.directory.address_file.unlink(missing_ok=True)
    server.check_alive()
    await runner_task
