"""The registry of a report's parts and pages, in the order of the navigation and the exports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fir.report.area_pages import write_state_pages, write_summary_page
from fir.report.context import Page, Report
from fir.report.data_page import write_data_page
from fir.report.filing_export import export_filings
from fir.report.study.study_writer import write_study
from fir.report.table_definition import Table
from fir.report.utilities.scorecard_pages import write_utility_pages


@dataclass(frozen=True)
class Part:
    """One task of a build. `write` writes its pages and returns its tables to export."""

    name: str
    write: Callable[[Report], Sequence[Table]]
    page: Page | None = None

    def __str__(self) -> str:
        return self.name


_STATES = Page(
    "states", "States", "Where does a state rank?", "Maps, ranks, costs and prices for every state"
)
_UTILITIES = Page(
    "utilities", "Utilities", "How does a utility compare?", "{scorecards}, each against its peers"
)
_DATA = Page("data", "Data", "Can I trust the figures?", "Sources, checks and flagged filings")
_EXPORTS = Page(
    "exports", "Exports", "Can I have this in Excel?", "Every table, as a workbook and as CSV"
)
PARTS = (
    Part("summary", write_summary_page, Page("index", "Summary")),
    Part("states", write_state_pages, _STATES),
    Part("filings", export_filings),
    Part("scorecards", write_utility_pages, _UTILITIES),
    Part("study", write_study, Page("study", "The study")),
    Part("data", write_data_page, _DATA),
)
PAGES = (*(part.page for part in PARTS if part.page), _EXPORTS)
