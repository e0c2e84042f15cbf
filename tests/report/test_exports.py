import json
from dataclasses import replace

import openpyxl
import polars as pl
import pytest

from fir.report import exports
from fir.report.table_definition import Column, Table
from fir.report.workbook import HEADING_ROW


def read_sheet_rows(site, name):
    workbook = openpyxl.load_workbook(site / "exports" / "reliability.xlsx")
    return list(workbook[name].iter_rows(min_row=HEADING_ROW + 2))


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", " =1"])
def test_csv_escapes_formulas_but_not_numbers(text, tmp_path):
    frame = pl.DataFrame({"name": [text, "A-1 Power"], "change": [-0.5, float("nan")]})
    table = Table("", frame, [Column("name", ""), Column("change", "", "change")], "t")
    exports.write_csv(replace(table, frame=exports.select_values(table)), tmp_path, {})
    assert pl.read_csv(tmp_path / "t.csv").rows() == [(f"'{text}", -0.5), ("A-1 Power", None)]


def test_excel_stores_text_as_strings_and_nulls_as_empty_cells(small_site):
    rows = {row[1].value: row for row in read_sheet_rows(small_site, "utility-years")}
    assert (rows[2][0].value, rows[2][0].data_type) == ("=1+1", "s")
    assert rows[1][0].value.startswith("<script>")
    assert [cell.value for cell in rows[5][4:7]] == [None] * 3


def test_csv_excel_and_parquet_match_the_filed_values(small_site, small_panel):
    filed = small_panel.sort("utility_id", "state", "year")["saidi_no_med"].to_list()
    directory = small_site / "exports"
    for exported in (
        pl.read_csv(directory / "utility-years.csv")["saidi_no_med"].to_list(),
        pl.read_parquet(directory / "utility-years.parquet")["saidi_no_med"].to_list(),
        [row[4].value for row in read_sheet_rows(small_site, "utility-years")],
    ):
        assert exported == pytest.approx(filed, abs=1e-3)


def test_every_demo_export_is_labeled_simulated(demo_site):
    directory = demo_site / "exports"
    assert all(
        pl.read_csv(file, n_rows=1).columns[-1] == "simulated" for file in directory.rglob("*.csv")
    )
    assert pl.read_parquet(directory / "utility-years.parquet")["simulated"].all()
    workbook = openpyxl.load_workbook(directory / "reliability.xlsx", read_only=True)
    assert all(sheet["A2"].value.startswith("Simulated") for sheet in workbook)
    assert set(workbook.sheetnames) == {
        "Contents",
        *(file.stem for file in directory.glob("*.csv")),
    }
    workbook.close()


def test_dictionary_documents_every_column(demo_site):
    directory = demo_site / "exports"
    dictionary = pl.read_csv(directory / "dictionary.csv")
    entries = {(row["table"], row["column"]): row for row in dictionary.rows(named=True)}
    undocumented = []
    for file in directory.glob("*.csv"):
        frame = pl.read_csv(file, infer_schema_length=None)
        for name, dtype in frame.schema.items():
            entry = entries.get((file.stem, name)) or entries["any", name]
            if not entry["meaning"] or (dtype.is_float() and not entry["unit"]):
                undocumented.append(f"{file.name}: {name}")
    assert undocumented == []


def test_every_file_and_sheet_has_the_run_id(demo_site):
    directory, run = demo_site / "exports", demo_site.name
    for file in directory.glob("*.csv"):
        assert set(pl.read_csv(file, infer_schema=False)["run_id"]) <= {run}
    workbook = openpyxl.load_workbook(directory / "reliability.xlsx", read_only=True)
    assert all(f"Run {run}" in sheet["A2"].value for sheet in workbook)
    assert "Group: All utilities" in workbook["lag-effects"]["A2"].value
    workbook.close()
    row = pl.read_csv(directory / "lag-effects.csv").row(0, named=True)
    assert (row["question"][:16], row["study_group"]) == ("Did smart meters", "All utilities")


def test_filing_has_its_source_row_flags_and_samples(real_site, real_data):
    filings = pl.read_csv(real_site / "exports" / "utility-years.csv", infer_schema_length=None)
    row = filings.filter(state="GA", year=2024).sort("saidi_no_med").drop_nulls("saidi_no_med")
    row = row.row(-1, named=True)
    assert "implausible_caidi (CAIDI 5,255.4 minutes)" in row["flags"]
    workbook = openpyxl.load_workbook(
        real_data / "eia861" / "2024" / row["workbook"], read_only=True
    )
    filed = [cell.value for cell in workbook.worksheets[0][row["sheet_row"]]]
    workbook.close()
    assert row["utility_name"] in filed and row["saidi_no_med"] in filed
    results = json.loads((real_site / "results.json").read_text())
    assert filings["in_masks_sample"].sum() == results["rows"]
    assert filings["in_effect_sample"].sum() == results["within_utility"]["rows"]


def test_chart_library_includes_its_licenses(small_site):
    notices = (small_site / "assets" / "licences.txt").read_text(encoding="utf-8")
    assert "University of Washington" in notices and "Mike Bostock" in notices
    assert notices in (small_site / "assets" / "vega.js").read_text(encoding="utf-8")
