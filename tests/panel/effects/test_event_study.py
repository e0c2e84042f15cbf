import numpy as np
import polars as pl
import pytest

import fir

KEYS = {"entity": "id", "time": "year"}


def compute_gaps_slowly(frame, period):
    """Each adopter's change from the year before adoption, less the mean of its controls'."""
    y = {(row["id"], row["year"]): row["y"] for row in frame.iter_rows(named=True)}
    starts = dict(frame.select("id", "start").iter_rows())
    gaps = []
    for adopter, start in starts.items():
        changes = {
            item: y[item, start + period] - y[item, start - 1]
            for item in starts
            if (item, start + period) in y and (item, start - 1) in y
        }
        controls = [c for item, c in changes.items() if starts[item] > max(start, start + period)]
        if adopter in changes and start <= 2018:
            gaps.append(changes[adopter] - np.mean(controls))
    return gaps


def test_least_squares_matches_a_slow_count_in_which_every_adopter_weighs_the_same(make_panel):
    frame = make_panel(missing=0)
    event = fir.effect(frame, "y", "x", **KEYS, lag=1, estimator="least_squares").event_study
    assert [item.period for item in event.periods] == [-4, -3, -2, 0, 1, 2, 3, 4]
    for item in event.periods:
        gaps = compute_gaps_slowly(frame, item.period)
        assert (item.adopters, item.estimate) == pytest.approx((len(gaps), np.mean(gaps)))
    assert (event.first, event.last) == (1, 4)
    averaged = [gap for period in range(1, 5) for gap in compute_gaps_slowly(frame, period)]
    assert event.estimate == pytest.approx(np.mean(averaged))


def test_the_average_covers_and_the_pretrend_test_holds_its_level(make_panel):
    events = [
        fir.effect(make_panel(seed, entities=120), "y", "x", **KEYS).event_study
        for seed in range(100)
    ]
    assert 0.89 <= np.mean([item.low < -0.3 < item.high for item in events]) <= 0.99
    assert np.mean([item.pretrend_p <= 0.05 for item in events]) <= 0.1


def test_an_earlier_trend_is_caught(make_panel):
    drift = 0.1 * (pl.col("start") < 2019) * pl.col("year")
    frame = make_panel(entities=400, effect=0).with_columns(pl.col("y") + drift)
    assert fir.effect(frame, "y", "x", **KEYS).event_study.pretrend_p < 0.01


def test_the_early_part_of_a_gradual_rollout_is_no_earlier_trend(make_panel):
    share = ((pl.col("year") - pl.col("start") + 4.5) / 8).clip(0, 1)
    frame = make_panel(entities=1000, effect=0).with_columns(x=share, y=pl.col("y") - 2 * share)
    event = fir.effect(frame, "y", "x", **KEYS).event_study
    assert event.pretrend_p > 0.05
    assert event.high < 0


@pytest.mark.parametrize("estimator", ["robust", "least_squares"])
def test_a_planted_drift_is_measured_and_moves_the_estimate_as_predicted(make_panel, estimator):
    frame = make_panel(entities=1000, missing=0)
    drifting = frame.with_columns(pl.col("y") + 0.02 * (pl.col("start") < 2019) * pl.col("year"))
    baseline, moved = (
        fir.effect(f, "y", "x", **KEYS, estimator=estimator) for f in (frame, drifting)
    )
    assert moved.estimate - baseline.estimate == pytest.approx(
        0.02 * baseline.hidden_trend.bias, rel=0.03
    )
    before = moved.hidden_trend.before
    assert 0 < before.low < 0.02 < before.high


def test_a_treatment_that_comes_and_goes_shows_no_earlier_trend(make_panel):
    frame = make_panel(entities=2000, effect=0, missing=0)
    amounts = np.random.default_rng(0).normal(5, 1, (2000, 11))
    frame = frame.with_columns(x=amounts[:, 2:].ravel(), y=frame["y"] - amounts[:, :-2].ravel())
    event = fir.effect(frame, "y", "x", **KEYS, lag=2).event_study
    assert event.pretrend_p > 0.05
    assert event.high < 0


def test_a_treatment_that_ends_counts_only_while_it_lasts(make_panel):
    is_on = (pl.col("year") - pl.col("start")).is_between(0, 1)
    frame = make_panel(entities=300, effect=0).with_columns(x=is_on, y=pl.col("y") + is_on)
    effect = fir.effect(frame, "y", "x", **KEYS)
    assert (effect.event_study.first, effect.event_study.last) == (0, 1)
    assert (effect.estimate, effect.event_study.estimate) == pytest.approx((1, 1), abs=0.08)
    rollouts = fir.rollouts(frame, "y", "x", **KEYS)
    assert rollouts["estimate"].mean() == pytest.approx(1, abs=0.08)
    assert rollouts["periods_after"].max() == 1


def test_uneven_waves_keep_their_event_study(make_panel):
    waves = dict(enumerate([1990, 1993, 1995, 1999, 2001, 2004, 2006, 2009, 2012], start=2010))
    frame = make_panel(entities=300, effect=1).with_columns(pl.col("year").replace_strict(waves))
    effect = fir.effect(frame, "y", "x", **KEYS)
    assert (effect.estimate, effect.event_study.estimate) == pytest.approx((1, 1), abs=0.08)
    assert effect.event_study.pretrend_p > 0.05
    with pytest.raises(fir.FirError, match="Choose `lag` from 0, 2, 3, 4"):
        fir.effect(frame, "y", "x", **KEYS, lag=1)


def test_a_missing_event_study_comes_with_its_reason(make_panel):
    effect = fir.effect(make_panel(), "y", "x", **KEYS, threshold=2)
    assert effect.event_study is None
    assert "No event study: it takes 5 entities" in repr(effect)


def test_an_estimate_that_the_event_study_contradicts_says_so(make_panel):
    growth = (pl.col("year") - pl.col("start") + 1).clip(0)
    frame = make_panel(entities=200, effect=0).with_columns(pl.col("y") + growth)
    two_way, dynamic = (
        fir.effect(frame, "y", "x", **KEYS, method=m) for m in ("two_way", "dynamic")
    )
    assert "The event study disagrees" in two_way.notes[0]
    assert dynamic.notes == ()
    assert dynamic.event_study.check.implied == pytest.approx(dynamic.estimate)
