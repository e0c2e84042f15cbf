import pytest

from fir.datasets.eia861.sources import list_workbooks
from fir.errors import FirError
from fir.io import source_files
from fir.source_selection import deduplicate_files
from tests.datasets.eia861.sheets import find_workbooks, make_zip


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)
    return directory


def list_keys(path):
    files = deduplicate_files(find_workbooks(path))
    return [(file.year, file.kind, file.release) for file in files]


def test_workbooks_are_identified_by_name_at_any_depth(tmp_path):
    other_data = (
        *("Sales_Ult_Cust_CS_2018.xlsx", "Sales_Ult_Cust_2018_CS.xlsx", "Net_Metering_2018.xlsx"),
        *("Advanced_Meters_2012.xls", "~$Reliability_2018.xlsx", "Reliability_2018.pdf"),
    )
    in_zip = {"f861/Mergers_2015.xls": b"c", "__MACOSX/._Mergers_2015.xls": b"d"}
    files = {
        "a/b/RELIABILITY 2013 (1).XLSX": b"a",
        "Copy of Advanced_Meters2014.xls": b"b",
        "f8612015.zip": make_zip(in_zip),
        "all.zip": make_zip({"f8612016.zip": make_zip({"Mergers_2016.xlsx": b"e"})}),
        "Sales_Ult_Cust_2017_Data_Early_Release.xlsx": b"f",
        "f8612018er.zip": make_zip({"Mergers_2018.xlsx": b"g"}),
        "photos.zip": make_zip({"cat.png": b""}),
    }
    write_files(tmp_path, files | dict.fromkeys(other_data, b""))
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert list_keys(tmp_path) == [
        (2013, "Reliability", "final"),
        (2014, "Advanced_Meters", "final"),
        (2015, "Mergers", "final"),
        (2016, "Mergers", "final"),
        (2017, "Sales_Ult_Cust", "early"),
        (2018, "Mergers", "early"),
    ]


def test_only_files_that_resemble_workbooks_get_a_note(tmp_path):
    reasons = {
        "Reliability_2019.ods": "save it as one of them",
        "Reliability.xlsx": "needs its year",
        "Reliabilty 2018.xlsx": "if it is Reliability",
        "Sales 2018.xlsx": "if it is Sales_Ult_Cust",
        "Advanced_Meters_2012.xls": "years before 2013",
        "Reliability_2020-State Totals.csv": "only the sheet of the states",
        "my reliability notes 2020.csv": "lacks EIA's header",
    }
    others = ("Sales_Ult_Cust_CS_2018.xlsx", "Distributed_Generation_2013.xls", "Reliability.pdf")
    write_files(tmp_path, dict.fromkeys([*reasons, *others, "Mergers_2020.xlsx"], b"a,b"))
    workbooks, notes = list_workbooks(tmp_path)
    assert [workbook.name for workbook in workbooks] == ["Mergers_2020.xlsx"]
    assert len(notes) == len(reasons)
    for name, reason in reasons.items():
        assert any(f"{name} was passed over" in note and reason in note for note in notes), name


def test_copies_and_superseded_early_releases_are_dropped(tmp_path):
    files = {
        "Mergers_2020.xlsx": b"a",
        "f8612020.zip": make_zip({"Mergers_2020.xlsx": b"a"}),
        "Mergers_2020_Data_Early_Release.xlsx": b"b",
    }
    assert list_keys(write_files(tmp_path, files)) == [(2020, "Mergers", "final")]


def test_conflicting_versions_are_rejected(tmp_path):
    write_files(
        tmp_path, {"new/Mergers_2020.xlsx": b"a", "old.zip": make_zip({"Mergers_2020.xls": b"b"})}
    )
    with pytest.raises(FirError, match=r"new/Mergers_2020\.xlsx and .*old\.zip!Mergers_2020\.xls"):
        list_keys(tmp_path)


def test_empty_source_error_describes_the_file_names(tmp_path):
    with pytest.raises(FirError, match=r"holds no EIA-861 workbook.*Reliability_2024\.xlsx"):
        find_workbooks(tmp_path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (make_zip({"../Mergers_2020.xlsx": b"a"}), "points outside"),
        (make_zip({"Mergers_2020.xlsx": b"a", "..\\x": b""}), "points outside"),
        (make_zip({"/Mergers_2020.xlsx": b"a"}), "points outside"),
        (make_zip({"Mergers_2020.xlsx": bytes(2_000_000)}), "limit of 1 MB"),
        (
            make_zip({f"{n}.zip": make_zip({"Mergers_2020.xls": bytes(600_000)}) for n in "ab"}),
            "limit",
        ),
        (make_zip({"Mergers_2020.xlsx": b"a"})[:-30], "not a valid zip"),
    ],
    ids=["parent", "backslash", "absolute", "large", "nested", "truncated"],
)
def test_invalid_zips_are_rejected(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(source_files, "MAX_BYTES", 1_000_000)
    with pytest.raises(FirError, match=message):
        find_workbooks(write_files(tmp_path / "source", {"f8612020.zip": content}))
    assert [path.name for path in tmp_path.rglob("*")] == ["source", "f8612020.zip"]
