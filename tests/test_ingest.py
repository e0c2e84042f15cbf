import shutil

import pytest

from fir.datasets.eia861 import parser
from fir.errors import FirError, format_command_line, render_message
from fir.ingest import ingest
from fir.store import list_loaded_files
from fir.warehouse.home import Home
from tests.datasets.eia861.sheets import (
    RELIABILITY,
    SALES,
    make_reliability_row,
    make_sales_row,
    write_workbook,
)
from tests.warehouse.reading import fetch_rows

EARLY_SUFFIX = "_Data_Early_Release"


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


def ingest_with_notes(source, home):
    notes = []
    result = ingest(source, home, on_note=notes.append)
    return result, [render_message(note, format_command_line) for note in notes]


def write_reliability(directory, year, saidi=100, suffix=""):
    cells = [*RELIABILITY, make_reliability_row(1, (saidi, 1), year=year)]
    return write_workbook(directory / f"Reliability_{year}{suffix}.xlsx", cells)


def test_second_ingest_parses_and_writes_nothing(tmp_path, home, monkeypatch):
    assert list_loaded_files(home) == []
    write_reliability(tmp_path, 2020)
    first = ingest(tmp_path, home)
    modified_at = home.warehouse.stat().st_mtime_ns
    monkeypatch.setattr(parser, "parse_workbook", pytest.fail)
    second = ingest(tmp_path, home)
    assert second.loaded == []
    assert list_loaded_files(home) == first.loaded
    assert home.warehouse.stat().st_mtime_ns == modified_at


def test_a_reissue_replaces_one_workbook_and_keeps_the_old_file(tmp_path, home):
    write_reliability(tmp_path, 2019)
    path = write_workbook(
        tmp_path / "Reliability_2020.xlsx",
        [
            *RELIABILITY,
            make_reliability_row(1, (100, 1)),
            make_reliability_row(2, (200, 2)),
            make_reliability_row(3, (300, 3)),
        ],
    )
    old = path.read_bytes()
    ingest(tmp_path, home)
    write_workbook(
        path,
        [
            *RELIABILITY,
            make_reliability_row(4, (400, 4)),
            make_reliability_row(2, (200, 2.5)),
            make_reliability_row(1, (100, 1)),
        ],
    )
    result = ingest(tmp_path, home)  # the source contains the home and its originals

    changes = result.revisions.select("utility_id", "change", "field", "old_value", "new_value")
    assert changes.rows() == [
        (2, "cell changed", "ieee_saifi_all", "2", "2.5"),
        (3, "row removed", None, None, None),
        (4, "row added", None, None, None),
    ]
    assert [workbook.year for workbook in result.replaced] == [2020]
    assert fetch_rows(home, "select list(utility_id) from utility_years") == [([1, 1, 2, 4],)]
    original_path = home.originals / result.replaced[0].sha256[:16] / path.name
    assert original_path.read_bytes() == old
    assert ingest(original_path, home).revisions.height == 3  # it can be restored
    assert fetch_rows(home, "select count(*) from revisions") == [(3,)]


def test_a_correction_survives_a_refresh_until_it_is_reverted(tmp_path, home):
    source, saidi = tmp_path / "source", "select saidi_all from utility_years where year = 2020"
    write_reliability(source, 2019)
    original = write_reliability(source, 2020).read_bytes()
    ingest(source, home)
    corrected = write_reliability(tmp_path / "corrections", 2020, 77)
    ingest(corrected, home)
    result, notes = ingest_with_notes(source, home)
    assert "a local file has replaced that issue" in notes[0]
    assert result.loaded == []
    shutil.copy(corrected, source / "Reliability_2020 corrected.xlsx")  # causes no conflict
    assert ingest(source, home).loaded == []
    assert fetch_rows(home, saidi) == [(77,)]

    (source / "Reliability_2020 corrected.xlsx").unlink()
    edited = write_reliability(source, 2020, 88)
    ingest(source, home)
    edited.write_bytes(original)
    ingest(source, home)
    assert fetch_rows(home, saidi) == [(100,)]


