import numpy as np
import polars as pl
import pytest

import fir

KEYS = {"entity": "unit", "time": "year"}


def test_holdout_mse_matches_a_reference_rolling_origin(make_panel):
    frame = make_panel().with_columns(pl.col("y", "x") + pl.col("year") / 5)
    fitted = fir.fit(frame, "y", ["y", "x"], lags=[2], log_mse=True, **KEYS)
    rows, errors = fitted.design.frame, []
    for year in range(2010, 2015):
        train, test = rows.filter(pl.col("year") < year), rows.filter(year=year)
        edges = {
            "y@2": np.quantile(train["y"], [1 / 3, 2 / 3]),
            "x@2": np.quantile(train["x@2"], [1 / 3, 2 / 3]),
        }
        cell = pl.concat_str(
            sum(pl.col(name) >= e for e in column_edges) for name, column_edges in edges.items()
        )
        means = train.group_by(cell=cell).agg(mean=pl.col("y").log().mean())
        test = test.with_columns(cell=cell).join(means, on="cell", how="left")
        errors += (test["y"].log() - test["mean"].fill_null(train["y"].log().mean())).to_list()
    assert fitted.masks["mse"][2] == pytest.approx(np.mean(np.square(errors)))
    assert fitted.compute_mse(log=False)[2] > 1000 * fitted.masks["mse"][2]


def test_predicted_excess_risk_is_near_the_observed_and_null_if_cells_outnumber_rows():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 3, (15_000, 9))
    risk = fir.fit(x, rng.normal(x[:, 0])).excess_risk
    middle = risk.row(by_predicate=pl.col("size") == 6, named=True)
    assert middle["observed"] == pytest.approx(middle["predicted"], rel=0.25)
    assert risk.filter(~pl.col("applies")).select("size", "predicted").rows() == [(9, None)]


@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_output_whose_square_overflows_or_underflows_raises(make_panel, scale):
    with pytest.raises(fir.FirError, match="other units"):
        fir.fit(make_panel().with_columns(pl.col("y") * scale), "y", **KEYS)
