import numpy as np
import polars as pl
import pytest

import fir

KEYS = {"entity": "unit", "time": "year"}


def test_explicit_inputs_exclude_the_lagged_output_with_a_note(make_panel):
    design = fir.prepare(make_panel(), "y", ["x"], lags=1, **KEYS)
    assert design.candidates == ["x@1"]
    assert "past of y is not a candidate" in design.notes[0]


def test_time_column_is_inferred(make_panel):
    series = make_panel(entities=1, years=40).drop("unit")
    expected = fir.prepare(series, "y", time="year", lags=1)
    actual = fir.prepare(series.reverse(), "y", lags=1)
    assert (actual.inputs == expected.inputs).all()
    assert actual.notes == ("year is taken as the time.",)
    assert fir.prepare(series, "y", "x").candidates == ["x@0", "x@1", "x@2", "x@3"]


def test_irregular_dates_keep_every_row_and_duplicate_dates_reject_row_lags():
    rng = np.random.default_rng(0)
    offsets = rng.choice(2000, 100, replace=False).astype("timedelta64[D]")
    days = np.datetime64("2020-01-01") + offsets
    orders = pl.DataFrame({"date": days, "x": rng.random(100), "y": rng.random(100)})
    design = fir.prepare(orders, "y")
    assert (design.row_count, design.candidates) == (100, ["x@0"])
    with pytest.raises(fir.FirError, match=r"same 'date'.*entity"):
        fir.prepare(pl.concat([orders, orders]), "y", lags=1)
