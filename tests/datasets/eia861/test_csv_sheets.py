import csv

import pytest
from polars.testing import assert_frame_equal

from fir.datasets.eia861.parser import parse_workbook
from fir.errors import FirError
from tests.datasets.eia861.sheets import (
    RELIABILITY,
    find_workbooks,
    make_reliability_row,
    write_workbook,
)

ROWS = [
    *RELIABILITY,
    make_reliability_row(
        1, (1300.5, 1.093, 120, 0.75), customers=12_345, owner="Coopérative; A, B"
    ),
    make_reliability_row(2, other=(90, 1, 45, 0.5)),
]


def read_reliability(path):
    [workbook] = find_workbooks(path)
    return parse_workbook(workbook).tables["reliability"].drop("sheet", "sheet_row")


def save_csv(directory, rows, encoding="utf-8", **dialect):
    with (directory / "Reliability_2020.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return directory / "Reliability_2020.csv"


def format_german(cell):
    is_number = isinstance(cell, float) or cell == 12_345
    return f"{cell:,}".translate(str.maketrans(",.", ".,")) if is_number else cell


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (ROWS, {}),
        (ROWS, {"encoding": "utf-8-sig", "quoting": csv.QUOTE_ALL}),
        (ROWS, {"encoding": "utf-16", "delimiter": "\t"}),
        ([["My copy, of May"], [], *ROWS, [], ["MED- a footnote"]], {"lineterminator": "\r"}),
        ([list(map(format_german, row)) for row in ROWS], {"delimiter": ";"}),
    ],
    ids=["default", "quoted", "tabs", "title", "decimal commas"],
)
def test_a_csv_reads_like_its_workbook(tmp_path, rows, options):
    workbook = write_workbook(tmp_path / "Reliability_2020.xlsx", ROWS)
    assert_frame_equal(
        read_reliability(save_csv(tmp_path, rows, **options)), read_reliability(workbook)
    )


@pytest.mark.parametrize("row", [[*ROWS[3][:3], "Inc", *ROWS[3][3:]], ROWS[3][:5] + ROWS[3][6:]])
def test_a_row_of_the_wrong_length_is_rejected(tmp_path, row):
    with pytest.raises(FirError, match=r"row 4: it has (18|20) values, but the header has 19"):
        read_reliability(save_csv(tmp_path, [*ROWS[:3], row]))
