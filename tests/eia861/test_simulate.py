import numpy as np
import polars as pl
import pytest

from fir.eia861.simulate import CONFOUNDING_STRENGTHS, simulate

LOG_CAIDI = pl.col("caidi_no_med").log()


@pytest.mark.parametrize("lag", [0, 2])
def test_the_effect_applies_at_its_lag(lag):
    baseline, treated = (simulate(utilities=200, effect=effect, lag=lag) for effect in (0, -0.2))
    earlier = treated.select("utility_id", pl.col("year") + lag, lagged_share="ami_share")
    rows = treated.with_columns(change=LOG_CAIDI - baseline["caidi_no_med"].log())
    rows = rows.join(earlier, on=["utility_id", "year"]).drop_nulls(["change", "lagged_share"])
    assert rows["lagged_share"].std() > 0.3
    np.testing.assert_allclose(rows["change"], -0.2 * rows["lagged_share"], atol=0.01)


@pytest.mark.parametrize("confounding", CONFOUNDING_STRENGTHS)
def test_only_the_requested_confounding_is_present(confounding):
    panel = simulate(utilities=12_000, confounding=confounding).with_columns(
        group_mean=LOG_CAIDI.mean().over("ownership", "state"),
        utility_mean=LOG_CAIDI.mean().over("utility_id"),
        adopts=(pl.col("ami_share") > 0.05) & (pl.col("ami_share").shift() <= 0.05),
    )
    previous_residual = (LOG_CAIDI - pl.col("utility_mean")).shift().over("utility_id")
    detected = panel.select(
        ownership_state=pl.corr("group_mean", "ami_share") < -0.1,
        better_run=pl.corr(pl.col("utility_mean") - pl.col("group_mean"), "ami_share") < -0.07,
        bad_year=previous_residual.filter("adopts").mean() > 0.07,
    )
    assert [name for name in detected.columns if detected[name].item()] == [confounding] * (
        confounding != "none"
    )
