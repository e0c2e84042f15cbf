"""Call a function in a separate interpreter, for a peer with no build for the latest Python."""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

PEER_PYTHON = "3.13"  # the latest for which both PyBNesian and statsforecast have wheels


def call_isolated[Result](function: Callable[[], Result], requirements: list[str]) -> Result:
    """Return `function()` from a uv environment with `requirements` and our NumPy and Polars.

    `function` is pickled, so its module must be in this directory and import without gridfir.
    """
    from uv import find_uv_bin

    pins = [f"{name}=={version(name)}" for name in ("numpy", "polars")]
    command = [find_uv_bin(), "run", "--quiet", "--no-project", "--isolated"]
    command += ["--no-python-downloads", "--python", PEER_PYTHON]
    command += [f"--with={requirement}" for requirement in [*requirements, *pins]]
    with tempfile.TemporaryDirectory() as directory:
        pickle_path = Path(directory, "call.pickle")
        pickle_path.write_bytes(pickle.dumps(function))
        subprocess.run([*command, __file__, pickle_path], check=True)
        return pickle.loads(pickle_path.read_bytes())


if __name__ == "__main__":
    pickle_path = Path(sys.argv[1])
    function = pickle.loads(pickle_path.read_bytes())
    pickle_path.write_bytes(pickle.dumps(function()))
