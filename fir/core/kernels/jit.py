"""Compilation, caching and threading of kernels."""

import logging
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

# Numba specializes a helper for each integer literal, so kernels pass np.int64 instead.
Int = int | np.int64

MIN_THREADED_NS = 1e6  # on less work, starting threads costs more than it saves

_OPTIONS: dict[str, Any] = {
    "_nrt": False,  # no allocation, and so no reference counting
    "error_model": "numpy",
    "fastmath": {"reassoc"},  # vectorizes float sums; their order is still deterministic
    "no_cfunc_wrapper": True,
}
_CHECKSUM = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))

kernel_helper = register_jitable(**_OPTIONS)  # decorates a function that only kernels call


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Decorator: compile `function` on first use, cache it, and run it without the GIL."""
    # `__qualname__` names the cache file. Numba does not detect a change in another module.
    function.__qualname__ += f"_{_CHECKSUM:x}"
    try:
        return numba.njit(function, nogil=True, cache=True, **_OPTIONS)
    except RuntimeError:  # neither the package directory nor the user's cache is writable
        return numba.njit(function, nogil=True, **_OPTIONS)


class _CompilationLogger(event.Listener):
    """Logs the first compilation of a kernel. Loading from the cache fires no event."""

    has_logged = False

    def on_start(self, compilation: event.Event) -> None:
        module = str(compilation.data["dispatcher"].py_func.__module__)
        if not self.has_logged and module.startswith(__package__):
            self.has_logged = True
            logging.getLogger("fir").warning("Compiling new kernels (once each; a few seconds).")

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationLogger())


def run_in_chunks(process: Callable[[int, int], object], item_count: int, cost_ns: float) -> None:
    """Call `process(start, stop)` on a partition of `range(item_count)`, threaded if it is slow.

    Numba's own thread pool is not used: it can abort when two threads enter it at once.
    """
    thread_count = numba.config.NUMBA_NUM_THREADS if cost_ns > MIN_THREADED_NS else 1  # type: ignore[attr-defined]
    # Several chunks per thread balance the load. Chunks of about 1 s keep Ctrl-C responsive.
    thread_ns = cost_ns / thread_count
    chunks_per_thread = int(max(1, min(thread_ns / 4e6, 12), thread_ns / 1e9))
    chunk_count = min(item_count, thread_count * chunks_per_thread)
    bounds = [item_count * chunk // chunk_count for chunk in range(chunk_count)] + [item_count]
    if thread_count == 1:
        list(map(process, bounds, bounds[1:], strict=False))
    else:
        with ThreadPoolExecutor(thread_count) as pool:
            list(pool.map(process, bounds, bounds[1:]))
