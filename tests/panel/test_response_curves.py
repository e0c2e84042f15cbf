import numpy as np
import polars as pl
import pytest

import fir

KEYS = {"entity": "unit", "time": "year"}


@pytest.fixture(scope="module")
def nonlinear_model():
    rng = np.random.default_rng(0)
    up, bowl, a, b, noise = rng.normal(size=(5, 6000))
    kind = rng.choice(["north", "south", "west"], 6000)
    y = 50 + 2 * up + 2 * abs(bowl) + 2 * np.sign(a * b) - 3 * (kind == "west") + noise
    return fir.fit({"up": up, "bowl": bowl, "a": a, "b": b, "kind": kind, "y": y}, "y")


def test_each_confirmed_input_has_a_direction_and_a_size(nonlinear_model):
    rows = {(row["input"], row["direction"]): row for row in nonlinear_model.sizes.to_dicts()}
    up, kind = rows["up@0", "rises"], rows["kind@0", "falls"]
    assert up["change"] == pytest.approx(2 * (float(up["to"]) - float(up["from"])), rel=0.1)
    assert (kind["to"], kind["change"]) == ("west", pytest.approx(-3, abs=0.25))
    assert {("bowl@0", "falls"), ("bowl@0", "rises"), ("a@0", "unclear")} <= set(rows)


def test_what_if_uses_raw_values(nonlinear_model):
    result = nonlinear_model.what_if({"up": -1}, {"up": 0.5})
    assert result.low < 3 < result.high
    assert result.before == pytest.approx(50 - 2 + 2 * (2 / np.pi) ** 0.5 - 1, abs=0.2)
    assert "do not reach up = 40" in str(nonlinear_model.what_if({"up": 0}, {"up": 40}))


def test_given_input_can_reverse_the_direction(nonlinear_model):
    assert nonlinear_model.what_if({"a": -1}, {"a": 1}, {"b": 1}).low > 2
    assert nonlinear_model.what_if({"a": -1}, {"a": 1}, {"b": -1}).high < -2


def test_shared_trend_does_not_bias_the_size(make_panel):
    frame = make_panel(effect=-0.5).with_columns(pl.col("x", "y") + (pl.col("year") - 2000))
    result = fir.fit(frame, "y", **KEYS).what_if({"x": 5}, {"x": 7})
    assert result.change == pytest.approx(-1, abs=0.1)


def test_categorical_output_changes_by_shares(make_panel):
    model = fir.fit(make_panel().with_columns(pl.col("y") > 0), "y", **KEYS)
    assert model.sizes.select("outcome", "direction").rows() == [("share of y = true", "rises")]


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ({"up": "low"}, {"up": 1}, "a number, not 'low'"),
        ({"up": 0}, {"bowl": 1}, "same inputs"),
        ({"kind": "west"}, {"kind": "east"}, "no common value of kind 'east'"),
        ({"upp": 0}, {"upp": 1}, "no candidate 'upp'"),
    ],
)
def test_invalid_settings_raise(nonlinear_model, before, after, message):
    with pytest.raises(fir.FirError, match=message):
        nonlinear_model.what_if(before, after)


def test_counterfactual_maps_a_number_to_its_class(nonlinear_model):
    by_value = nonlinear_model.counterfactual({"up": -2.0}, {"up": 1.5})
    assert by_value.table.equals(
        nonlinear_model.counterfactual({"up": "low"}, {"up": "high"}).table
    )
