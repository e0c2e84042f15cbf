"""The data that all parts of a report share, and the methods that write its files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, Self

from duckdb import DuckDBPyConnection

from fir.report.rendering import render_template
from fir.report.report_queries import read_provenance, read_records
from fir.report.state_figures import StateFigures
from fir.report.study.label import build_run_label
from fir.study.runs import Study


class Page(NamedTuple):
    """An entry of the navigation. One with a `question` also gets a link on the summary page."""

    name: str  # the file name, without .html
    label: str
    question: str = ""
    description: str = ""


class Report:
    """The national report or, with `state`, one limited to that state's utilities."""

    def __init__(
        self,
        output_directory: Path,
        db: DuckDBPyConnection,
        run: Study | None,
        previous: Study | None,  # the previous run of the same question
        state: str | None,
        pages: Sequence[Page] = (),
    ) -> None:
        self.output_directory, self.db, self.pages = output_directory, db, pages
        self.run, self.previous, self.state = run, previous, state
        self.records, self.provenance = read_records(db), read_provenance(db)
        self.states = StateFigures.read(db, self.records)
        self.label = build_run_label(run) if run else None
        filings = self.records.utility_years
        self.filings = filings.filter(state=state) if state else filings
        area = self.states.names[state] if state else "U.S."
        self.title = f"{area} electric reliability {self.records.year}"
        self.version, self.build_date = version("gridfir"), date.today()

    @contextmanager
    def open_cursor(self) -> Iterator[Self]:
        """Yield a shallow copy whose `db` is a new cursor, since a connection serves one thread."""
        report = copy(self)
        with self.db.cursor() as report.db:
            report.db.execute("use warehouse")
            yield report

    def write_page(self, template: str, name: str = "", **context: Any) -> None:
        """Render `template` to the file `name`, which defaults to the template's name."""
        shared = {"simulated": self.records.simulated, "year": self.records.year}
        html = render_template(template, report=self, states=self.states, **shared, **context)
        self.write_text(name or template, html)

    def write_text(self, name: str, text: str) -> None:
        path = self.output_directory / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
