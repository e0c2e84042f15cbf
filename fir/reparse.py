"""Parse the files in a home again after a parser has changed or a file kind was added."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from fir.datasets.registry import list_files, parse_file
from fir.errors import FirError
from fir.io.source_files import LoadedFile, ParsedFile, SourceFile
from fir.warehouse.home import Home


def reparse_files(home: Home, loaded_files: list[LoadedFile]) -> list[ParsedFile]:
    """Parse each outdated file, and each unloaded file in a download that is in use.

    Missing and unparsable files are skipped.
    """
    files = {
        (file.kind, file.year): original
        for file in loaded_files
        if file.partly_read and (original := _read_original(file, home))
    }
    loaded_by_key = {(file.kind, file.year): file for file in loaded_files}
    for file in _list_downloaded_files(home, loaded_files):
        loaded = loaded_by_key.get((file.kind, file.year))
        if not loaded or (loaded.partly_read and loaded.sha256 == file.sha256):
            files.setdefault((file.kind, file.year), file)
    parsed_files = []
    for file in files.values():
        with suppress(FirError):
            parsed_files.append(parse_file(file))
    return parsed_files


def _read_original(file: LoadedFile, home: Home) -> SourceFile | None:
    with suppress(OSError):
        content = home.get_original_path(file.name, file.sha256).read_bytes()
        if hashlib.sha256(content).hexdigest() == file.sha256:
            return SourceFile(
                file.kind, file.year, file.release, file.name, file.origin, file.sha256, content
            )
    return None


def _list_downloaded_files(home: Home, loaded_files: list[LoadedFile]) -> Iterator[SourceFile]:
    """The files in each download that contains a loaded file, newest download first."""
    from fir.io.http_cache import list_cached_files  # imports Requests, which is slow

    urls = {file.sha256: file.origin.partition("!")[0] for file in loaded_files}
    paths = list_cached_files(home.downloads).values()
    for path in sorted(paths, key=lambda path: -path.stat().st_mtime):
        with suppress(FirError):
            files, _ = list_files(path)
            if url := next((urls[file.sha256] for file in files if file.sha256 in urls), None):
                for file in files:
                    yield replace(file, origin=file.origin.replace(str(path), url))
