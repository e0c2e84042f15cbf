"""Run a dataset's HTTP requests as pipeline stages, which are retried after transient errors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fir.io.http_cache import CacheEntry, HttpCache, IntegrityCheck, TransientError
from fir.io.source_files import LoadedFile
from fir.stages import StageRunner


@dataclass(frozen=True)
class Downloader:
    cache: HttpCache
    runner: StageRunner
    loaded_files: Sequence[LoadedFile] = ()
    early_release: bool = False
    reissues: bool = False

    def fetch_files(
        self,
        names: Iterable[str],
        remote_directories: Sequence[str] = ("",),
        is_intact: IntegrityCheck | None = None,
    ) -> list[CacheEntry]:
        """Fetch `names` concurrently, each from the first directory that has it, if any does."""
        arguments = self.cache, remote_directories, is_intact
        entries = self.runner.map(
            "Download", _fetch_file, names, *arguments, is_retryable=_is_transient
        )
        return [entry for entry in entries if entry]

    def is_served(self, remote_path: str, signature: bytes) -> bool:
        """Whether the site has a file at `remote_path` that starts with `signature`."""
        [is_served] = self.runner.map(
            "Probe", _probe_file, [remote_path], self.cache, signature, is_retryable=_is_transient
        )
        return is_served


def _fetch_file(
    name: str, cache: HttpCache, remote_directories: Sequence[str], is_intact: IntegrityCheck | None
) -> CacheEntry | None:
    entries = (cache.fetch_if_modified(name, path, is_intact) for path in remote_directories)
    return next(filter(None, entries), None)


def _probe_file(remote_path: str, cache: HttpCache, signature: bytes) -> bool:
    return cache.fetch_prefix(remote_path, len(signature)) == signature


def _is_transient(error: Exception) -> bool:
    return isinstance(error, TransientError)
