"""The views that pages switch between, each a standard and a set of events, and their columns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from fir.formats import format_list, format_ordinal
from fir.indices import EVENTS, INDICES, Index, format_events
from fir.report.shared_columns import AMI_SHARE, CUSTOMERS, YEAR
from fir.report.table_definition import Column

VIEW_KEY = pl.format("{}-{}", "standard", "events")
STANDARDS = {"any": "Any standard", "ieee": "IEEE only"}


class View(NamedTuple):
    standard: str
    events: str

    @property
    def key(self) -> str:
        return f"{self.standard}-{self.events}"

    @property
    def switches(self) -> str:
        """The settings of a page's switches that select this view."""
        standards = STANDARDS if self.events == "no_los" else [self.standard]
        return " ".join(f"{standard}-{self.events}" for standard in standards)

    @property
    def label(self) -> str:
        return EVENTS[self.events] + (", IEEE only" if self.standard == "ieee" else "")

    @property
    def phrase(self) -> str:
        """The label as part of a sentence."""
        return format_events(self.events) + (", IEEE only" if self.standard == "ieee" else "")

    @property
    def mixes_standards(self) -> bool:
        return self.standard == "any" and self.events != "no_los"

    @property
    def slug(self) -> str:
        """The label as part of the name of a file or a sheet."""
        return "ieee-" * (self.standard == "ieee") + EVENTS[self.events].lower().replace(" ", "-")

    def get_column(self, index: Index) -> str:
        """Return the name of the column of utility_years."""
        return f"{'ieee_' if self.standard == 'ieee' else ''}{index.name}_{self.events}"


def get_view(standard: str, events: str) -> View:
    """Only IEEE filers report loss of supply, so both standards share that view."""
    return View("any" if events == "no_los" else standard, events)


VIEWS = tuple(dict.fromkeys(get_view(s, e) for s in STANDARDS for e in EVENTS))
DEFAULT = VIEWS[0]
WITH_EVENTS = View("any", "all")
AVERAGE_YEAR_COUNT = 5


def build_view_columns(views: Sequence[View]) -> list[Column]:
    """The columns of utility_years, or of national_years, with the indices of `views`."""
    return [
        Column(
            view.get_column(index),
            index.name.upper(),
            index.format,
            view.label,
            meaning=f"{index.title}, {view.phrase}.",
            unit=index.unit,
        )
        for view in views
        for index in INDICES
    ]


INDEX_COLUMNS = build_view_columns([view for view in VIEWS if view.standard == "any"])
HISTORY_COLUMNS = [
    YEAR,
    *INDEX_COLUMNS,
    Column("standard", "Standard", "id", meaning="The rule for major events: IEEE or Other."),
    Column(
        "storm_share",
        "Storm share",
        "percent",
        meaning="The part of SAIDI that fell on major event days.",
    ),
    AMI_SHARE,
    Column(
        "revenue_per_customer",
        "Revenue per customer",
        "dollars",
        meaning="Retail revenue over customers of all classes.",
        unit="dollars a year, not adjusted for inflation",
    ),
    CUSTOMERS,
]


def format_ranks(row: dict[str, Any]) -> str:
    """`row` must have each index's `_rank` and `_of` columns, and at least one rank."""
    ranks = [
        f"{format_ordinal(rank)} of {row[f'{index.name}_of']} on {index.label.lower()}"
        for index in INDICES
        if (rank := row[f"{index.name}_rank"])
    ]
    return format_list(ranks)