def test_an_early_release_is_provisional_until_the_final_is_loaded(tmp_path, home):
    write_reliability(tmp_path, 2019)
    early = write_reliability(tmp_path, 2020, 111, EARLY_SUFFIX)
    write_workbook(
        tmp_path / f"Sales_Ult_Cust_2019{EARLY_SUFFIX}.xlsx",
        [*SALES, make_sales_row(1, "A", 9, 9, year=2019)],
    )
    result, notes = ingest_with_notes(tmp_path, home)
    assert notes[-1] == "The early release of 2020 was left out; --early-release loads it."
    assert len(result.loaded) == 1

    assert len(ingest(tmp_path, home, early_release=True).loaded) == 2
    assert fetch_rows(home, "select year, provisional from other_filings") == [(2020, True)]
    assert fetch_rows(home, "select year, revenue_per_customer from utility_years") == [
        (2019, None)
    ]
    assert fetch_rows(home, "select distinct year, total_customers from national_years") == [
        (2019, None)
    ]

    result = ingest(write_reliability(tmp_path, 2020), home)
    assert [workbook.release for workbook in result.replaced] == ["early"]
    assert fetch_rows(home, "from other_filings") == []
    assert ingest(early, home).loaded == []


def test_an_early_release_needs_the_option_unless_it_is_the_source(tmp_path, home):
    early = write_reliability(tmp_path, 2020, suffix=EARLY_SUFFIX)
    with pytest.raises(FirError, match="only early releases") as error:
        ingest(tmp_path, home)
    assert "--early-release" in error.value.render(format_command_line)
    assert [workbook.release for workbook in ingest(early, home).loaded] == ["early"]


def test_a_workbook_missing_for_one_year_is_reported(tmp_path, home):
    write_reliability(tmp_path, 2019)
    write_workbook(tmp_path / "Sales_Ult_Cust_2020.xlsx", [*SALES, make_sales_row(1, "A", 9, 9)])
    _, notes = ingest_with_notes(tmp_path, home)
    assert "The source has no Reliability workbook for 2020." in notes


@pytest.mark.parametrize(("source", "message"), [("typo", "does not exist"), (" ", "is empty")])
def test_invalid_source_is_rejected(tmp_path, home, monkeypatch, source, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FirError, match=message):
        ingest(source, home)


def test_the_demo_and_real_data_never_mix(tmp_path, home, demo_home):
    demo = Home.for_source(home.root, "demo")
    shutil.copytree(demo_home.simulated, demo.simulated)
    shutil.copy(demo_home.warehouse, demo.warehouse)
    assert ingest("demo", demo).loaded == []
    assert Home.for_reading(home.root) == Home(demo.directory) == demo

    real = write_reliability(tmp_path, 2020)
    with pytest.raises(FirError, match="is simulated"):
        ingest(demo.simulated / "2020", home)
    with pytest.raises(FirError, match="is not simulated"):
        ingest(real, Home.for_source(demo.directory, str(real)))
    with pytest.raises(FirError, match="Simulated data cannot go"):
        ingest("demo", home)

    ingest(tmp_path, home)
    assert (Home.for_reading(home.root), Home.for_reading(home.root, demo=True)) == (home, demo)
    assert fetch_rows(home, "select distinct simulated from workbooks") == [(False,)]
    assert fetch_rows(demo, "select distinct simulated from workbooks") == [(True,)]


def test_a_real_home_named_demo_is_not_overwritten(tmp_path):
    ingest(write_reliability(tmp_path, 2020), Home(tmp_path / "demo"))
    with pytest.raises(FirError, match="contains real data"):
        ingest("demo", Home(tmp_path, demo=True))
    assert not Home(tmp_path / "demo").demo
