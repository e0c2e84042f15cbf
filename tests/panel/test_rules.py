import polars as pl
import pytest

import fir


def test_rule_table_matches_expected_counts():
    data = {"x": ["a"] * 6 + ["b"] * 4, "y": ["no"] * 2 + ["yes"] * 8}
    rules = fir.fit(data, "y").rules()
    assert rules.select("x@0", "outcome", "count", "rows", "probability", "too_few").rows() == [
        ("a", "no", 2, 6, 1 / 3, True),
        ("a", "yes", 4, 6, 2 / 3, True),
        ("b", "no", 0, 4, 0.0, True),
        ("b", "yes", 4, 4, 1.0, True),
    ]


def test_predictions_keep_the_input_row_order(make_panel, model):
    rows = model.design.frame.with_columns(cell=model.design.inputs[:, 4])
    expected = rows.select("unit", "year", mean=pl.col("y").mean().over("cell"))
    queries = make_panel().reverse().drop("y", "z")
    predicted = model.predict(queries)
    assert predicted["unit", "year"].equals(queries["unit", "year"])
    assert predicted["prediction"].null_count() == 60 * 2
    joined = expected.join(predicted, on=["unit", "year"])
    assert joined["cell_mean"].to_numpy() == pytest.approx(joined["mean"].to_numpy())
    assert (joined["p_low"] + joined["p_middle"] + joined["p_high"]).to_numpy() == pytest.approx(1)


def test_unseen_cell_predicts_the_overall_mean():
    fitted = fir.fit({"x": list("ab") * 10, "y": [1.0, 3.0] * 10}, "y")
    predicted = fitted.predict({"x": ["b", "new", None]})
    assert predicted.select("cell_mean", "p_low", "cell_rows").rows() == [
        (3, 0, 10),
        (2, 0.5, 0),
        (None, None, None),
    ]


def test_prediction_uses_the_fitted_time_step(make_panel, model):
    sparse = make_panel().filter(pl.col("year") % 3 == 0)
    assert model.predict(sparse)["prediction"].count() == 0
    even_years = make_panel().filter(pl.col("year") % 2 == 0)
    expected = model.predict(make_panel()).filter(pl.col("year") % 2 == 0)
    assert model.predict(even_years).drop("prediction").equals(expected.drop("prediction"))
