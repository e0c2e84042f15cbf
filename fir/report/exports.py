"""Export tables as CSV files and one Excel workbook, with a data dictionary and the run's id."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import polars as pl
import polars.selectors as cs

from fir.formats import FORMATS
from fir.report.context import Report
from fir.report.table_definition import Column, Table
from fir.report.workbook import CONTENTS_COLUMNS, format_heading, write_workbook

# Constant columns that trace a file to its run. A sheet has the same facts under its title.
METADATA_MEANINGS = {
    "run_id": "The run that the report was built from; about.csv describes it.",
    "question": "What that run asked.",
    "study_group": "The utilities that it studied.",
    "older_than_data": "Present where data was loaded after the study was run.",
    "simulated": "Present where the utilities and figures are invented.",
}
# By format: two decimals more than pages show.
DECIMALS = {"percent": 4, "change": 4, "percent1": 5, "change1": 5, "dollars": 2, "2f": 4}
# Every float column, with no more decimals than a filing has, and null if not finite.
_ROUNDED_FLOATS = pl.when(cs.float().is_finite()).then(
    pl.when(cs.float().abs() < 10).then(cs.float().round(6)).otherwise(cs.float().round(3))
)


def write_exports(report: Report, tables_by_part: Sequence[Sequence[Table]]) -> Table:
    """Write the CSV files and the workbook, and return the table that lists the files."""
    tables = [_build_about_table(report), *chain.from_iterable(tables_by_part)]
    tables.insert(1, _build_dictionary(report, tables))
    tables = [replace(table, frame=select_values(table)) for table in tables]
    directory = _create_export_directory(report)
    for table in tables:
        write_csv(table, directory, _get_metadata(report, table.is_study_table))
    sources = [_describe_source(report, table.is_study_table) for table in tables]
    write_workbook(directory / "reliability.xlsx", report.title, tables, sources)
    rows = [(f"{t.name}.csv", t.title, t.frame.height, f"exports/{t.name}.csv") for t in tables]
    frame = pl.DataFrame(rows, ["file", "title", "rows", "link"], orient="row")
    return Table("CSV files", frame, [Column("file", "File", link="link"), *CONTENTS_COLUMNS])


def write_parquet(report: Report, frame: pl.DataFrame, name: str) -> None:
    frame = frame.with_columns(_ROUNDED_FLOATS, **_get_metadata(report, is_study_table=False))
    frame.write_parquet(_create_export_directory(report) / f"{name}.parquet", compression_level=9)


def write_csv(table: Table, directory: Path, metadata: dict[str, pl.Expr]) -> None:
    frame = table.frame.with_columns(**metadata)
    # An apostrophe stops a spreadsheet from evaluating text that starts like a formula.
    frame = frame.with_columns(cs.string().str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1"))
    frame.write_csv(directory / f"{table.name}.csv", include_bom=True)


def select_values(table: Table) -> pl.DataFrame:
    """Select the table's columns, with floats rounded and lists joined."""
    rounded = [
        (cs.by_name(column.name) & cs.float()).round(DECIMALS[column.format])
        for column in table.columns
        if column.format in DECIMALS
    ]
    return (
        table.frame.select(column.name for column in table.columns)
        .with_columns(_ROUNDED_FLOATS, cs.list().cast(pl.List(pl.String)).list.join(", "))
        .with_columns(rounded)
    )


def _get_metadata(report: Report, is_study_table: bool) -> dict[str, pl.Expr]:
    values: dict[str, str | bool] = {}
    if label := report.label:
        values["run_id"] = label.run_id
        if is_study_table:
            values |= {"question": label.question, "study_group": label.group}
            values |= {"older_than_data": True} if label.is_stale else {}
    values |= {"simulated": True} if report.records.simulated else {}
    return {name: pl.lit(value) for name, value in values.items()}


def _describe_source(report: Report, is_study_table: bool) -> str:
    sentences = [report.records.source]
    if label := report.label:
        side_study = f", the side study {label.side_study}" if label.side_study else ""
        sentences.append(f"Run {label.run_id}{side_study}.")
        if is_study_table:
            sentences += [f"Question: {label.question}", f"Group: {label.group}."]
        else:
            sentences.append("This table is not limited to the study's group.")
        if label.is_stale:
            sentences.append("The run's results are older than the data.")
    return " ".join(sentences)


def _build_about_table(report: Report) -> Table:
    label, state = report.label, report.state
    facts = {
        "Report": report.title,
        "Holds": f"The utilities of {report.states.names[state]}" if state else "Every state",
        "Data": report.records.source,
        "Run": label.run_id if label else "None: no study is stored",
    }
    if label:
        facts |= {
            "Study": f"The side study {label.side_study}" if label.side_study else "The main study",
            "Question": label.question,
            "Group": label.group,
            "Older than the data": "Yes: data was loaded after it" if label.is_stale else "No",
        }
    columns = [
        Column("item", "Item", meaning="What the row states."),
        Column("value", "Value", meaning="What is so for this report."),
    ]
    frame = pl.DataFrame({"item": list(facts), "value": list(facts.values())})
    return Table("What these tables come from", frame, columns, "about")


def _build_dictionary(report: Report, tables: Sequence[Table]) -> Table:
    columns = [
        Column("table", "Table", meaning="The name of the CSV file, and of the sheet."),
        Column("column", "Column", meaning="Its name in the CSV file."),
        Column("heading", "Heading", meaning="Its heading on the sheet."),
        Column("meaning", "Meaning", meaning="What it holds."),
        Column("unit", "Unit", meaning="The unit of its values, where they have one."),
    ]
    table = Table("The meaning and unit of every column", pl.DataFrame(), columns, "dictionary")
    rows: list[tuple[str | None, ...]] = [
        (t.name, c.name, format_heading(c), c.meaning, c.unit or FORMATS[c.format].unit or None)
        for t in (*tables, table)
        for c in t.columns
    ]
    metadata = _get_metadata(report, any(table.is_study_table for table in tables))
    rows += [("any", name, None, METADATA_MEANINGS[name], None) for name in metadata]
    schema = {column.name: pl.String for column in columns}
    return replace(table, frame=pl.DataFrame(rows, schema, orient="row"))


def _create_export_directory(report: Report) -> Path:
    directory = report.output_directory / "exports"
    directory.mkdir(exist_ok=True)
    return directory
