"""Time work in a process of its own, so that each gets its own threads and its own peak memory."""

import multiprocessing
import os
import platform
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from isolated import call_isolated

FIR = (sys.executable, "-m", "flows.cli")
ONE_THREAD = dict.fromkeys(["NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")

Workload = Callable[[], Any]


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float  # the peak of the whole process, its interpreter and data included
    answer: Any

    def __str__(self) -> str:
        time = f"{self.seconds * 1e3:.3g} ms" if self.seconds < 0.9995 else f"{self.seconds:.3g} s"
        return f"{time}, {self.megabytes:,.0f} MB"


def measure(set_up: Callable[[], Workload], env: dict[str, str], budget: float = 3.0) -> Timing:
    """The best wall time of the work that `set_up` returns, repeated for `budget` seconds."""
    spawn = multiprocessing.get_context("spawn")
    with patch.dict(os.environ, env), ProcessPoolExecutor(1, spawn) as process:
        return process.submit(_repeat, set_up, budget).result()


def measure_isolated(
    set_up: Callable[[], Workload],
    env: dict[str, str],
    requirements: list[str],
    budget: float = 3.0,
) -> Timing:
    """Like `measure`, in a separate interpreter that has `requirements`."""
    with patch.dict(os.environ, env):
        return call_isolated(partial(_repeat, set_up, budget), requirements)


def _repeat(set_up: Callable[[], Workload], budget: float) -> Timing:
    work, times = set_up(), []
    while sum(times) < budget and len(times) < 100:
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    scopes = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    peak = max(resource.getrusage(scope).ru_maxrss for scope in scopes)
    return Timing(min(times), peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024), answer)


def build_command(*arguments: object) -> Workload:
    """A workload that runs a command and returns its standard output."""

    def run() -> str:
        process = subprocess.run(list(map(str, arguments)), capture_output=True, text=True)
        if process.returncode:
            raise RuntimeError(f"{process.args} failed:\n{process.stderr}")
        return process.stdout

    return run


def build_full_run(source: Path, homes: Path) -> Workload:
    """A workload that runs `fir run` in a new home, and returns that home."""

    def run() -> Path:
        home = Path(tempfile.mkdtemp(dir=homes))
        build_command(*FIR, "run", "--source", source, "--home", home)()
        return home

    return run


@contextmanager
def start_prefect_server(scratch: Path) -> Iterator[dict[str, str]]:
    """A Prefect server on loopback, like that of `fir serve`. Yields the variables to use it."""
    from flows.server.process import ServerDirectory, find_free_port, start_server

    directory = ServerDirectory(scratch)
    directory.path.mkdir()
    with start_server(directory, find_free_port(), persistent=True) as server:
        server.wait_until_ready()
        yield {"PREFECT_API_URL": f"{server.address}/api", "no_proxy": "127.0.0.1"}


def compile_kernels() -> Workload:
    """Use every kernel once, so that no timing includes its compilation or loading."""
    import numpy as np

    from fir.core.mask_entropy import score_masks
    from fir.core.permutation import run_permutation_test

    rows = np.arange(1000)
    inputs = np.c_[rows % 2, rows // 2]
    score_masks(inputs, rows % 50)
    score_masks(inputs[:, :1], rows % 3)
    for tested, strata in ((inputs[:, :1], None), (inputs[:, :1], rows // 2), (inputs, None)):
        run_permutation_test(rows % 3, tested, rows[:, None] % 7, strata=strata, draws=1)
    return lambda: None


def print_header(*columns: str) -> None:
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print_row(*columns)
    print("|---" * len(columns) + "|")


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
