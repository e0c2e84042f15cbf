"""Point this process at a Prefect server: the home's `fir serve`, the user's or a temporary one."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import Timeout

from fir.errors import FirError
from flows.history import RunHistory
from flows.progress import show_activity
from flows.server.internals import drain_client_queues, reload_settings
from flows.server.process import HOST, Server, ServerDirectory, find_free_port, start_server

if TYPE_CHECKING:
    from prefect.client.orchestration import SyncPrefectClient
    from prefect.client.schemas import FlowRun

KILLED_MESSAGE = "It was killed."


def prepare_prefect(root: Path) -> ServerDirectory:
    """Keep Prefect's state in the home and its logs off the terminal. Call before importing it."""
    directory = ServerDirectory(root)
    try:
        directory.path.mkdir(parents=True, exist_ok=True)
        directory.log.open("ab").close()
    except OSError as error:
        raise FirError(
            f"{root} cannot be the home ({error.strerror}); give --home a writable directory."
        ) from error
    profiles = Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser() / "profiles.toml"
    if profiles.exists():
        os.environ.setdefault("PREFECT_PROFILES_PATH", str(profiles.resolve()))
    os.environ["PREFECT_HOME"] = str(directory.path)
    os.environ["FIR_HOME"] = str(root)
    for handler in ("CONSOLE", "DEBUG"):
        os.environ.setdefault(f"PREFECT_LOGGING_HANDLERS_{handler}_LEVEL", "CRITICAL")
    logging.captureWarnings(True)
    logging.raiseExceptions = False
    return directory


def use_home_server(address: str) -> None:
    """Send this process's runs, and its children's, to a server of the home."""
    os.environ["PREFECT_API_URL"] = f"{address}/api"
    os.environ["FIR_REPORTS_URL"] = "/"
    no_proxy = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    os.environ["no_proxy"] = f"{no_proxy},{HOST}" if no_proxy else HOST
    if "prefect" in sys.modules:
        reload_settings()


@contextmanager
def connect_to_server(root: Path, on_lost: Callable[[], None]) -> Iterator[Callable[[], None]]:
    """Choose the server, and yield a function that blocks until it responds.

    `on_lost` is called, from another thread, if it is a `fir serve` and stops meanwhile.
    """
    directory = prepare_prefect(root)
    with ExitStack() as stack:
        wait_until_ready = _choose_server(directory, stack, on_lost)
        stack.callback(drain_client_queues)
        yield wait_until_ready


def _choose_server(
    directory: ServerDirectory, stack: ExitStack, on_lost: Callable[[], None]
) -> Callable[[], None]:
    configured_url = _get_configured_api_url()
    while True:
        try:
            lock = stack.enter_context(directory.create_owner_lock().acquire(timeout=0))
            break
        except Timeout:
            if address := directory.read_address():
                use_home_server(address)
                stack.callback(_watch_server(directory, on_lost).set)
                return _check_server
            show_activity("Waiting for another run in this home")
            time.sleep(0.2)
    directory.address_file.unlink(missing_ok=True)
    if configured_url:
        lock.release()
        return _check_server
    server = stack.enter_context(start_server(directory, find_free_port(), persistent=False))
    use_home_server(server.address)
    return partial(recover_runs, server)


def _get_configured_api_url() -> str | None:
    """The API URL in the user's Prefect settings. Prefect is imported only if there are any."""
    project_file = Path("pyproject.toml")
    has_settings = (
        any(name.upper() in ("PREFECT_API_URL", "PREFECT_PROFILES_PATH") for name in os.environ)
        or any(Path(name).exists() for name in (".env", "prefect.toml"))
        or (project_file.is_file() and b"tool.prefect" in project_file.read_bytes())
    )
    if not has_settings:
        return None
    from prefect.settings import get_current_settings

    return get_current_settings().api.url


def _watch_server(directory: ServerDirectory, on_lost: Callable[[], None]) -> threading.Event:
    """Call `on_lost` if the server process exits before the returned event is set."""
    stop_event = threading.Event()

    def poll_process_lock() -> None:
        while not stop_event.wait(0.5):
            with suppress(Timeout), directory.create_process_lock().acquire(timeout=0):
                on_lost()

    threading.Thread(target=poll_process_lock, daemon=True).start()
    return stop_event


def recover_runs(server: Server) -> None:
    """Wait for the home's server, and mark the runs that a previous one left open as crashed."""
    from prefect import get_client
    from prefect.states import Crashed

    server.wait_until_ready()
    history = RunHistory(server.directory.root)
    with get_client(sync_client=True) as client:
        for run in list_runs_in_state(client, "PENDING", "RUNNING", "CANCELLING"):
            client.set_flow_run_state(run.id, Crashed(message=KILLED_MESSAGE), force=True)
            flow_name = client.read_flow(run.flow_id).name
            history.end(str(run.id), flow_name, run.name, "Crashed", KILLED_MESSAGE)


def list_runs_in_state(client: SyncPrefectClient, *types: str) -> list[FlowRun]:
    from prefect.client.schemas.filters import FlowRunFilter

    state_filter = FlowRunFilter.model_validate({"state": {"type": {"any_": types}}})
    return client.read_flow_runs(flow_run_filter=state_filter)


def _check_server() -> None:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise FirError(
                f"The Prefect server at {client.api_url} does not respond; start it, or unset "
                "PREFECT_API_URL (in the environment or your Prefect profile) to use a "
                "temporary one."
            ) from error
