"""Write a simulated panel as workbooks with EIA's names, sheets and headers."""

import io
import re
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import polars as pl
from rustpy_xlsxwriter import FastExcel

from fir.datasets.eia861 import layouts
from fir.datasets.eia861.layouts import SIMULATED_BANNER, RawColumn
from fir.datasets.eia861.simulated_networks import add_networks, simulate_territories
from fir.eia861.simulate import simulate
from fir.io.atomic import write_atomically

DEMO_UTILITIES = 400
DEMO_EFFECT = -0.3  # in log CAIDI at full AMI, after two years: 26% shorter outages
_EDITION = 2  # increment when the demo's workbooks change, so that homes regenerate them

Sheets = dict[str, tuple[Sequence[RawColumn], pl.DataFrame]]


def write_demo(directory: Path) -> None:
    """Write the demo's workbooks, unless `directory` already has this edition."""
    marker_file = directory / "README.txt"
    contents = f"{SIMULATED_BANNER}\nEdition {_EDITION}.\n".encode()
    if not marker_file.exists() or marker_file.read_bytes() != contents:
        panel = simulate(
            utilities=DEMO_UTILITIES, effect=DEMO_EFFECT, confounding="ownership_state"
        )
        panel = add_networks(panel)
        panel, counties = _add_successor(panel, simulate_territories(panel))
        write_workbooks(panel, directory, counties=counties)
        write_atomically(marker_file, contents)


