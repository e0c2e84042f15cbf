"""An on-disk HTTP cache that keeps every downloaded version of a file, named by its checksum.

Each method makes one attempt. The caller retries after a `TransientError`.
"""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from glob import escape
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from fir.errors import FirError, Option
from fir.io.atomic import write_atomically
from fir.io.source_files import validate_size

TIMEOUT_SECONDS = (4.0, 30.0)  # connect, read
MAX_DOWNLOAD_SECONDS = 900.0
MAX_RETRY_AFTER_SECONDS = 120
TRANSIENT_STATUSES = (429, 500, 502, 503, 504)

type ProgressCallback = Callable[[str, int, int | None], None]  # name, received and total bytes
type IntegrityCheck = Callable[[bytes, str], bool]  # content, URL


class TransientError(FirError):
    """A request failed, and may succeed if it is repeated."""


@dataclass(frozen=True)
class CacheEntry:
    path: Path
    url: str
    remote_directory: str
    conditional_headers: dict[str, str]


class HttpCache:
    """The files under `base_url`, cached in `directory` by name. `title` names the dataset."""

    def __init__(
        self, base_url: str, directory: Path, title: str, progress: ProgressCallback | None = None
    ) -> None:
        self.directory, self.title, self.progress = directory, title, progress
        self._base_url = base_url.rstrip("/") + "/"
        scheme, _, address = self._base_url.partition("://")
        self.url = f"{scheme}://{address.rpartition('@')[2]}"  # without credentials
        self._retry_after_seconds = 0.0
        self._session = requests.Session()
        self._session.headers["User-Agent"] = f"gridfir/{version('gridfir')} ({title})"

    def close(self) -> None:
        self._session.close()

    def make_error(self, reason: str, error_type: type[FirError] = FirError) -> FirError:
        return error_type(
            f"Could not download {self.title} from {self.url}: {reason}. Try again later.",
            t"To load local files, set {Option('source', 'DIR')}.",
            t"To use simulated data, set {Option('source', 'demo')}.",
        )

    def get_entry(self, name: str) -> CacheEntry | None:
        """None unless `name` is cached and matches its checksum."""
        if not (metadata := _read_metadata(self._get_metadata_path(name))):
            return None
        path = self._get_content_path(name, metadata["sha256"])
        if not path.exists() or hashlib.sha256(path.read_bytes()).hexdigest() != metadata["sha256"]:
            return None
        headers = {"If-None-Match": metadata["etag"], "If-Modified-Since": metadata["modified"]}
        headers = {key: value for key, value in headers.items() if value}
        return CacheEntry(path, self.url + metadata["folder"] + name, metadata["folder"], headers)

    def was_downloaded(self, name: str) -> bool:
        """Whether the site ever served `name`, even if its entry has since been invalidated."""
        return self._get_metadata_path(name).exists()

    def fetch_if_modified(
        self, name: str, remote_directory: str = "", is_intact: IntegrityCheck | None = None
    ) -> CacheEntry | None:
        """Download `name` unless the cached version is current. None if the site lacks it."""
        entry, remote_path = self.get_entry(name), remote_directory + name
        is_same_url = entry and entry.remote_directory == remote_directory
        headers = entry.conditional_headers if entry and is_same_url else {}
        with self._request(remote_path, headers) as response:
            if response.status_code == 304:
                return entry
            if _is_not_found(response, remote_path):
                return None
            if response.status_code != 200:
                raise self.make_error(_format_status(response, remote_path))
            content = self._read_body(response, name)
        if _is_web_page(response, content):
            return None
        if is_intact and not is_intact(content, self.url + remote_path):
            raise self.make_error(f"{remote_path} is corrupt", TransientError)
        checksum = hashlib.sha256(content).hexdigest()
        metadata = {
            "folder": remote_directory,
            "sha256": checksum,
            "etag": response.headers.get("ETag"),
            "modified": response.headers.get("Last-Modified"),
        }
        write_atomically(self._get_content_path(name, checksum), content)
        write_atomically(self._get_metadata_path(name), json.dumps(metadata).encode())
        return self.get_entry(name)

    def fetch_prefix(self, remote_path: str, byte_count: int) -> bytes:
        """The first bytes of a remote file, bypassing the cache; empty if it is not served."""
        with self._request(remote_path, {}) as response:
            is_served = response.status_code == 200
            return next(response.iter_content(byte_count), b"") if is_served else b""

    @contextmanager
    def _request(self, remote_path: str, headers: dict[str, str]) -> Iterator[requests.Response]:
        time.sleep(self._retry_after_seconds)
        self._retry_after_seconds = 0.0
        try:
            with self._session.get(
                self._base_url + remote_path, headers=headers, timeout=TIMEOUT_SECONDS, stream=True
            ) as response:
                is_transient = response.status_code in TRANSIENT_STATUSES
                if is_transient and not _is_not_found(response, remote_path):
                    policy = Retry(retry_after_max=MAX_RETRY_AFTER_SECONDS)
                    with suppress(InvalidHeader):
                        self._retry_after_seconds = policy.get_retry_after(response.raw) or 0.0
                    raise self.make_error(_format_status(response, remote_path), TransientError)
                yield response
        except requests.RequestException as error:
            reason = f"{remote_path} gave no complete response ({type(error).__name__})"
            raise self.make_error(reason, TransientError) from error

    def _read_body(self, response: requests.Response, name: str) -> bytes:
        length = response.headers.get("Content-Length", "")
        total_bytes = int(length) if length.isdecimal() else None
        validate_size(total_bytes or 0, self.url + name)
        content, deadline = bytearray(), time.monotonic() + MAX_DOWNLOAD_SECONDS
        for chunk in response.iter_content(1 << 14):
            content += chunk
            validate_size(len(content), self.url + name)
            if time.monotonic() > deadline:
                raise self.make_error(f"{name} took more than {MAX_DOWNLOAD_SECONDS:.0f} seconds")
            if self.progress and not _is_web_page(response, bytes(content[:1024])):
                self.progress(name, len(content), total_bytes)
        return bytes(content)

    def _get_metadata_path(self, name: str) -> Path:
        site_key = hashlib.sha256(self.url.encode()).hexdigest()[:16]
        return (self.directory / "receipts" / site_key / name).with_suffix(".json")

    def _get_content_path(self, name: str, checksum: str) -> Path:
        return (self.directory / name).with_stem(f"{Path(name).stem}-{checksum[:16]}")


