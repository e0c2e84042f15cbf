import numpy as np
import polars as pl
import pytest

import fir

LOW, HIGH = {"x@2": "low"}, {"x@2": "high"}


def test_counterfactual_matches_the_rule_table_and_the_stored_cases(model, tmp_path):
    result = model.counterfactual(LOW, HIGH)
    rules = model.rules()
    assert (
        result.table["after"].to_list()
        == rules.filter(pl.col("x@2") == "high")["probability"].to_list()
    )
    assert result.table["low"][2] > 0.5
    model.cases().write_parquet(tmp_path / "cases.parquet")
    assert fir.compare(pl.read_parquet(tmp_path / "cases.parquet"), LOW, HIGH).table.equals(
        result.table
    )


def test_interval_resamples_clusters_not_rows():
    rng = np.random.default_rng(0)
    x, y = np.repeat([0, 1], 200), rng.integers(0, 2, 400)
    data = {"x": np.repeat(x, 9), "y": np.repeat(y, 9), "firm": np.repeat(np.arange(400), 9)}
    table = (
        fir.fit(data, "y", "x").counterfactual({"x": "low"}, {"x": "high"}, cluster="firm").table
    )
    expected_width = 2 * 1.96 * np.sqrt(2 * 0.25 / 200)
    assert table["high"][0] - table["low"][0] == pytest.approx(expected_width, rel=0.1)


def test_small_or_empty_group_is_too_few(make_panel, model):
    small = model.counterfactual(LOW, HIGH, {"z": "low"})
    assert small.too_few
    assert small.table["change"].count() == 0
    fitted = fir.fit(make_panel(), "y", "x", classes={"x": fir.Edges([0, 99])})
    assert "Too few" in str(fitted.counterfactual({"x": "low"}, {"x": "high"}))


def test_misspelled_class_raises(model):
    with pytest.raises(fir.FirError, match="Did you mean 'high'"):
        model.counterfactual(LOW, {"x@2": "hihg"})
