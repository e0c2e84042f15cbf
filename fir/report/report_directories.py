"""Report directories. Each is built in a staging directory and then renamed, atomically."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock

ORIGINAL_FILE = ".original"  # in a `latest` that is a copy: the name of the source directory


@contextmanager
def open_staging_directory(reports_directory: Path) -> Iterator[Path]:
    """Yield an empty directory. A lock serializes builds, so that `latest` is the newest."""
    reports_directory.mkdir(parents=True, exist_ok=True)
    with FileLock(reports_directory / ".lock"):
        staging_directory = reports_directory / ".building"
        shutil.rmtree(staging_directory, ignore_errors=True)  # from a killed build
        staging_directory.mkdir()
        try:
            yield staging_directory
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)


def rename_uniquely(directory: Path, name: str) -> Path:
    """Rename `directory` to the first of `name`, `name.2`, `name.3`... that does not exist."""
    paths = (directory.with_name(name if n == 1 else f"{name}.{n}") for n in count(1))
    return directory.rename(next(path for path in paths if not path.exists()))


def update_latest(directory: Path) -> None:
    """Make `latest` a symbolic link to `directory`, or a copy where links are unsupported."""
    latest, new, old = map(directory.with_name, ("latest", ".latest", ".replaced"))
    _remove_path(new)
    try:
        new.symlink_to(directory.name, target_is_directory=True)
    except OSError:  # exFAT, many network shares, and Windows without the privilege
        directory.copy(new)
        (new / ORIGINAL_FILE).write_text(directory.name, encoding="utf-8")
    if latest.is_dir(follow_symlinks=False) and not (latest / ORIGINAL_FILE).exists():
        rename_uniquely(latest, "earlier")  # copying or unzipping the home dereferenced the link
    has_directory = latest.is_dir(follow_symlinks=False) or new.is_dir(follow_symlinks=False)
    if has_directory and latest.exists(follow_symlinks=False):
        _remove_path(old)
        latest.rename(old)  # `replace` is atomic only for a link over a link
    new.replace(latest)
    _remove_path(old)


def find_latest_report(reports_directory: Path) -> Path | None:
    """Return the directory that `latest` links to or is a copy of."""
    latest = reports_directory / "latest"
    if (latest / ORIGINAL_FILE).exists():
        original = reports_directory / (latest / ORIGINAL_FILE).read_text(encoding="utf-8")
        return original if original.is_dir() else latest
    return latest.resolve() if latest.is_dir() else None


def _remove_path(path: Path) -> None:
    if path.is_dir(follow_symlinks=False):
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
