"""The verdict as text: the headline, its reason, the estimate and the association."""

from typing import NamedTuple

from fir.formats import format_list
from fir.report.study import effect_words, verdict_reasons, words
from fir.study.result import Result


class VerdictText(NamedTuple):
    headline: str
    reason: str  # follows the headline and a colon
    detail: str

    @property
    def text(self) -> str:
        return f"{self.headline}: {self.reason}. {self.detail}"


def describe_verdict(result: Result) -> VerdictText:
    controls = [words.format_label(control) for control in result.question.controls]
    adjustment = f"The study allows for {format_list(controls)}." if controls else ""
    sentences = [
        *verdict_reasons.describe_effect(result),
        adjustment,
        _describe_association(result),
    ]
    detail = " ".join(filter(None, sentences))
    return VerdictText(_format_headline(result), verdict_reasons.explain_verdict(result), detail)


def _format_headline(result: Result) -> str:
    treatment, outcome = result.question.treatment, words.describe_outcome(result.question.outcome)
    scope, cause = words.describe_scope(result), words.format_subject(treatment)
    if result.effect == "inconclusive":
        verb = "change" if treatment.noun else "changes"
        return f"{scope}, the evidence cannot tell whether {cause} {verb} {outcome}"
    change = f"no large {effect_words.get_sought_change(result)}"
    if result.within_utility and not result.effect.startswith("no_large"):
        change = "a fall" if result.within_utility.estimate < 0 else "a rise"
    followed = f"{'are' if treatment.noun else 'is'} followed by {change}"
    return f"{scope}, {cause} {followed} in {outcome}"


def _describe_association(result: Result) -> str:
    treatment = words.format_label(result.question.treatment)
    outcome = result.question.outcome.short
    if set(result.untested) >= set(result.nulls):
        return f"The group is too small to test for a link between {treatment} and {outcome}."
    if result.association == "none":
        return f"No test finds a firm link between {treatment} and {outcome}."
    index = result.nulls.index(result.association)
    scope = words.NULLS[result.association].scope
    if result.association == "within_year":
        scope = f"only {scope}"
    elif index + 1 < len(result.nulls):
        stricter = result.nulls[index + 1]
        limit = "there are too few to test it" if stricter in result.untested else "not firmly"
        scope += f", but {limit} {words.NULLS[stricter].relative_scope}"
    else:
        scope = f"even {scope}"
    return f"A link between {treatment} and {outcome} holds {scope}; a link alone shows no cause."
