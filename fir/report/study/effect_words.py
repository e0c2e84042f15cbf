"""Sentences that describe a study's effect estimates."""

import math

import polars as pl

from fir.formats import format_count, format_list, format_number, format_percent
from fir.report.study import words
from fir.report.study.words import format_effect, format_label, format_lag
from fir.study.declarations import MEASURES
from fir.study.effect_results import (
    Interval,
    Reading,
    StoredEventStudy,
    classify_interval,
)
from fir.study.result import Result
from fir.study.runs import Study

READINGS = {
    "typical": "the typical utility",
    "mean": "the plain mean",
    "customer": "the average customer",
}
DIMENSIONS = {
    "ownership": "ownership",
    "size": "size",
    "region": "region",
    "adoption": "year of adoption",
    "earlier": "earlier reliability",
}
_SUBGROUPS = {
    "investor_owned": "Investor-owned",
    "cooperative": "Cooperative",
    "municipal": "Municipal",
    "other": "Other owners",
    "under_10k": "Under 10,000 customers",
    "10k_to_100k": "10,000 to 100,000",
    "over_100k": "100,000 or more",
    "best": "Best third at first",
    "middle": "Middle third at first",
    "worst": "Worst third at first",
    "lowest": "Lowest third at first",
    "highest": "Highest third at first",
}


def format_level(result: Result) -> str:
    return f"{100 * (1 - result.settings.alpha):g}%"


def format_interval(interval: Interval | StoredEventStudy) -> str:
    return f"{format_effect(interval.low)} to {format_effect(interval.high)}"


def format_estimate(interval: Interval) -> str:
    return f"{format_effect(interval.estimate)} ({format_interval(interval)})"


def get_sought_change(result: Result) -> str:
    """'fall', 'rise' or, where neither is known to be good, 'change'."""
    return words.SOUGHT_CHANGES[result.question.outcome.better]


def describe_estimation(result: Result) -> str:
    """Describe the estimator and the clustering if they are not the defaults."""
    question, outcome, parts = result.question, result.question.outcome, []
    if result.estimator == "poisson":
        cause = (
            ", as it has zeros" if outcome.has_zeros else ", as it is a count" * outcome.is_count
        )
        label = format_label(outcome)
        parts.append(f"Poisson regression gives the change in the mean of {label}{cause}.")
    level_name, shared_by = words.CLUSTERS[question.cluster][0], question.treatment.shared_by
    treatment = format_label(question.treatment)
    correlation = f"{treatment} changes in step within {words.CLUSTERS[shared_by][1]}"
    if list(words.CLUSTERS).index(shared_by) > list(words.CLUSTERS).index(question.cluster):
        parts.append(
            f"Errors are clustered by {level_name}, as the settings ask; but {correlation}, so the "
            "intervals are probably too narrow."
        )
    elif question.cluster != "utility_id":
        cause = f", as {correlation}" * (shared_by == question.cluster)
        parts.append(f"Errors are clustered by {level_name}{cause}.")
    return " ".join(parts)


def get_main_reading(result: Result) -> str:
    """The reading that the verdict uses."""
    return "typical" if result.estimator == "robust" else "mean"


def describe_disagreeing_readings(result: Result) -> list[tuple[Reading, str]]:
    """The readings classified differently from the verdict's interval, each with its clause."""
    within = result.within_utility
    return [
        (reading, f"for {READINGS[reading.name]} {describe_interval(reading, result)}")
        for reading in result.readings
        if within and classify_for_result(reading, result) != classify_for_result(within, result)
    ]


def describe_interval(interval: Interval, result: Result) -> str:
    return {
        "fall": "there is a clear fall",
        "rise": "there is a clear rise",
        "not_large": f"a {format_large_change(result)} is ruled out",
        "open": f"a {format_large_change(result)} is neither shown nor ruled out",
    }[classify_for_result(interval, result)]


