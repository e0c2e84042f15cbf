"""Download the yearly zips from EIA's site or a mirror, one at a time.

The site has no index, and often returns a web page for a missing file. A missing zip therefore
means "not published yet" only if a published release is still served.
"""

import io
import zipfile
from collections.abc import Sequence
from datetime import date
from itertools import product

from fir.datasets.downloader import Downloader
from fir.datasets.eia861.layouts import CORE_KINDS, FIRST_YEAR
from fir.datasets.eia861.sources import ZIP_ERRORS, validate_zip
from fir.datasets.interface import NoFilesError
from fir.io.http_cache import CacheEntry
from fir.io.source_files import LoadedFile

CURRENT_DIRECTORY = "zip/"
CURRENT_ONLY: Sequence[str] = (CURRENT_DIRECTORY,)
ALL_DIRECTORIES: Sequence[str] = (CURRENT_DIRECTORY, "archive/zip/")


def download_releases(downloader: Downloader) -> tuple[list[CacheEntry], list[str]]:
    """Update the cache. Returns the cached zips, and notes on the years that the site lacks.

    A year that is already loaded is fetched from the archive only if `downloader.reissues` is set.
    """
    cache, reissues = downloader.cache, downloader.reissues
    names = {year: f"f861{year}.zip" for year in range(FIRST_YEAR, date.today().year)}
    entries = {year: entry for year, name in names.items() if (entry := cache.get_entry(name))}
    initial_count = len(entries)
    loaded_years = _get_loaded_years(downloader.loaded_files)
    years = entries.keys() | loaded_years
    latest_year = max(years, default=0)
    # Years before the first one that the site ever served are not requested again.
    first_year = min((year for year in names if cache.was_downloaded(names[year])), default=0)
    # A later year can be in the archive only after `latest_year` has left zip/.
    later_directories = ALL_DIRECTORIES
    for year, name in names.items():
        if year > latest_year:
            directories = later_directories
        elif year == latest_year:
            directories = ALL_DIRECTORIES if reissues or year not in loaded_years else CURRENT_ONLY
        elif reissues or (year >= first_year and year not in years):
            directories = ALL_DIRECTORIES
        else:
            continue
        for entry in downloader.fetch_files([name], directories, _is_intact_zip):
            entries[year] = entry
            if year == latest_year and entry.remote_directory == CURRENT_DIRECTORY:
                later_directories = CURRENT_ONLY

    years |= entries.keys()
    if not years:
        raise cache.make_error("it has no f861YYYY.zip under zip/ or archive/zip/", NoFilesError)
    releases = [entries[year] for year in sorted(entries)]
    for year in names:
        if downloader.early_release and year > max(years):
            releases += downloader.fetch_files([f"f861{year}er.zip"], CURRENT_ONLY, _is_intact_zip)
    if len(entries) > initial_count or later_directories == ALL_DIRECTORIES:
        _verify_site_is_up(downloader, sorted(entries)[-1:] or sorted(years, reverse=True))
    missing_years = [year for year in range(min(years), max(years)) if year not in years]
    notes = [f"{cache.url} does not offer {year}." for year in missing_years]
    return releases, [*notes, f"{max(years) + 1} is not published yet."]


def _get_loaded_years(loaded_files: Sequence[LoadedFile]) -> set[int]:
    """The years that have a final release of each of `CORE_KINDS`."""
    finals = {(file.kind, file.year) for file in loaded_files if file.release == "final"}
    return {year for _, year in finals if all((kind, year) in finals for kind in CORE_KINDS)}


def _verify_site_is_up(downloader: Downloader, published_years: list[int]) -> None:
    for year, directory in product(published_years, ALL_DIRECTORIES):
        if downloader.is_served(f"{directory}f861{year}.zip", b"PK"):
            return
    raise downloader.cache.make_error(
        f"it no longer serves f861{published_years[0]}.zip, so it may be down"
    )


def _is_intact_zip(content: bytes, origin: str) -> bool:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            validate_zip(archive, origin)
            return archive.testzip() is None
    except ZIP_ERRORS:
        return False
