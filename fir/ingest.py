"""The ingest pipeline: download, list, parse, load, build, check and publish."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl
from duckdb import DuckDBPyConnection

from fir.datasets.downloader import Downloader
from fir.datasets.interface import Dataset
from fir.datasets.registry import list_files, load_datasets, merge_results, parse_file
from fir.errors import FirError, Location, Message, Option
from fir.io.atomic import write_atomically
from fir.io.http_cache import CacheEntry, HttpCache, ProgressCallback, invalidate_entry
from fir.io.source_files import LoadedFile, ParsedFile, SourceFile
from fir.source_selection import Listing, deduplicate_files, is_new, select_versions
from fir.stages import StageRunner
from fir.store import connect, list_loaded_files, load_catalog, upgrade_warehouse
from fir.warehouse.checks import Check, GateError, read_checks, run_checks, validate_gate_names
from fir.warehouse.home import Home
from fir.warehouse.inventory import read_loaded_files
from fir.warehouse.models import build_models
from fir.warehouse.raw_tables import insert_files
from fir.warehouse.transaction import Transaction, begin_transaction, translate_write_errors

_SOURCE_HINT = "Specify eia, demo, a directory, a zip, a workbook or a mirror's URL."


@dataclass(frozen=True)
class IngestResult:
    loaded: list[LoadedFile]
    replaced: list[LoadedFile]
    revisions: pl.DataFrame  # the rows that this ingest added to the table `revisions`
    checks: list[Check]


_DEFAULT_RUNNER = StageRunner()


def ingest(
    source: str | Path,
    home: Home,
    *,
    early_release: bool = False,
    reissues: bool = False,
    override_gates: Collection[str] = (),
    runner: StageRunner = _DEFAULT_RUNNER,
    progress: ProgressCallback | None = None,
    on_note: Callable[[Message], None] = lambda note: None,
) -> IngestResult:
    """Load the new files at `source`: all of them or, after any error, none.

    Args:
        source: A dataset's `source_name`, "demo", a URL, a directory or a file.
        home: The home to load into.
        early_release: Also load early releases.
        reissues: Also check a site for new versions of past years.
        override_gates: The gates whose current findings are accepted.
        runner: Runs each stage.
        progress: Called as a download advances.
        on_note: Called with each note on a skipped or missing file, before parsing starts.
    """
    upgrade_warehouse(home)
    source = str(source)
    if not source.strip():
        raise FirError(f"The source is empty. {_SOURCE_HINT}")
    is_url = source.lower().startswith(("http://", "https://"))
    remote_datasets = [
        dataset for dataset in load_datasets() if is_url or dataset.source_name == source
    ]

    def download_dataset(dataset: Dataset) -> tuple[list[CacheEntry], list[str]]:
        url, loaded_files = source if is_url else dataset.url, list_loaded_files(home)
        cache = HttpCache(url, home.downloads, dataset.title, progress)
        with translate_write_errors(home), closing(cache):
            return dataset.download(
                Downloader(cache, runner, loaded_files, early_release, reissues)
            )

    if remote_datasets:
        entries, notes = merge_results(remote_datasets, download_dataset)
        listing = runner.run(
            "Fetch the workbooks", _list_downloads, entries, notes, source, home, early_release
        )
    elif source == "demo":
        directory = runner.run("Simulate the workbooks", _simulate_datasets, home)
        listing = runner.run("Fetch the workbooks", _list_simulated, directory, home)
    else:
        listing = runner.run("Fetch the workbooks", _list_local, source, home, early_release)
    for note in listing.notes:
        on_note(note)
    new_files = runner.run("Compare checksums", _select_new_files, listing, home)
    validate_gate_names(override_gates)
    with _invalidate_downloads_on_error(new_files):
        parsed_files = runner.map("Parse", parse_file, new_files)
        return load_files(parsed_files, home, override_gates=override_gates, runner=runner)


def load_files(
    parsed_files: Sequence[ParsedFile],
    home: Home,
    *,
    override_gates: Collection[str] = (),
    runner: StageRunner = _DEFAULT_RUNNER,
) -> IngestResult:
    """Load, build, check and publish in one transaction."""
    if not parsed_files:
        with connect(home) as db:
            return _summarize_changes(db, read_loaded_files(db))
    _validate_simulated_flags(parsed_files, home)
    with begin_transaction(home, load_catalog()) as transaction:
        previous_files = read_loaded_files(transaction.db)
        # A concurrent run may have loaded some of the files since they were selected.
        new_files = [parsed for parsed in parsed_files if is_new(parsed.workbook, previous_files)]
        if new_files:
            transaction = runner.run("Load the raw tables", _load_raw, transaction, new_files)
            transaction = runner.run("Build the models", _build_models, transaction)
            transaction = runner.run("Run the checks", _run_checks, transaction, override_gates)
        return runner.run(
            "Publish the warehouse", _publish_files, transaction, new_files, previous_files, home
        )


def _simulate_datasets(home: Home) -> Path:
    if not home.demo:
        raise FirError(
            f"Simulated data cannot go into {home.directory}: use Home(root, demo=True)."
        )
    if home.warehouse.exists() and not home.simulated.exists():
        with connect(home) as db:
            if db.execute("from raw.workbooks where not simulated").fetchone():
                raise FirError(
                    f"{home.directory} contains real data.",
                    t"Set {Option('home')} to another directory for the demo.",
                )
    with translate_write_errors(home):
        for dataset in load_datasets():
            dataset.simulate(home.simulated)
    return home.simulated


def _list_simulated(directory: Path, home: Home) -> Listing:
    files, notes = list_files(directory)
    return select_versions(files, notes, "demo", home, early_release=False, keep_corrections=False)


def _list_local(source: str, home: Home, early_release: bool) -> Listing:
    path = Path(source).expanduser().absolute()
    if not path.exists():
        raise FirError(f"{path} does not exist. {_SOURCE_HINT}", location=Location(str(path)))
    # Skip a home inside the source: it contains the demo and replaced versions.
    skip = {home.root}
    if path.resolve() == home.root:
        skip = {home.downloads, home.originals, home.reports, home.simulated.parent}
    files, notes = list_files(path, skip)
    early_release |= path.is_file() and all(file.release == "early" for file in files)
    # A source with a single file is an explicit request for that version.
    keep_corrections = len(files) > 1
    return select_versions(files, notes, source, home, early_release, keep_corrections)


def _list_downloads(
    entries: list[CacheEntry], notes: list[str], source: str, home: Home, early_release: bool
) -> Listing:
    files, notes = [], notes.copy()
    for entry in entries:
        try:
            entry_files, entry_notes = list_files(entry.path)
        except FirError:
            with suppress(OSError):
                invalidate_entry(entry.path)
            raise
        for file in entry_files:
            origin = file.origin.replace(str(entry.path), entry.url)
            files.append(replace(file, origin=origin, download_path=entry.path))
        notes += [note.replace(str(entry.path), entry.url) for note in entry_notes]
    with _invalidate_downloads_on_error(files):
        files = deduplicate_files(files)
    return select_versions(files, notes, source, home, early_release, keep_corrections=True)


def _select_new_files(listing: Listing, home: Home) -> list[SourceFile]:
    loaded_files = list_loaded_files(home)
    return [file for file in listing.files if is_new(file, loaded_files)]


# The next three stages return the transaction, so that a run's graph shows their order.
def _load_raw(transaction: Transaction, parsed_files: list[ParsedFile]) -> Transaction:
    insert_files(transaction.db, parsed_files)
    return transaction


def _build_models(transaction: Transaction) -> Transaction:
    build_models(transaction.db)
    return transaction


def _run_checks(transaction: Transaction, override_gates: Collection[str]) -> Transaction:
    run_checks(transaction.db, override_gates)
    return transaction


def _publish_files(
    transaction: Transaction,
    parsed_files: list[ParsedFile],
    previous_files: list[LoadedFile],
    home: Home,
) -> IngestResult:
    for file in (parsed.workbook for parsed in parsed_files):
        write_atomically(home.get_original_path(file.name, file.sha256), file.content)
    result = _summarize_changes(transaction.db, previous_files)
    transaction.commit()
    return result


@contextmanager
def _invalidate_downloads_on_error(files: list[SourceFile]) -> Iterator[None]:
    """Invalidate the downloads that an error refers to or, if there are none, those of all `files`.

    A site may repair or withdraw a file without changing its ETag or modification time.
    """
    try:
        yield
    except FirError as error:
        origin = error.location and error.location.file
        years = error.years if isinstance(error, GateError) else set()
        invalid_files = [file for file in files if file.origin == origin or file.year in years]
        with suppress(OSError):  # report the original error
            for path in filter(None, {file.download_path for file in invalid_files or files}):
                invalidate_entry(path)
        raise


def _validate_simulated_flags(parsed_files: Sequence[ParsedFile], home: Home) -> None:
    for parsed in parsed_files:
        origin = parsed.workbook.origin
        if parsed.simulated and not home.demo:
            raise FirError(
                f"{origin} is simulated, and cannot be loaded as real data.",
                t"For the demo, set {Option('source', 'demo')}.",
                location=Location(origin),
            )
        if home.demo and not parsed.simulated:
            raise FirError(
                f"{origin} is not simulated, and cannot be loaded into the demo in "
                f"{home.directory}.",
                t"Set {Option('home', str(home.root))}.",
                location=Location(origin),
            )


def _summarize_changes(db: DuckDBPyConnection, previous_files: list[LoadedFile]) -> IngestResult:
    current_files = read_loaded_files(db)
    current_ids = {file.workbook_id for file in current_files}
    last_previous_id = max((file.workbook_id for file in previous_files), default=0)
    return IngestResult(
        loaded=[file for file in current_files if file not in previous_files],
        replaced=[file for file in previous_files if file.workbook_id not in current_ids],
        revisions=db.sql(f"from revisions where workbook_id > {last_previous_id}").pl(),
        checks=read_checks(db),
    )
