import pytest

from fir.study.effect_results import (
    Effects,
    EventYear,
    StoredEventStudy,
    StoredPlacebo,
    WithinEstimate,
    judge_effect,
)
from fir.study.settings import StudySettings


def judge_interval(
    interval, year=None, implied=None, pretrend_p=0.5, too_narrow=False, better="lower"
):
    """By default, the event study's `year` and its implied effect equal `interval`."""
    within, year = (
        {"estimate": (low + high) / 2, "low": low, "high": high}
        for low, high in (interval, year or interval)
    )
    reference = EventYear(**year, event_year=2, adopters=9, implied=implied or within["estimate"])
    effects = Effects.model_construct(
        within_utility=WithinEstimate.model_construct(**within),
        event_study=pretrend_p
        and StoredEventStudy.model_construct(
            years=[reference], first_year=2, pretrend_p=pretrend_p
        ),
        placebo=StoredPlacebo.model_construct(too_narrow=too_narrow),
    )
    return judge_effect(effects, StudySettings(), better)


@pytest.mark.parametrize(
    ("interval", "lower", "higher", "unknown"),
    [
        ((-0.2, -0.1), "benefit", "harm", "fall"),
        ((0.1, 0.2), "harm", "benefit", "rise"),
        ((-0.04, 0.2), "no_large_benefit", "inconclusive", "inconclusive"),
        ((-0.06, 0.04), "inconclusive", "no_large_benefit", "inconclusive"),
        ((-0.05, 0.048), "no_large_benefit", "no_large_benefit", "no_large_change"),
    ],
)
def test_verdict_depends_on_the_better_direction(interval, lower, higher, unknown):
    verdicts = [
        judge_interval(interval, better=better)[0] for better in ("lower", "higher", "unknown")
    ]
    assert verdicts == [lower, higher, unknown]


@pytest.mark.parametrize(
    ("interval", "options", "reason"),
    [
        ((-0.06, 0.2), {}, "wide_interval"),
        ((-0.2, -0.1), {"year": (-0.3, 0.4)}, "event_study_differs"),
        ((-0.2, -0.1), {"year": (-0.6, -0.4)}, "event_study_differs"),
        ((-0.04, 0.02), {"year": (-0.3, -0.2)}, "event_study_differs"),
        ((-0.2, -0.1), {"pretrend_p": 0.05}, "earlier_trend"),
        ((-0.2, -0.1), {"too_narrow": True}, "narrow_interval"),
        ((-0.2, -0.1), {"pretrend_p": None}, "no_event_study"),
    ],
)
def test_each_failed_check_makes_the_verdict_inconclusive(interval, options, reason):
    assert judge_interval(interval, **options) == ("inconclusive", reason)


def test_event_study_is_compared_with_the_implied_effect():
    assert judge_interval((-0.2, -0.1), year=(-0.6, -0.4), implied=-0.45) == ("benefit", "clear")
