"""The Data page: source workbooks, checks, coverage, and flagged or rejected rows."""

from dataclasses import replace
from functools import partial

import polars as pl

from fir.indices import EVENTS
from fir.report.context import Report
from fir.report.report_queries import FILING_KEY, NATION, run_query
from fir.report.shared_columns import IDENTITY_COLUMNS, SHEET, SHEET_ROW, STATE, WORKBOOK, YEAR
from fir.report.study.study_tables import list_funnel_steps
from fir.report.table_definition import Column, Table
from fir.report.trends import format_csv
from fir.warehouse.inventory import describe_missing_files

_STANDARD = Column("standard", "Standard", meaning="ieee for IEEE filings alone; any for all.")
_LOCATION_COLUMNS = WORKBOOK, SHEET, SHEET_ROW
_INDEX_NAME = pl.col("measure").str.head(5).str.to_uppercase().alias("index")
_row_count_column = partial(Column, format="count", unit="rows")
_filing_count_column = partial(Column, format="count", unit="filings")

_SOURCE_COLUMNS = [
    Column("name", "Workbook", meaning="The file's name."),
    YEAR,
    Column("release", "Release", meaning="final, or early for a provisional release."),
    _row_count_column("rows_read", "Rows read", meaning="The rows under its headers."),
    _row_count_column("rows_kept", "Kept", meaning="Those that are used."),
    _row_count_column("rows_rejected", "Rejected", meaning="The others."),
    Column("sha256", "SHA-256 checksum", meaning="Identifies the exact file."),
]
_SOURCE_NOTE = "An early release is provisional, and stays out of every figure in this report."
_STATUSES = "passed; noted, for a slip in the source; or overridden by a user."
_CHECK_COLUMNS = [
    Column("gate", "Check", meaning="The check's name."),
    Column("status", "Result", meaning=_STATUSES),
    Column("description", "What it requires", meaning="What the check requires."),
    Column("findings", "What it found", meaning="Each slip or failure, after its year."),
]
_REVISION_COLUMNS = [
    *IDENTITY_COLUMNS,
    YEAR,
    Column("kind", "Workbook", meaning="Which of EIA's workbooks was issued again."),
    Column("change", "Change", meaning="cell changed, row added or row removed."),
    Column("field", "Field", meaning="The changed cell's column."),
    Column("old_value", "Was", meaning="The cell in the replaced issue."),
    Column("new_value", "Is", meaning="The cell in the new issue."),
]
_REJECTED_COLUMNS = [
    *_LOCATION_COLUMNS,
    Column("reason", "Reason", meaning="Why the row was not kept."),
    Column("content", "Content", meaning="What the row says, or whose it is."),
]


def write_data_page(report: Report) -> list[Table]:
    provenance, year = report.provenance, report.records.year
    is_in_area = pl.col("state") == report.state if report.state else pl.lit(True)
    revisions = provenance.revisions.filter(is_in_area).reverse()
    rejected = Table("Rejected rows", provenance.rejected_rows, _REJECTED_COLUMNS, "rejected-rows")
    exports = [
        coverage := _build_coverage_table(report),
        _build_funnel_table(report),
        Table("Workbooks", provenance.workbooks, _SOURCE_COLUMNS, "sources", _SOURCE_NOTE),
        checks := Table("Checks before publication", provenance.checks, _CHECK_COLUMNS, "checks"),
        reconciliation := _build_reconciliation_table(provenance.reconciliation.filter(is_in_area)),
        flagged := _build_flagged_table(report),
        doubtful := _build_doubtful_table(report, is_in_area),
        Table("Changes in re-issued workbooks", revisions, _REVISION_COLUMNS, "revisions"),
        rejected,
    ]
    shares = coverage.frame.select("year", "coverage").drop_nulls()
    report.write_page(
        "data.html",
        tables={table.name: table for table in exports},
        checks=replace(checks, columns=checks.columns[:-1]),
        missing_workbooks=describe_missing_files(report.db),
        rejected_data=replace(rejected, frame=run_query(report.db, "rejected_data_rows")),
        latest_coverage=shares.height and shares.row(-1, named=True),
        coverage_rows=format_csv(shares),
        agreement=_summarize_reconciliation(reconciliation.frame),
        flag_counts=_count_flags(flagged.frame, report.records.flags),
        doubtful_states=replace(
            doubtful,
            frame=doubtful.frame.filter(year=year, standard="any"),
            columns=[column for column in doubtful.columns if column not in (YEAR, _STANDARD)],
        ),
        cutoffs=_summarize_cutoffs(report.filings.filter(year=year)),
    )
    return exports


