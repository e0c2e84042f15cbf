"""The study's public API: `fir.analyze`, `fir.load_study` and the view that they return."""

from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from fir.errors import FirError
from fir.report.study import compare, words
from fir.report.study.study_findings import list_findings
from fir.report.study.study_page import StudyPage
from fir.report.study.verdict import describe_verdict
from fir.report.study.whatif_text import build_comparison_table
from fir.study import analyze as study_library
from fir.study import runs
from fir.study.group_comparison import GroupComparison
from fir.study.level_comparison import compare_groups
from fir.study.result import Result
from fir.study.settings import load_settings, validate_model
from fir.warehouse.home import Home

if TYPE_CHECKING:
    import altair as alt

_CHARTS = {
    "event_study": attrgetter("effects.by_event_year"),
    "lags": attrgetter("effects.by_lag"),
    "subgroups": attrgetter("effects.by_subgroup"),
    "sweep": attrgetter("sweep"),
}


@dataclass(frozen=True, repr=False)
class StudyView:
    """A stored run. `result` holds its numbers, `verdict` and `findings` their text."""

    study: runs.Study

    @property
    def result(self) -> Result:
        return self.study.result

    @property
    def run_id(self) -> str:
        return self.study.run_id

    @property
    def verdict(self) -> str:
        return describe_verdict(self.result).text

    @property
    def findings(self) -> list[str]:
        return list_findings(self.study)

    def table(self, name: str) -> pl.DataFrame:
        """Read one of the run's tables.

        Args:
            name: A table in the warehouse's schema `results`, such as "sweep".

        Returns:
            The run's rows, in stored order.
        """
        return self.study.table(name)

    def whatif(self, **levels: Any) -> pl.DataFrame:
        """Compare the outcome's classes between two levels of the treatment.

        Args:
            levels: `treatment_from` and `treatment_to`, and the conditions `history`, `revenue`
                and `given`. A level is "low", "middle" or "high".

        Returns:
            Each class's share in both groups, and the difference with its 95% interval.
        """
        comparisons = compare_groups(self.study, validate_model(GroupComparison, levels))
        comparison = build_comparison_table(self.result.question, comparisons)
        return comparison.frame.select(column.name for column in comparison.columns)

    def compare(self, other: StudyView) -> pl.DataFrame:
        """Compare two runs.

        Args:
            other: The second run.

        Returns:
            The columns `what`, `this` and `other`: the differing settings, then the results.
        """
        pair = self.study, other.study
        rows = [*compare.compare_inputs(*pair), *compare.compare_results(*pair)]
        return pl.DataFrame(rows, ["what", "this", "other"], orient="row")

    def plot(self, chart: str = "event_study") -> "alt.LayerChart":
        """Draw one of the report's charts.

        Args:
            chart: "event_study", "lags", "subgroups" or "sweep".

        Returns:
            An Altair chart.
        """
        from fir.charts import as_chart

        if chart not in _CHARTS:
            raise FirError(f"Unknown chart {chart!r}. Choose from {', '.join(_CHARTS)}.")
        figure = _CHARTS[chart](self._page)
        if figure is None:
            raise FirError(f"This run has too little data for the chart {chart!r}.")
        return as_chart(figure.chart, 480).properties(title=figure.title)

    def report(self, state: str | None = None) -> Path:
        """Build the run's report.

        Args:
            state: A state's code or name, to report on that state only.

        Returns:
            The path of its index.html.
        """
        from fir.report.report_builder import build_report

        return build_report(self.study.home, self.run_id, state)

    @cached_property
    def _page(self) -> StudyPage:
        return StudyPage(self.study)

    def __repr__(self) -> str:
        bullets = (f"- {finding}" for finding in self.findings)
        return "\n".join([words.format_caption(self.study), "", self.verdict, "", *bullets])

    def _repr_html_(self) -> str:
        from fir.report.rendering import render_template

        return render_template(
            "study_notebook.html",
            caption=words.format_caption(self.study),
            verdict=describe_verdict(self.result),
            findings=self.findings,
            nulls=self._page.nulls,
        )


def analyze(
    home: str | Path = "fir-data",
    settings: str | Path | None = None,
    *,
    publish: bool = False,
    demo: bool = False,
    **changes: Any,
) -> StudyView:
    """Run a study on a home's warehouse, without Prefect, and store it.

    Args:
        home: A directory with an ingested warehouse.
        settings: A TOML file of settings.
        publish: Make the run the home's main study.
        demo: Use the simulated data even if the home has real data.
        changes: Settings that override the file's: `outcome="saidi_all", group="state = MI"`.

    Returns:
        The stored run.
    """
    resolved_home = Home.for_reading(home, demo)
    study_settings = load_settings(Path(settings) if settings else None, **changes)
    run_id = study_library.analyze(resolved_home, study_settings, "published" if publish else None)
    return StudyView(runs.load_study(resolved_home, run_id))


def load_study(
    home: str | Path = "fir-data", run: str | None = None, *, demo: bool = False
) -> StudyView:
    """Load a stored run.

    Args:
        home: A directory with an ingested warehouse.
        run: A run's id or name. By default, the main study.
        demo: Use the simulated data even if the home has real data.

    Returns:
        The stored run.
    """
    return StudyView(runs.load_study(Home.for_reading(home, demo), run))
