"""A source with isolated errors loads without the ambiguous rows, and the checks note them."""

import pytest

from fir.ingest import ingest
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

FIGURES = "select saidi_all, saifi_all, saidi_no_med, saifi_no_med, saidi_no_los, customers"


def make_filings(year):
    change = 5 * (year == 2019)  # or 2020 would be flagged as a repeat
    return [
        make_reliability_row(1, (400 + change, 2, 100, 1, 300, 1.5), year=year, customers=1000),
        make_reliability_row(2, other=(80 + change, 1, 60, 0.5), year=year, customers=3000),
        make_reliability_row(3, other=(120, ".", 40, "."), year=year, customers=4000),
    ]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Each year but 2017 has a different error."""
    directory = tmp_path_factory.mktemp("source_errors")
    years = {
        2017: make_filings(2017),
        2018: [[0 if cell == "." else cell for cell in row] for row in make_filings(2018)],
        2019: [*make_filings(2019), make_reliability_row(3, other=(999, ".", 99, "."), year=2019)],
        2020: [
            *make_filings(2020),
            make_reliability_row(4, (9000, 3, 4500, 1.5), customers=2000),
            make_reliability_row(6, (0,) * 6, (70, 1), state="OH"),
            make_reliability_row(5, (50, 1, 30, 0.5, 0, 0), state="HI"),
        ],
    }
    for year, cells in years.items():
        write_workbook(directory / f"Reliability_{year}.xlsx", RELIABILITY + cells)
    meter_rows = [
        make_meters_row(1, 0, 900, 100),
        make_meters_row(1, 0, 10, 990),
        make_meters_row(1, 0, 5, 0, ba="PJM"),
    ]
    write_workbook(
        directory / "Advanced_Meters_2020.xlsx",
        METERS + meter_rows + [make_meters_row(2, 0, 300, 2700)] * 2,
    )
    sales_rows = [make_sales_row(utility, "A", 9000, 3000) for utility in range(1, 200)]
    write_workbook(
        directory / "Sales_Ult_Cust_2020.xlsx",
        [*SALES, *sales_rows, make_sales_row(200, "A", 5, -3)],
    )
    header = ["Data Year", "Utility Number", "Utility Name", "Merge Date", "Merge Company"]
    mergers = [
        [2020, 1, "One", "01/01/2020", "See Footnotes.", "N/A"],
        [2020, 2, "Two", "07/01/2020", "Seeley Power", "Nantucket Light"],
    ]
    write_workbook(directory / "Mergers_2020.xlsx", [[*header, "New Parent"], *mergers])
    home = Home(directory / "home")
    ingest(directory, home)
    return home


def get_noted_findings(home, gate):
    [(status, messages)] = fetch_rows(
        home, f"select status, findings from checks where gate = '{gate}'"
    )
    assert status == "noted"
    return messages


def test_dots_saved_as_zeros_give_the_clean_figures_and_a_note(home):
    for table in ("utility_years", "state_years"):
        clean, zeros = (
            fetch_rows(home, f"{FIGURES} from {table} where year = {y}") for y in (2017, 2018)
        )
        assert clean == zeros
    [note] = get_noted_findings(home, "zeros")
    assert note.startswith("2018:") and note.endswith("cannot be told apart in row 5")


def test_conflicting_duplicates_are_rejected(home):
    state = "from state_years where year = 2019 and standard = 'any'"
    assert fetch_rows(home, f"select saidi_no_med, utilities {state}") == [(70, 2)]
    conflicts = "select year, count(*) from rejected_rows where reason like '%listed twice%'"
    assert fetch_rows(home, f"{conflicts} group by all order by all") == [(2019, 2), (2020, 3)]
    shares = "select utility_id, ami_share from utility_years where meters is not null"
    assert fetch_rows(home, shares) == [(2, 0.1)]  # its exact duplicate counts once
    assert len(get_noted_findings(home, "keys")) == 2
    assert fetch_rows(home, "from workbooks where rows_read <> rows_kept + rows_rejected") == []


def test_a_single_invalid_row_is_rejected(home):
    [note] = get_noted_findings(home, "ranges")
    assert note.endswith("row 203: customers are negative")


def test_a_state_is_doubtful_if_doubtful_filings_shift_it(home):
    columns = "figure, figure_without_doubtful, doubtful_filings, doubtful"
    query = f"select {columns} from state_indices where (state, standard) = ('MI', 'any')"
    actual = fetch_rows(home, f"{query} and measure = 'saidi_no_med' and year in (2017, 2020)")
    assert actual == [(55, 55, 0, False), ((55 * 8 + 4500 * 2) / 10, 55, 1, True)]


def test_a_zero_index_counts_in_totals_but_is_unranked(home):
    unranked = "select distinct state, measure, figure from state_indices where not rankable"
    assert sorted(fetch_rows(home, unranked)) == [
        ("HI", "saidi_no_los", 0),
        ("HI", "saifi_no_los", 0),
    ]
    flagged = "select utility_id, evidence from filing_flags where flag = 'zero_index'"
    assert fetch_rows(home, flagged) == [(5, "zero without loss of supply")]


def test_a_block_of_zeros_does_not_hide_the_other_standards_figures(home):
    query = "select standard, saidi_all from state_years where state = 'OH'"
    assert fetch_rows(home, query) == [("any", 70), ("ieee", None)]


def test_merger_placeholders_become_null(home):
    assert fetch_rows(home, "select merged_with, new_parent from mergers") == [
        (None, None),
        ("Seeley Power", "Nantucket Light"),
    ]