def _build_coverage_table(report: Report) -> Table:
    criteria = {
        "with_caidi": ("CAIDI without major events", pl.col("caidi_no_med").count()),
        "with_ieee": ("The IEEE standard", (pl.col("standard") == "IEEE").sum()),
        "with_ami": ("A smart-meter share", pl.col("ami_share").count()),
        "with_revenue": ("Revenue", pl.col("revenue_per_customer").count()),
        "with_counties": ("Counties", pl.col("counties").count()),
        "with_circuits": ("Circuits", pl.col("circuits").count()),
    }
    filing_counts = report.filings.group_by("year").agg(
        filings=pl.len(), **{name: aggregate for name, (_, aggregate) in criteria.items()}
    )
    meaning = "The share of all customers whose utility filed a SAIDI with major events."
    columns = [
        YEAR,
        _filing_count_column("filings", "Filings", meaning="Reliability filings."),
        Column("coverage", "Customers covered", "percent", meaning=meaning),
    ]
    for name, (label, _) in criteria.items():
        meaning = f"The filings that have this: {label}."
        columns.append(_filing_count_column(name, label, group="Filings with", meaning=meaning))
    coverage = report.records.area_years.filter(state=report.state or NATION)["year", "coverage"]
    rows = filing_counts.join(coverage, on="year", how="left").sort("year")
    return Table("Filings by year", rows, columns, "coverage")


def _build_funnel_table(report: Report) -> Table:
    study_steps = list_funnel_steps(report.run.result) if report.run else []
    workbooks = report.provenance.workbooks.filter(kind="Reliability")
    steps = [
        ("Rows read from the Reliability workbooks", workbooks["rows_read"].sum()),
        ("Rows of data, without notes and repeats", workbooks["rows_kept"].sum()),
        ("Final filings of utilities in the states and DC", report.records.utility_years.height),
        *((step["step"], step["rows"]) for step in study_steps[1:]),
    ]
    columns = [
        Column("step", "Step", meaning="What the rows must have to get this far."),
        _row_count_column("rows", "Rows", meaning="The rows that do."),
    ]
    note = (
        "For the whole country. The third step leaves out territories, early releases, EIA's "
        "state totals, and the rows that stand for no one utility."
    )
    rows = pl.DataFrame(steps, ["step", "rows"], orient="row")
    return Table(
        "From rows read to rows analyzed", rows, columns, "funnel", note, is_study_table=True
    )


def _build_reconciliation_table(rows: pl.DataFrame) -> Table:
    figure = partial(Column, format="3f", unit="minutes for SAIDI, interruptions for SAIFI")
    columns = [
        STATE,
        YEAR,
        _STANDARD,
        Column("measure", "Index", meaning="The index, and the events that it counts."),
        figure("published", "EIA's figure", meaning="The index on EIA's State Totals sheet."),
        figure("computed", "Ours", meaning="The index computed from the utilities' rows."),
        figure("difference", "Difference", format="4f", meaning="Ours less EIA's."),
        Column("agrees", "Agrees", meaning="Whether they agree to the last digit EIA prints."),
        Column("same_filings", "Same filings", meaning="Whether both count the same customers."),
    ]
    return Table("EIA's state totals beside ours", rows, columns, "reconciliation")


def _summarize_reconciliation(rows: pl.DataFrame) -> Table:
    summary = rows.group_by("year", _INDEX_NAME).agg(
        figures=pl.len(),
        agree=pl.col("agrees").sum(),
        other=(~pl.col("agrees") & ~pl.col("same_filings")).sum(),
        largest=pl.col("difference").abs().max(),
    )
    columns = [
        YEAR,
        Column("index", "Index"),
        Column("figures", "Figures compared", "count"),
        Column("agree", "Agree", "count"),
        *([Column("other", "Made from other filings", "count")] if summary["other"].sum() else []),
        Column("largest", "Largest difference", "4f"),
    ]
    return Table("Agreement with EIA's state totals", summary.sort("year", "index"), columns)


