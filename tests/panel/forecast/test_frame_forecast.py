import datetime as dt

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fir
from benchmarks.forecast import KINDS, fit_and_forecast, simulate_logistic, to_long_frame


@pytest.fixture(scope="module")
def model(shops):
    return fir.fit(shops.filter(pl.col("year") < 2022), "sales", entity="shop", lags=1)


@pytest.mark.parametrize(
    ("kind", "limit"),
    [("Random walk", 1.1), ("Trend and noise", 0.7), ("Season and trend", 0.8), ("Hénon map", 0.2)],
)
def test_error_against_the_naive_forecast_and_coverage(kind, limit):
    simulate, lag = KINDS[kind]
    values = np.array([simulate(np.random.default_rng(seed), 54) for seed in range(200)])
    past, actual = values[:, :48], values[:, 48:]
    predicted, low, high = fit_and_forecast(to_long_frame(past), 6, entity="id", time="t")
    naive = np.tile(past[:, -lag:], 6)[:, :6]
    assert np.abs(predicted - actual).mean() < limit * np.abs(naive - actual).mean()
    assert 0.74 < ((low <= actual) & (actual <= high)).mean() < 0.86


def test_a_chaotic_series_is_accurate_for_six_steps():
    values = simulate_logistic(np.random.default_rng(0), 306)
    forecast = fir.fit({"y": values[:300]}, "y", lags=3).forecast(6)
    assert forecast["step"].to_list() == [1, 2, 3, 4, 5, 6]
    assert forecast["forecast"].to_numpy() == pytest.approx(values[300:], abs=0.03)


def test_a_trend_with_a_multiplicative_season_is_extrapolated(months):
    t = np.arange(72)
    values = (100 + 5 * t) * (1 + 0.3 * np.sin(t * np.pi / 6))
    forecast = fir.fit({"month": months[:60], "y": values[:60]}, "y").forecast(12)
    assert forecast["month"].to_list() == months[60:72].tolist()
    assert forecast["forecast"].to_numpy() == pytest.approx(values[60:], rel=0.04)


@pytest.mark.parametrize("future_format", ["keys", "steps", "in the table"])
def test_supplied_future_inputs_are_used(shops, model, future_format):
    future = shops.filter(pl.col("year") >= 2022)
    if future_format == "in the table":
        masked = shops.with_columns(pl.when(pl.col("year") < 2022).then("sales"))
        forecast = fir.fit(masked, "sales", entity="shop", lags=1).forecast(3)
    else:
        forecast = model.forecast(3, future.drop("sales", *["year"] * (future_format == "steps")))
    assert forecast["shop", "year"].equals(future["shop", "year"])
    assert (forecast["forecast"] - future["sales"]).abs().mean() < 1.5
    assert (forecast["high"] - forecast["low"]).mean() < 5


def test_an_unknown_future_input_widens_the_interval(model):
    widths = model.forecast(2).group_by("year").agg((pl.col("high") - pl.col("low")).mean())
    known_input_width, unknown_input_width = widths.sort("year")["high"]
    # 80% of a normal error lies within 2.56 SD, and an unknown price brings an SD of 10.
    assert known_input_width < 5
    assert unknown_input_width == pytest.approx(25.6, rel=0.3)


@pytest.mark.parametrize(
    ("horizon", "future", "message"),
    [
        (0, None, "horizon"),
        (10**6, None, "shorter horizon"),
        (3, {"price": [1.0]}, "lacks price for shop = 0, year = 2023"),
        (2, {"prise": [1.0]}, "Did you mean 'price'"),
        (2, {"year": [2022, 2022], "price": [1.0, 2.0]}, "twice"),
        (2, {"price": ["high"]}, "model's column types"),
    ],
)
def test_invalid_arguments_raise(model, horizon, future, message):
    with pytest.raises(fir.FirError, match=message):
        model.forecast(horizon, future)


def test_each_series_is_forecast_from_its_last_period(shops):
    ragged = shops.filter(pl.col("year") < 2024 - pl.col("shop") % 3, pl.col("year") != 2010)
    forecast = fir.fit(ragged, "sales", entity="shop", lags=1).forecast(1)
    assert forecast["year"].to_list() == [2024 - shop % 3 for shop in range(40)]


def test_a_business_day_forecast_skips_the_weekend():
    days = np.busday_offset("2024-01-01", np.arange(40))
    frame = {"day": days, "y": np.random.default_rng(0).normal(size=40)}
    assert fir.fit(frame, "y").forecast(1)["day"].item() == dt.date(2024, 2, 26)


@settings(max_examples=5)
@given(scale=st.sampled_from([1e-6, 3.0, 1e9]), seed=st.integers(0, 9))
def test_forecasts_are_scale_equivariant(scale, seed):
    values = 50 + np.random.default_rng(seed).normal(size=60).cumsum()
    unscaled, scaled = (
        fit_and_forecast({"t": range(60), "y": values * s}, 3, time="t") for s in (1, scale)
    )
    assert scaled == pytest.approx(unscaled * scale, rel=1e-6)


def test_constant_and_one_value_series_get_finite_forecasts(shops):
    degenerate = pl.DataFrame(
        {"shop": [98] * 5 + [99], "year": [*range(2020, 2025), 2024], "sales": 0.0}
    )
    frame = pl.concat([shops, degenerate], how="diagonal")
    forecast = fir.fit(frame, "sales", entity="shop", lags=1).forecast(2)
    assert np.isfinite(forecast.to_numpy()).all()
    assert forecast.filter(shop=98)["forecast"].abs().max() < 5


def test_smooth_growth_with_an_input_keeps_a_narrow_interval():
    rng = np.random.default_rng(0)
    x = rng.normal(size=160)
    shocks = np.convolve(rng.normal(size=162), [0.6, 0.6, 0.5], "valid")
    y = 100 * np.exp(np.cumsum(0.008 + 0.004 * np.roll(x, 1) + 0.006 * shocks))
    model = fir.fit({"t": range(160), "y": y, "x": x}, "y", lags=1)
    widths = model.forecast(2).select(pl.col("high") - pl.col("low")).to_series()
    assert "x@1" in model.best()
    # Two steps of growth have an SD near 1.2%, so 80% of them lie in a band of about 3%.
    assert widths[0] < widths[1] < 0.04 * y[-1]
