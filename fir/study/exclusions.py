"""Match a user's file of excluded filings."""

import re

import polars as pl

from fir.errors import FirError, Location
from fir.io.table_reader import read_table


def match_exclusions(rows: pl.DataFrame, file: str) -> pl.Series:
    """The mask of the `rows` that `file` lists. A blank state or year matches any."""
    if not file:
        return pl.repeat(False, rows.height, eager=True)
    entries = _read_entries(file).with_row_index("entry")
    keys = [key for key in ("state", "year") if key in entries.columns]
    matches = (
        rows.select(pl.col("utility_id", *keys).cast(pl.String))
        .with_row_index("row")
        .join(entries, on="utility_id", suffix="_listed")
        .filter(True, *((pl.col(key) == pl.col(f"{key}_listed")).fill_null(True) for key in keys))
    )
    # Reject unmatched entries: a typo would otherwise silently keep the filing.
    for entry in entries.join(matches, on="entry", how="anti").drop("entry").head(1).to_dicts():
        description = ", ".join(f"{key} {value}" for key, value in entry.items() if value)
        raise FirError(
            f"{file}: no filing matches the entry with {description or 'no utility_id'}. Use "
            "EIA's utility number, a two-letter state and a loaded year, or remove the entry.",
            location=Location(file),
        )
    return pl.int_range(rows.height, eager=True).is_in(matches["row"].to_list())


def _read_entries(file: str) -> pl.DataFrame:
    table = read_table(file, ["utility_id"], all_columns=True).frame
    columns = {"utility_id": "utility_id"}
    for key in ("state", "year"):  # also matches EIA's header "Data Year"
        candidates = [name for name in table.columns if key in re.split("[^a-z]", name.lower())]
        if len(candidates) > 1:
            message = f"{file}: {' and '.join(candidates)} could each be the {key}. Keep one."
            raise FirError(message, location=Location(file))
        if candidates:
            columns[key] = candidates[0]
    return table.select(
        pl.col(name).cast(pl.String).str.strip_suffix(".0").str.to_uppercase().alias(key)
        for key, name in columns.items()
    )
