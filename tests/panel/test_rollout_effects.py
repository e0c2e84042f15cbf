import datetime as dt

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fir

KEYS = {"entity": "firm", "time": "year"}


def simulate_panel(
    seed=0, firms=300, years=12, effect=0.0, adopters=0.4, noise=0.3, offset=0.0, trend=0.0
):
    rng = np.random.default_rng(seed)
    adopter_count = round(firms * adopters)
    adoption_years = rng.integers(3, years - 1, adopter_count)
    start = np.r_[adoption_years, np.full(firms - adopter_count, 9999)][:, None]
    year = np.arange(years)
    untreated = (
        rng.normal(0, 0.3, (firms, 1))
        + rng.normal(0, 1, years)
        + trend * rng.normal(0, 1, (firms, 1)) * year
        + offset * (start < 9999)
        + rng.normal(0, 1, (firms, years)) * noise
    )
    return pl.DataFrame(
        {
            "firm": np.arange(firms).repeat(years),
            "year": np.tile(2000 + year, firms),
            "on": (year >= start).ravel(),
            "y": (untreated + effect * (year >= start)).ravel(),
        }
    )


def compute_coverage(result, truth=0.0):
    return result.select(((pl.col("low") <= truth) & (truth <= pl.col("high"))).mean()).item()


def test_planted_effect_is_recovered_exactly_without_noise():
    result = fir.rollouts(simulate_panel(effect=-2, noise=0), "y", "on", **KEYS)
    assert result.height == 120
    assert result["estimate"].to_numpy() == pytest.approx(-2, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    "scenario",
    [{}, {"offset": 5}, {"trend": 0.1}, {"firms": 12, "adopters": 0.2}, {"years": 60, "firms": 80}],
    ids=["default", "adopters higher", "entity trends", "few firms", "long"],
)
def test_intervals_cover_a_planted_effect(scenario):
    seeds = range(100 if scenario.get("firms") == 12 else 12)
    result = pl.concat(
        fir.rollouts(simulate_panel(s, effect=1, **scenario), "y", "on", **KEYS) for s in seeds
    )
    assert compute_coverage(result, 1) == pytest.approx(0.9, abs=0.05)
    assert result["estimate"].mean() == pytest.approx(1, abs=0.05)


def test_coverage_and_power_hold_under_heteroscedasticity():
    noise = np.where(np.arange(1500) % 2, 1.0, 0.1)[:, None]
    result = fir.rollouts(simulate_panel(firms=1500, noise=noise), "y", "on", **KEYS)
    quiet, noisy = (result.filter(pl.col("firm") % 2 == n) for n in (0, 1))
    assert min(compute_coverage(quiet), compute_coverage(noisy)) > 0.84
    assert noisy["detectable"].median() > 4 * quiet["detectable"].median()
    assert (result["high"] < result["detectable"]).mean() == pytest.approx(0.8, abs=0.05)


def test_regression_to_the_mean_is_not_an_effect():
    rows = simulate_panel(firms=1000, adopters=0)
    rise = np.diff(rows["y"].to_numpy().reshape(1000, 12))[:, 4]
    start = pl.Series((rise > rise.mean() + 0.4).repeat(12))
    result = fir.rollouts(rows.with_columns(on=start & (pl.col("year") > 2005)), "y", "on", **KEYS)
    assert abs(result["estimate"].mean()) < 0.05


def test_control_removes_its_confounding():
    rows = simulate_panel(effect=1).with_columns(storm=np.random.default_rng(9).normal(size=3600))
    rows = rows.with_columns(storm=pl.col("storm") + pl.col("on"))
    rows = rows.with_columns(y=pl.col("y") + 3 * pl.col("storm"))
    result = fir.rollouts(rows, "y", "on", controls="storm", **KEYS)
    assert result["estimate"].mean() == pytest.approx(1, abs=0.1)
    assert (result["high"] - result["low"]).median() < 1


@settings(max_examples=10)
@given(scale=st.sampled_from([1e-6, 1, 1e9]), shift=st.integers(-50, 50), seed=st.integers(0, 9))
def test_prediction_is_invariant_to_units_row_order_and_treated_values(scale, shift, seed):
    rows = simulate_panel(seed, firms=80)
    transformed = rows.with_columns(y=scale * (pl.col("y") + shift + 7 * pl.col("on")))
    expected = fir.rollouts(rows, "y", "on", **KEYS)
    result = fir.rollouts(
        transformed.sample(fraction=1, shuffle=True, seed=seed), "y", "on", **KEYS
    )
    for column in ("estimate", "low", "high"):
        assert result[column].to_numpy() / scale - 7 == pytest.approx(expected[column], abs=1e-4)


def test_period_rows_average_to_the_estimate_with_dates_strings_and_pandas():
    rows = simulate_panel(firms=60).with_columns(
        firm=pl.format("firm {}", "firm"), year=pl.date(2020, pl.col("year") - 1999, 1)
    )
    gaps = fir.rollouts(rows.to_pandas(), "y", "on", lag=0, periods=2, **KEYS)
    paths = fir.rollouts(rows, "y", "on", lag=0, periods=2, by_period=True, **KEYS)
    means = (
        paths.filter("averaged")
        .group_by("firm", maintain_order=True)
        .agg(gap=(pl.col("actual") - pl.col("expected")).mean(), first=pl.col("year").min())
    )
    assert means["gap"].to_numpy() == pytest.approx(gaps["estimate"])
    assert means["first"].to_list() == gaps["adopted"].cast(pl.Date).to_list()
    assert means["first"].min() == dt.date(2020, 4, 1)


def test_adopter_with_too_few_periods_has_a_null_estimate():
    year, firm = pl.col("year"), pl.col("firm")
    starts = firm.replace_strict({0: 2000, 1: 2001, 2: 2011, 3: 2005}, default=9999)
    result = fir.rollouts(simulate_panel().with_columns(on=year >= starts), "y", "on", **KEYS)
    assert result["firm", "adopted", "periods_before", "periods_after"].rows() == [
        (1, 2001, 1, 0),
        (2, 2011, 8, 0),
        (3, 2005, 5, 3),
    ]
    assert result["estimate"].is_null().to_list() == [True, True, False]


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"on": False}, {}, "No entity goes from untreated"),
        ({"on": pl.col("year") > 2005}, {}, "at least five entities"),
        ({"y": None}, {}, "must hold numbers"),
        ({"y": float("nan")}, {}, "No roll-out can be estimated"),
        ({"year": 2000}, {}, "Duplicate rows"),
        ({}, {"level": 90}, "between 0 and 1"),
        ({}, {"controls": "yy"}, "Did you mean 'y'"),
        ({}, {"controls": "y"}, "a different column"),
    ],
)
def test_invalid_input_raises(columns, options, message):
    with pytest.raises(fir.FirError, match=message):
        fir.rollouts(simulate_panel(firms=30).with_columns(**columns), "y", "on", **KEYS, **options)
