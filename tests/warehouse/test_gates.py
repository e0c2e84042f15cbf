import pickle
import shutil
from dataclasses import replace

import openpyxl
import polars as pl
import pytest

from fir.datasets.eia861.demo import write_workbooks
from fir.eia861.simulate import simulate
from fir.errors import FirError, format_command_line
from fir.ingest import ingest, load_files
from fir.warehouse.checks import GateError
from fir.warehouse.home import Home
from tests.datasets.eia861.sheets import find_workbooks, parse_workbooks
from tests.warehouse.reading import fetch_rows

pytestmark = pytest.mark.slow

PANEL = simulate(utilities=400)
LAST_YEAR_PANEL = PANEL.filter(year=2024)


@pytest.fixture(scope="module")
def valid_source(tmp_path_factory):
    directory = tmp_path_factory.mktemp("good")
    write_workbooks(PANEL.filter(pl.col("year") >= 2023), directory, banner=False)
    ingest(directory, Home(directory / "home"))
    return directory


@pytest.fixture
def home(valid_source, tmp_path):
    return Home(shutil.copytree(valid_source / "home", tmp_path / "home"))


def ingest_expecting_failure(source, home):
    before = home.warehouse.read_bytes()
    with pytest.raises(GateError) as error:
        ingest(source, home)
    assert home.warehouse.read_bytes() == before
    return {check.gate for check in error.value.checks if check.status == "failed"}, error.value


SWAPPED = {"saidi_all": "saidi_no_med", "saidi_no_med": "saidi_all"}
FAULTS = {
    "duplicates": (
        pl.concat([LAST_YEAR_PANEL, LAST_YEAR_PANEL.head(20).with_columns(saidi_all=1.0)]),
        "keys",
        "more than once",
    ),
    "state": (
        LAST_YEAR_PANEL.with_columns(pl.col("state").replace("TX", "XT")),
        "ranges",
        "XT is no state",
    ),
    "negative": (LAST_YEAR_PANEL.with_columns(-pl.col("meters")), "ranges", "meters are negative"),
    "hours": (LAST_YEAR_PANEL.with_columns(pl.col("^saidi.*$") / 60), "ranges", "median CAIDI"),
    "swapped": (LAST_YEAR_PANEL.rename(SWAPPED), "ranges", "worse without major event days"),
    "collapse": (LAST_YEAR_PANEL.head(100), "row_counts", "under half"),
    "shrunk": (LAST_YEAR_PANEL.head(210), "row_counts", "the issue that it replaces"),
    "dollars": (
        LAST_YEAR_PANEL.with_columns(pl.col("revenue_per_customer") * 1000),
        "national_jumps",
        "revenue_million_usd",
    ),
    "emptied": (LAST_YEAR_PANEL.with_columns(ami_meters=0), "national_jumps", "ami_meters is 0"),
}


@pytest.mark.parametrize(("panel", "gate", "finding"), FAULTS.values(), ids=FAULTS)
def test_a_fault_fails_its_gate_with_a_finding(tmp_path, home, panel, gate, finding):
    write_workbooks(panel, tmp_path / "source", banner=False)
    gates, error = ingest_expecting_failure(tmp_path / "source", home)
    assert gate in gates
    assert finding in str(error)
    assert f"--override-gate {gate}" in error.render(format_command_line)
    assert not any(check.description in str(error) for check in error.checks)
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def alter_workbooks(directory, **changes):
    """2024's workbooks with new checksums, and `changes` applied to the raw tables."""
    return [
        replace(
            parsed,
            workbook=replace(parsed.workbook, sha256=parsed.workbook.sha256[::-1]),
            tables={
                name: table.with_columns(changes.get(name, []))
                for name, table in parsed.tables.items()
            },
        )
        for parsed in parse_workbooks(find_workbooks(directory / "2024"))
    ]


def swap_columns(a, b):
    return [pl.col(a).alias(b), pl.col(b).alias(a)]


STALE = [pl.col("^.*_customers$") * 0.7, pl.col("^.*_sai[df]i_.*$") * 1.08]
COLUMN_FAULTS = [
    (
        {
            "reliability": [*swap_columns("ieee_saidi_all", "ieee_saidi_no_los")],
            "circuits": swap_columns("circuits", "voltage_optimized_circuits"),
            "counties": [pl.col("utility_name").alias("county")],
            "sales": swap_columns("residential_customers", "commercial_customers"),
            "meters": swap_columns("ami_meters", "standard_meters"),
        },
        [
            "worse without loss of supply",
            "more circuits with voltage optimization",
            "the average county has 1.00 utilities",
            "% residential",
            "the AMI share jumps",
        ],
    ),
    (
        {
            "reliability": [pl.col("^.*_kv$") * 1000, pl.col("ieee_saidi_no_med") / 60],
            "state_totals": STALE,
            "sales": [pl.col("^.*sales_mwh$") * 1000, pl.col("commercial_customers") * 9],
        },
        ["distribution voltage is", "saidi_no_med (ieee", "cents per kWh", "do not add up"],
    ),
]


@pytest.mark.parametrize(("changes", "findings"), COLUMN_FAULTS, ids=["swapped", "units"])
def test_swapped_columns_and_wrong_units_fail(valid_source, home, changes, findings):
    with pytest.raises(GateError) as error:
        load_files(alter_workbooks(valid_source, **changes), home)
    failed = [check for check in error.value.checks if check.status == "failed"]
    reported = "\n".join(finding for check in failed for finding in check.findings)
    assert [finding for finding in findings if finding not in reported] == []


def test_state_totals_from_other_filings_are_only_noted(valid_source, home):
    figures = fetch_rows(home, "from state_years")
    checks = load_files(alter_workbooks(valid_source, state_totals=STALE), home).checks
    [(gate, [finding])] = [(c.gate, c.findings) for c in checks if c.status != "passed"]
    assert gate == "state_totals" and "rests on other filings" in finding
    assert fetch_rows(home, "from state_years") == figures


def test_an_override_is_recorded_and_covers_only_existing_findings(valid_source, tmp_path, home):
    def corrupt_state_totals(year):
        workbook = openpyxl.load_workbook(valid_source / f"{year}/Reliability_{year}.xlsx")
        for row in range(6, 40):
            workbook["State Totals"][f"C{row}"] = 99_999
        workbook.save(tmp_path / f"Reliability_{year}.xlsx")
        return tmp_path / f"Reliability_{year}.xlsx"

    file = corrupt_state_totals(2024)
    assert ingest_expecting_failure(file, home)[0] == {"state_totals"}
    with pytest.raises(FirError, match="There is no gate 'totals'"):
        ingest(file, home, override_gates=["totals"])
    ingest(file, home, override_gates=["state_totals"])

    write_workbooks(PANEL.filter(year=2022), tmp_path / "more", banner=False)
    ingest(tmp_path / "more", home)
    [(gate, [finding, *_])] = fetch_rows(
        home, "select gate, findings from checks where status = 'overridden'"
    )
    assert gate == "state_totals"
    assert finding.startswith("2024:") and "99999" in finding
    assert ingest_expecting_failure(corrupt_state_totals(2023), home)[0] == {"state_totals"}
