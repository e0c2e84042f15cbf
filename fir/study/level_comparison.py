"""Compare outcomes between two levels of the treatment, from the stored rule table."""

from collections.abc import Mapping
from functools import lru_cache

import polars as pl

from fir.errors import FirError
from fir.panel.counterfactual import Counterfactual, compare
from fir.store import connect
from fir.study.declarations import REVENUE
from fir.study.group_comparison import GroupComparison
from fir.study.runs import Study
from fir.warehouse.home import Home

# The number of classes of each variable in each run's rule table.
_CLASS_COUNTS_QUERY = f"""
select
    case variable
        when summary ->> '$.question.treatment.name' then 'treatment'
        when summary ->> '$.question.outcome.name' then 'history'
        when '{REVENUE}' then 'revenue'
    end as field,
    count(*) as classes
from results.classes join results.runs using (run_id)
where classes.role = 'input' and contains(summary ->> 'rule_mask', '"' || variable || '@')
group by run_id, variable, field
"""


def compare_groups(study: Study, request: GroupComparison) -> list[Counterfactual]:
    """The comparison among all utilities, then among those that meet the conditions, if any."""
    requested_levels: dict[str, str] = {
        study.result.settings.outcome: request.history,
        REVENUE: request.revenue,
    }
    for condition in request.given:
        name, _, level = condition.partition("=")
        requested_levels[name.strip()] = level.strip()
    conditions = tuple((name, level) for name, level in requested_levels.items() if level != "any")
    levels = request.treatment_from, request.treatment_to
    subsets = dict.fromkeys([(), conditions])
    return [_compare_stored_cases(study, *levels, subset) for subset in subsets]


@lru_cache(maxsize=4)  # a report requests the same comparison several times
def _compare_stored_cases(
    study: Study, before: str, after: str, conditions: tuple[tuple[str, str], ...]
) -> Counterfactual:
    settings, cases = study.result.settings, load_rule_frame(study, "cases")
    return compare_levels(cases, settings.treatment, before, after, dict(conditions), settings.seed)


def list_available_levels(home: Home) -> dict[str, list[str]]:
    """For each level field of `GroupComparison`, the values that some stored run supports."""
    with connect(home) as db:
        class_counts = db.sql(_CLASS_COUNTS_QUERY).pl()
    available = {}
    for field in ("treatment_from", "treatment_to", "history", "revenue"):
        counts = class_counts.filter(field=field.partition("_")[0])["classes"]
        middle = ["middle"] * (counts % 2 == 1).any()
        levels = ["low", *middle, "high"]
        available[field] = levels if "_" in field else ["any", *(levels if len(counts) else [])]
    return available


def load_rule_frame(study: Study, name: str) -> pl.DataFrame:
    """The stored table `rules` or `cases`, unpacked to one column for each input."""
    classes = study.table("classes").filter(role="input")
    columns = {
        column: pl.col("classes")
        .list.get(index)
        .cast(pl.Enum(classes.filter(variable=column.partition("@")[0])["label"]))
        for index, column in enumerate(study.result.rule_mask)
    }
    return study.table(name).with_columns(**columns).drop("classes")


def compare_levels(
    cases: pl.DataFrame,
    treatment: str,
    before: str,
    after: str,
    conditions: Mapping[str, str],
    seed: int,
) -> Counterfactual:
    """A level is a class's label, or low, middle or high."""
    labels = {
        name.partition("@")[0]: cases[name].dtype.categories.to_list()  # type: ignore[attr-defined]
        for name in cases.columns
        if "@" in name
    }
    others = [name for name in labels if name != treatment]
    if unknown := [name for name in conditions if name not in others]:
        raise FirError(
            f"This study's rule table sets no condition on {unknown[0]}; it has "
            f"{', '.join(others) or 'only the treatment'}. Choose any for it, or run the study "
            "with it in rule_mask."
        )
    first, second = (_resolve_label(treatment, labels, level) for level in (before, after))
    if first == second:
        raise FirError(f"Both groups have {treatment} {first}. Choose two different levels.")
    conditions = {name: _resolve_label(name, labels, level) for name, level in conditions.items()}
    return compare(cases, {treatment: first}, {treatment: second}, conditions, seed=seed)


def _resolve_label(variable: str, labels_by_variable: dict[str, list[str]], level: str) -> str:
    labels = labels_by_variable[variable]
    indices = {"low": 0, "high": -1} | ({"middle": len(labels) // 2} if len(labels) % 2 else {})
    indices |= {label.casefold(): index for index, label in enumerate(labels)}
    if level.casefold() not in indices:
        raise FirError(
            f"This study split {variable} into {len(labels)} classes, so none is "
            f"{'in the middle' if level == 'middle' else repr(level)}. "
            f"Choose {' or '.join(indices)}."
        )
    return labels[indices[level.casefold()]]