def format_readings_title(result: Result) -> str:
    if others := [clause for _, clause in describe_disagreeing_readings(result)]:
        return f"The readings disagree: {', and '.join(others)}"
    return f"However utilities are weighed, {describe_interval(result.readings[0], result)}"


def format_lags_title(effects: pl.DataFrame, result: Result) -> str:
    uncontrolled = effects.filter(~pl.col("controls"))
    clauses = [
        f"{word} {'at every delay' if len(lags) == uncontrolled.height > 1 else format_list(lags)}"
        for word, is_clear in (("lower", pl.col("high") < 0), ("higher", pl.col("low") > 0))
        if (lags := [format_lag(lag) for lag in uncontrolled.filter(is_clear)["lag"]])
    ]
    finding = ", but ".join(clauses) or "not clearly lower or higher at any delay"
    return f"A utility's {result.question.outcome.short} is {finding}"


def format_event_title(event: StoredEventStudy, result: Result) -> str:
    text = f"{_format_event_years(event).capitalize()} after adoption, "
    text += f"{result.question.outcome.short} differs by {format_effect(event.average)}"
    if event.low <= 0 <= event.high:
        text += ", which chance could explain"
    if event.pretrend_p <= result.settings.alpha:
        text += ", but adopters were already on a different path"
    return text


def _format_event_years(event: StoredEventStudy) -> str:
    if event.first_year == event.last_year:
        return f"in year {event.first_year}"
    return f"in years {event.first_year} to {event.last_year}"


def format_event_note(event: StoredEventStudy, result: Result) -> str:
    before = [year for year in event.years if year.event_year < 0]
    widest = max(before, key=lambda year: abs(year.estimate))
    passes = event.pretrend_p > result.settings.alpha
    p_clause = words.format_p_clause(event.pretrend_p)
    return (
        f"The average {_format_event_years(event)} is {format_effect(event.average)} "
        f"({format_interval(event)}). Before adoption the widest gap is "
        f"{format_effect(widest.estimate)}, in year {format_number(widest.event_year)}. Taken "
        "together, "
        f"the earlier gaps are {'within' if passes else 'beyond'} what chance gives ({p_clause})"
        f"{', which does not prove that there was no trend' * passes}."
    )


def describe_placebo(result: Result) -> str:
    if not (test := result.placebo):
        return ""
    question = result.question
    is_shared = question.treatment.level == "state" or question.treatment.shared_by != "utility_id"
    owner = words.CLUSTERS[question.cluster][0] if is_shared else "utility"
    outcome = "too few, so the verdict is inconclusive" if test.too_narrow else "enough to trust it"
    return (
        f"Each {owner} was given another's history of {format_label(question.treatment)} at "
        f"random, {format_count(test.draws, 'time')}, while the outcomes stayed as filed. No such "
        f"treatment can have had an effect, and {format_percent(test.coverage, 1)} of the "
        f"{format_level(result)} intervals held zero: {outcome}."
    )


def format_smallest_change(result: Result) -> str:
    """The minimum detectable effect at 80% power: 'a fall of 3.7%'."""
    sought, size = get_sought_change(result), result.smallest_detectable or 0
    relative = -math.expm1(-size) if sought == "fall" else math.expm1(size)
    return f"a {sought} of {format_percent(relative, 1)}"


def describe_power(result: Result) -> str:
    if not (test := result.placebo):
        return ""
    return (
        f"The study could have found {format_smallest_change(result)}, four times in five. On "
        f"placebos, {format_percent(test.coverage, 1)} of its {format_level(result)} intervals "
        "held zero."
    )


