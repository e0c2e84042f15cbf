"""Atomic file writes: after a crash, the target has either its old or its new content."""

import os
import uuid
from pathlib import Path


def replace_durably(temporary_path: Path, target: Path) -> None:
    """Flush `temporary_path` to disk, then rename it to `target`."""
    with temporary_path.open("r+b") as file:
        os.fsync(file.fileno())
    temporary_path.replace(target)


def write_atomically(target: Path, content: bytes) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = target.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        temporary_path.write_bytes(content)
        replace_durably(temporary_path, target)
    finally:
        temporary_path.unlink(missing_ok=True)
