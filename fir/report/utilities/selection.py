"""A set of utilities to build scorecards for, and their rows in the warehouse."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import polars as pl
from duckdb import DuckDBPyConnection, SQLExpression

from fir.report.report_queries import Records
from fir.report.study import words
from fir.report.utilities.directory import Directory
from fir.study.runs import Study
from fir.utility.proposal import Proposal
from fir.utility.rates import read_rates
from fir.warehouse.inventory import describe_missing_files
from fir.warehouse.sql_files import load_queries

CHOSEN_PEERS = "Chosen peers"


@dataclass(frozen=True)
class Selection:
    """One utility, a state's, or all. Every per-utility frame has a `key` column."""

    directory: Directory
    study: Study | None
    keys: Sequence[str]
    year: int | None = None  # by default, each utility's last
    chosen_peers: Sequence[str] = ()  # keys, including the utility's own
    proposal: Proposal | None = None
    in_report: Sequence[str] = ()  # the keys of the enclosing report, which can be linked to

    @property
    def is_brief(self) -> bool:
        """Whether to omit the longest details, as a report does to limit its size."""
        return bool(self.in_report)

    @property
    def db(self) -> DuckDBPyConnection:
        return self.directory.db

    @property
    def records(self) -> Records:
        return self.directory.records

    @cached_property
    def filings(self) -> pl.DataFrame:
        return self.records.utility_years.filter(pl.col("key").is_in(self.keys))

    @cached_property
    def current(self) -> pl.DataFrame:
        """Each utility's filing for its scorecard's year, in `keys` order, with its newest name."""
        filings = self.filings.filter(year=self.year) if self.year else self.filings
        newest = self.directory.latest_filings.select(
            "key", "utility_name", "filed_names", last_year="year"
        )
        return (
            pl.DataFrame({"key": self.keys}, {"key": pl.String})
            .join(filings.unique("key", keep="last"), on="key", maintain_order="left")
            .drop("utility_name")
            .join(newest, on="key", maintain_order="left")
        )

    @property
    def name(self) -> str:
        """The name of the first utility."""
        return str(self.current["utility_name"][0])

    @property
    def unit(self) -> tuple[int, str]:
        """The id and state of the first utility."""
        return self.current["utility_id", "state"].row(0)

    @property
    def mergers(self) -> pl.DataFrame:
        return self.records.mergers.join(self.current["key", "utility_id"], on="utility_id")

    @property
    def rates_path(self) -> Path | None:
        return self.proposal.rates if self.proposal else None

    @cached_property
    def rates(self) -> pl.DataFrame:
        """The user's interruption costs, else the study's, else the built-in ones."""
        stored = self.read_result("cost_rates")
        return read_rates(self.rates_path) if self.rates_path or stored.is_empty() else stored

    @property
    def notices(self) -> list[str]:
        """Warnings to print first where there is no report banner."""
        study = self.study
        notices = [
            self.records.simulated and self.records.source,
            study and not study.is_main and words.format_caption(study),
            study and words.format_stale_warning(study),
        ]
        return [notice for notice in notices if notice]

    def filter_year(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.join(self.current["key", "year"], on=["key", "year"], maintain_order="left")

    def join_names(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.join(self.current["key", "utility_name"], on="key", maintain_order="left")

    def read_mart(self, name: str, *, current_year: bool = False) -> pl.DataFrame:
        source = self._get_mart_source(name)
        if current_year:
            years = f"(select utility_id, state, {self.year or 'last_year'} as year from filers)"
            source += f" semi join {years} using (utility_id, state, year)"
        return self._read_cached(source)

    def read_result(self, name: str, where: str = "true") -> pl.DataFrame:
        """Read the study's rows of `results.<name>`; empty if there is no study."""
        return self._read_cached(f"{self._get_run_source(name)} and {where}").drop("run_id")

    def has_result(self, name: str) -> bool:
        """Whether the study has rows there for any utility."""
        return bool(self.db.sql(f"from {self._get_run_source(name)} limit 1").fetchall())

    @cached_property
    def ingest_hints(self) -> list[str]:
        return describe_missing_files(self.db)

    def _get_run_source(self, name: str) -> str:
        return f"results.{name} where run_id = '{self.study.run_id if self.study else ''}'"

    @cached_property
    def _read_cached(self) -> Callable[[str], pl.DataFrame]:
        return cache(self._read_rows)  # several sections read the same tables

    def _read_rows(self, source: str) -> pl.DataFrame:
        rows = self.db.sql(f"from {source}")
        if "utility_id" not in rows.columns:
            return rows.pl()
        if len(self.keys) < self.directory.latest_filings.height:
            ids = ", ".join(map(str, self.current["utility_id"].unique()))
            rows = rows.filter(SQLExpression(f"utility_id in ({ids})"))
        keys = self.current["utility_id", "state", "key"]
        return rows.pl().join(keys, on=["utility_id", "state"], maintain_order="left")

    def _get_mart_source(self, name: str) -> str:
        """Return the SQL source of mart `name`, with the chosen peers as one more peer group."""
        if not (self.chosen_peers and name.startswith("peer_")):
            return name
        [query] = (query.text for query in load_queries("marts") if query.name == name)
        chosen_group = f"""
            select utility_id, state, year, 0 as closeness, '{CHOSEN_PEERS}' as peer_group
            from utility_years where utility_id || '-' || state in {tuple(self.chosen_peers)}
        """
        source = "peer_groups" if name == "peer_groups" else f"({query})"
        return f"(from {name} union all (with peer_groups as ({chosen_group}) from {source}))"
