"""Levels over hundreds of seeds are in benchmarks/levels.py. These tests use a few seeds."""

import numpy as np
import polars as pl
import pytest

import fir
from benchmarks.levels import CASES, simulate

EXPECTED_ADJUSTMENTS = {
    "A panel with a shared trend, 8% of rows missing": "share in each period",
    "The same with ragged ends": "share in each period",
    "Two walks, dates not named": "persistence",
    "Two walks, no dates at all": "persistence",
    "Two seasonal series": "a season of 12 steps",
    "Two trending series": "a trend",
    "Two series with the same break": "shifts in level",
    "Two series that grow twentyfold": "changes in spread",
    "The same shock in both": "share in each period",
    "An input shared by groups of ten": "12 groups (equal x)",
    "A yes/no input shared by named groups": "30 groups (state)",
    "An input shared by all entities": "The same for all entities",
    "Independent rows, an input shared by groups": "30 groups",
}
KEYS = {"entity": "unit", "time": "year"}


def fit_case(name, seed, effect):
    frame, options = simulate(CASES[name], seed, effect)
    return fir.fit(frame, "y", draws=199, **options)


@pytest.mark.parametrize(("name", "expected_text"), EXPECTED_ADJUSTMENTS.items())
def test_shared_structure_is_not_confirmed_and_a_planted_effect_is(name, expected_text):
    unrelated = [fit_case(name, seed, 0) for seed in range(6)]
    assert sum(m.tests.filter(variable="x")["p_value"][0] <= 0.05 for m in unrelated) <= 2
    assert sum(any(c.variable == "x" for c in m.selected) for m in unrelated) <= 1
    assert expected_text in str(unrelated[0])
    planted = fit_case(name, 0, CASES[name].effect)
    assert f"x@{CASES[name].lag}" in planted.best()
    assert planted.regime.name != "ceiling"


def test_shared_trend_is_selected_only_without_adjustment():
    frame, options = simulate(CASES["The same with ragged ends"], 0, 0)
    unadjusted, adjusted = (fir.fit(frame, "y", "x", adjust=a, **options) for a in (False, True))
    assert unadjusted.best()
    assert unadjusted.regime.name != "ceiling"
    assert (adjusted.best(), adjusted.regime.name) == ((), "ceiling")
    assert adjusted.to_dict()["masks"]["bic"] == []
    assert adjusted.rules().height
    assert fir.major_factors(adjusted.design).major == []
    assert fir.major_factors(adjusted.design, swap="rows").major


def test_lagged_output_is_selected_for_a_random_walk_but_not_a_trend():
    assert fit_case("Two walks, dates not named", 0, 0).best() == ("y@1",)
    assert fit_case("Two trending series", 0, 0).best() == ()


@pytest.mark.parametrize(
    ("entities", "years", "x", "reason"),
    [
        (5, 40, pl.col("unit") ** 0.5, "never changes over time, and 5 series"),
        (5, 9, pl.col("x"), "5 series of 6 periods are too few"),
        (1, 80, pl.col("year") * 2.5, "follows time so exactly"),
    ],
)
def test_invalid_test_has_a_reason_and_no_p_value(make_panel, entities, years, x, reason):
    model = fir.fit(make_panel(entities, years).with_columns(x=x), "y", "x", **KEYS)
    assert (model.tests["p_value"][0], model.best()) == (None, ())
    assert reason in str(model)
    assert reason in str(model.test("x", draws=19))


@pytest.mark.parametrize("by", ["x", "y"])
def test_sorted_rows_are_not_treated_as_a_series(by):
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    model = fir.fit(pl.DataFrame({"x": x, "y": rng.normal(x)}).sort(by), "y")
    assert (model.best(), model.adjustments) == (("x@0",), [])


def test_grid_is_not_treated_as_a_series():
    a, b = np.mgrid[:30, :12].reshape(2, -1)
    y = np.random.default_rng(0).normal(a / 5 + b / 2, 0.3)
    assert fir.fit({"a": a, "b": b, "y": y}, "y").best() == ("a@0", "b@0")
