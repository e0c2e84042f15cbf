"""Join a user's file of variables to the filings by its keys."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from duckdb import DuckDBPyConnection

from fir.errors import FirError, Location
from fir.io.table_reader import read_table
from fir.study.analysis_output import ResultPart
from fir.warehouse.geography import match_counties, match_states

FILING_KEY = ["utility_id", "state", "year"]
# Each key's accepted headers, normalized by `_normalize_header`. They include EIA's.
KEY_HEADERS = {
    "utility_id": ("utilityid", "utilitynumber", "utilityideia", "eiaid"),
    "state": ("state", "statecode", "statename"),
    "county": ("county", "countyname"),
    "year": ("year", "datayear"),
}
_YES_NO = {"yes": 1, "y": 1, "true": 1, "no": 0, "n": 0, "false": 0}


class FileMatch(ResultPart):
    """`matched` of the file's `rows` match a filing, and they cover `filings` filings."""

    name: str
    keyed_by: tuple[str, ...]
    variables: tuple[str, ...]
    rows: int
    matched: int
    filings: int


@dataclass(frozen=True)
class JoinedFile:
    values: pl.DataFrame  # the key and the variables of each matched filing
    match: FileMatch
    unmatched: pl.DataFrame  # file, the raw keys, and the key that is unknown


def join_file(
    db: DuckDBPyConnection,
    filings: pl.DataFrame,
    file: str,
    columns: Mapping[str, str],
    optional: Collection[str] = (),
) -> JoinedFile:
    """Read the variables of `columns` (name: header), and those of `optional` that exist.

    A file keyed by county gives each filing the mean over its counties that have a value.
    """
    table = read_table(file, list(columns.values()), all_columns=True).frame
    headers = {_normalize_header(header): header for header in reversed(table.columns)}
    optional_keys = {name: _normalize_header(name) for name in optional}
    columns = {n: headers[key] for n, key in optional_keys.items() if key in headers} | {**columns}
    raw_keys = table.select(
        pl.col(header).cast(pl.String).str.strip_chars().str.strip_suffix(".0").alias(key)
        for key, header in _find_key_headers(file, headers).items()
    )
    keys = raw_keys.columns
    values = [_parse_values(table[header]).alias(name) for name, header in columns.items()]
    entries = _normalize_keys(db, raw_keys).hstack(values)
    _validate_unique_keys(file, entries, keys)
    filing_keys = filings.select(FILING_KEY)
    if "county" in keys:
        filing_keys = _join_counties(db, filing_keys, file, entries.select(list(columns)))
    matched = filing_keys.join(entries.unique(), on=keys)
    unmatched = _find_unmatched_rows(raw_keys, entries, filing_keys)
    unmatched = unmatched.select(pl.lit(Path(file).name).alias("file"), "*")
    if matched.is_empty():
        examples = map(_format_keys, raw_keys.head(1).to_dicts())
        example = "".join(f", such as the one with {text}" for text in examples)
        raise _build_file_error(
            file,
            f"no row matches a filing{example}. Use EIA's utility number, a state's code or "
            "name, a county's name, and years that are loaded.",
        )
    if "county" in keys:
        means = matched.sort(*FILING_KEY, "county").group_by(FILING_KEY, maintain_order=True)
        matched = means.agg(pl.col(list(columns)).mean().round(12))
    match = FileMatch(
        name=Path(file).name,
        keyed_by=tuple(keys),
        variables=tuple(columns),
        rows=table.height,
        matched=table.height - unmatched.height,
        filings=matched.height,
    )
    return JoinedFile(matched.select(*FILING_KEY, *columns), match, unmatched)


def _build_file_error(file: str, problem: str) -> FirError:
    return FirError(f"{file}: {problem}", location=Location(file))


def _normalize_header(header: str) -> str:
    return re.sub(r"[\W_]", "", header.casefold())


def _find_key_headers(file: str, headers: Mapping[str, str]) -> dict[str, str]:
    key_headers = {
        key: headers[matches[0]]
        for key, spellings in KEY_HEADERS.items()
        if (matches := [spelling for spelling in spellings if spelling in headers])
    }
    if not key_headers:
        raise _build_file_error(
            file, "it has no key. Name a column utility_id, state, county or year."
        )
    if "county" in key_headers and "state" not in key_headers:
        raise _build_file_error(file, "county names repeat across states. Add a column state.")
    return key_headers


def _normalize_keys(db: DuckDBPyConnection, raw_keys: pl.DataFrame) -> pl.DataFrame:
    """Convert the keys to the warehouse's spelling; null if unrecognized."""
    numbers = [key for key in ("utility_id", "year") if key in raw_keys.columns]
    keys = raw_keys.with_columns(pl.col(numbers).cast(pl.Int64, strict=False))
    if "state" in keys.columns:
        keys = keys.with_columns(state=match_states(db, keys["state"]))
    if "county" in keys.columns:
        keys = keys.with_columns(county=match_counties(db, keys["state"], keys["county"]))
    return keys


def _parse_values(column: pl.Series) -> pl.Series:
    """Numbers as floats, yes and no as 1 and 0, and anything else as text."""
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        return column.cast(pl.Float64).replace([float("inf"), float("-inf")], None).fill_nan(None)
    text = column.cast(pl.String).str.strip_chars()
    booleans = text.str.to_lowercase().replace_strict(
        _YES_NO, default=None, return_dtype=pl.Float64
    )
    return booleans if booleans.null_count() == text.null_count() else text


def _validate_unique_keys(file: str, entries: pl.DataFrame, keys: list[str]) -> None:
    distinct = entries.drop_nulls(keys).unique(maintain_order=True).select(keys)
    for repeated in distinct.filter(distinct.is_duplicated()).head(1).to_dicts():
        others = " or ".join(key for key in KEY_HEADERS if key not in keys)
        alternative = f", or name the distinguishing column {others}" if others else ""
        raise _build_file_error(
            file, f"rows with {_format_keys(repeated)} differ. Keep one{alternative}."
        )


def _join_counties(
    db: DuckDBPyConnection, filings: pl.DataFrame, file: str, values: pl.DataFrame
) -> pl.DataFrame:
    if texts := [column.name for column in values if column.dtype == pl.String]:
        raise _build_file_error(file, f"{texts[0]} holds text, which has no mean over counties.")
    query = "select distinct utility_id, state, year, county from service_territories"
    territories = db.sql(query).pl()
    if territories.is_empty():
        raise _build_file_error(
            file, "its county key needs the Service_Territory workbooks. Ingest them."
        )
    return filings.join(territories, on=FILING_KEY)


def _find_unmatched_rows(
    raw_keys: pl.DataFrame, entries: pl.DataFrame, filing_keys: pl.DataFrame
) -> pl.DataFrame:
    """The rows that match no filing, each with the first key, if any, that no filing has."""
    keys = raw_keys.columns
    is_present = {key: pl.col(key).is_in(filing_keys[key].unique().to_list()) for key in keys}
    unknown = pl.coalesce(pl.when(~is_present[k].fill_null(False)).then(pl.lit(k)) for k in keys)
    indexed = entries.select(keys).with_row_index()
    unmatched = indexed.join(filing_keys, on=keys, how="anti").sort("index")
    return raw_keys[unmatched["index"]].with_columns(unknown=unmatched.select(unknown).to_series())


def _format_keys(keys: Mapping[str, object]) -> str:
    return ", ".join(f"{key} {value}" for key, value in keys.items())
