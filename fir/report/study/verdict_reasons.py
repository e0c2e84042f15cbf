"""The sentences of a verdict on the effect: its reason, the estimate and what qualifies it."""

from fir.formats import format_count, format_list, format_percent
from fir.report.study import words
from fir.report.study.effect_words import (
    classify_for_result,
    describe_disagreeing_readings,
    format_estimate,
    format_interval,
    format_large_change,
    format_level,
    get_sought_change,
)
from fir.report.study.words import format_effect, format_lag, format_step
from fir.study.effect_results import (
    EventYear,
    InfluentialFilings,
    judge_effect,
)
from fir.study.result import Result

MAX_NAMED_FILINGS = 5


def explain_verdict(result: Result) -> str:
    """The clause that follows the verdict's headline and a colon."""
    within, event, placebo = result.within_utility, result.event_study, result.placebo
    effect, code = judge_effect(result, result.settings, result.question.outcome.better)
    sought, large_change = get_sought_change(result), format_large_change(result)
    if within and effect.startswith("no_large"):
        text = f"an average {large_change} or more does not fit the data"
        if (direction := classify_for_result(within, result)) in ("fall", "rise"):
            size = "small " * (sought in (direction, "change"))
            text += f"; the estimate shows a {size}{direction}, but the event study does not"
        return text
    if event and code == "clear":
        reference = event.reference_year
        is_confirmed = reference.implied is not None and (reference.low > 0 or reference.high < 0)
        return (
            "the estimate is clear of zero, and the event study "
            f"{'confirms it' if is_confirmed else 'leans the same way'}"
        )
    if event and code == "event_study_differs":
        return _describe_disagreement(event.reference_year)
    if placebo and code == "narrow_interval":
        return (
            f"on false treatments only {format_percent(placebo.coverage)} of its "
            f"{format_level(result)} intervals hold zero, so its interval is too narrow to rely on"
        )
    if result.influential:
        utilities = format_count(len(result.influential.filings), "utility", "utilities")
        return f"extreme values at {utilities} decide the estimate"
    if code == "no_such_lag":
        lags = " or ".join(map(str, result.estimable_lags))
        return (
            f"no change can be followed up {format_lag(result.settings.effect_lag)}; these data "
            f"allow an effect_lag of {lags}"
        )
    cluster, clusters = words.CLUSTERS[result.question.cluster]
    return {
        "no_estimate": f"too few utilities change, or a single {cluster} would decide the estimate",
        "always_zero": f"{result.question.outcome.short} is always zero on one side of the change, "
        "which leaves no change in percent to estimate",
        "few_clusters": f"there are too few {clusters} to test the years before adoption",
        "no_event_study": "too few utilities are seen for years before they adopt and again, "
        f"still treated, {format_lag(result.settings.effect_lag)}",
        "earlier_trend": "adopters were already on a different path before they adopted",
        "wide_interval": f"a {large_change} fits the data, and so does no {sought} at all",
    }[code]


def _describe_disagreement(year: EventYear) -> str:
    if year.implied is None:
        return "the estimate and the event study point in opposite directions"
    return (
        f"the event study disagrees with the estimate, showing {format_effect(year.estimate)} in "
        f"year {year.event_year} after adoption where the estimate implies "
        f"{format_effect(year.implied)}"
    )


def describe_effect(result: Result) -> list[str]:
    """The estimate, its interval and its caveats."""
    if (within := result.within_utility) is None:
        return [_describe_influential(result, result.influential)] if result.influential else []
    question, lag = result.question, format_lag(result.settings.effect_lag)
    subject = {"robust": "the typical utility's", "least_squares": "a utility's", "poisson": "mean"}
    caveat = ", and so does more" * bool(result.placebo and result.placebo.too_narrow)
    sentences = [
        f"Going {format_step(question.treatment)}, {subject[result.estimator]} "
        f"{question.outcome.short} {lag} changes by {format_effect(within.estimate)}"
        f"{' on average' * (result.estimator == 'least_squares')}.",
        f"Anything from {format_interval(within)} remains possible "
        f"({format_level(result)} interval){caveat}.",
        describe_method_limit(result),
    ]
    if disagreeing := describe_disagreeing_readings(result):
        clauses = (f"{clause} ({format_interval(reading)})" for reading, clause in disagreeing)
        sentences.append(f"The readings disagree: {', and '.join(clauses)}.")
    return list(filter(None, sentences))


def describe_method_limit(result: Result) -> str:
    """The assumption of the two-way regression, for a run that used it."""
    if result.method != "two_way":
        return ""
    return (
        "This run used a two-way regression, which is biased unless the effect begins exactly "
        f"{format_lag(result.settings.effect_lag)} and then stays; the default method is not."
    )


def _describe_influential(result: Result, influential: InfluentialFilings) -> str:
    variable = result.question.variables.get(influential.variable)
    label = variable.short if variable else influential.variable
    filings = [
        f"{filing.utility_name} (utility {filing.utility_id}, {filing.state}, {filing.year}: "
        f"{label} {_format_value(filing.value)})"
        for filing in influential.filings[:MAX_NAMED_FILINGS]
    ]
    if unnamed := len(influential.filings) - len(filings):
        filings.append(f"{unnamed} more in results.json")
    pronoun = "them" if len(filings) > 1 else "it"
    return (
        f"Check {format_list(filings)}. Going {format_step(result.question.treatment)}, "
        f"{result.question.outcome.short} changes by {format_effect(influential.estimate)} with "
        f"{pronoun}, and by {format_estimate(influential.without)} without."
    )


def _format_value(value: float | None) -> str:
    if value is None:
        return "blank"
    return f"{value:.0f}" if abs(value) >= 1_000 else f"{value:.4g}"
