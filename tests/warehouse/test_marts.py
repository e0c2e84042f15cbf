"""The rules in sql/, on small cases with known results."""

import re
from pathlib import Path

import pytest

from fir.ingest import ingest
from fir.store import connect
from fir.warehouse.home import Home
from tests.datasets.eia861.sheets import (
    METERS,
    RELIABILITY,
    SALES,
    make_meters_row,
    make_reliability_row,
    make_sales_row,
    write_workbook,
)
from tests.warehouse.reading import fetch_rows

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    directory = tmp_path_factory.mktemp("marts")
    states = [
        make_reliability_row(
            1, (300, 2, 120, 1.5, 250, 1.25), customers=3000, owner="MUNICIPAL", state="mi"
        ),
        make_reliability_row(2, other=(100, 1, 40, 0.5)),
        make_reliability_row(3, (200, ".", 90, 0), (80, 2, 60, 1)),
        make_reliability_row(4),
        make_reliability_row(4, (400, 4), customers=5000),
        ["A footnote"],
    ]
    write_workbook(
        directory / "Reliability_2020.xlsx",
        States=RELIABILITY + states,
        Territories=[*RELIABILITY, make_reliability_row(5, (9000, 9), state="PR")],
    )
    meter_rows = [
        make_meters_row(1, 100, 500, "."),
        make_meters_row(1, ".", 100, 300, ba="PJM"),
        make_meters_row(2, 50, ".", ".", short="y"),
        make_meters_row(3, ".", ".", "."),
        make_meters_row(9, ".", 70, ".", owner="Behind the Meter"),
        make_meters_row(99999, ".", -10, "."),
    ]
    write_workbook(directory / "Advanced_Meters_2020.xlsx", METERS + meter_rows)
    sales_rows = [
        make_sales_row(1, "A", 5000, 2000),
        make_sales_row(1, "c", 1000, 1000),
        make_sales_row(1, "B", 700, 1000),
        make_sales_row(8, "D", 9000, 17_000),
        make_sales_row(9, "A", 300, 70, owner="Behind the Meter"),
    ]
    write_workbook(directory / "Sales_Ult_Cust_2020.xlsx", SALES + sales_rows)
    write_workbook(
        directory / "Delivery_Companies_2020.xlsx", [*SALES, make_sales_row(2, "C", 800, 1000)]
    )
    home = Home(directory / "home")
    ingest(directory, home)
    return home


def test_caidi_comes_from_one_standard(home):
    query = "select standard, caidi_all, caidi_no_med, caidi_no_los, ieee_caidi_no_med"
    assert fetch_rows(home, f"{query} from utility_years") == [
        ("IEEE", 150, 80, 200, 80),
        ("Other", 100, 80, None, None),
        ("Other", 40, 60, None, None),  # IEEE gives no pair
        ("IEEE", 100, None, None, None),  # never filled from "with MED"
    ]


def test_meters_and_revenue(home):
    query = "select ami_share, revenue_per_customer, delivery_only_share from utility_years"
    # Utility 1 lists 1,000 meters for 3,000 customers, so its 600 AMI meters are 20%.
    assert fetch_rows(home, query) == [(0.2, 2000, 1 / 3), (0, 800, 1), (None,) * 3, (None,) * 3]


def test_grouping_ignores_letter_case(home):
    assert fetch_rows(home, "select distinct state, ownership from utility_years") == [
        ("MI", "Municipal")
    ]


@pytest.mark.parametrize("table", ["state_years", "national_years"])
def test_weighting(home, table):
    saidi = (300 * 3 + 100 + 200 + 400 * 5) / 10
    saifi = (2 * 3 + 1 + 2 + 4 * 5) / 10  # utility 3: IEEE's SAIDI, but Other's SAIFI
    ieee_saidi, ieee_saifi = (300 * 3 + 200 + 400 * 5) / 9, (2 * 3 + 4 * 5) / 8
    assert fetch_rows(home, f"select saidi_all, saifi_all, caidi_all, coverage from {table}") == [
        pytest.approx((saidi, saifi, saidi / saifi, 0.5)),
        pytest.approx((ieee_saidi, ieee_saifi, ieee_saidi / ieee_saifi, 0.45)),
    ]
    totals = f"select distinct ami_meters, revenue_million_usd, total_customers from {table}"
    assert fetch_rows(home, totals) == [(590, 16, 20_000)]


def test_territories_are_in_other_filings(home):
    assert fetch_rows(home, "select state, is_territory from other_filings") == [("PR", True)]


def test_every_row_is_kept_or_rejected_with_a_reason(home):
    counts = "select rows_read, rows_kept, rows_rejected from workbooks where kind = 'Reliability'"
    assert fetch_rows(home, counts) == [(7, 5, 2)]
    assert fetch_rows(home, "select sheet_row, reason from rejected_rows") == [
        (6, "repeats a utility and state, and adds nothing"),
        (8, "a note, not data"),
    ]


def test_flags(tmp_path):
    for year in range(2017, 2021):
        write_workbook(
            tmp_path / f"Reliability_{year}.xlsx",
            [
                *RELIABILITY,
                *(make_reliability_row(u, (year, u, 100, 1), year=year) for u in (1, 2, 3)),
            ]
            + [make_reliability_row(4, (50, 2, 40, 1), year=year)] * (year == 2020),
        )
    last_year_rows = [
        make_reliability_row(1, (2021, 1, 100, 1), year=2021),
        make_reliability_row(2, (2021, 2, 600, 1), year=2021),
        make_reliability_row(3, other=(2021, 3, 100, 1), year=2021),
        make_reliability_row(4, (50, 2, 40, 1), year=2021),
        make_reliability_row(5, (2000, 1, 1500, 1), year=2021),
        make_reliability_row(6, (2000, 60), year=2021),
        make_reliability_row(7, (100, 1, 200, 1), year=2021),
        *(make_reliability_row(u, (77, 2, 66, 1), year=2021) for u in (8, 9)),
    ]
    write_workbook(tmp_path / "Reliability_2021.xlsx", RELIABILITY + last_year_rows)
    home = Home(tmp_path / "home")
    ingest(tmp_path, home)
    flagged = fetch_rows(home, "select utility_id, unnest(flags) from utility_years order by all")
    assert flagged == [
        (2, "unlike_own_history"),
        (3, "standard_switch"),
        (4, "repeated_year"),
        (5, "implausible_caidi"),
        (6, "implausible_saifi"),
        (7, "inconsistent_indices"),
        (8, "copied_row"),
        (9, "copied_row"),
    ]
    documented = {flag for (flag,) in fetch_rows(home, "select flag from flags")}
    assert documented == {flag for _, flag in flagged} | {
        "zero_index",
        "ami_share_fell",
        "few_meters",
    }


def test_marts_and_their_columns_are_commented_and_documented(home):
    marts = "table_name in (select unnest(marts) from raw.build) and schema_name = 'main'"
    for catalog in ("duckdb_tables()", "duckdb_columns()"):
        assert (
            fetch_rows(home, f"from {catalog} where {marts} and coalesce(comment, '') = ''") == []
        )
    manual = (DOCS / "warehouse.md").read_text()
    assert all(
        f"`{name}`" in manual for (name,) in fetch_rows(home, "select unnest(marts) from raw.build")
    )


def test_the_manuals_queries_run(demo_home):
    examples = re.findall(r"```sql\n(.*?)```", (DOCS / "warehouse.md").read_text(), re.DOTALL)
    assert len(examples) >= 4
    with connect(demo_home) as db:
        for example in examples:
            assert db.execute(example).fetchall(), example
