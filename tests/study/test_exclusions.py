import polars as pl
import pytest

from fir.errors import FirError
from fir.study.exclusions import match_exclusions

ROWS = pl.DataFrame(
    [(7, "MI", 2020), (7, "MI", 2021), (7, "OH", 2020), (80, "MI", 2020)],
    ["utility_id", "state", "year"],
    orient="row",
)


def match_rows(tmp_path, text):
    (tmp_path / "doubts.csv").write_text(text)
    return match_exclusions(ROWS, str(tmp_path / "doubts.csv")).arg_true().to_list()


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("utility_id\n7\n", [0, 1, 2]),
        ("utility_id,state,year\n7,,2020\n80,MI,\n", [0, 2, 3]),
        ("utility_id,state,year\n80,,\n", [3]),
        ("My doubts\n\nUtility ID;STATE;Data Year;Why\n7;mi;2021;a slip\n", [1]),
    ],
)
def test_entries_match_their_filings(tmp_path, text, rows):
    assert match_rows(tmp_path, text) == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("utility_id,state\n7,Michigan\n", "utility_id 7, state MICHIGAN"),
        ("utility_id,year\n80,2021\n", "utility_id 80, year 2021"),
        ("name\nDTE\n", "no column 'utility_id'"),
        ("utility_id,first year,last year\n7,2020,2021\n", "could each be the year"),
    ],
)
def test_invalid_entries_are_rejected(tmp_path, text, message):
    with pytest.raises(FirError, match=rf"doubts\.csv.*{message}"):
        match_rows(tmp_path, text)
