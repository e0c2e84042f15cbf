"""Run a flow from the terminal, with a progress display and a one-line error on failure."""

import gc
import os
import signal
import traceback
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from fir.errors import FirError
from flows.cli.terminal import error_console, show_progress
from flows.progress import show_activity
from flows.startup import tune_interpreter


def run_flow(name: str, root: Path, /, **parameters: Any) -> Any:
    """Run the flow `module:name` in a home, and return its result."""
    from flows.server.client import connect_to_server  # slow, and other commands do not need it

    interruptions = _install_signal_handlers()
    tune_interpreter()
    try:
        with show_progress(), connect_to_server(root, _exit_on_server_loss) as wait_until_ready:
            show_activity("Starting Prefect")
            flow = resolve_name(name)  # imports Prefect, now that its settings are in place
            wait_until_ready()
            return flow(**parameters)
    except BaseException as error:  # a Polars panic is not an Exception
        if interruptions:  # DuckDB converts KeyboardInterrupt to another error
            error_console.print("Stopped. What was already stored is unchanged.")
            raise KeyboardInterrupt from error
        if isinstance(error, FirError | OSError):
            raise
        log_file = root / "error.log"
        log_file.write_text(traceback.format_exc(), encoding="utf-8")
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise FirError(f"The run failed unexpectedly ({cause}); see {log_file}.") from error
    finally:
        gc.freeze()  # skip the garbage collections at exit


def _install_signal_handlers() -> list[int]:
    """Raise KeyboardInterrupt on SIGINT or SIGTERM, and return the list of received signals."""
    received: list[int] = []

    def handle_signal(signal_number: int, frame: object) -> None:
        received.append(signal_number)
        raise KeyboardInterrupt

    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, handle_signal)
    return received


def _exit_on_server_loss() -> None:
    """Exit at once: Prefect would retry for minutes, and writes to a home are atomic."""
    error_console.show_cursor()
    error_console.print(
        "Error: `fir serve` stopped during this run; run the command again.", style="red"
    )
    os._exit(1)
