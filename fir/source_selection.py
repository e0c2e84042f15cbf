"""Decide which of a source's files to load, and explain the ones that are skipped."""

from collections.abc import Iterable
from dataclasses import dataclass

from fir.datasets.registry import load_datasets
from fir.errors import FirError, Location, Message, Option
from fir.io.source_files import LoadedFile, SourceFile
from fir.store import connect
from fir.warehouse.home import Home


@dataclass(frozen=True)
class Listing:
    """At most one file per kind and year, and notes on the files that were skipped."""

    files: list[SourceFile]
    notes: list[Message]


def select_versions(
    files: list[SourceFile],
    notes: list[str],
    source: str,
    home: Home,
    early_release: bool,
    keep_corrections: bool,
) -> Listing:
    """With `keep_corrections`, skip the versions that a local file has replaced."""
    superseded = _find_superseded(files, home) if keep_corrections else []
    candidates = deduplicate_files(file for file in files if file not in superseded)
    selected = [file for file in candidates if early_release or file.release == "final"]
    option = Option("early_release")
    if candidates and not selected and not superseded:
        raise FirError(f"{source} has only early releases.", t"To load them, set {option}.")
    messages: list[Message] = [*notes]
    for year in sorted({file.year for file in candidates if file not in selected}):
        messages.append(t"The early release of {year} was left out; {option} loads it.")
    messages += _describe_gaps([*selected, *superseded])
    checksums = {file.sha256 for file in (*candidates, *superseded)}
    messages += [
        f"{file.origin} was passed over for the workbook of that year. To use it, ingest it alone."
        for file in files
        if file.is_csv and file.sha256 not in checksums
    ]
    messages += [
        f"{file.name} was left out, since a local file has replaced that issue. To go back to it, "
        f"ingest {home.get_original_path(file.name, file.sha256)}"
        for file in superseded
    ]
    return Listing(selected, messages)


def deduplicate_files(files: Iterable[SourceFile]) -> list[SourceFile]:
    """Drop copies, CSV exports of a listed workbook, and early releases that have a final one."""
    versions: dict[tuple[int, str, str], SourceFile] = {}
    for file in sorted(files, key=lambda file: file.is_csv):
        first = versions.setdefault((file.year, file.kind, file.release), file)
        if first.sha256 != file.sha256 and first.is_csv == file.is_csv:
            raise FirError(
                f"The source has two different versions of {file.kind} {file.year}: "
                f"{first.origin} and {file.origin}. Remove one, or ingest them separately, "
                "ending with the one to keep.",
                location=Location(file.origin),
            )
    return [
        file
        for (year, kind, release), file in sorted(versions.items())
        if release == "final" or (year, kind, "final") not in versions
    ]


def is_new(file: SourceFile, loaded_files: list[LoadedFile]) -> bool:
    """Whether loading `file` would change the warehouse. An early release replaces no final one."""
    return not any(
        (loaded.sha256 == file.sha256 and not loaded.partly_read)
        or (loaded.release, file.release) == ("final", "early")
        for loaded in loaded_files
        if (loaded.kind, loaded.year) == (file.kind, file.year)
    )


def _find_superseded(files: list[SourceFile], home: Home) -> list[SourceFile]:
    """The versions that a local file has replaced, unless that file has since been overwritten."""
    if not home.warehouse.exists():
        return []
    with connect(home) as db:
        replacements = db.sql(
            "select earlier.sha256, in_use.sha256, in_use.origin from raw.workbooks as earlier "
            "join workbooks as in_use using (kind, year, release) "
            "where earlier.sha256 <> in_use.sha256 and in_use.origin not ilike 'http%'"
        ).fetchall()
    checksums = {file.origin: file.sha256 for file in files}
    replaced = {old for old, new, origin in replacements if checksums.get(origin, new) == new}
    return [file for file in files if file.sha256 in replaced]


def _describe_gaps(files: list[SourceFile]) -> list[str]:
    """Report each kind that only some of its dataset's years have, which suggests a wrong name."""
    notes = []
    for dataset in load_datasets():
        years_by_kind = {
            kind.name: {file.year for file in files if file.kind == kind.name}
            for kind in dataset.file_kinds
        }
        all_years = set[int]().union(*years_by_kind.values())
        for kind in dataset.file_kinds:
            if kind.contents and (years := years_by_kind[kind.name]) and years != all_years:
                missing_years = ", ".join(map(str, sorted(all_years - years)))
                notes.append(f"The source has no {kind.name} workbook for {missing_years}.")
    return notes
