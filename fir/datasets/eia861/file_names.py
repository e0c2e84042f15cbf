"""Parse a file name into a workbook's kind and year, or the reason that the file is skipped."""

import re
from difflib import get_close_matches

from fir.datasets.eia861.headers import normalize_label
from fir.datasets.eia861.layouts import FIRST_YEAR, WORKBOOKS

CSV_SUFFIXES = (".csv", ".tsv")
_SUPPORTED_SUFFIXES = (".xls", ".xlsx", ".xlsm", *CSV_SUFFIXES)
_OTHER_SUFFIXES = (".xlsb", ".xltx", ".ods", ".numbers", ".txt", ".parquet", ".xml", ".gz", ".7z")
_SECONDARY_SHEETS = re.compile(r"\b(territories?|state totals|decoupled)\b")
_KINDS = {normalize_label(kind): kind for kind in WORKBOOKS}


def identify_workbook(name: str) -> tuple[str, int] | None:
    """The kind and year of the workbook `name`, or None if the file is not read."""
    kind, year = _parse_kind(name), _parse_year(name)
    is_supported = name.lower().endswith(_SUPPORTED_SUFFIXES) and not _is_ignored(name)
    return (kind, year) if kind and year and is_supported and not get_skip_reason(name) else None


def get_skip_reason(name: str) -> str | None:
    """Why a file that is named like a workbook is skipped, and how to correct that."""
    lowercase, year = name.lower(), _parse_year(name)
    if _is_ignored(name) or not lowercase.endswith(_SUPPORTED_SUFFIXES + _OTHER_SUFFIXES):
        return None
    if not _parse_kind(name):
        stem = re.sub(r"[^a-z]+", " ", lowercase.rpartition(".")[0]).strip()
        matches = get_close_matches(stem, _KINDS, 1, cutoff=0.8)
        matches += [words for words in _KINDS if stem.split()[:1] == words.split()[:1] and year]
        return f"if it is {_KINDS[matches[0]]}, give it that name" if matches else None
    if not lowercase.endswith(_SUPPORTED_SUFFIXES):
        return "only .xlsx, .xls and .csv files are read, so save it as one of them"
    if not year:
        return "its name needs its year, as in Reliability_2024.xlsx"
    if year < FIRST_YEAR:
        return f"years before {FIRST_YEAR} are not read"
    if lowercase.endswith(CSV_SUFFIXES) and _SECONDARY_SHEETS.search(_split_words(name)):
        return "of a workbook saved as CSV, only the sheet of the states is read"
    return None


def _is_ignored(name: str) -> bool:
    """Hidden files, Excel lock files and Sales_Ult_Cust_CS (customer-sited generation)."""
    return name.startswith((".", "~$")) or "cs" in _split_words(name).split()


def _split_words(name: str) -> str:
    return normalize_label(re.sub(r"(\d+)", r" \1 ", name))


def _parse_kind(name: str) -> str | None:
    return next((kind for words, kind in _KINDS.items() if words in _split_words(name)), None)


def _parse_year(name: str) -> int | None:
    year = re.search(r"\b20\d\d\b", _split_words(name))
    return int(year[0]) if year else None
