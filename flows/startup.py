"""Start-up optimizations. No result depends on them."""

import gc
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fir.core import kernels
from flows.progress import show_activity


def tune_interpreter() -> None:
    """Configure a process that executes a single flow run."""
    gc.set_threshold(100_000)  # the default rescans the libraries' objects throughout a run
    # A thread that returns from DuckDB, Polars or a kernel waits this long for the GIL.
    sys.setswitchinterval(0.0005)


@contextmanager
def compile_kernels_in_background() -> Iterator[None]:
    """If Numba's cache is stale, fill it in a subprocess, and wait for that after the block."""
    source_directory = Path(kernels.__file__).parent
    modified_time = max(file.stat().st_mtime for file in source_directory.glob("*.py"))
    cache_files = Path(os.environ.get("NUMBA_CACHE_DIR") or source_directory).rglob("*.nbi")
    if any(file.stat().st_mtime > modified_time for file in cache_files):
        yield
        return
    # If the subprocess fails, the study compiles the kernels and reports the error.
    command = [sys.executable, "-Pm", kernels.__name__]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield
            show_activity("Compiling the kernels (once after an install)")
            process.wait()
        finally:
            process.kill()
