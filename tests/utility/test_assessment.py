from dataclasses import replace

import polars as pl
import pytest

from fir.utility.assessment import assess_filings
from fir.utility.investment import NationalEffect, compute_savings

YEAR = pl.col("year")


@pytest.fixture(scope="module")
def tables(demo_filings):
    return assess_filings(demo_filings)


def test_assessment_is_deterministic(demo_filings, tables):
    second_run = assess_filings(demo_filings)
    assert [name for name, table in tables.items() if not table.equals(second_run[name])] == []


def test_only_cost_tables_require_optional_workbooks(demo_filings):
    optional_columns = pl.col(
        "^.*_customers$", "industrial_mwh", "residential_share", "mwh_per_customer", "counties",
        "circuits", "distribution_kv", "utilities_per_county",
    )  # fmt: skip
    rows = demo_filings.rows.with_columns(pl.when(False).then(optional_columns).name.keep())
    filings = replace(demo_filings, rows=rows, neighbours=demo_filings.neighbours.clear())
    empty = {name for name, table in assess_filings(filings).items() if table.is_empty()}
    assert empty == {"outage_costs", "area_costs"}
    assert compute_savings(filings, NationalEffect("caidi_no_med", 0, -1, 1)).is_empty()


@pytest.mark.parametrize(
    "row_filter",
    [
        YEAR == 2024,
        YEAR >= 2023,
        YEAR >= 2021,
        YEAR.is_in([2015, 2019, 2024]),
        pl.col("utility_id") < 900_008,
        pl.col("utility_id") == 900_001,
    ],
    ids=["one year", "two years", "four years", "years apart", "seven utilities", "one utility"],
)
def test_small_inputs_give_finite_results(demo_filings, row_filter):
    result = assess_filings(replace(demo_filings, rows=demo_filings.rows.filter(row_filter)))
    assert result["outage_costs"].height
    for table in result.values():
        for column in table.select(pl.col(pl.Float64)):
            assert column.is_finite().all()
