"""The user's cache directory, for files that are slow to build and safe to delete."""

import atexit
import os
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path


def get_cache_directory(name: str) -> Path:
    """The private cache directory `name`, or a per-process one if that is not writable."""
    directory = user_cache_path("gridfir") / name
    with suppress(OSError):
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return directory if os.access(directory, os.W_OK) else _create_temporary_directory(name)


@cache
def _create_temporary_directory(name: str) -> Path:
    directory = tempfile.mkdtemp(prefix=f"gridfir-{name}-")
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return Path(directory)
