"""A group comparison as text and as a table, for the page, the terminal and the UI."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from fir.formats import format_list, format_number, format_percent, format_signed
from fir.panel.counterfactual import MIN_ENTITIES, MIN_ROWS, Counterfactual, Group
from fir.report.study import words
from fir.report.table_definition import Column, Table
from fir.study.question import Question

CAVEAT = "This compares groups of utilities; it is not what adopting would do."


def format_group_level(question: Question, group: Group) -> str:
    """The group's level of the treatment: 'high AMI'."""
    name = question.treatment.name
    return _format_level(question, name, _get_labels(group)[name])


def _describe_population(question: Question, comparison: Counterfactual) -> str:
    conditions = [
        _format_level(question, name, label)
        for name, label in _get_labels(comparison.before).items()
        if name != question.treatment.name
    ]
    return f"utilities with {format_list(conditions)}" if conditions else "all utilities studied"


def _get_labels(group: Group) -> dict[str, str]:
    return {name.partition("@")[0]: label for name, label in group.condition.items()}


def _format_level(question: Question, name: str, label: str) -> str:
    variable = question.variables[name]
    short = f"earlier {variable.short}" if variable == question.outcome else variable.short
    if variable.kind == "yes_no" and label in ("no", "yes"):
        return short if label == "yes" else f"no {short}"
    return f"{label} {short}" if label in ("low", "middle", "high") else f"{short} “{label}”"


def _get_extreme_classes(
    question: Question, comparison: Counterfactual
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The rows of the best and worst class; the lowest and highest if `better` is unknown."""
    lowest, highest = (comparison.table.row(index, named=True) for index in (0, -1))
    return (highest, lowest) if question.outcome.better == "higher" else (lowest, highest)


def describe_comparison(question: Question, comparison: Counterfactual) -> str:
    before, after = (
        f"{format_group_level(question, group)} ({format_number(group.rows)} utility-years of "
        f"{words.format_cluster_count(question, group.entities)})"
        for group in (comparison.before, comparison.after)
    )
    opening = f"Among {_describe_population(question, comparison)}"
    if comparison.too_few:
        clusters = words.format_cluster_count(question, MIN_ENTITIES)
        return (
            f"{opening}, there are too few observations to compare {before} with {after}: each "
            f"group needs {MIN_ROWS} utility-years and {clusters}."
        )
    _, worst = _get_extreme_classes(question, comparison)
    change, low, high = (format_signed(100 * worst[key], 1) for key in ("change", "low", "high"))
    return (
        f"{opening}, {worst['outcome']} {question.outcome.short} followed in "
        f"{format_percent(worst['before'], 1)} of years with {before} and in "
        f"{format_percent(worst['after'], 1)} "
        f"with {after}: a difference of {change} points (95% interval {low} to {high})."
    )


def describe_comparisons(question: Question, comparisons: Sequence[Counterfactual]) -> str:
    return " ".join([*(describe_comparison(question, c) for c in comparisons), CAVEAT])


def list_headers(table: Table) -> list[str]:
    return [f"{c.group}, {c.label.lower()}" if c.group else c.label for c in table.columns]


def format_comparison_title(question: Question, comparison: Counterfactual) -> str:
    if comparison.too_few:
        return "There are too few observations to compare the two groups"
    best, worst = _get_extreme_classes(question, comparison)
    direction = "rarer" if worst["change"] < 0 else "more common"
    text = (
        f"{worst['outcome'].capitalize()} years are {format_number(100 * abs(worst['change']), 1)} "
        f"points {direction} with {format_group_level(question, comparison.after)}"
    )
    if round(worst["low"], 3) <= 0 <= round(worst["high"], 3):
        return f"{text}, a gap that chance could explain"
    has_same_sign = best["change"] * worst["change"] > 0
    return text + f", but {best['outcome']} years are {direction} too" * has_same_sign


def build_comparison_table(question: Question, comparisons: Sequence[Counterfactual]) -> Table:
    """Groups that are too small have no rows. Every figure is a share of a group's years."""
    rows = pl.concat(
        comparison.table.with_columns(
            among=pl.lit(words.capitalize_first(_describe_population(question, comparison)))
        )
        for comparison in comparisons
    )
    before = format_group_level(question, comparisons[0].before)
    after = format_group_level(question, comparisons[0].after)
    share, interval = "The class's share of the years with", "95% interval"
    columns = [
        Column("among", "Among", meaning="The utilities that both groups are drawn from."),
        Column("outcome", question.outcome.short, meaning="The class of the outcome."),
        Column("before", f"With {before}", "percent1", meaning=f"{share} {before}."),
        Column("after", f"With {after}", "percent1", meaning=f"{share} {after}."),
        Column("change", "Difference", "change1", meaning="The second share less the first."),
        Column("low", "From", "change1", interval, meaning="The low end of its 95% interval."),
        Column("high", "To", "change1", interval, meaning="The high end of its 95% interval."),
    ]
    note = "The difference is in percentage points."
    title = "Two groups of the rule table compared"
    return Table(title, rows.drop_nulls(), columns, "counterfactual", note)