def _add_successor(
    panel: pl.DataFrame, counties: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Replace one utility in 2024 by a new one with the same counties and customers."""
    predecessor_id = panel.filter(year=2024, ownership="Investor Owned")["utility_id"][-1]
    successor_id = pl.lit(panel["utility_id"].max(), pl.Int32) + 1
    is_replaced = (pl.col("utility_id") == predecessor_id) & (pl.col("year") == 2024)
    panel = panel.with_columns(
        utility_id=pl.when(is_replaced).then(successor_id).otherwise("utility_id"),
        utility_name=pl.when(is_replaced).then(pl.lit("Sequel Power Co")).otherwise("utility_name"),
    )
    inherited = counties.filter(utility_id=predecessor_id).with_columns(utility_id=successor_id)
    return panel, pl.concat([counties, inherited])


def write_workbooks(
    panel: pl.DataFrame,
    directory: Path,
    *,
    banner: bool = True,
    counties: pl.DataFrame | None = None,
) -> None:
    """Write a frame from `simulate` to `directory`/YYYY/. The bytes are deterministic.

    `banner` adds a banner to each sheet, so that a real warehouse rejects it as simulated.
    """
    if "circuits" not in panel.columns:
        panel = add_networks(panel)
    if counties is None:
        counties = simulate_territories(panel)
    for (year,), rows in panel.group_by("year"):
        county_rows = rows.join(counties, on=["utility_id", "state"], maintain_order="left_right")
        workbooks: dict[str, Sheets] = {
            "Reliability": _build_reliability_sheets(rows, year),
            "Advanced_Meters": {"states": (layouts.METERS, _build_meter_rows(rows))},
            "Sales_Ult_Cust": {"States": (layouts.SALES, _build_sales_rows(rows))},
            "Mergers": {"Mergers": (layouts.MERGERS, _build_merger_rows(rows, year))},
            "Service_Territory": {"Counties_States": (layouts.COUNTIES, county_rows)},
            "Distribution_Systems": {"Distribution_Systems_States": (layouts.CIRCUITS, rows)},
        }
        for kind, sheets in workbooks.items():
            path = directory / str(year) / f"{kind}_{year}.xlsx"
            write_atomically(path, _serialize_workbook(sheets, year, banner))


def _build_reliability_sheets(rows: pl.DataFrame, year: int) -> Sheets:
    recorded = pl.when("auto_recorded").then(pl.lit("Y")).otherwise(pl.lit("N"))
    cutoff = pl.col("momentary_cutoff").replace({"1 minute": "L", "5 minutes": "F", "other": "O"})
    block = (
        pl.col("^sai[df]i_.*$", "customers", "distribution_kv"),
        recorded.alias("auto_recorded"),
        cutoff.alias("momentary"),
    )
    filings = rows.with_columns(
        pl.when(pl.col("standard") == standard).then(cells).name.prefix(f"{standard.lower()}_")
        for standard in ("IEEE", "Other")
        for cells in block
    )
    sheets: Sheets = {"Reliability_States": (layouts.RELIABILITY, filings)}
    if year >= 2023:
        sheets["State Totals"] = (layouts.STATE_TOTALS, _compute_state_totals(filings))
    return sheets


def _compute_state_totals(filings: pl.DataFrame) -> pl.DataFrame:
    """Simulate EIA's aggregates, independently of the SQL that is checked against them."""
    totals = {"ieee_customers": pl.sum("ieee_customers"), "any_customers": pl.sum("customers")}
    for name in (column.name for column in layouts.STATE_TOTALS if "_sai" in column.name):
        index = pl.col(name.removeprefix("any_"))
        weight = pl.col("customers").filter(index.is_not_null()).sum()
        mean = ((index * 1000).round().cast(pl.Int64) * pl.col("customers")).sum() / weight / 1000
        totals[name] = mean.fill_nan(None).round(1 if "saidi" in name else 3)
    return filings.group_by("year", "state").agg(**totals).sort("state")


def _build_meter_rows(rows: pl.DataFrame) -> pl.DataFrame:
    non_ami = pl.col("meters") - pl.col("ami_meters")
    counts = rows.drop_nulls("meters").with_columns(
        amr_meters=non_ami // 2, standard_meters=non_ami - non_ami // 2
    )
    return counts.with_columns(pl.col("^.*_meters$").replace(0, None))  # filed as "."


def _build_sales_rows(rows: pl.DataFrame) -> pl.DataFrame:
    revenue = pl.col("revenue_per_customer") * pl.col("customers") / 1000
    return rows.with_columns(part=pl.lit("A"), revenue_thousand_usd=revenue.round(5))


def _build_merger_rows(rows: pl.DataFrame, year: int) -> pl.DataFrame:
    return rows.filter(pl.col("utility_id") % 200 == year % 200).with_columns(
        merged_on=pl.lit(f"07/01/{year}"),
        merged_with=pl.lit("Bygone Light Co"),
        new_parent=pl.lit("Hypothetical Holdings"),
    )


def _serialize_workbook(sheets: Sheets, year: int, has_banner: bool) -> bytes:
    file = io.BytesIO()
    workbook = FastExcel(file, autofit=False)
    for name, (columns, rows) in sheets.items():
        columns = [column for column in columns if (column.since or year) <= year]
        grid = [[SIMULATED_BANNER]] * has_banner + _build_grid(columns, rows, year)
        # The writer takes the first row from the records' keys, so pad those to be distinct.
        first_row = zip_longest(grid[0], columns)
        keys = [(cell or "") + " " * index for index, (cell, _) in enumerate(first_row)]
        workbook.sheet(name, [dict(zip_longest(keys, row)) for row in grid[1:]])
    workbook.save()
    return _replace_timestamps(file, f"{year + 1}-10-01T00:00:00Z")


def _build_grid(columns: Sequence[RawColumn], rows: pl.DataFrame, year: int) -> list[Any]:
    """A sheet's rows: header groups, labels, values and a footnote."""
    paths = [column.headers[0 if year >= 2021 else -1].split(" > ") for column in columns]
    cells = []
    for index, (column, path) in enumerate(zip(columns, paths, strict=True)):
        groups = [  # a group's name appears only above its first column
            path[depth - 1] if path[:depth] != paths[index - 1][:depth] else None
            for depth in range(1, len(path))
        ]
        padding = [None] * (max(map(len, paths)) - len(path))
        values = rows.get_column(column.name, default=[])
        if column.type != "text":
            values = ["." if value is None else value for value in values]
        cells.append([*groups, *padding, path[-1], *values])
    return [*zip_longest(*cells), ["MED- Major Event Days."]]


def _replace_timestamps(file: io.BytesIO, timestamp: str) -> bytes:
    """Overwrite the creation time of an .xlsx, which the writer always sets to the current time."""
    output = io.BytesIO()
    with ZipFile(file) as source, ZipFile(output, "w") as target:
        for member in source.infolist():
            content = source.read(member)
            if member.filename == "docProps/core.xml":
                content = re.sub(rb"[\d-]{10}T[\d:]{8}Z", timestamp.encode(), content)
            target.writestr(member, content)
    return output.getvalue()
