import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fir.errors import FirError
from fir.utility.investment import NationalEffect, appraise_investment, compute_savings
from fir.utility.utility_filings import UtilityFilings
from tests.utility.cost_helpers import compute_total, make_filing

CAIDI_EFFECT = NationalEffect("caidi_no_med", np.log(0.8), np.log(0.5), np.log(1.1))
# The marginal cost per minute from 2 to 8 hours, for 1,000 homes and 110 businesses.
PER_MINUTE = (1000 * (25.55 - 10.49) + 110 * (6172 - 2839)) / 360


def appraise_filing(rows=None, effect=CAIDI_EFFECT, **terms):
    rows = make_filing() if rows is None else rows
    return appraise_investment(UtilityFilings(rows, pl.DataFrame()), 1, "IN", effect, **terms)


def test_shorter_outages_save_the_discounted_marginal_cost():
    result = appraise_filing(cost=1e6, life=10, discount_rate=0.05)
    assert (result.minutes, result.minutes_low, result.minutes_high) == pytest.approx(
        (120, -60, 300)
    )
    assert result.usd == pytest.approx(2 * 60 * PER_MINUTE)
    assert result.annuity == pytest.approx(7.72173, abs=1e-5)  # from a table of annuities
    assert result.present_value_high == pytest.approx(7.72173 * 2 * 150 * PER_MINUTE, 1e-5)
    assert result.break_even == pytest.approx(1e6 / 7.72173 / (2 * 300 * PER_MINUTE), 1e-5)
    assert result.break_even_low < result.break_even < result.break_even_high
    assert result.pays == "unsettled"


def test_fewer_outages_save_in_proportion():
    saifi_effect = NationalEffect("saifi_no_med", np.log(0.8), np.log(0.7), np.log(0.9))
    result = appraise_filing(effect=saifi_effect, cost=1000)
    assert result.usd == pytest.approx(0.2 * compute_total(make_filing())["usd"])
    assert result.pays == "yes"


@given(cost=st.floats(1e3, 1e8), rate=st.floats(0, 0.2), caidi=st.floats(20, 900))
def test_the_verdict_agrees_with_the_break_even(cost, rate, caidi):
    result = appraise_filing(make_filing(caidi=caidi), cost=cost, discount_rate=rate)
    assert (result.pays == "no") == (result.break_even is None or result.break_even > 0.5)


def test_remaining_or_completed_rollout_is_valued():
    remaining, completed = (
        appraise_filing(make_filing(ami_share=0.25)),
        appraise_filing(make_filing(ami_share=0.9)),
    )
    assert (remaining.made, completed.made) == (False, True)
    assert (remaining.expected_fall, completed.expected_fall) == pytest.approx(
        (1 - 0.8**0.75, 1 - 0.8**0.9)
    )
    stored = compute_savings(
        UtilityFilings(make_filing(ami_share=0.25), pl.DataFrame()), CAIDI_EFFECT
    )
    assert stored.row(0, named=True).items() <= vars(remaining).items()


@pytest.mark.parametrize(
    ("changes", "terms", "message"),
    [
        ({}, {"cost": float("nan")}, "cost in dollars"),
        ({}, {"discount_rate": 7}, "0.07 for 7%"),
        ({}, {"life": 0}, "whole years"),
        ({"still_files": False}, {}, "last filed for 2024"),
        ({"is_doubtful": True}, {}, "only doubtful"),
        ({"utility_id": 2}, {}, "no Reliability filing"),
    ],
)
def test_invalid_appraisal_raises(changes, terms, message):
    with pytest.raises(FirError, match=message):
        appraise_filing(make_filing(**changes), **terms)