def _build_flagged_table(report: Report) -> Table:
    rows = (
        report.filings.drop("doubtful")
        .join(run_query(report.db, "filing_flags"), on=FILING_KEY)
        .with_columns(link=pl.format("utility.html#{}", "key"))
        .sort("year", "customers", "key", "label", descending=[True, True, False, False])
    )

    def build_column(name: str, format: str, unit: str) -> Column:
        group, meaning = EVENTS["no_med"], f"{name} without major events, as filed."
        return Column(f"{name.lower()}_no_med", name, format, group, meaning=meaning, unit=unit)

    columns = [
        IDENTITY_COLUMNS[0]._replace(link="link"),
        *IDENTITY_COLUMNS[1:],
        YEAR,
        Column("label", "Flag", meaning="The quality flag."),
        Column("evidence", "Raised by", meaning="The value that raised the flag."),
        Column("doubtful", "Doubtful", meaning="Whether the flag casts doubt on the indices."),
        build_column("SAIDI", "1f", "minutes a year"),
        build_column("SAIFI", "3f", "interruptions a year"),
        build_column("CAIDI", "1f", "minutes"),
        *_LOCATION_COLUMNS,
    ]
    return Table("Flagged filings", rows, columns, "flagged-filings")


def _count_flags(flagged: pl.DataFrame, flags: pl.DataFrame) -> Table:
    rows = flags.join(flagged.group_by("label").len(), "label", "left", maintain_order="left")
    columns = [
        Column("label", "Flag"),
        Column("len", "Filings", "count"),
        Column("doubtful", "Doubtful"),
        Column("meaning", "Meaning"),
    ]
    return Table("Flags", rows.with_columns(pl.col("len").fill_null(0)), columns)


def _build_doubtful_table(report: Report, is_in_area: pl.Expr) -> Table:
    events = pl.col("measure").str.slice(6).replace_strict(EVENTS, return_dtype=pl.String)
    rows = run_query(report.db, "doubtful_state_indices").filter(is_in_area)
    rows = rows.with_columns(_INDEX_NAME, events=events)
    rows = rows.sort(-pl.col("year"), "state", "standard", "events", "index")
    unit = "minutes for SAIDI and CAIDI, interruptions for SAIFI"
    meaning = "The same without doubtful filings and zeros; empty if no other filing is left."
    columns = [
        STATE,
        YEAR,
        _STANDARD,
        Column("index", "Index", meaning="SAIDI, SAIFI or CAIDI."),
        Column("events", "Events", meaning="The outages that the index counts."),
        Column("figure", "All filings", "2f", meaning="The index as EIA weights it.", unit=unit),
        Column("figure_without_doubtful", "Without them", "2f", meaning=meaning, unit=unit),
        _filing_count_column("doubtful_filings", "Filings in doubt", meaning="How many."),
        Column("rankable", "Ranked", meaning="Not where zeros for blanks carry half its weight."),
    ]
    title = "State figures that doubtful filings move by 5% or more"
    return Table(title, rows, columns, "doubtful-state-figures")


def _summarize_cutoffs(filings: pl.DataFrame) -> Table:
    saifi = pl.col("saifi_no_med").filter(pl.col("saifi_no_med") > 0)
    keys = ["standard", "momentary_cutoff"]
    groups = filings.drop_nulls(keys).group_by(keys)
    rows = groups.agg(pl.sum("customers"), filings=pl.len(), saifi=saifi.median()).sort(keys)
    columns = [
        _STANDARD,
        Column("momentary_cutoff", "Cut-off"),
        Column("filings", "Filings", "count"),
        Column("customers", "Customers", "count"),
        Column("saifi", "Median SAIFI without major events", "2f"),
    ]
    return Table("Filings by their cut-off for momentary interruptions", rows, columns)
