import datetime as dt

import polars as pl
import pytest
import xlsxwriter

from fir import FirError
from fir.errors import Location, format_command_line
from fir.io.table_reader import Dialect, read_table

CLEAN = "city,year,sales\nKöln,2020,1234.5\nNA,2021,-0.25\nOslo,2022,\n"
ROWS = [("Köln", 2020, 1234.5), ("NA", 2021, -0.25), ("Oslo", 2022, None)]
NAMES = ["city", "year", "sales"]


def read_sales(path, content=None):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, NAMES, keys=NAMES[:2])


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CLEAN.replace("1234.5", '"$1,234.50"').replace("-0.25", "(0.25)"),
        CLEAN.replace("-0.25", "\N{MINUS SIGN}25%").replace("2022,", "2022,n/a"),
        CLEAN.replace("city,year,sales", " City , YEAR,Sales"),
        CLEAN.replace("\n", ",,\n\n"),
        "Sales by city\n\n" + CLEAN,
        "sep=,\n" + CLEAN,
    ],
)
def test_csv_variants_parse_to_the_same_rows(tmp_path, content):
    assert read_sales(tmp_path / "t.csv", content).frame.rows() == ROWS


def test_footer_rows_are_skipped_with_a_note(tmp_path):
    table = read_sales(tmp_path / "t.csv", CLEAN + "Total,,1234.25\nSource: our books\n")
    assert table.frame.rows() == ROWS
    assert "row 5, 6" in table.notes[0]


def test_excel_sheet_is_found_and_keeps_full_precision(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as workbook:
        workbook.add_worksheet("About").write(0, 0, "Notes")
        sheet = workbook.add_worksheet("Data")
        for row_index, row in enumerate(
            [["A title"], [], NAMES, *ROWS, ("Graz", 2023, 1.5e-12)], 1
        ):
            sheet.write_row(row_index, 1, row)
    assert read_sales(tmp_path / "t.xlsx").frame.rows() == [*ROWS, ("Graz", 2023, 1.5e-12)]


def test_parquet_keeps_its_types(tmp_path):
    pl.DataFrame(
        {"City": ["a"], "year": [dt.date(2020, 1, 1)], "sales": [1], "other": [2]}
    ).write_parquet(tmp_path / "t[1].parquet")
    assert read_sales(tmp_path / "t[1].parquet").frame.rows() == [("a", dt.date(2020, 1, 1), 1)]


def test_keys_that_differ_only_as_strings_stay_distinct(tmp_path):
    table = read_sales(tmp_path / "t.csv", "city,year,sales\n07,1,1\n7,1,2\n")
    assert table.frame["city"].to_list() == ["07", "7"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "empty"),
        ("t.csv", "city,year,sales\n", "no rows"),
        ("t.csv", CLEAN.replace("sales", "sale"), "Did you mean 'sale'"),
        ("t.csv", "city,year,sales,sales\na,1,2,3\n", "2 columns are named 'sales'"),
        ("t.csv", CLEAN.replace("1234", "1,234"), "Row 2 has more values"),
        (
            "t.csv",
            "city;year;sales\na;1;1.234\nb;2;999\n",
            "Row 2, column 'sales': '1.234' is ambiguous",
        ),
        (
            "t.csv",
            CLEAN + "".join(f"a,1,{i}\n" for i in range(20)) + "b,1,1O\n",
            "Row 25.*'1O' is not a number",
        ),
        ("t.csv", CLEAN.replace("NA", '"NA'), "unclosed quote"),
        ("t.csv", "city,year,sales,^x$\na,1,2,3\n", "Rename the column"),
        ("t.xlsx", CLEAN, "not a workbook"),
        ("t.parquet", CLEAN, "damaged"),
        ("none.csv", None, "no file"),
    ],
)
def test_errors_name_the_file_and_the_cause(tmp_path, name, content, message):
    with pytest.raises(FirError, match=message) as raised:
        read_sales(tmp_path / name, content)
    assert name in str(raised.value)


@pytest.mark.parametrize(
    ("content", "row", "column", "flag"),
    [
        (CLEAN.replace("1234", "1,234"), 2, None, "--separator"),
        ("city;year;sales\na;1;1.234\n", 2, "sales", "--decimal"),
        (
            "city,year,sales\na,1,USD?\n" + "".join(f"a,1,{i}\n" for i in range(20)),
            2,
            "sales",
            "--header 1-2",
        ),
    ],
)
def test_an_error_has_a_location_and_an_option_hint(tmp_path, content, row, column, flag):
    with pytest.raises(FirError) as raised:
        read_sales(tmp_path / "t.csv", content)
    assert raised.value.location == Location(str(tmp_path / "t.csv"), row=row, column=column)
    assert flag in raised.value.render(format_command_line)
    assert "--" not in raised.value.message.removeprefix(str(tmp_path))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("yes NA no #N/A None", ["yes", None, "no", None, "None"]),
        ("1 3+ NA 2", ["1", "3+", None, "2"]),
        ("EU NA APAC n/a", ["EU", "NA", "APAC", None]),
    ],
)
def test_na_is_missing_except_among_region_codes(tmp_path, cells, values):
    content = "city,year,sales\n" + "".join(f"a,1,{cell}\n" for cell in cells.split())
    assert read_sales(tmp_path / "t.csv", content).frame["sales"].to_list() == values


