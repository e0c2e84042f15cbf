import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numba
import pytest

import fir
from fir.core.kernels.jit import run_in_chunks

COMPILATION_MESSAGE = "Compiling new kernels (once each; a few seconds).\n"
KERNEL_SCRIPT = """
import numpy as np
from fir.core.kernels.digits import encode_digits
print(encode_digits(np.array([[5], [9], [5]]), np.zeros(3, int))[1])
"""


@pytest.fixture
def install_directory(tmp_path):
    """A copy of the package whose cache directory is unwritable, even by root."""
    shutil.copytree(
        Path(fir.__file__).parent, tmp_path / "fir", ignore=shutil.ignore_patterns("__pycache__")
    )
    (tmp_path / "fir/core/kernels/__pycache__").touch()
    return tmp_path


def run_kernel_script(install_directory, home):
    env = {k: v for k, v in os.environ.items() if k not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    command = [sys.executable, "-c", KERNEL_SCRIPT]
    result = subprocess.run(
        command,
        cwd=install_directory,
        env=env | {"HOME": str(home)},
        capture_output=True,
        text=True,
    )
    assert result.stdout == "[2]\n", result.stderr
    return result.stderr


@pytest.mark.slow
def test_a_read_only_install_compiles_once_and_again_when_a_helper_changes(install_directory):
    assert run_kernel_script(install_directory, install_directory) == COMPILATION_MESSAGE
    assert run_kernel_script(install_directory, install_directory) == ""
    with (install_directory / "fir/core/kernels/table_sums.py").open("a") as file:
        file.write("# changed\n")
    assert run_kernel_script(install_directory, install_directory) == COMPILATION_MESSAGE


@pytest.mark.slow
def test_kernels_run_without_a_writable_cache(install_directory):
    (install_directory / "a-file").touch()
    assert run_kernel_script(install_directory, install_directory / "a-file") == COMPILATION_MESSAGE


@pytest.mark.parametrize("thread_count", [1, 3])
@pytest.mark.parametrize("item_count", [0, 1, 1000])
def test_chunks_partition_the_items_within_the_thread_limit(monkeypatch, thread_count, item_count):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", thread_count)
    items, thread_ids = [], set()

    def process_chunk(start, stop):
        items.extend(range(start, stop))
        thread_ids.add(threading.get_ident())

    run_in_chunks(process_chunk, item_count, 1e10)
    assert sorted(items) == list(range(item_count))
    assert len(thread_ids) <= thread_count
