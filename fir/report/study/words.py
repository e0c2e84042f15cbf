"""Phrases for a study's variables, group and null hypotheses."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from fir import formats
from fir.formats import format_list
from fir.study.declarations import BUILT_IN, MEASURES
from fir.study.group_filters import SUBSETS, GroupFilter, parse_condition
from fir.study.question import Question, StudyVariable
from fir.study.result import Result
from fir.study.runs import Study

MIN_COVERAGE = 0.8  # below this share of the group, the verdict names the user's files as its scope


class NullLabels(NamedTuple):
    name: str
    short: str
    method: str
    scope: str  # where an association holds if this null is rejected
    relative_scope: str = ""  # the same, worded to follow the previous null's scope


NULLS = {
    "within_year": NullLabels(
        "Shuffled within years",
        "Within years",
        "The published test. It counts each year as fresh evidence, so is too easy.",
        "if each year of a utility is counted as fresh evidence",
    ),
    "history": NullLabels(
        "Histories swapped",
        "Histories",
        "Each utility gets another's whole history, with all its ups and downs.",
        "across the utilities studied",
    ),
    "history_within_ownership": NullLabels(
        "Swapped within ownership",
        "In ownership",
        "Histories are swapped, but a cooperative only gets a cooperative's, and so on.",
        "among utilities of the same ownership",
        "among those of the same ownership",
    ),
    "history_within_ownership_state": NullLabels(
        "Swapped within ownership and state",
        "In ownership and state",
        "Histories are swapped only between utilities of one ownership and one state.",
        "among utilities of the same ownership and state",
        "within one state as well",
    ),
    "state_history": NullLabels(
        "States' histories swapped",
        "States",
        "All the utilities of a state get another state's whole history.",
        "across states",
    ),
    "state_history_within_region": NullLabels(
        "States swapped within regions",
        "States in region",
        "States' histories are swapped only within a Census region.",
        "among states of the same region",
        "within one region",
    ),
}
EFFECTS = {
    "benefit": "Benefit",
    "no_large_benefit": "No large benefit",
    "inconclusive": "Inconclusive",
    "harm": "Harm",
    "fall": "Fall",
    "no_large_change": "No large change",
    "rise": "Rise",
}
CLUSTERS = {
    "utility_id": ("utility", "utilities"),
    "state": ("state", "states"),
    "region": ("region", "regions"),
}
# The change that a study looks for, by the outcome's good direction.
SOUGHT_CHANGES = {"lower": "fall", "higher": "rise", "unknown": "change"}
_INDEX_MEANINGS = {
    "caidi": "the length of an outage",
    "saidi": "the time without power",
    "saifi": "the number of outages",
}
_OPERATOR_PHRASES = {">=": "at least", "<=": "at most", ">": "over", "<": "under"}
_YEAR_PHRASES = {">=": "from", "<=": "up to", ">": "after", "<": "before"}


def format_effect(log_points: float) -> str:
    """An effect in log points, as a signed percentage."""
    return formats.format_change(math.expm1(log_points), 1)


def format_lag(lag: int) -> str:
    spans = ("a year", "two years", "three years", "four years", "five years")
    return f"{spans[lag - 1]} later" if lag else "in the same year"


def format_p_clause(p: float | None) -> str:
    if p is None:
        return "no p (too few rows can move)"
    return f"p = {formats.format_p_value(p)}".replace("= <", "<")


def capitalize_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def format_label(variable: StudyVariable) -> str:
    """Its label inside a sentence: 'the share of lines underground', but 'storm days'."""
    label = variable.label
    return f"the {label}" if " of " in label and not label.lower().startswith("the ") else label


def describe_outcome(outcome: StudyVariable) -> str:
    """'the length of an outage (CAIDI without major event days)'."""
    if outcome.name in MEASURES:
        return f"{_INDEX_MEANINGS[outcome.name.partition('_')[0]]} ({outcome.label})"
    return format_label(outcome)


def format_subject(treatment: StudyVariable) -> str:
    """The treatment as a sentence's subject; plural if it has a `noun`."""
    if treatment.noun:
        return treatment.noun
    return f"{'adopting' if treatment.kind == 'yes_no' else 'a rise in'} {format_label(treatment)}"


def format_variable_value(variable: StudyVariable, number: float) -> str:
    """One of its values, such as a class edge: '33%', '40 days'."""
    if variable.kind == "share":
        return f"{100 * number:.3g}%"
    rounded = formats.format_number(number) if abs(number) >= 100 else f"{number:.3g}"
    return f"{rounded} {variable.unit}".strip()


def format_step(treatment: StudyVariable) -> str:
    """The change that an effect is reported for: 'from no smart meters to all'."""
    if treatment.kind == "yes_no":
        return f"from no to yes in {format_label(treatment)}"
    if treatment.kind == "share" and treatment.step == 1:
        noun = treatment.noun
        return f"from no {noun} to all" if noun else f"from 0% to 100% in {format_label(treatment)}"
    rise = format_variable_value(treatment, treatment.step).replace("%", " points")
    return f"up by {rise} in {format_label(treatment)}"


def describe_adoption(treatment: StudyVariable) -> str:
    if treatment.kind == "yes_no" or treatment.threshold is None:
        return f"{format_label(treatment)} turned to yes"
    threshold = format_variable_value(treatment, treatment.threshold)
    return f"{format_label(treatment)} rose above {threshold}"


