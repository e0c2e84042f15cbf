"""Start, find and stop the one Prefect server that a home may have at a time."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from fir.errors import FirError

HOST = "127.0.0.1"
START_TIMEOUT_SECONDS = 180
STOP_TIMEOUT_SECONDS = 20


class ServerDirectory:
    """The paths of Prefect's state in the home at `root`."""

    def __init__(self, root: Path) -> None:
        self.root, self.path = root, root / "prefect"
        self.log, self.runs_log = self.path / "server.log", self.path / "runs.log"
        self.database = self.path / "prefect.db"
        self.incomplete_marker = self.path / "unfinished"  # exists while `database` is created
        self.version_file = self.path / "version"  # of the Prefect that last migrated `database`
        self.address_file = self.path / "address"  # of `fir serve`; valid under the owner lock

    def create_owner_lock(self) -> FileLock:
        """The lock held by the command that started the server."""
        return FileLock(self.path / "server.lock")

    def create_process_lock(self) -> FileLock:
        """The lock held by the server process."""
        return FileLock(self.path / "database.lock")

    def read_address(self) -> str:
        try:
            return self.address_file.read_text()
        except FileNotFoundError:
            return ""


@dataclass(frozen=True)
class Server:
    directory: ServerDirectory
    port: int
    process: subprocess.Popen[bytes]

    @property
    def address(self) -> str:
        return f"http://{HOST}:{self.port}"

    def check_alive(self) -> None:
        if self.process.poll() is not None:
            raise FirError(f"Prefect's server has stopped; {self.directory.log} has the cause.")

    def wait_until_ready(self) -> None:
        """Poll the port, which opens only after the application has started."""
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            self.check_alive()
            with socket.socket() as probe:
                if probe.connect_ex((HOST, self.port)) == 0:
                    return
            time.sleep(0.02)
        raise FirError(f"Prefect's server timed out at start-up; see {self.directory.log}.")


def find_free_port(port: int = 0) -> int:
    """`port` if it is free, or any free port for 0."""
    try:
        with socket.create_server((HOST, port)) as listener:
            return int(listener.getsockname()[1])
    except OSError as error:
        raise FirError(
            f"Port {port} cannot be used ({os.strerror(error.errno or 0).lower()}); "
            "stop the process that uses it, or choose another with --port."
        ) from error


@contextmanager
def start_server(directory: ServerDirectory, port: int, *, persistent: bool) -> Iterator[Server]:
    """Start a server and yield it before it is ready, so that the caller can import meanwhile."""
    mode = "persistent" if persistent else "temporary"
    with directory.log.open("wb") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "flows.server.app", str(directory.root), str(port), mode],
            cwd=directory.path,
            env=os.environ | _get_settings(directory, port, persistent),
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,  # Ctrl-C must leave it running, to record the interrupted run
        )
    try:
        yield Server(directory, port, process)
    finally:
        try:
            process.communicate(timeout=STOP_TIMEOUT_SECONDS)
        finally:
            process.kill()
            process.wait()


def _get_settings(directory: ServerDirectory, port: int, persistent: bool) -> dict[str, str]:
    # A temporary server has no UI, and it flushes on exit.
    flush_seconds = "1" if persistent else "600"
    return {
        "PREFECT_HOME": str(directory.path),
        "PREFECT_PROFILES_PATH": str(directory.path / "profiles.toml"),
        "PREFECT_PROFILE": "ephemeral",
        "PREFECT_API_URL": f"http://{HOST}:{port}/api",
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{directory.database.name}",
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",  # see prepare_database
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": str(persistent),  # for users' automations
        "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": str(persistent),
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": flush_seconds,
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": "100",
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": flush_seconds,
        "PREFECT_SERVER_UI_ENABLED": str(persistent),
        # The UI is unpacked on first use, and the install directory may be read-only.
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(directory.path / "ui"),
        "PREFECT_SERVER_UI_API_URL": "/api",
        # By default Prefect accepts requests from any origin.
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"http://{HOST}:{port}",
        "PREFECT_SERVER_API_CSRF_PROTECTION_ENABLED": "true",
    }
