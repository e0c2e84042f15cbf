"""The directory of utilities, searchable by name, id or county."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl
from duckdb import DuckDBPyConnection

from fir.errors import FirError
from fir.report.report_queries import Records
from fir.report.utilities.name_matching import Entry, Match, match_query

KEY = pl.format("{}-{}", "utility_id", "state")
MAX_CANDIDATES = 25

# Each utility's counties in the newest year. The ids 88888 and 99999 are placeholders.
_TERRITORIES_QUERY = """
    select utility_id, state, min(utility_name) as utility_name,
        list(county order by county) as counties
    from service_territories
    where year = (select max(year) from service_territories) and utility_id not in (88888, 99999)
    group by all
    order by all
"""


@dataclass(frozen=True)
class Directory:
    db: DuckDBPyConnection
    records: Records

    @cached_property
    def latest_filings(self) -> pl.DataFrame:
        """Each key's last filing, with `filed_names`. Sorted by year and size, descending."""
        filings = self.records.utility_years
        names = filings.group_by("key").agg(
            filed_names=pl.col("utility_name").reverse().unique(maintain_order=True)
        )
        return (
            filings.unique("key", keep="last")
            .join(names, on="key")
            .sort("year", "customers", "key", descending=[True, True, False], nulls_last=True)
        )

    @cached_property
    def other_names(self) -> pl.DataFrame:
        """The rows of utility_names, by key. Simulated data has only the user's names."""
        names = self.db.sql("select * replace (upper(state) as state) from utility_names").pl()
        if self.records.simulated:
            names = names.filter(pl.col("source") != "model-labelled")
        return (
            names.join(self._utilities, on="utility_id", suffix="_served", maintain_order="left")
            .filter(pl.col("state").is_null() | (pl.col("state") == pl.col("state_served")))
            .select("key", "name", "kind", "source")
        )

    @cached_property
    def states(self) -> dict[str, str]:
        return dict(self.db.sql("select state, state_name from states").fetchall())

    @cached_property
    def entries(self) -> list[Entry]:
        """The utilities with a scorecard, in list order, then those with only a territory."""
        aliases = self.other_names.group_by("key").agg(aliases="name")
        rows = self._utilities.join(aliases, on="key", how="left", maintain_order="left").select(
            "key",
            names=pl.concat_list("filed_names", pl.col("aliases").fill_null([])),
            counties=pl.col("counties").fill_null([]),
            has_scorecard="has_scorecard",
        )
        return list(map(Entry._make, rows.iter_rows()))

    @cached_property
    def _utilities(self) -> pl.DataFrame:
        territories = self.db.sql(_TERRITORIES_QUERY).pl().with_columns(key=KEY)
        filers = self.latest_filings.select(
            "key", "utility_id", "state", "filed_names", has_scorecard=True
        ).join(territories["key", "counties"], on="key", how="left", maintain_order="left")
        others = territories.join(filers, on="key", how="anti", maintain_order="left")
        others = others.drop_nulls("utility_name").with_columns(
            filed_names=pl.concat_list("utility_name"), has_scorecard=False
        )
        return pl.concat([filers, others.select(filers.columns)], how="vertical_relaxed")

    def match(self, query: str, state: str | None = None) -> Match:
        entries = [entry for entry in self.entries if state in (None, entry.state)]
        return match_query(entries, self.states, query)

    def find(self, query: str, state: str | None = None) -> list[str]:
        """Return the keys, one per state, of the utility that `query` identifies unambiguously."""
        kind, entries = self.match(query, state)
        if not entries:
            where = f" in {self.states[state]}" if state else ""
            raise FirError(
                f"No utility{where} matches '{query}'. Try a part of its name, its EIA id, or "
                "its county, such as 'Wayne County MI'."
            )
        if kind != "sure":
            raise FirError("\n".join(self._format_candidates(query, entries)))
        if not entries[0].has_scorecard:
            raise FirError(
                f"{entries[0].names[0]} ({entries[0].key}) files no reliability figures with EIA, "
                "so it has no scorecard. EIA does not collect them from the smallest utilities."
            )
        return [entry.key for entry in entries]

    def _format_candidates(self, query: str, entries: list[Entry]) -> list[str]:
        filings = self.latest_filings["key", "customers", "year"].rows_by_key("key", unique=True)

        def describe_entry(entry: Entry) -> str:
            if not entry.has_scorecard:
                return " (no reliability figures)"
            customers, year = filings[entry.key]
            if year < self.records.year:
                return f" (last filed for {year})"
            return f" ({customers:,} customers)" if customers else ""

        is_single = len({entry.utility_id for entry in entries}) == 1
        omitted_count = len(entries) - MAX_CANDIDATES
        return [
            f"No utility is named '{query}'. If you mean this one, give its id:"
            if is_single
            else f"'{query}' matches several utilities. Give an id, a state or more of the name:",
            *(f"  {e.key:<9} {e.names[0]}{describe_entry(e)}" for e in entries[:MAX_CANDIDATES]),
            *([f"  and {omitted_count:,} more"] if omitted_count > 0 else []),
        ]
