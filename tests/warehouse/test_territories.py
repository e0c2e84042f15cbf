"""Counties, circuits and classes, on small cases with known results."""

import polars as pl
import pytest

from fir.errors import FirError
from fir.ingest import ingest
from fir.store import connect
from fir.warehouse.geography import find_state, match_counties
from fir.warehouse.home import Home
from fir.warehouse.inventory import describe_missing_files
from tests.datasets.eia861.sheets import (
    RELIABILITY,
    UTILITY_LABELS,
    N,
    make_reliability_row,
    write_workbook,
)
from tests.warehouse.reading import fetch_rows

COUNTIES = [
    (1, "MI", "St Clair"),
    (1, "MI", "Saint Clair"),
    (1, "MI", "Wayne"),
    (2, "MI", "ST. CLAIR"),
    (3, "MI", "St Clair"),
    (4, "VA", "Richmond"),
    (4, "VA", "Richmond City"),
    (4, "VA", "Norfolk City"),
    (5, "NM", "Dona Ana"),
    (6, "LA", "La Salle"),
    (7, "AK", "Not Applicable"),
]
SALES = [
    [*[N] * 7, "RESIDENTIAL", N, N, "COMMERCIAL", N, N, "TOTAL", N, N],
    [*[N] * 7, *["Revenues", "Sales", "Customers"] * 3],
    [*UTILITY_LABELS, "Part", *["Thousand Dollars", "Megawatthours", "Count"] * 3],
    [
        2020,
        1,
        "One",
        "MI",
        "Municipal",
        "MISO",
        "A",
        900,
        6000,
        600,
        200,
        2000,
        100,
        1100,
        8000,
        700,
    ],
    [2020, 1, "One", "MI", "Municipal", "MISO", "C", 100, 2000, 300, ".", ".", ".", 100, 2000, 300],
    [2020, 8, "Shop", "MI", "Municipal", "MISO", "B", 200, 2000, 300, 0, 0, 0, 200, 2000, 300],
]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    directory, labels = tmp_path_factory.mktemp("territories"), UTILITY_LABELS[:4]
    write_workbook(
        directory / "Reliability_2020.xlsx",
        [*RELIABILITY, make_reliability_row(1, (90, 1)), make_reliability_row(2, (80, 1))],
    )
    write_workbook(directory / "Sales_Ult_Cust_2020.xlsx", SALES)
    county_rows = [[2020, utility, "Name", state, county] for utility, state, county in COUNTIES]
    write_workbook(
        directory / "Service_Territory_2020.xlsx",
        Counties_States=[[*labels, "County"], *county_rows],
    )
    header = [*labels, "Distribution Circuits", "Circuits with Voltage Optimization"]
    circuits = [header, [2020, 1, "One", "MI", 12, "."], [2020, 2, "Two", "MI", 0, 0]]
    write_workbook(directory / "Distribution_Systems_2020.xlsx", circuits)
    home = Home(directory / "home")
    ingest(directory, home)
    return home


def test_a_county_has_one_spelling_and_counts_once(home):
    query = "select utility_id, county from service_territories where state = 'MI'"
    assert fetch_rows(home, query) == [
        (1, "St Clair"),
        (1, "Wayne"),
        (2, "St Clair"),
        (3, "St Clair"),
    ]
    query = "select counties, circuits, voltage_optimized_circuits from utility_years"
    assert fetch_rows(home, query) == [(2, 12, 0), (1, None, None)]
    assert fetch_rows(home, "select reason from rejected_rows") == [
        ("repeats a utility and county",),
        ("names no county",),
    ]


def test_classes_include_delivery_and_prices_use_bundled_service(home):
    query = "select customer_class, customers, sales_mwh, revenue_usd from {} where customers > 0"
    commercial = ("commercial", 100, 2000, 200_000)
    assert fetch_rows(home, query.format("utility_classes")) == [
        commercial,
        ("residential", 900, 8000, 1_000_000),
    ]
    for area in ("state_classes", "national_classes"):
        assert fetch_rows(home, query.format(area)) == [
            commercial,
            ("residential", 900, 8000, 1_200_000),
        ]
    query = "select residential_share, mwh_per_customer, residential_cents_per_kwh, "
    assert fetch_rows(home, f"{query} residential_bill_usd from utility_years")[0] == (
        0.9,
        10,
        15,
        1500,
    )


def test_state_and_county_spellings_are_normalized(home):
    cases = [
        ("Michigan", "Saint Clair County", "St Clair"),
        (" mi", "WAYNE CO.", "Wayne"),
        ("VA", "Richmond", "Richmond"),
        ("VA", "City of Richmond", "Richmond City"),
        ("VA", "Richmond (city)", "Richmond City"),
        ("VA", "Norfolk", "Norfolk City"),
        ("new mexico", "Doña Ana", "Dona Ana"),
        ("LA", "LaSalle Parish", "La Salle"),
        ("VA", "Wayne", None),
        ("Narnia", "Wayne", None),
        ("MI", None, None),
    ]
    states, names, expected = map(pl.Series, zip(*cases, strict=True))
    with connect(home) as db:
        assert match_counties(db, states, names).to_list() == expected.to_list()
        assert find_state(db, "michigan ") == "MI"
        with pytest.raises(FirError, match=r"state 'Ohio'\. Choose from MI"):
            find_state(db, "Ohio")


def test_a_missing_workbook_is_named(home):
    with connect(home) as db:
        assert describe_missing_files(db) == [
            "For smart meters, ingest the Advanced_Meters workbook of 2020."
        ]
