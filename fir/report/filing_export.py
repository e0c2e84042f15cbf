"""The export of every filing, with its source row, its flags and the samples that include it."""

import polars as pl

from fir.report.context import Report
from fir.report.exports import write_parquet
from fir.report.measures import HISTORY_COLUMNS
from fir.report.report_queries import FILING_KEY, run_query
from fir.report.shared_columns import (
    BILL,
    CUTOFF,
    DOUBTFUL,
    IDENTITY_COLUMNS,
    PRICE,
    SHEET_ROW,
    WORKBOOK,
)
from fir.report.state_tables import UNITS_NOTE
from fir.report.table_definition import Column, Table

# Rounded to four significant digits; more would make the Parquet file a fifth larger.
RATIOS = ["residential_share", "mwh_per_customer", "storm_share", PRICE.name, BILL.name]
SAMPLE_USES = {"effect": "the estimate behind its verdict", "masks": "its masks and their tests"}
FLAGS = Column(
    "flags", "Flags", meaning="The filing's quality flags, each with the value that raised it."
)


def export_filings(report: Report) -> list[Table]:
    filings = report.filings
    columns = [*IDENTITY_COLUMNS, *HISTORY_COLUMNS, FLAGS, DOUBTFUL, CUTOFF, WORKBOOK, SHEET_ROW]
    samples = report.run.table("samples") if report.run else pl.DataFrame({"sample": []})
    for sample in samples["sample"].unique().sort():
        name = f"in_{sample}_sample"
        members = samples.filter(sample=sample).select(*FILING_KEY, pl.lit(True).alias(name))
        filings = filings.join(members, on=FILING_KEY, how="left", maintain_order="left")
        filings = filings.with_columns(pl.col(name).fill_null(False))
        meaning = f"Whether the run used the filing for {SAMPLE_USES.get(sample, sample)}."
        columns.append(Column(name, f"In the {sample} sample", meaning=meaning))
    rounded = filings.drop("key").with_columns(pl.col(RATIOS).round_sig_figs(4))
    write_parquet(report, rounded, "utility-years")
    flags = run_query(report.db, "flags_by_filing")
    rows = filings.drop("flags").join(flags, on=FILING_KEY, how="left", maintain_order="left")
    return [Table("Utilities by year, as filed", rows, columns, "utility-years", UNITS_NOTE)]
