import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fir.utility.costs import compute_outage_costs, sum_area_costs
from tests.utility.cost_helpers import RATES, compute_total, make_filing


def test_cost_matches_manual_calculation():
    result, cpi = compute_total(make_filing(caidi=480.0)), 304.702 / 232.957
    assert result["usd"] == pytest.approx(2 * (1000 * 25.55 + 110 * 6172))
    assert result["low"] == pytest.approx(2 * (1000 * 17.2 * cpi + 100 * 4690 * cpi + 61720), 1e-4)
    assert result["high"] == pytest.approx(2 * (1000 * 25.55 + 617200 + 10 * 84083 * cpi))
    assert not result["beyond_surveys"]


def test_small_industrial_customers_use_commercial_rates():
    assert compute_total(make_filing(caidi=480.0, industrial_mwh=100.0))["high"] == 2 * (
        25550 + 110 * 6172
    )


def test_long_storm_outages_are_flagged_despite_short_mean():
    rows = make_filing(storms=(0.1, 4000))
    assert rows["caidi_all"][0] < 1440
    assert compute_total(rows, "all")["beyond_surveys"]
    assert not compute_total(rows)["beyond_surveys"]


@given(st.floats(0.01, 20), st.floats(1, 5000), st.floats(0.01, 5), st.floats(1, 20000))
def test_major_events_increase_cost_and_range_contains_it(saifi, caidi, frequency, minutes):
    rows = make_filing(saifi, caidi, (frequency, minutes))
    without_events, with_events = compute_total(rows), compute_total(rows, "all")
    assert 0 < without_events["low"] <= without_events["usd"] <= without_events["high"]
    assert with_events["usd"] > without_events["usd"]


def test_area_costs_sum_total_and_doubtful_costs():
    rows = pl.concat(
        [
            make_filing(),
            make_filing(utility_id=2, is_doubtful=True),
            make_filing(utility_id=3, state="OH"),
        ]
    )
    areas = sum_area_costs(compute_outage_costs(rows, RATES), rows).filter(
        events="all", customer_class="total"
    )
    single_cost = compute_total(make_filing())["usd"]
    assert areas["state"].to_list() == ["IN", "OH", "US"]
    assert areas["usd", "doubtful_usd"].to_numpy() / single_cost == pytest.approx(
        np.array([[2, 1], [1, 0], [3, 1]]), 1e-5
    )
