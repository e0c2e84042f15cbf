"""Form EIA-861 as a `Dataset`."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from fir.datasets.eia861.layouts import FILE_KINDS
from fir.datasets.interface import Dataset
from fir.io.source_files import ParsedFile, SourceFile

if TYPE_CHECKING:
    from fir.datasets.downloader import Downloader
    from fir.io.http_cache import CacheEntry


class Eia861(Dataset):
    title = "EIA-861"
    source_name = "eia"
    url = "https://www.eia.gov/electricity/data/eia861/"
    file_kinds = FILE_KINDS

    def list_files(
        self, path: Path, skip: Collection[Path] = ()
    ) -> tuple[list[SourceFile], list[str]]:
        from fir.datasets.eia861.sources import list_workbooks

        return list_workbooks(path, skip)

    def download(self, downloader: Downloader) -> tuple[list[CacheEntry], list[str]]:
        from fir.datasets.eia861.download import download_releases

        return download_releases(downloader)

    def parse(self, file: SourceFile) -> ParsedFile:
        from fir.datasets.eia861.parser import parse_workbook

        return parse_workbook(file)

    def simulate(self, output_directory: Path) -> None:
        from fir.datasets.eia861.demo import write_demo

        write_demo(output_directory)
