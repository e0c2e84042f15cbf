"""The sentences about an effect must match the estimates, whatever their values."""

from types import SimpleNamespace

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fir.report.study import effect_words, verdict_reasons
from fir.report.study.words import format_effect
from fir.study.effect_results import (
    Difference,
    EventYear,
    Interval,
    Reading,
    StoredEventStudy,
    StoredPlacebo,
    TrendSensitivity,
    WithinEstimate,
    judge_effect,
)
from fir.study.runs import load_study


@pytest.fixture(scope="module")
def result(studied_demo):
    return load_study(studied_demo).result


def build_interval(estimate, margin):
    return {"estimate": estimate, "low": estimate - margin, "high": estimate + margin}


intervals = st.builds(build_interval, st.floats(-0.2, 0.2), st.floats(0.005, 0.15))


def build_event_study(after, pretrend_p, before=0.0, implied=0.0):
    years = [
        EventYear(**build_interval(before, 0.3), event_year=-4, adopters=9),
        EventYear(**after, event_year=2, adopters=9, implied=implied),
    ]
    ends = {"average": after["estimate"], "low": after["low"], "high": after["high"]}
    return StoredEventStudy(
        years=years, **ends, first_year=2, last_year=2, pretrend_p=pretrend_p, adopters=9
    )


def test_sentences_never_contradict_the_estimates(result):
    @settings(max_examples=400)
    @given(
        intervals,
        intervals,
        intervals,
        st.sampled_from([0.01, 0.5, 0.6]),
        st.sampled_from([False, False, True]),
        st.sampled_from(["lower", "higher", "unknown"]),
    )
    def check_sentences(main, after, customer, pretrend_p, too_narrow, better):
        within = WithinEstimate(**main, rows=9, utilities=9)
        event = build_event_study(after, pretrend_p, implied=within.estimate)
        placebo = StoredPlacebo(draws=400, spread=0.01, coverage=0.9, too_narrow=too_narrow)
        readings = (Reading(name="typical", **main), Reading(name="customer", **customer))
        outcome = result.question.outcome.model_copy(update={"better": better})
        parts = {"within_utility": within, "event_study": event, "placebo": placebo}
        parts["question"] = result.question.model_copy(update={"outcome": outcome})
        study = result.model_copy(update=parts | {"readings": readings})
        study = study.model_copy(update={"effect": judge_effect(study, study.settings, better)[0]})
        reason, title = (
            verdict_reasons.explain_verdict(study),
            effect_words.format_event_title(event, study),
        )
        detail = " ".join(verdict_reasons.describe_effect(study))

        assert ("too narrow" in reason) == too_narrow == ("so does more" in detail)
        assert ("chance could explain" in title) == (event.low <= 0 <= event.high)
        assert ("different path" in title) == (pretrend_p < 0.05)
        is_far = not event.low <= within.estimate <= event.high and (
            abs(within.estimate - event.average) > 0.2 * abs(event.average)
        )
        if is_far:
            assert study.effect == "inconclusive"
        if "confirms" in reason:
            assert "chance" not in title and event.average * within.estimate > 0
        if "leans the same way" in reason:
            assert "chance" in title and event.average * within.estimate > 0
        if "the event study does not" in reason:
            assert event.average * within.estimate <= 0
        if "disagrees" in reason:
            assert is_far or event.average * within.estimate <= 0
        assert f"by {format_effect(within.estimate)}" in detail

        def classify(interval):
            is_small = (better == "higher" or interval.low > -0.0512933) and (
                better == "lower" or interval.high < 0.0487902
            )
            return "fall" if interval.high < 0 else "rise" if interval.low > 0 else is_small

        disagrees = classify(readings[0]) != classify(readings[1])
        assert (
            ("disagree" in detail)
            == disagrees
            == ("disagree" in effect_words.format_readings_title(study))
        )

    check_sentences()


def test_a_two_way_run_states_its_assumption(result):
    two_way = result.model_copy(update={"method": "two_way"})
    assert "biased unless the effect begins exactly two years" in " ".join(
        verdict_reasons.describe_effect(two_way)
    )
    assert "biased" not in " ".join(verdict_reasons.describe_effect(result))


