"""Outcomes that the robust loss would misread: counts, and those with zeros."""

import math

import numpy as np
import polars as pl
import pytest

import fir

KEYS = {"entity": "id", "time": "year"}


@pytest.fixture
def make_counts(make_panel):
    """Overdispersed counts whose mean the treatment halves."""

    def make(seed=0, mean=1.0, entities=300):
        frame, rng = make_panel(seed, entities), np.random.default_rng(seed)
        means = mean * frame["size"].to_numpy() / 3 * 0.5 ** frame["x"].to_numpy()
        return frame.with_columns(y=rng.poisson(means * rng.gamma(2, 0.5, frame.height)))

    return make


@pytest.mark.parametrize("mean", [0.4, 20])
def test_poisson_intervals_cover_the_change_in_the_mean(make_counts, mean):
    effects = [
        fir.effect(make_counts(seed, mean), "y", "x", **KEYS, lag=1, estimator="poisson")
        for seed in range(60)
    ]
    for estimates in (effects, [effect.event_study for effect in effects]):
        assert np.mean([e.low < math.log(0.5) < e.high for e in estimates]) >= 0.87
        assert np.mean([e.estimate for e in estimates]) == pytest.approx(math.log(0.5), abs=0.1)


@pytest.mark.parametrize("method", ["dynamic", "two_way"])
def test_a_mostly_zero_outcome_gets_the_change_in_its_mean(make_panel, method):
    frame, rng = make_panel(entities=3000), np.random.default_rng(0)
    is_positive = rng.random(frame.height) < 0.3 + 0.15 * frame["x"].to_numpy()
    frame = frame.with_columns(y=is_positive * rng.exponential(10, frame.height))
    effect = fir.effect(frame, "y", "x", **KEYS, method=method, estimator="robust")
    assert 0.5 < effect.low < 1.5 < effect.high
    assert "the outcome is often zero" in effect.notes[0]


def test_a_count_gets_its_mean_unless_robust_is_requested(make_counts):
    minutes = make_counts(mean=500)
    assert fir.effect(minutes, "y", "x", **KEYS).estimator == "robust"
    frame = make_counts(mean=10).with_columns(pl.col("y") + 1)
    assert fir.effect(frame, "y", "x", **KEYS).estimator == "least_squares"
    assert fir.effect(frame, "y", "x", **KEYS, estimator="robust").estimator == "robust"


def test_an_outcome_that_falls_to_zero_has_no_poisson_estimate(make_counts):
    frame = make_counts(mean=20).with_columns(pl.col("y") * (1 - pl.col("x")))
    with pytest.raises(fir.FirError, match="always zero"):
        fir.effect(frame, "y", "x", **KEYS, estimator="poisson")
