import json

import polars as pl
import pytest

import fir

KEYS = {"entity": "unit", "time": "year"}


def test_planted_lag_is_selected_and_only_its_variable_is_significant(model):
    assert model.best("bic") == model.best("mse", size=1) == ("x@2",)
    assert len(model.best("entropy")) > 5
    assert model.tests.filter(pl.col("p_holm") <= 0.05)["variable"].to_list() == ["x"]
    assert "x@2" in model.best("entropy", size=3)
    assert json.loads(json.dumps(model.to_dict(), allow_nan=False))["rows"] == 60 * 12


def test_mostly_missing_noise_column_is_not_selected(make_panel):
    frame = make_panel(200).with_columns(noise=pl.when(pl.col("unit") < 10).then("z"))
    fitted = fir.fit(frame, "y", ["noise", "x"], lags=[2], **KEYS)
    assert fitted.design.row_count == 130
    assert fitted.best("entropy", size=1) == fitted.best() == ("x@2",)


def test_text_and_multivariate_outputs_have_no_mse(make_panel):
    frame = make_panel().with_columns(
        kind=pl.col("x").round().clip(-1, 1).cast(int).cast(str), w=-pl.col("x")
    )
    text = fir.fit(frame, "kind", ["x", "z"])
    joint = fir.fit(frame, ["x", "w"], ["kind", "z"], output_classes=fir.KMeans(3))
    assert (text.best("log_loss"), joint.best()) == (("x@0",), ("kind@0",))
    assert text.regime.rho is None
    assert "mse" not in joint.to_dict()["masks"]
    with pytest.raises(fir.FirError, match="log_loss"):
        text.best("mse")


def test_to_dict_reports_the_lag_length(make_panel):
    even = make_panel().with_columns(year=2 * pl.col("year") - 2000)
    assert fir.fit(even, "y", draws=19, **KEYS).to_dict()["lag"] == "2 years"