def test_widest_pretrend_gap_is_reported_even_if_not_significant(result):
    note = effect_words.format_event_note(
        build_event_study(build_interval(0, 0.1), 0.2, before=0.166), result
    )
    assert "widest gap is +18.1%, in year \N{MINUS SIGN}4" in note
    assert "does not prove" in note


@pytest.mark.parametrize(
    ("ends", "expected"),
    [
        ([(-1, 1), (-1, 1)], "CAIDI is not clearly lower or higher at any delay"),
        ([(1, 2), (-1, 1)], "CAIDI is higher in the same year"),
        ([(-1, 1), (-2, -1)], "CAIDI is lower a year later"),
        ([(1, 2), (-2, -1)], "is lower a year later, but higher in the same year"),
    ],
)
def test_lags_title_names_the_significant_lags(result, ends, expected):
    rows = pl.DataFrame(ends, ["low", "high"], orient="row").with_row_index("lag")
    assert effect_words.format_lags_title(rows.with_columns(controls=False), result).endswith(
        expected
    )


@pytest.mark.parametrize(
    ("effect", "needed", "observed", "expected"),
    [
        ("benefit", -0.02, 0, ["No effect would fit", "falling", "2.0% a year", "speaks against"]),
        ("benefit", -0.02, -0.05, ["leaves room"]),
        ("harm", 0.005, 0, ["No effect would fit", "rising", "leaves room"]),
        ("no_large_benefit", 0.02, 0, ["A fall of 5% would fit", "rising", "speaks against"]),
        ("benefit", None, 0, ["No steady drift"]),
    ],
)
def test_hidden_trend_is_compared_with_the_observed_trend(
    result, effect, needed, observed, expected
):
    trend = TrendSensitivity(
        needed=needed, before_adoption=Interval(**build_interval(observed, 0.01))
    )
    text = effect_words.describe_hidden_trend(
        result.model_copy(update={"effect": effect, "hidden_trend": trend})
    )
    assert [part for part in expected if part not in text] == []


@pytest.mark.parametrize(
    ("estimate", "mean", "p_adjusted", "expected"),
    [
        (0.01, 0.06, 0.5, ["5% is ruled out", "+6.2%", "a clear rise", "does not clearly differ"]),
        (0.05, 0.05, 0.5, ["but not as one of"]),
        (-0.1, -0.1, 0.01, ["a clear fall, even as one of", "effect differs by owner"]),
    ],
)
def test_investor_owned_sentence_matches_its_intervals(
    result, estimate, mean, p_adjusted, expected
):
    row = {"dimension": "ownership", "subgroup": "investor_owned", **build_interval(estimate, 0.04)}
    row |= {f"{end}_adjusted": value for end, value in build_interval(estimate, 0.07).items()}
    row |= {f"mean_{end}": value for end, value in build_interval(mean, 0.05).items()}
    tests = (Difference(dimension="ownership", p_value=0, p_adjusted=p_adjusted),)
    study = SimpleNamespace(
        result=result.model_copy(update={"differences": tests}), table=lambda _: pl.DataFrame([row])
    )
    assert [
        part for part in expected if part not in effect_words.describe_investor_owned(study)
    ] == []
    assert ("differs by ownership" in effect_words.format_subgroups_title(study.result)) == (
        p_adjusted < 0.05
    )


def test_pages_show_subgroups_and_limitations(demo_site, visit, page):
    visit(demo_site, "index.html")
    assert "Among investor-owned utilities" in page.inner_text("main")
    visit(demo_site, "study.html")
    text = page.inner_text("main")
    for part in ("The average customer", "could have found", "self-reported", "observational"):
        assert part in text
    chart = page.locator("figure", has_text="By ownership")
    groups = pl.read_csv(demo_site / "exports" / "subgroup-effects.csv")
    assert chart.locator(".mark-symbol path").count() == groups.height
    assert set(groups["subgroup"]) <= set(chart.locator("svg text").all_text_contents())
