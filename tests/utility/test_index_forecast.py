import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from fir.utility.index_forecast import IndexHistory
from tests.utility.forecast_helpers import CAIDI, add_utility

YEAR = pl.col("year")


@settings(max_examples=5)
@given(year=st.integers(2020, 2023), factor=st.sampled_from([0.1, 7.0]))
def test_forecasts_do_not_use_future_data(demo_filings, year, factor):
    rows = demo_filings.rows
    changed = rows.with_columns(pl.col(CAIDI) * pl.when(year <= YEAR).then(factor).otherwise(1))
    before, after = (IndexHistory(r, CAIDI).forecast_past_years().frame for r in (rows, changed))
    assert before.filter(year >= YEAR).equals(after.filter(year >= YEAR))
    assert not before.equals(after)


def test_one_year_of_history_is_enough(demo_filings):
    forecasts = IndexHistory(
        add_utility(demo_filings.rows, {2024: 300.0}), CAIDI
    ).forecast_next_year()
    row = forecasts.frame.filter(utility_id=1).row(0, named=True)
    assert (row["year"], row["years_known"]) == (2025, 1)
    assert 100 < row["low"] < row["forecast"] < row["high"] < 900


def test_forecast_is_robust_to_an_outlier(demo_filings):
    rows = add_utility(demo_filings.rows, {2021: 1e-4, 2022: 19.0, 2023: 7.0, 2024: 5.0})
    assert 1 < IndexHistory(rows, CAIDI).forecast_next_year().frame["high"][0] < 300
