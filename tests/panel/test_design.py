import numpy as np
import pandas as pd
import polars as pl
import pytest

import fir

KEYS = {"entity": "unit", "time": "year"}


def test_each_dropped_row_has_one_cause():
    frame = pl.DataFrame({"year": [*range(2000, 2020), None], "y": range(21), "x": range(21)})
    frame = frame.filter(pl.col("y") != 5).with_columns(
        pl.col("y").replace(19, None), x=pl.col("x").cast(float).replace(10, np.nan)
    )
    design = fir.prepare(frame, "y", "x", time="year", lags=1)
    assert dict(design.dropped.rows()) == {
        "year is missing": 1,
        "the output y is missing": 1,
        "a lag reaches before the start or into a gap": 2,
        "the input x is missing": 1,
    }
    assert design.row_count == 15
    assert (design.frame["x@1"] == design.frame["y"] - 1).all()


def test_unused_column_drops_no_rows(make_panel):
    frame = make_panel().with_columns(sparse=pl.when(pl.col("unit") < 9).then("z"))
    assert fir.prepare(frame, "y", ["x"], lags=1, **KEYS).row_count == 60 * 14
    inferred = fir.prepare(frame, "y", lags=1, **KEYS)
    assert inferred.row_count == 60 * 14
    assert inferred.notes == ("sparse is not an input: most of its values are missing.",)


def test_lagged_output_splits_at_the_output_median_and_has_no_lag_0(make_panel):
    design = fir.prepare(
        make_panel(), "y", ["y", "x"], lags=[0, 1], classes={"y": 2}, output_classes=3, **KEYS
    )
    assert design.candidates == ["y@1", "x@0", "x@1"]
    assert (
        design.inputs[:, 0] == (design.frame["y@1"] >= design.frame["y"].median()).to_numpy()
    ).all()
    assert np.bincount(design.output).tolist() == [280] * 3


def test_per_period_quantiles_use_all_rows_of_the_period(make_panel):
    frame = make_panel().with_columns(
        x=pl.col("unit") * 2.0 ** (pl.col("year") - 2000), y=pl.when(pl.col("unit") >= 15).then("y")
    )
    design = fir.prepare(
        frame, "y", "x", lags=1, classes={"x": fir.Quantiles(3, per_period=True)}, **KEYS
    )
    assert (design.inputs[:, 0] == design.frame["unit"].to_numpy() // 20).all()


def test_ties_and_constants_are_reported(make_panel):
    frame = make_panel().with_columns(x=pl.col("x").clip(lower_bound=1), z=1)
    assert fir.prepare(frame, "y", ["y", "x", "z"], **KEYS).notes == (
        "x has 2 classes, not 3: equal values stay together.",
        "z is constant on the complete rows, so it explains nothing.",
    )


def test_pandas_periods_intervals_and_mixed_objects_are_accepted():
    index = pd.period_range("2001Q1", periods=20, freq="Q", name="t")
    data = {"y": range(20), "band": pd.cut(range(20), 2), "mixed": [1, "a"] * 10}
    design = fir.prepare(pd.DataFrame(data, index), "y", time="t", lags=1)
    assert (design.candidates, design.panel.step) == (["y@1", "band@1", "mixed@1"], "1 quarter")


def test_category_observed_only_in_the_lagged_output_has_a_label():
    design = fir.prepare({"y": [7, *[0, 1] * 10]}, "y", lags=1, classes=fir.Categorical())
    assert design.get_labels(0) == ("0", "1", "7")


def test_pandas_dicts_and_arrays_give_the_same_design(make_panel):
    frame = make_panel()
    expected = fir.prepare(frame, "y", **KEYS).inputs
    for data in (frame.to_pandas().set_index(["unit", "year"]), frame.to_dict(), frame.lazy()):
        assert (fir.prepare(data, "y", **KEYS).inputs == expected).all()
    arrays = fir.prepare(frame["x", "z"].to_numpy(), frame["y"].to_numpy())
    assert arrays.candidates == ["x1@0", "x2@0"]
    assert (arrays.inputs == fir.prepare(frame, "y", ["x", "z"]).inputs).all()


@pytest.mark.parametrize(
    ("transform", "options", "message"),
    [
        (lambda f: pl.concat([f, f[7]]), {}, "unit = 0, year = 2007 occurs more than once"),
        (lambda f: f, {"inputs": ["yeer"]}, "no column 'yeer'. Did you mean 'year'"),
        (lambda f: f.with_columns(y=None), {}, "'y' is missing in every row"),
        (lambda f: f.with_columns(y=1), {}, "one class"),
        (lambda f: f.with_columns(pl.col("y").cast(str)), {}, "read as 720 categories"),
        (lambda f: f, {"inputs": ["y"], "lags": 0}, "cannot be an input at lag 0"),
        (lambda f: f, {"lags": [-1]}, "non-negative integers"),
        (lambda f: f, {"lags": [10**12]}, "Only 0 of 900 rows are complete"),
        (lambda f: f, {"lags": 10**12}, "Use fewer"),
        (lambda f: f.drop("year"), {"time": None, "lags": 1}, "need a time column"),
    ],
)
def test_invalid_arguments_raise(make_panel, transform, options, message):
    with pytest.raises(fir.FirError, match=message):
        fir.prepare(transform(make_panel()), "y", **KEYS | options)


def test_candidate_takes_precedence_over_a_column_of_the_same_name(make_panel):
    design = fir.prepare(make_panel().rename({"z": "x@2"}), "y", **KEYS)
    assert design.get_names(design.get_columns("x@2")) == ("x@2",)


def test_memory_limit_is_checked_before_lagging():
    with pytest.raises(fir.FirError, match="at most 200 candidates"):
        fir.fit({"y": np.arange(1e6)}, "y", lags=240)


def test_masked_values_are_missing_and_the_output_may_be_a_list_of_rows():
    x = np.ma.masked_less(np.arange(30), 5)
    assert fir.prepare(x, [[value] for value in range(30)]).row_count == 25
