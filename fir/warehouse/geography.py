"""Match user-supplied state and county names to the warehouse's spellings."""

import polars as pl
from duckdb import DuckDBPyConnection

from fir.errors import FirError


def match_states(db: DuckDBPyConnection, names: pl.Series) -> pl.Series:
    """The code of each state, given by its code or name in any letter case; null if unknown."""
    codes = {"washingtondc": "DC", "virginislands": "VI"}
    states = db.sql("select state, state_name from states").pl()
    for spellings in states:
        codes |= dict(zip(_normalize_names(spellings), states["state"], strict=True))
    return _normalize_names(names).replace_strict(codes, default=None, return_dtype=pl.String)


def find_state(db: DuckDBPyConnection, name: str) -> str:
    """The code of a state that has filings, given by its code or its name."""
    code = match_states(db, pl.Series([name])).item()
    codes = db.sql("select distinct state from utility_years order by state").pl()["state"]
    if code not in codes.to_list():
        raise FirError(f"No filings are loaded for state '{name}'. Choose from {', '.join(codes)}.")
    return str(code)


def match_counties(db: DuckDBPyConnection, states: pl.Series, names: pl.Series) -> pl.Series:
    """Each county as `service_territories` spells it; null if its state has none of that name.

    An independent city matches without the word "City" where no county shares its name.
    """
    requested = pl.DataFrame({"state": match_states(db, states), "name": names.cast(pl.String)})
    spellings = (
        db.from_arrow(requested.unique().to_arrow()).select("*, county_key(name) as key").pl()
    )
    counties = db.sql("select state, county, county_key as key from counties").pl()
    cities = counties.with_columns(pl.col("key").str.strip_suffix("city"))
    candidates = pl.concat([counties, cities]).unique(["state", "key"], keep="first")
    matches = spellings.join(candidates, on=["state", "key"])
    matched = requested.join(matches, on=["state", "name"], how="left", maintain_order="left")
    return matched["county"].alias(names.name)


def _normalize_names(names: pl.Series) -> pl.Series:
    return names.cast(pl.String).str.to_lowercase().str.replace_all("[^a-z]", "")
