import numpy as np
import pytest

from fir.stored_runs import load_run
from fir.utility.index_forecast import IndexHistory
from fir.utility.targets import compute_targets
from fir.utility.utility_filings import OUTCOMES, UNIT
from tests.utility.forecast_helpers import CAIDI, add_utility


@pytest.fixture(scope="module")
def tables(demo_filings):
    return compute_targets(demo_filings.rows)


def test_active_filers_get_forecasts_of_every_outcome(demo_filings, tables):
    active_ids = set(demo_filings.rows.filter(year=2024)["utility_id"])
    assert (
        set(tables["forecasts"]["utility_id"]) == active_ids != set(demo_filings.rows["utility_id"])
    )
    assert set(tables["targets"]["outcome"]) == set(OUTCOMES)


def test_baseline_and_peer_quartiles_match_manual_calculation(demo_filings):
    history = {2019: 900.0, 2020: 90.0, 2021: 0.0, 2022: 100.0, 2023: 110.0, 2024: 140.0}
    rows = add_utility(demo_filings.rows, history)
    targets = compute_targets(rows)["targets"].filter(outcome=CAIDI)
    row = targets.row(0, named=True)
    assert (row["baseline"], row["baseline_years"]) == (110, 4)
    assert row["sd_high"] == pytest.approx(110 + (1400 / 3) ** 0.5)
    group = rows.filter(year=2024, ownership=rows["ownership"][0], size=rows["size"][0])
    peers = targets.join(group, on=UNIT, how="semi")["baseline"]
    assert row["peers"] == len(peers)
    assert (row["peer_q1"], row["peer_q3"]) == pytest.approx(np.quantile(peers, [0.25, 0.75]))


def test_intervals_and_miss_probabilities_are_calibrated(tables):
    backtest = tables["backtest"]
    assert backtest["first_year", "last_year"].unique().rows() == [(2020, 2024)]
    assert backtest.filter(method="fir")["coverage"].to_numpy() == pytest.approx(0.8, abs=0.05)
    assert (backtest.filter(method="last_year")["difference"] < 0).all()
    misses = tables["target_backtest"]
    assert misses["predicted"].to_numpy() == pytest.approx(misses["observed"], abs=0.07)


def test_miss_probability_is_the_forecasts_exceedance(demo_filings, tables):
    row = tables["targets"].row(0, named=True)
    forecasts = IndexHistory(demo_filings.rows, row["outcome"]).forecast_next_year()
    index = forecasts.frame.select(UNIT).rows().index((row["utility_id"], row["state"]))
    at_baseline, at_maximum = (
        forecasts.compute_exceedance(np.full(forecasts.frame.height, limit))[index]
        for limit in (row["baseline"], 1e9)
    )
    assert at_baseline == pytest.approx(row["miss_baseline"])
    assert at_maximum < 0.001


def test_real_caidi_mae_is_under_25_3_minutes(studied_real):
    scores = load_run(studied_real).table("backtest").filter(outcome=CAIDI)
    mae = dict(scores["method", "mae"].rows())
    assert mae["fir"] < 25.3 < mae["three_year_median"] < mae["last_year"] < mae["cell_means"]
