import openpyxl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from fir.datasets.eia861.parser import parse_workbook
from fir.errors import FirError
from tests.datasets.eia861.sheets import (
    METERS,
    RELIABILITY,
    N,
    find_workbooks,
    make_meters_row,
    make_reliability_row,
    write_workbook,
)

ROWS = [
    make_reliability_row(1, (300, 2, 120, 1.5, 250, 1.75), customers=12_345),
    make_reliability_row(2, other=(90, 1, 45, 0.5)),
]
CLEAN = [*RELIABILITY, *ROWS]


def parse_path(path):
    [workbook] = find_workbooks(path)
    return parse_workbook(workbook)


def parse_rows(directory, rows):
    table = parse_path(write_workbook(directory / "Reliability_2020.xlsx", rows)).tables[
        "reliability"
    ]
    return table.drop("sheet_row")


def replace_cell(row, position, value):
    rows = [list(cells) for cells in CLEAN]
    rows[row][position] = value
    return rows


def map_cells(change, rows):
    return [[cell if cell is None else change(cell) for cell in row] for row in rows]


def test_cells_map_to_their_columns(tmp_path):
    parsed = parse_path(
        write_workbook(tmp_path / "Reliability_2020.xlsx", [*CLEAN, [], ["MED- a footnote"]])
    )
    first, second = parsed.tables["reliability"].to_dicts()
    assert (first["ieee_saidi_no_med"], first["ieee_saifi_no_los"]) == (120, 1.75)
    assert (second["ieee_saidi_all"], second["other_saifi_no_med"]) == (None, 0.5)
    assert (first["sheet_row"], second["sheet_row"], parsed.rows_read) == (3, 4, 3)
    assert parsed.tables["notes"].rows() == [("States", 6, "a note, not data", "MED- a footnote")]


def test_a_repeated_label_is_resolved_by_its_group(tmp_path):
    parsed = parse_path(
        write_workbook(
            tmp_path / "Advanced_Meters_2020.xlsx", [*METERS, make_meters_row(1, 10, 20, 30)]
        )
    )
    counts = parsed.tables["meters"].select("amr_meters", "ami_meters", "standard_meters")
    assert counts.row(0) == (10, 20, 30)


FORMAT_VARIANTS = {
    "title": [["My copy", *[None] * 7, "printed in May"], [], *CLEAN],
    "blank rows": [RELIABILITY[0], [], RELIABILITY[1], [" "], ROWS[0], [], [], ROWS[1]],
    "offset": [[None, None, *row] for row in CLEAN],
    "lower case": [*map_cells(str.lower, RELIABILITY), *ROWS],
    "numbers as text": map_cells(lambda cell: f" {cell}\xa0", CLEAN),
    "thousands": replace_cell(2, 11, "12,345"),
    "no-break space": replace_cell(2, 2, "Utility\xa01"),
    "moved": [[*row[:1], *row[2:], row[1]] for row in CLEAN],
    "total": [*CLEAN, ["Total", *[None] * 10, 13_345]],
    "sums": [*CLEAN, [*[None] * 5, 390, 3]],
    "header twice": [*CLEAN[:3], RELIABILITY[1], ROWS[1]],
}


@pytest.mark.parametrize("rows", FORMAT_VARIANTS.values(), ids=FORMAT_VARIANTS)
def test_formatting_does_not_change_the_result(tmp_path, rows):
    assert_frame_equal(parse_rows(tmp_path, rows), parse_rows(tmp_path, CLEAN))


