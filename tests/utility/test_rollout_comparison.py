import polars as pl
import pytest

from fir.datasets.eia861.demo import DEMO_EFFECT
from fir.utility.rollout_comparison import compare_rollouts
from fir.utility.utility_filings import UNIT

YEAR = pl.col("year")


@pytest.fixture(scope="module")
def tables(demo_filings):
    return compare_rollouts(demo_filings.rows, "ami_share", 0.5)


def test_rollouts_recover_the_simulated_effect(demo_filings, tables):
    # The demo reduces CAIDI by the AMI share lagged two years, and does not change SAIFI.
    lagged_shares = demo_filings.rows.select(*UNIT, YEAR + 2, "ami_share")
    averaged = tables["rollout_years"].filter("averaged", outcome="caidi_no_med")
    truth = (
        averaged.join(lagged_shares, on=[*UNIT, "year"])
        .group_by(UNIT)
        .agg(planted=(DEMO_EFFECT * pl.col("ami_share").mean()).exp() - 1)
    )
    caidi = tables["rollouts"].filter(outcome="caidi_no_med").join(truth, on=UNIT)
    assert caidi["estimate"].median() == pytest.approx(caidi["planted"].median(), abs=0.05)
    coverage = caidi["planted"].is_between(caidi["low"], caidi["high"]).mean()
    assert coverage > 0.78  # about a hundred adopters: it varies by 0.035 between simulations
    assert (caidi["high"] < 0).sum() > 4 * (caidi["low"] > 0).sum()
    assert abs(tables["rollouts"].filter(outcome="saifi_no_med")["estimate"].median()) < 0.05


def test_every_utility_has_an_adoption_status(demo_filings, tables):
    adoptions = tables["adoptions"]
    assert adoptions.select(UNIT).equals(demo_filings.rows.select(UNIT).unique().sort(UNIT))
    compared = adoptions.filter(status="compared").select(*UNIT, "adopted")
    assert compared.equals(tables["rollouts"].select(compared.columns).unique().sort(UNIT))


def test_user_control_removes_confounding(demo_filings):
    storms = (pl.col("ami_share") > 0.5) * (pl.int_range(pl.len()).hash(1) % 3)
    rows = demo_filings.rows.with_columns(storms=storms + pl.int_range(pl.len()).hash(2) % 3)
    rows = rows.with_columns(pl.col("saifi_all") * 2.0 ** pl.col("storms").fill_null(0))
    uncontrolled, controlled = (
        compare_rollouts(rows, "ami_share", 0.5, controls)["rollouts"]
        .filter(outcome="saifi_all")["estimate"]
        .median()
        for controls in ([], ["storms"])
    )
    assert abs(controlled) < 0.1 < 0.6 < uncontrolled