def list_cached_files(directory: Path) -> dict[Path, Path]:
    """The file of each valid entry of any site, by the path of the entry's metadata."""
    return {
        metadata_path: path
        for metadata_path in sorted(directory.glob("receipts/*/*.json"))
        if (metadata := _read_metadata(metadata_path))
        for path in directory.glob(f"{escape(metadata_path.stem)}-{metadata['sha256'][:16]}*")
    }


def invalidate_entry(cached_path: Path) -> None:
    """Force another download of `cached_path`. Empty metadata keeps `was_downloaded` true."""
    for metadata_path, path in list_cached_files(cached_path.parent).items():
        if path == cached_path:
            write_atomically(metadata_path, b"")


def _read_metadata(path: Path) -> dict[str, str]:
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError, ValueError:
        return {}


def _format_status(response: requests.Response, remote_path: str) -> str:
    return f"{remote_path} returned {response.status_code} {response.reason}"


def _is_not_found(response: requests.Response, remote_path: str) -> bool:
    """Some sites redirect a request for a missing file to an error page with status 503."""
    is_redirected = not urlsplit(response.url).path.endswith(Path(remote_path).name)
    return response.status_code in (404, 410) or (response.status_code == 503 and is_redirected)


def _is_web_page(response: requests.Response, content: bytes) -> bool:
    """Detect a soft 404. A zip, even a zero-filled one, may have the wrong content type."""
    is_html = "html" in response.headers.get("Content-Type", "") and content[:1] not in b"P\0"
    return is_html or content.lstrip().startswith(b"<")