@given(
    position=st.integers(0, 19),
    header=st.sampled_from([(N, "Remarks"), (N, "CAIDI With MED"), (N, N), ("Remarks", N)]),
)
def test_a_column_may_be_added_anywhere(tmp_path_factory, position, header):
    directory = tmp_path_factory.mktemp("added")
    added = [*header, 7, "x"]
    rows = [
        [*row[:position], cell, *row[position:]] for row, cell in zip(CLEAN, added, strict=True)
    ]
    assert_frame_equal(parse_rows(directory, rows), parse_rows(directory, CLEAN))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (replace_cell(2, 6, "n/a"), "cell G3: 'n/a' is not a number"),
        (replace_cell(2, 6, "1,5"), "cell G3: '1,5' is not a number"),
        (replace_cell(2, 6, "0,125"), "cell G3: '0,125' is not a number"),
        (replace_cell(2, 6, "NaN"), "cell G3: 'NaN' is not a number"),
        (replace_cell(3, 1, 2.5), "cell B4: '2.5' is not an integer"),
        (replace_cell(3, 3, None), "cell D4: the State is missing"),
        (replace_cell(3, 0, 2019), "cell A4: the year is 2019, but the file name has 2020"),
        ([[], *([None, *row] for row in replace_cell(2, 6, "x"))], "cell H4: 'x' is not a number"),
        (replace_cell(1, 6, "SAIFI"), "cells A2:S2: no column has the header .*SAIFI With MED"),
        (replace_cell(1, 6, "SAIDI With MED"), "cells F2 and G2: each matches"),
        (RELIABILITY, "row 3: no data"),
        (ROWS, "rows 1-40: no row has labels"),
        ([], "rows 1-40: no row has labels"),
    ],
)
def test_errors_name_file_sheet_and_cell(tmp_path, rows, message):
    with pytest.raises(FirError, match=f"Reliability_2020.xlsx, sheet States, {message}"):
        parse_rows(tmp_path, rows)


@pytest.mark.parametrize("content", ["#DIV/0!", "=F3/150"])
def test_a_cell_without_a_value_is_rejected(tmp_path, content):
    path = write_workbook(tmp_path / "Reliability_2020.xlsx", CLEAN)
    workbook = openpyxl.load_workbook(path)
    workbook.active["T3"] = content  # in a column that is not read
    workbook.save(path)
    assert parse_path(path).rows_read == 2
    workbook.active["G3"] = content
    workbook.save(path)
    with pytest.raises(FirError, match="cell G3: it contains an Excel error"):
        parse_path(path)


def test_a_formula_that_a_script_saved_as_zero_is_rejected(tmp_path):
    with pytest.raises(FirError, match=r"cell G3: .* formula that was saved without its result"):
        parse_rows(tmp_path, replace_cell(2, 6, "=F3/150"))


def test_the_data_sheet_must_be_identifiable(tmp_path):
    path = tmp_path / "Reliability_2020.xlsx"
    assert parse_path(write_workbook(path, Sheet1=CLEAN)).rows_read == 2
    assert (
        parse_path(write_workbook(path, Notes=[["hello"]], RELIABILITY_STATES=CLEAN)).rows_read == 2
    )
    with pytest.raises(FirError, match="one sheet named 'States', but has Old, New"):
        parse_path(write_workbook(path, Old=CLEAN, New=CLEAN))


def test_a_renamed_early_release_is_rejected(tmp_path):
    with pytest.raises(FirError, match="is marked as an early release"):
        parse_rows(tmp_path, [["This is an early release of the final EIA-861 data"], *CLEAN])


def test_oversized_used_range_is_rejected(tmp_path):
    path = tmp_path / "Reliability_2020.xlsx"
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", "x")
        sheet.write("XFD1048576", "x")
    with pytest.raises(FirError, match="reaches cell XFD1048576"):
        parse_path(path)


@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>", b"PK\x03\x04 and no more"])
def test_non_excel_file_is_rejected(tmp_path, content):
    (tmp_path / "Mergers_2020.xlsx").write_bytes(content)
    with pytest.raises(FirError, match=r"Mergers_2020\.xlsx cannot be read as an Excel workbook"):
        parse_path(tmp_path)


@pytest.mark.parametrize(("start", "length"), [(24_836, 2_812), (26_549, 512)])
def test_a_zero_filled_xls_is_rejected(tmp_path, real_data, start, length):
    content = bytearray((real_data / "eia861/2013/Mergers_2013.xls").read_bytes())
    content[start : start + length] = bytes(length)
    (tmp_path / "Mergers_2013.xls").write_bytes(content)
    with pytest.raises(FirError, match="cannot be read as an Excel workbook"):
        parse_path(tmp_path)