def describe_hidden_trend(result: Result) -> str:
    """Compare the trend that would overturn the verdict with that observed before adoption."""
    if not (trend := result.hidden_trend):
        return ""
    outcome, needed, observed = result.question.outcome.short, trend.needed, trend.before_adoption
    parts = []
    if needed is not None:
        is_bounded = result.effect.startswith("no_large")
        alternative = f"A {format_large_change(result)}" if is_bounded else "No effect"
        size = format_percent(abs(math.expm1(needed)), 1) if abs(needed) >= 0.001 else "under 0.1%"
        parts.append(
            f"{alternative} would fit the data after all if adopters' {outcome} had been "
            f"{'rising' if needed > 0 else 'falling'} anyway, against the others', "
            f"by {size} a year."
        )
    elif result.effect != "inconclusive":
        parts.append("No steady drift of adopters from the others would overturn the verdict.")
    if observed:
        parts.append(
            f"Before they adopted, adopters' {outcome} moved by {format_effect(observed.estimate)} "
            f"a year against that of utilities that never did ({format_interval(observed)})."
        )
    if observed and needed is not None:
        ruled_out = needed > observed.high if needed > 0 else needed < observed.low
        parts.append(f"That {'speaks against' if ruled_out else 'leaves room for'} such a trend.")
    return " ".join(parts)


def format_subgroup(code: str) -> str:
    first, dash, last = code.partition("-")
    if dash and first.isdigit():
        return f"Adopted in {first}" if first == last else f"Adopted {first} to {last}"
    return _SUBGROUPS.get(code, code)


def format_dimension(dimension: str, result: Result) -> str:
    if dimension == "earlier" and result.question.outcome.name not in MEASURES:
        return f"earlier {result.question.outcome.short}"
    return DIMENSIONS[dimension]


def format_subgroups_title(result: Result) -> str:
    differing = [
        format_dimension(test.dimension, result)
        for test in result.differences
        if test.p_adjusted <= result.settings.alpha
    ]
    if differing:
        return f"The effect differs by {format_list(differing)}"
    return "The groups differ by no more than chance could explain"


def describe_significant_subgroups(groups: pl.DataFrame) -> str:
    """Count the significant subgroups, before and after the Bonferroni adjustment."""
    significant = groups.filter((pl.col("low") > 0) | (pl.col("high") < 0))
    adjusted = groups.filter((pl.col("low_adjusted") > 0) | (pl.col("high_adjusted") < 0))
    if significant.is_empty():
        return f"None of the {groups.height} groups shows a clear effect."
    return (
        f"Of the {groups.height} groups, {format_count(significant.height, 'shows', 'show')} an "
        "effect "
        f"when taken alone, and {adjusted.height or 'none'} once we allow for looking at so many."
    )


def describe_investor_owned(study: Study) -> str:
    """Empty unless the study has a subgroup of investor-owned utilities."""
    groups, result = study.table("subgroup_effects"), study.result
    rows = groups.filter(dimension="ownership", subgroup="investor_owned").to_dicts()
    if not rows:
        return ""
    row, interval, reading = rows[0], Interval(**rows[0]), get_main_reading(result)
    finding, among = describe_interval(interval, result), f"one of {groups.height} groups looked at"
    if not interval.low <= 0 <= interval.high:
        if row["low_adjusted"] <= 0 <= row["high_adjusted"]:
            finding = f"clear of zero by itself, but not as {among}"
        else:
            finding += f", even as {among}"
    text = (
        f"Among investor-owned utilities, which commissions regulate, the {reading} change is "
        f"{format_estimate(interval)}: {finding}."
    )
    if reading == "typical" and row["mean_estimate"] is not None:
        mean = Interval(estimate=row["mean_estimate"], low=row["mean_low"], high=row["mean_high"])
        text += f" Their plain mean, with extreme years in full, is {format_estimate(mean)}"
        differs = classify_for_result(mean, result) != classify_for_result(interval, result)
        text += f": {describe_interval(mean, result)}." if differs else "."
    for test in result.differences:
        if test.dimension == "ownership":
            differs = test.p_adjusted <= result.settings.alpha
            text += f" The effect {'differs' if differs else 'does not clearly differ'} by owner."
    return text


def classify_for_result(interval: Interval, result: Result) -> str:
    return classify_interval(interval, result.settings, result.question.outcome.better)


def format_large_change(result: Result) -> str:
    return f"{get_sought_change(result)} of {100 * result.settings.large_benefit:g}%"
