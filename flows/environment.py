"""The settings that a flow run reads from environment variables."""

import os
from pathlib import Path

from fir.errors import FirError


def get_home_root() -> Path:
    """FIR_HOME. It has no default, since a worker starts each run in a temporary directory."""
    root = Path(os.environ.get("FIR_HOME", "")).expanduser()
    if not root.is_absolute():
        raise FirError("Set FIR_HOME to the absolute path of the home directory.")
    return root
