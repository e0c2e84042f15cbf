"""The interface that each dataset implements."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fir.errors import FirError
from fir.io.source_files import FileKind, ParsedFile, SourceFile

if TYPE_CHECKING:
    from fir.datasets.downloader import Downloader
    from fir.io.http_cache import CacheEntry


class NoFilesError(FirError):
    """A source has no file of a dataset. It is reported only if that is true of every dataset."""


class Dataset(ABC):
    """One publisher's data.

    Every command that opens a warehouse reads `file_kinds`, so the module of a subclass should
    import slow dependencies inside its methods.
    """

    title: str
    source_name: str  # the value of `source` that selects `url`
    url: str
    file_kinds: Sequence[FileKind]

    @abstractmethod
    def list_files(
        self, path: Path, skip: Collection[Path] = ()
    ) -> tuple[list[SourceFile], list[str]]:
        """The source files at `path`, outside the directories `skip`, and notes for the user.

        `path` is a directory, a local file or a download. Raises NoFilesError if there are none.
        """

    @abstractmethod
    def download(self, downloader: Downloader) -> tuple[list[CacheEntry], list[str]]:
        """Update the cache. Returns the entries to list files from, and notes for the user."""

    @abstractmethod
    def parse(self, file: SourceFile) -> ParsedFile:
        """Convert `file` to raw tables, or raise FirError."""

    @abstractmethod
    def simulate(self, output_directory: Path) -> None:
        """Write the demo's source files, unless they are up to date."""