def format_question(question: Question) -> str:
    """The question as a heading."""
    outcome, cause = question.outcome, format_subject(question.treatment)
    if outcome.name not in MEASURES:
        verb = {"lower": "lower", "higher": "raise", "unknown": "change"}[outcome.better]
        return f"Did {cause} {verb} {format_label(outcome)}?"
    index = outcome.name.partition("_")[0]
    verb = "shorten outages" if index == "caidi" else f"cut {_INDEX_MEANINGS[index]}"
    events = "" if outcome.name.endswith("_no_med") else f", {outcome.label.partition(' ')[2]}"
    return f"Did {cause} {verb}{events}?"


def format_mask(mask: Iterable[str], question: Question) -> str:
    """In letters: ["caidi_no_med@1", "ami_share@2"] is "R1 A2"."""
    variables, split = question.variables, (name.partition("@") for name in mask)
    return " ".join(variables[name].letter + lag for name, _, lag in split)


def describe_letters(question: Question) -> str:
    outcome, *others = question.variables.values()
    phrases = [f"R is the utility's own {outcome.short}"]
    phrases += [f"{variable.letter} {format_label(variable)}" for variable in others]
    return f"{format_list(phrases)}; the digit says how many years before."


def format_cluster_count(question: Question, cluster_count: int) -> str:
    return formats.format_count(cluster_count, *CLUSTERS[question.cluster])


def format_direction(outcome: StudyVariable) -> str:
    """For an axis title: ' (lower is better)', or nothing if the good direction is unknown."""
    return "" if outcome.better == "unknown" else f" ({outcome.better} is better)"


def describe_group(result: Result) -> str:
    """The study's population: 'cooperative utilities in MI', or 'all utilities'."""
    settings, question = result.settings, result.question
    limits = []
    if settings.standard == "ieee" or question.outcome.name.endswith("_no_los"):
        limits.append("that file under IEEE 1366")
    if question.coverage < MIN_COVERAGE:
        limits.append(f"covered by {format_list([file.name for file in result.files])}")
    population = _describe_utilities([*SUBSETS[settings.subset], *settings.group], limits)
    return population + _describe_exclusions(result)


def _describe_exclusions(result: Result) -> str:
    settings = result.settings
    filings = ["doubtful filings"] * settings.leave_out_flagged
    filings += [f"the filings in {settings.exclusions}"] * bool(settings.exclusions)
    return f", without {' or '.join(filings)}" if filings else ""


def _describe_utilities(conditions: Iterable[str], limits: Iterable[str] = ()) -> str:
    kinds: list[str] = []
    clauses = []
    for condition in map(parse_condition, conditions):
        if (condition.column.lower(), condition.operator) == ("ownership", "=") and not kinds:
            kinds = [kind.lower().replace(" owned", "-owned") for kind in condition.values]
        else:
            clauses.append(_describe_condition(condition))
    parts = [*([format_list(kinds)] if kinds else []), "utilities", *clauses, *limits]
    return " ".join(parts) if len(parts) > 1 else "all utilities"


def _describe_condition(condition: GroupFilter) -> str:
    column, operator, values = condition.column.lower(), condition.operator, list(condition.values)
    if column in ("state", "region"):
        areas = [v.upper() if len(v) == 2 else v.title() for v in values]
        article = "the " * (column == "region")
        return f"{'in' if operator == '=' else 'outside'} {article}{format_list(areas)}"
    label = BUILT_IN[column].label if column in BUILT_IN else column.replace("_", " ")
    if operator not in _OPERATOR_PHRASES:
        return f"with {label} {'other than ' * (operator == '!=')}{' or '.join(values)}"
    if column == "year":
        return f"in the years {_YEAR_PHRASES[operator]} {values[0]}"
    bound = f"{_OPERATOR_PHRASES[operator]} {float(values[0]):,.10g}"
    return f"with {bound} customers" if column == "customers" else f"with {label} {bound}"


def describe_scope(result: Result) -> str:
    """The verdict's opening phrase. Only a study of all utilities is nationwide."""
    population, exclusions = describe_group(result), _describe_exclusions(result)
    if population == f"all utilities{exclusions}":
        return ("In this simulated data" if result.simulated else "Nationwide") + exclusions
    return f"Among {'simulated ' * result.simulated}{population}"


def format_variation(row: Mapping[str, Any], question: Question) -> str:
    """The name of a row of the sweep."""
    outcome = BUILT_IN[row["outcome"]] if row["outcome"] in MEASURES else question.outcome
    changes = [
        row["max_lag"] and f"lags up to {row['max_lag']}",
        row["effect_lag"] is not None and f"effect at lag {row['effect_lag']}",
        row["ami_edges"]
        and f"edges at {format_list([f'{edge:.3g}' for edge in row['ami_edges']])}",
        row["subset"] and _describe_utilities(SUBSETS[row["subset"]]),
        row["condition"] and _describe_utilities([row["condition"]]),
        row["leave_out_flagged"] and "without doubtful filings",
        row["without_listed"] and "without listed filings",
    ]
    standard = "IEEE only" if row["standard"] == "ieee" else "any standard"
    name = ", ".join([outcome.label, standard, *(str(text) for text in changes if text)])
    return f"{name} (this study)" if row["is_study"] else name


def format_caption(study: Study) -> str:
    """One line with a run's name, question and group."""
    role = "Main" if study.is_main else "Side" if study.role == "side" else "Earlier"
    question = format_question(study.result.question)
    population = capitalize_first(describe_group(study.result))
    return f"{role} study “{study.name}”, run {study.run_id}. {question} {population}."


def format_stale_warning(study: Study) -> str:
    """Empty unless data was loaded after the study was run."""
    return "Other data was loaded after this study was run, and is not in it." * study.is_behind
