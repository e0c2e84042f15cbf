"""The study page's sections on the effect: their tables and figures."""

from functools import cached_property
from typing import NamedTuple

import polars as pl

from fir.report.study import effect_charts, effect_words
from fir.report.study.study_charts import Spec
from fir.report.study.study_tables import ESTIMATE_COLUMNS, to_relative_change
from fir.report.study.words import capitalize_first, format_p_clause, format_step
from fir.report.table_definition import Column, Table
from fir.study.effect_results import get_large_changes
from fir.study.runs import Study

_PATH_METHODS = {
    "dynamic": "in one step that lasts",
    "two_way": "by a separate regression for each year, so one year's effect shows in the others",
}
_WEIGHTING = {
    "typical": "An erratic utility counts for less than a steady one, and an extreme year for less "
    "than its size",
    "mean": "Every utility counts the same, and every year in full",
    "customer": "Utilities count by their customers, so the largest decide it",
}


class NotedFigure(NamedTuple):
    """The arguments of the macro `figure`."""

    chart: Spec
    title: str
    subtitle: str
    note: str


class EffectsSection:
    """A figure is None if the run's data or version does not support it."""

    def __init__(self, study: Study) -> None:
        self.study, self.result = study, study.result
        self.outcome = self.result.question.outcome
        self.large_changes = get_large_changes(self.result.settings, self.outcome.better)
        self.step = capitalize_first(format_step(self.result.question.treatment))

    @property
    def tables(self) -> list[Table]:
        return [self.readings, self.lags, self.event_years, self.subgroups]

    @property
    def by_lag(self) -> NotedFigure | None:
        rows = self.lags.frame
        if rows.is_empty():
            return None
        return NotedFigure(
            effect_charts.build_lag_spec(rows, self.outcome),
            effect_words.format_lags_title(rows, self.result),
            f"{self.step}, {_PATH_METHODS[self.result.method]}",
            "Better recording can make outages look longer, so the grey estimates also hold fixed "
            "the reporting standard, and whether outages are recorded automatically.",
        )

    @property
    def by_event_year(self) -> NotedFigure | None:
        if not (event := self.result.event_study):
            return None
        return NotedFigure(
            effect_charts.build_event_study_spec(self.event_years.frame, self.outcome),
            effect_words.format_event_title(event, self.result),
            f"{event.adopters:,} adopters, against the year before adoption",
            effect_words.format_event_note(event, self.result),
        )

    @property
    def by_subgroup(self) -> NotedFigure | None:
        rows = self.subgroups.frame
        if rows.is_empty():
            return None
        tests = rows.select("dimension", "p_adjusted").rows()
        headings = pl.Series(f"By {name}: {format_p_clause(p)}" for name, p in tests)
        rows = rows.with_columns(heading=headings)
        reading = effect_words.READINGS[effect_words.get_main_reading(self.result)]
        level = effect_words.format_level(self.result)
        return NotedFigure(
            effect_charts.build_subgroup_spec(rows, self.outcome, self.large_changes),
            effect_words.format_subgroups_title(self.result),
            f"{self.step}, for {reading} of each group",
            f"{effect_words.describe_significant_subgroups(rows)} Thick lines are {level} "
            f"intervals; thin ones hold for all the groups at once. {self.dashed_lines} Each p "
            "tests that the groups under it share one effect, and allows for the number of tests.",
        )

    @property
    def dashed_lines(self) -> str:
        if self.outcome.better == "unknown":
            return "The dashed lines mark a large change."
        return "The dashed line is a large benefit."

    @cached_property
    def readings(self) -> Table:
        weighting = dict(_WEIGHTING)
        if self.result.estimator == "poisson":
            weighting["mean"] = "Utilities count by the size of their outcome, zeros included"
        rows = [
            dict(reading)
            | {
                "reading": effect_words.READINGS[reading.name].capitalize(),
                "finding": effect_words.describe_interval(reading, self.result).capitalize(),
                "weighing": weighting[reading.name],
            }
            for reading in self.result.readings
        ]
        columns = [
            Column("reading", "Reading", meaning="Whose outcome the estimate speaks of."),
            *ESTIMATE_COLUMNS,
            Column("finding", "By its interval", meaning="What the interval says by itself."),
            Column("weighing", "How it weighs", meaning="How utilities and years are weighed."),
        ]
        schema = {c.name: pl.Float64 if c in ESTIMATE_COLUMNS else pl.String for c in columns}
        title = "Three readings of the effect"
        return _build_effect_table(title, pl.DataFrame(rows, schema), columns, "readings")

    @cached_property
    def lags(self) -> Table:
        recording = "Whether the standard and automatic outage recording are held fixed too."
        columns = [
            Column("lag", "Years later", "id", meaning="Years from the change to the outcome."),
            Column("controls", "Recording held fixed", meaning=recording),
            *ESTIMATE_COLUMNS,
            Column("rows", "Utility-years", "count", meaning="The filings behind the estimate."),
            Column("utilities", "Utilities", "count", meaning="The utilities that filed them."),
        ]
        title = f"{self.step}: the change at the same utility"
        return _build_effect_table(title, self.study.table("lag_effects"), columns, "lag-effects")

    @cached_property
    def event_years(self) -> Table:
        since = "Years since the year of adoption. Changes are counted from year -1."
        columns = [
            Column("event_year", "Years since adoption", "count", meaning=since),
            *ESTIMATE_COLUMNS,
            Column("adopters", "Adopters", "count", meaning="The adopters seen in both years."),
        ]
        title = "Adopters against utilities yet to adopt"
        return _build_effect_table(title, self.study.table("event_study"), columns, "event-study")

    @cached_property
    def subgroups(self) -> Table:
        tests = {test.dimension: test.p_adjusted for test in self.result.differences}
        rows = self.study.table("subgroup_effects")
        names = {d: effect_words.format_dimension(d, self.result) for d in effect_words.DIMENSIONS}
        labels = map(effect_words.format_subgroup, rows["subgroup"])
        rows = rows.with_columns(
            pl.col("dimension").replace(names),
            subgroup=pl.Series(labels, dtype=pl.String),
            p_adjusted=pl.Series(map(tests.get, rows["dimension"]), dtype=pl.Float64),
        )
        bound = "end of an interval that holds for all the groups at once (Bonferroni)."
        equality = "The p that the dimension's groups share one effect, times the number of tests."
        columns = [
            Column("subgroup", "Group", meaning="The utilities that the estimate is for."),
            Column("dimension", "By", meaning="What divides the utilities into groups."),
            *ESTIMATE_COLUMNS,
            Column("low_adjusted", "From", "change1", "All at once", meaning=f"The low {bound}"),
            Column("high_adjusted", "To", "change1", "All at once", meaning=f"The high {bound}"),
            *(
                column._replace(
                    name=f"mean_{column.name}",
                    group="Plain mean",
                    meaning=f"{column.meaning[:-1]}, by least squares.",
                )
                for column in ESTIMATE_COLUMNS
            ),
            Column("units", "Utilities", "count", meaning="Utilities, once for each state served."),
            Column("changed", "Changed", "count", meaning="Those whose treatment changed."),
            Column("p_adjusted", "p, groups equal", "p", meaning=equality),
        ]
        return _build_effect_table("The effect group by group", rows, columns, "subgroup-effects")


def _build_effect_table(title: str, rows: pl.DataFrame, columns: list[Column], name: str) -> Table:
    others = [c.name for c in columns if c.format == "change1" and c not in ESTIMATE_COLUMNS]
    return Table(title, to_relative_change(rows, *others), columns, name)
