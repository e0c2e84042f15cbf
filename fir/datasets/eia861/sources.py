"""Find EIA-861 workbooks by name in a directory, a zip or a single file, without parsing them."""

import hashlib
import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from fir.datasets.eia861.file_names import get_skip_reason, identify_workbook
from fir.datasets.eia861.headers import normalize_label
from fir.datasets.eia861.layouts import FIRST_YEAR, WORKBOOKS
from fir.datasets.interface import NoFilesError
from fir.errors import FirError, Location, Option
from fir.io.encoding import decode_text
from fir.io.source_files import SourceFile, validate_size

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeDecodeError)
CSV_LABEL = re.compile(r'(?i)utility[\s_]*number\s*?"? *(?P<separator>[,;\t|])')

type ScanResult = SourceFile | str  # a workbook, or a note on a skipped file that resembles one


def list_workbooks(path: Path, skip: Collection[Path] = ()) -> tuple[list[SourceFile], list[str]]:
    """The workbooks at `path`, and a note on each skipped file that resembles one."""
    try:
        files = [path] if path.is_file() else sorted(_walk_files(path, skip))
        results = [result for file in files for result in _scan_file(file)]
    except OSError as error:
        origin = str(error.filename or path)
        raise FirError(
            f"{origin} cannot be read: {error.strerror}.", location=Location(origin)
        ) from error
    workbooks = [result for result in results if isinstance(result, SourceFile)]
    notes = [result for result in results if isinstance(result, str)]
    if not workbooks:
        message = (
            f"{path} holds no EIA-861 workbook of {FIRST_YEAR} or later. A workbook is identified "
            f"by its name, such as Reliability_2024.xlsx: one of {', '.join(WORKBOOKS)}, then its "
            "year."
        )
        raise NoFilesError(
            "\n".join([message, *notes[:10]]),
            t"To use simulated data, set {Option('source', 'demo')}.",
            location=Location(str(path)),
        )
    return workbooks, notes


def validate_zip(archive: zipfile.ZipFile, origin: str) -> None:
    """Reject a zip that exceeds the size limit uncompressed, or has a path-traversing member."""
    validate_size(sum(member.file_size for member in archive.infolist()), origin)
    for name in archive.namelist():
        member_path = _parse_member_path(name)
        if member_path.is_absolute() or ".." in member_path.parts:
            raise FirError(
                f"{origin} has a member that points outside the zip ({name!r}). Download it again.",
                location=Location(origin),
            )


def _walk_files(directory: Path, skip: Collection[Path]) -> Iterator[Path]:
    for entry in directory.iterdir():
        if entry.name.startswith(".") or entry.resolve() in skip:
            continue
        if not entry.is_dir():
            yield entry
        elif not directory.resolve().is_relative_to(entry.resolve()):  # avoid symlink cycles
            yield from _walk_files(entry, skip)


def _scan_file(path: Path) -> list[ScanResult]:
    origin = str(path)
    try:
        if _is_zip(path.name):
            return list(_scan_zip(path, origin))
        if not identify_workbook(path.name):
            return _explain_skip(path.name, origin)
        validate_size(path.stat().st_size, origin)
        return [_make_workbook(path.name, origin, path.read_bytes())]
    except ZIP_ERRORS as error:
        raise FirError(
            f"{path} is not a valid zip ({error}). Download it again.", location=Location(origin)
        ) from error


def _scan_zip(file: Path | io.BytesIO, origin: str) -> Iterator[ScanResult]:
    """Scan a zip in memory, including one level of nested zips."""
    with zipfile.ZipFile(file) as archive:
        selected_members = {}
        for member in archive.infolist():
            name = _parse_member_path(member.filename).name
            if identify_workbook(name) or (_is_zip(name) and isinstance(file, Path)):
                selected_members[member] = name
            elif not member.is_dir():
                yield from _explain_skip(name, f"{origin}!{member.filename}")
        if selected_members:
            validate_zip(archive, origin)
        total_bytes = 0
        for member, name in selected_members.items():
            member_origin, content = f"{origin}!{member.filename}", archive.read(member)
            nested = _scan_zip(io.BytesIO(content), member_origin) if _is_zip(name) else None
            for result in nested or [_make_workbook(name, member_origin, content)]:
                total_bytes += len(result.content) if isinstance(result, SourceFile) else 0
                validate_size(total_bytes, origin)
                yield result


def _parse_member_path(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/"))


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip") and not name.startswith(".")


def _explain_skip(name: str, origin: str) -> list[ScanResult]:
    reason = get_skip_reason(name)
    return [f"{origin} was passed over: {reason}."] if reason else []


def _make_workbook(name: str, origin: str, content: bytes) -> ScanResult:
    kind_and_year = identify_workbook(name)
    assert kind_and_year
    is_early = "early release" in normalize_label(name) or re.search(
        r"(?i)f861\d{4}er[^/]*\.zip!", origin
    )
    release = "early" if is_early else "final"
    checksum = hashlib.sha256(content).hexdigest()
    workbook = SourceFile(*kind_and_year, release, name, origin, checksum, content)
    if workbook.is_csv and not CSV_LABEL.search(decode_text(content)):
        return f"{origin} was passed over: it lacks EIA's header, with the label 'Utility Number'."
    return workbook
