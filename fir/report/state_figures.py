"""The indices, trends and ranks of the states and the nation, by view and year."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import polars as pl
from duckdb import DuckDBPyConnection

from fir.indices import INDICES, Index
from fir.report.measures import VIEW_KEY, VIEWS, View
from fir.report.report_queries import NATION, Records, run_query
from fir.report.trends import format_csv_by_group

Row = dict[str, Any]
# The columns of state_ranks, each with the suffix that it gets after an index's name.
RANK_SUFFIXES = {
    "figure": "",
    "rank": "_rank",
    "ranked": "_of",
    "quartile": "_quartile",
    "doubtful": "_doubtful",
    "figure_without_doubtful": "_without_doubtful",
    "rank_without_doubtful": "_rank_without_doubtful",
}
# 1 in the years that a trend chart circles.
DOUBTFUL_MARKERS = {f"{i.name}_note": pl.when(f"{i.name}_doubtful").then(1) for i in INDICES}
_KEYS = ["state", "view", "year"]


@dataclass(frozen=True)
class StateFigures:
    """In each method, a `state` of None is the nation."""

    records: Records
    figures: pl.DataFrame  # one row per state (or the nation), view and year

    @classmethod
    def read(cls, db: DuckDBPyConnection, records: Records) -> Self:
        trends = run_query(db, "area_trends").with_columns(view=VIEW_KEY)
        ranks = run_query(db, "state_ranks").with_columns(view=VIEW_KEY)
        figures = (
            records.area_years.select("year", "state", "state_name")
            .join(pl.DataFrame({"view": [view.key for view in VIEWS]}), how="cross")
            .join(trends, on=_KEYS, how="left", maintain_order="left")
        )
        for name in (index.name for index in INDICES):
            index_ranks = ranks.filter(pl.col("measure").str.starts_with(name)).select(
                *_KEYS, **{name + suffix: column for column, suffix in RANK_SUFFIXES.items()}
            )
            # area_trends omits a figure that consists of zeros; tables show it, as EIA does.
            figures = figures.join(index_ranks, on=_KEYS, how="left", maintain_order="left")
            figures = figures.with_columns(pl.coalesce(name, f"{name}_right")).drop(f"{name}_right")
        return cls(records, figures)

    @cached_property
    def names(self) -> dict[str, str]:
        return dict(self.records.state_years.select("state", "state_name").unique().iter_rows())

    def get_history(self, view: View, state: str | None = None) -> pl.DataFrame:
        return self.figures.filter(view=view.key, state=state or NATION)

    def get_latest(self, view: View, state: str | None = None) -> Row:
        """Return the row of the report's year; all None if there is none."""
        row = self._latest_rows.get((view.key, state or NATION))
        return row or dict.fromkeys(self.figures.columns)

    def get_doubtful_years(self, view: View, state: str | None, index: Index) -> list[int]:
        """Return the years in which doubtful filings change `index`."""
        return self._doubtful_years.get((state or NATION, view.key, index.name), [])

    @cached_property
    def _latest_rows(self) -> dict[tuple[str, str], Row]:
        rows = self.figures.filter(year=self.records.year)
        return {(row["view"], row["state"]): row for row in rows.iter_rows(named=True)}

    @cached_property
    def _doubtful_years(self) -> dict[tuple[str, str, str], list[int]]:
        years: dict[tuple[str, str, str], list[int]] = {}
        for index in INDICES:
            rows = self.figures.filter(pl.col(f"{index.name}_rank_without_doubtful") > 0)
            groups = rows.group_by("state", "view").agg("year").iter_rows()
            years |= {(state, view, index.name): values for state, view, values in groups}
        return years

    @cached_property
    def doubtful_filers(self) -> dict[str, list[str]]:
        """By state, the names of the utilities with a doubtful filing in the report's year."""
        filings = self.records.utility_years.filter("doubtful", year=self.records.year)
        return dict(filings.group_by("state").agg("utility_name").iter_rows())

    @cached_property
    def chart_rows(self) -> dict[tuple[Any, ...], str]:
        """By state and view, the CSV of the state's indices with the nation's as the reference."""
        nation = self.figures.filter(state=NATION).select(
            "view", "year", *(pl.col(i.name).alias(f"{i.name}_mid") for i in INDICES)
        )
        ranked = (pl.when(pl.col(f"{i.name}_rank") > 0).then(i.name) for i in INDICES)
        states = self.figures.select(*_KEYS, *ranked, **DOUBTFUL_MARKERS)
        rows = nation.join(pl.DataFrame({"state": list(self.names)}), how="cross")
        return format_csv_by_group(rows.join(states, _KEYS, "left"), ["state", "view"])
