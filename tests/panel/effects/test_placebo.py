import numpy as np
import polars as pl
import pytest

import fir

KEYS = {"entity": "id", "time": "year", "event_periods": 0}


@pytest.mark.parametrize(("method", "tolerance"), [("two_way", 0.03), ("dynamic", 0.1)])
@pytest.mark.parametrize("estimator", ["robust", "least_squares"])
def test_the_quick_placebo_has_the_spread_of_full_refits(make_panel, estimator, method, tolerance):
    frame = make_panel(entities=150, effect=0, missing=0)
    histories, rng = frame["x"].to_numpy().reshape(150, -1), np.random.default_rng(0)
    options = KEYS | {"estimator": estimator, "method": method}
    refits = [
        fir.effect(
            frame.with_columns(x=histories[rng.permutation(150)].ravel()), "y", "x", **options
        )
        for _ in range(60)
    ]
    placebo = fir.effect(frame, "y", "x", **options, placebo=60).placebo
    assert placebo.spread == pytest.approx(
        np.std([refit.estimate for refit in refits]), rel=tolerance
    )
    assert not placebo.too_narrow


def test_a_real_effect_does_not_leak_into_the_placebo(make_panel):
    none, large = (
        fir.effect(make_panel(effect=effect), "y", "x", **KEYS, placebo=50) for effect in (0, 9)
    )
    assert large.placebo.spread == pytest.approx(none.placebo.spread)


def test_a_states_treatment_is_moved_state_by_state(make_panel):
    shocks = np.random.default_rng(1).normal(size=(30, 9))
    frame = make_panel(entities=600, effect=0).with_columns(state=pl.col("id") % 30)
    frame = frame.with_columns(
        y=pl.col("y") + shocks[frame["state"], frame["year"] - 2010],
        x=pl.col("year") > 2011 + pl.col("state") % 12,
    )
    result, by_entity = (
        fir.effect(frame, "y", "x", **KEYS, cluster=name, placebo=300) for name in ("state", "id")
    )
    assert result.placebo.spread == pytest.approx(result.standard_error, rel=0.4)
    assert result.placebo.spread > 2.5 * by_entity.placebo.spread
    assert not result.placebo.too_narrow


def test_an_interval_that_is_too_narrow_is_caught_and_widens_the_smallest_effect(make_panel):
    # Two treated among few: the conventional error is known to be far too small.
    frame = make_panel(entities=40).with_columns(x=(pl.col("id") < 2) & (pl.col("year") > 2014))
    result = fir.effect(frame, "y", "x", **KEYS, errors="conventional", placebo=300)
    assert result.placebo.too_narrow
    assert result.smallest_detectable > 3.5 * result.standard_error
    assert not fir.effect(frame, "y", "x", **KEYS, placebo=300).placebo.too_narrow


def test_the_smallest_detectable_effect_is_found_four_times_in_five(make_panel):
    size = fir.effect(make_panel(entities=200), "y", "x", **KEYS).smallest_detectable
    result = [
        fir.effect(make_panel(seed, entities=200, effect=size), "y", "x", **KEYS).low > 0
        for seed in range(1, 101)
    ]
    assert 0.68 <= np.mean(result) <= 0.92
