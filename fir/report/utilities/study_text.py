"""Sentences and tables on the study's national estimate, for the scorecard sections."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl
import polars.selectors as cs

from fir.formats import format_percent
from fir.report.study import effect_words, verdict_reasons, words
from fir.report.study.verdict import describe_verdict
from fir.report.table_definition import Column, Table
from fir.report.utilities.blocks import Listing
from fir.report.utilities.selection import Selection
from fir.study.question import StudyVariable
from fir.study.result import Result


@dataclass(frozen=True)
class StudyText:
    result: Result

    @property
    def treatment(self) -> StudyVariable:
        return self.result.question.treatment

    @property
    def outcome(self) -> str:
        return self.result.question.outcome.name

    @cached_property
    def level(self) -> str:
        return effect_words.format_level(self.result)

    @cached_property
    def sentence(self) -> str:
        """The national estimate, as a sentence."""
        within, result = self.result.within_utility, self.result
        if within is None:
            return (
                f"The study has no estimate of its own: {verdict_reasons.explain_verdict(result)}."
            )
        estimate, low, high = map(words.format_effect, (within.estimate, within.low, within.high))
        return (
            f"{words.describe_scope(result)}, going {words.format_step(self.treatment)} is "
            f"followed by a change of {estimate} in {result.question.outcome.label} "
            f"{words.format_lag(result.settings.effect_lag)} "
            f"({self.level} interval {low} to {high})."
        )

    @property
    def method(self) -> list[str]:
        result = self.result
        design = (
            "The study's estimate compares each utility with itself, before and after "
            f"{words.format_label(self.treatment)} rose, net of what each year did to all. It is "
            "observational: utilities chose when to adopt."
        )
        sentences = [
            design,
            describe_verdict(result).text,
            effect_words.describe_hidden_trend(result),
        ]
        return [" ".join(filter(None, sentences))]

    @property
    def caution(self) -> str:
        is_inconclusive = self.result.effect == "inconclusive"
        warning = "The study's own verdict is inconclusive." * is_inconclusive
        return f"{warning} {verdict_reasons.describe_method_limit(self.result) or ''}".strip()

    @property
    def fields(self) -> dict[str, Any]:
        """The estimate and its bounds as relative changes, for the JSON."""
        within = self.result.within_utility
        return {"treatment": self.treatment.name, "national_outcome": self.outcome} | {
            f"national_{name}": within and math.expm1(getattr(within, name))
            for name in ("estimate", "low", "high")
        }

    def describe_adoption(self, year: int | None) -> str:
        return f"{words.capitalize_first(words.describe_adoption(self.treatment))} in {year}."

    @property
    def no_adoption(self) -> str:
        return (
            f"Its filings show no year in which {words.describe_adoption(self.treatment)} for good."
        )

    def describe_change(self, is_made: bool, start: float, end: float) -> str:
        """The valued change in treatment, as the subject of a sentence."""
        if self.treatment.kind != "share":
            return f"going {words.format_step(self.treatment)}"
        subject = self.treatment.noun or words.format_label(self.treatment)
        span = f"{subject} from {format_percent(start)} to {format_percent(end)}"
        return f"the roll-out it has made ({span})" if is_made else f"a full roll-out ({span})"


def build_estimate_tables(selection: Selection, study: StudyText | None) -> list[Listing]:
    """The table of the study's estimates by reading and by subgroup; omitted in a report."""
    if selection.is_brief or not study or not study.result.readings:
        return []
    readings = pl.DataFrame(
        {"label": effect_words.READINGS[reading.name].capitalize()}
        | reading.model_dump(include={"estimate", "low", "high"})
        for reading in study.result.readings
    )
    groups = selection.read_result(
        "subgroup_effects", "dimension in ('ownership', 'size', 'region')"
    )
    names = pl.Series(map(effect_words.format_subgroup, groups["subgroup"]), dtype=pl.String)
    rows = pl.concat([readings, groups.with_columns(label=names)], how="diagonal_relaxed")
    rows = rows.with_columns(cs.float().exp() - 1).join(
        selection.current.select("key"), how="cross"
    )
    main_group, ols_group = f"Estimate, {study.level} interval", "By least squares"
    columns = [Column("label", "Among"), Column("units", "Utilities", "count")] + [
        Column(prefix + name, label, "change1", group)
        for prefix, group in (("", main_group), ("mean_", ols_group))
        for name, label in (("estimate", "Change"), ("low", "From"), ("high", "To"))
    ]
    title = (
        f"The study: the change in {study.result.question.outcome.label}, going "
        f"{words.format_step(study.treatment)}. Among so many groups, one may stand out by chance"
    )
    return [Listing(Table(title, rows, columns), ["results.runs", "results.subgroup_effects"])]


def describe_ownership_effects(selection: Selection) -> dict[str, str]:
    """By key, a sentence with the study's estimate for the utility's ownership."""
    groups = selection.read_result("subgroup_effects", "dimension = 'ownership'")
    sentences = {}
    for subgroup, *values in groups["subgroup", "estimate", "low", "high"].iter_rows():
        name, (estimate, low, high) = (
            effect_words.format_subgroup(subgroup),
            map(words.format_effect, values),
        )
        sentences[name] = f" Among {name.lower()} utilities it is {estimate} ({low} to {high})."
    owners = selection.current["key", "ownership"].iter_rows()
    return {key: sentences[owner] for key, owner in owners if owner in sentences}