def test_a_value_equal_to_a_column_name_is_not_the_header(tmp_path):
    (tmp_path / "t.csv").write_text(",flag,y\n0,Y,1.5\n1,N,2.5\n")
    assert read_table(tmp_path / "t.csv", ["y"]).frame["y"].to_list() == [1.5, 2.5]


def test_a_stray_space_does_not_split_an_entity(tmp_path):
    content = "city,year,sales\nLa Paz,1,1\nLa\N{NO-BREAK SPACE}Paz,2,2\nLa  Paz,3,3\n"
    assert read_sales(tmp_path / "t.csv", content).frame["city"].to_list() == ["La Paz"] * 3


def read_all_columns(tmp_path, content, columns, **options):
    (tmp_path / "t.csv").write_text(content)
    return read_table(tmp_path / "t.csv", columns, all_columns=True, **options).frame


@pytest.mark.parametrize("content", [",y,group\n0,Y,a\n1,N,b\n", ",y\n0,Y\n1,N\n", "y\nY\nN\n"])
def test_the_header_is_the_first_row_with_the_names(tmp_path, content):
    assert read_all_columns(tmp_path, content, ["y"])["y"].to_list() == ["Y", "N"]


def test_a_title_equal_to_a_column_name_is_not_the_header(tmp_path):
    assert read_all_columns(tmp_path, "Sales\ncity,sales\na,1\n", ["sales"]).rows() == [("a", 1)]


@pytest.mark.parametrize("reason", ["average of two filings", "Total outage", "Mean"])
def test_a_last_row_that_only_starts_like_a_total_is_data(tmp_path, reason):
    content = f"reason,utility_id\nslip,10\ncopy,30\n{reason},20\n"
    assert read_all_columns(tmp_path, content, ["utility_id"])["utility_id"].to_list() == [
        10,
        30,
        20,
    ]


@pytest.mark.parametrize("footer", ["Total,4.75", "Average,1.58", "Sum:,4.75\nMean,1.6\n* rounded"])
def test_a_total_row_is_detected_by_its_value(tmp_path, footer):
    content = f"city,sales\na,1.25\nb,1.5\nc,2\n{footer}\n"
    assert read_all_columns(tmp_path, content, ["sales"])["sales"].to_list() == [1.25, 1.5, 2]


def test_a_header_may_contain_a_newline(tmp_path):
    frame = read_all_columns(tmp_path, 'sales,"price\n(USD)"\n1,2\n3,4\n', ["sales"])
    assert frame.to_dict(as_series=False) == {"sales": [1, 3], "price (USD)": [2, 4]}


@pytest.mark.parametrize(("columns", "header"), [(["Day", "Open"], ()), (["Open"], (1, 2, 3))])
def test_multirow_headers_are_merged(tmp_path, columns, header):
    content = "Field,Open,High\nSymbol,AB,AB\nDay,,\n2024-01-02,1,2\n"
    frame = read_all_columns(tmp_path, content, columns, dialect=Dialect(header=header))
    assert frame.to_dicts() == [{"Day": "2024-01-02", "Open": 1, "High": 2}]


def test_an_unnamed_date_column_is_read_as_index(tmp_path):
    (tmp_path / "t.csv").write_text(",y,x\n2024-01-02,1,2\n")
    assert read_table(tmp_path / "t.csv", ["y"]).frame.to_dicts() == [
        {"y": 1, "index": "2024-01-02"}
    ]


@pytest.mark.parametrize(
    ("content", "dialect", "value"),
    [
        ("x;y\na;1.234\n", Dialect(decimal=","), 1234),
        ("x;y\na;1.234\n", Dialect(decimal="."), 1.234),
        ("y\n1,5\n", Dialect(separator=";"), 1.5),
        ("y\n01/02/2024\n", Dialect(date_format="%d/%m/%Y"), dt.datetime(2024, 2, 1)),
    ],
)
def test_dialect_resolves_ambiguity(tmp_path, content, dialect, value):
    assert read_all_columns(tmp_path, content, ["y"], dialect=dialect)["y"].item() == value


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["Köln", "é", "São Tomé", "Ñuñoa €", "Doña Ana"])
def test_short_names_decode_in_each_encoding(tmp_path, encoding, name):
    content = f"city,year,sales\n{name},1,2\n".encode(encoding)
    assert read_sales(tmp_path / "t.csv", content).frame["city"].item() == name
