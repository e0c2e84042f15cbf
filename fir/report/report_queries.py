"""The queries that a report's pages run on the warehouse, and the types of their results."""

from dataclasses import dataclass, fields
from functools import cached_property

import polars as pl
from duckdb import DuckDBPyConnection

from fir.errors import Command, FirError
from fir.report.measures import VIEW_KEY

NATION = "US"
OWNERSHIP_LABELS = {
    "Investor Owned": "Investor-owned",
    "State": "State-owned",
    "Political Subdivision": "Political subdivision",
    "Retail Power Marketer": "Retail marketer",
}
FILING_KEY = ["utility_id", "state", "year"]
_UTILITY_KEY = pl.format("{}-{}", "utility_id", "state")
_IS_FILED_YEAR = "year in (select year from utility_years)"
QUERIES = {
    "filings": "select filed.*, state_name, region, size, storm_share from utility_years as filed "
    "join states using (state) join utility_sizes using (utility_id, state, year) "
    "left join storm_shares using (utility_id, state, year) order by utility_id, state, year",
    "state_years": "select area.*, state_name from state_years as area join states using (state) "
    f"where {_IS_FILED_YEAR} order by state, year",
    "national_years": f"from national_years where {_IS_FILED_YEAR} order by year",
    "flags": "from flags",
    "mergers": "from mergers",
    "simulated_workbooks": "from workbooks where simulated",
    "area_trends": "from area_trends",
    "state_ranks": "select *, measure[7:] as events from state_ranks",
    "utility_trends": "from utility_trends where year = ?",
    "area_costs": "from results.area_costs where run_id = ?",
    "cost_rates": "from results.cost_rates where run_id = ?",
    "filing_flags": "select utility_id, state, year, label, doubtful, evidence "
    "from filing_flags join flags using (flag)",
    "flags_by_filing": "select utility_id, state, year, string_agg(flag || ' (' || evidence || "
    "')', '; ' order by flag) as flags from filing_flags group by all",
    "doubtful_state_indices": "from state_indices where doubtful",
    "rejected_data_rows": "from rejected_rows where is_data",
}


@dataclass(frozen=True)
class Records:
    utility_years: pl.DataFrame  # plus key, state_name, region, size, storm_share and doubtful
    state_years: pl.DataFrame  # plus state_name
    national_years: pl.DataFrame
    flags: pl.DataFrame
    mergers: pl.DataFrame
    simulated: bool

    @cached_property
    def years(self) -> range:
        filed_years = self.utility_years["year"].unique().to_list()
        return range(min(filed_years), max(filed_years) + 1)

    @property
    def year(self) -> int:
        return self.years[-1]

    @property
    def source(self) -> str:
        if self.simulated:
            return "Simulated data: the utilities and figures are invented."
        span = f"{self.years[0]} to {self.year}" if len(self.years) > 1 else self.year
        return f"Source: U.S. Energy Information Administration, Form EIA-861, {span}."

    @cached_property
    def area_years(self) -> pl.DataFrame:
        """One row per area and year, for any standard: the nation, then the states by name."""
        nation = self.national_years.with_columns(
            state=pl.lit(NATION), state_name=pl.lit("United States")
        )
        states = self.state_years.sort("state_name", "year")
        return pl.concat([nation, states], how="diagonal_relaxed").filter(standard="any")


@dataclass(frozen=True)
class Provenance:
    """The warehouse's tables of the same names."""

    workbooks: pl.DataFrame
    checks: pl.DataFrame
    reconciliation: pl.DataFrame
    revisions: pl.DataFrame
    rejected_rows: pl.DataFrame


def run_query(db: DuckDBPyConnection, name: str, *parameters: object) -> pl.DataFrame:
    return db.sql(QUERIES[name], params=list(parameters)).pl()


def read_records(db: DuckDBPyConnection) -> Records:
    filings = run_query(db, "filings")
    if filings.is_empty():
        raise FirError(
            "The warehouse has no final Reliability workbook.",
            t"Load one with {Command('ingest')}.",
        )
    filings = filings.rename({"is_doubtful": "doubtful"}).with_columns(
        key=_UTILITY_KEY,
        utility_name=pl.coalesce("utility_name", pl.format("Utility {}", "utility_id")),
        ownership=pl.col("ownership").replace(OWNERSHIP_LABELS),
    )
    names = "state_years", "national_years", "flags", "mergers"
    is_simulated = run_query(db, "simulated_workbooks").height > 0
    return Records(filings, **{name: run_query(db, name) for name in names}, simulated=is_simulated)


def read_provenance(db: DuckDBPyConnection) -> Provenance:
    return Provenance(*(db.table(field.name).pl() for field in fields(Provenance)))


def read_utility_trends(db: DuckDBPyConnection, year: int) -> pl.DataFrame:
    return run_query(db, "utility_trends", year).with_columns(key=_UTILITY_KEY, view=VIEW_KEY)
