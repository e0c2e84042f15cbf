from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from benchmarks import calibration
from fir.eia861.simulate import simulate
from fir.panel.effects.specification import Specification, fit_subgroups
from fir.study.effect_analysis import estimate_effects, estimate_sweep_effect, prepare_observations
from fir.study.effect_results import (
    Interval,
)
from fir.study.runs import load_study
from fir.study.sample import select_sample
from fir.study.settings import StudySettings
from fir.study.study_data import load_data
from fir.study.subgroups import assign_subgroups, estimate_subgroups

pytestmark = pytest.mark.slow

SETTINGS = StudySettings()
UNIT = ("utility_id", "state")
CAIDI = pl.col("caidi_no_med")
DOSE = pl.col("ami_share").shift(2).backward_fill().over(UNIT).fill_null(0)


@pytest.fixture(scope="module")
def data(demo_home):
    return load_data(demo_home, SETTINGS)


@pytest.fixture(scope="module")
def build_sample(data):
    """Build a simulated panel of the real size, with `log_shift` added to log CAIDI."""

    def build(log_shift=0.0, settings=SETTINGS, **options):
        rows = calibration.as_study_rows(simulate(**options))
        rows = rows.with_columns(CAIDI * (pl.lit(0.0) + log_shift).exp())
        return select_sample(replace(data, rows=rows), settings)

    return build


def test_simulated_benefit_is_detected_and_the_reported_trend_overturns_it(build_sample):
    output = estimate_effects(build_sample(effect=-0.1, seed=2))
    effects, within = output.part, output.part.within_utility
    assert effects.effect == "benefit"
    assert within.low < -0.1 < within.high
    assert (effects.event_study.first_year, effects.event_study.last_year) == (2, 4)
    assert output.tables["samples"].height == within.rows
    path = output.tables["lag_effects"].filter(controls=False)
    assert path["lag"].to_list() == [0, 1, 2, 3, 4]
    assert path["estimate"].to_list() == pytest.approx([0, 0, -0.1, -0.1, -0.1], abs=0.06)
    assert path["estimate"][2] == within.estimate

    assert effects.hidden_trend.needed < 0
    adopter = pl.Series(prepare_observations(build_sample(seed=2)).adopter)
    with_trend = build_sample(
        -effects.hidden_trend.needed * pl.col("year").sub(2018) * adopter, effect=-0.1, seed=2
    )
    assert estimate_sweep_effect(with_trend)["high"] == pytest.approx(0, abs=0.003)


def test_effect_at_large_utilities_shows_in_their_subgroup_and_the_customer_reading(build_sample):
    is_large = pl.col("customers").median().over(UNIT) >= 100_000
    output = estimate_effects(build_sample(-0.25 * is_large * DOSE, seed=1))
    readings = {item.name: item.estimate for item in output.part.readings}
    assert readings["customer"] < -0.18 < -0.12 < readings["mean"]
    tests = {item.dimension: item.p_adjusted for item in output.part.differences}
    assert tests["size"] < 0.001
    assert tests["adoption"] > 0.05
    sizes = output.tables["subgroup_effects"].filter(dimension="size")
    assert sizes["subgroup"].to_list() == ["under_10k", "10k_to_100k", "over_100k"]
    assert (sizes["high_adjusted"] < 0).to_list() == [False, False, True]


def test_regression_to_the_mean_is_not_an_effect(build_sample):
    # The first two years are mostly noise, so the worst tercile regresses to the mean.
    noise = pl.Series(np.random.default_rng(0).normal(0, 1, simulate().height))
    noisy = build_sample(noise * (pl.col("year") < 2015), StudySettings(effect_lag=0))
    differences, groups = estimate_subgroups(
        prepare_observations(noisy), Specification((0,)), 0.05, "lower"
    )
    assert differences[-1].dimension == "earlier"
    assert differences[-1].p_value > 0.05
    assert (groups["low_adjusted"] < 0).all() and (groups["high_adjusted"] > 0).all()

    data = prepare_observations(noisy)
    terciles = assign_subgroups(data, "lower")["earlier"][1]
    two_way = Specification((0,), method="two_way")
    naive = fit_subgroups(data, terciles, two_way, alpha=0.05, own_periods=False)
    assert naive.p_value < 0.001


def test_recording_controls_remove_a_recording_change(build_sample):
    baseline = build_sample(utilities=300)
    recorded = pl.col("ami_share") > 0.7
    rows = baseline.rows.with_columns(pl.col("log_outcome") + recorded, auto_recorded=recorded)
    lags = estimate_effects(replace(baseline, rows=rows)).tables["lag_effects"].filter(lag=0)
    assert lags["low"][0] > 0.2
    assert lags["low"][1] < 0 < lags["high"][1]


@pytest.mark.parametrize("change", [{"dose": 0.0}, {"dose": None}, {"log_outcome": None}])
def test_no_variation_gives_no_estimate(build_sample, change):
    baseline = build_sample(utilities=50)
    rows = baseline.rows.with_columns(**{k: pl.lit(v, pl.Float64) for k, v in change.items()})
    for empty in (rows, rows.clear()):
        effects = estimate_effects(replace(baseline, rows=empty)).part
        assert (effects.effect, effects.within_utility) == ("inconclusive", None)


def test_verdict_is_robust_to_confounding(build_sample):
    effects = [
        estimate_sweep_effect(build_sample(seed=seed, confounding=confounding))["effect"]
        for confounding in ("ownership_state", "better_run", "bad_year")
        for seed in range(10)
    ]
    assert (
        effects.count("benefit") + effects.count("harm") <= 4
    )  # holds with probability 0.98 for a 5% test


def test_calibration_benchmark_runs(data):
    lines = [line for line in calibration.format_tables(data, trials=7) if line.startswith("| ")]
    assert len(lines) == len(calibration.PATHS) + 2 + 6 + 3 + 3 + len(calibration.WORLDS)


def test_least_squares_matches_pyfixest_on_real_data(studied_real):
    """A snapshot from version 0.1, before ten filings had their share of smart meters corrected."""
    settings = StudySettings(effect_method="two_way", estimator="least_squares")
    mean = Interval(
        **estimate_sweep_effect(select_sample(load_data(studied_real, settings), settings))
    )
    assert (mean.estimate, mean.low, mean.high) == pytest.approx((0.013, -0.04, 0.065), abs=0.003)


def test_manual_matches_the_real_figures(studied_real):
    page = (Path(__file__).parents[2] / "docs" / "method.md").read_text(encoding="utf-8")
    study = load_study(studied_real)
    result, event = study.result, study.result.event_study
    investor_owned = study.table("subgroup_effects").row(0, named=True)
    intervals = [
        *study.table("lag_effects").filter(controls=False).select("low", "high").rows(),
        *((item.low, item.high) for item in (*result.readings, event, event.reference_year)),
        (result.hidden_trend.before_adoption.low, result.hidden_trend.before_adoption.high),
        (investor_owned["low"], investor_owned["high"]),
        (investor_owned["mean_low"], investor_owned["mean_high"]),
    ]
    expected = [
        *(f"{low:+.3f} to {high:+.3f}" for low, high in intervals),
        f"has {result.within_utility.rows:,} rows",
        f"| 2 | {result.within_utility.estimate:+.3f} |",
        f"implies {event.reference_year.implied:+.3f}",
        f"{event.adopters} adopters",
        f"p = {event.pretrend_p:.2f}",
        f"by {result.hidden_trend.needed:.3f} a year",
        f"Here {result.placebo.coverage:.1%}",
        f"in five is {result.smallest_detectable:.3f}",
    ]
    assert [figure for figure in expected if figure not in page] == []
