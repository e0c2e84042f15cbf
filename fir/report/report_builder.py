"""Build a report from the warehouse and a stored run of the study."""

from collections.abc import Sequence
from pathlib import Path

from duckdb import DuckDBPyConnection

from fir.report import report_directories
from fir.report.assets import write_assets
from fir.report.context import Report
from fir.report.exports import write_exports
from fir.report.page_registry import PAGES, PARTS, Part
from fir.report.table_definition import Table
from fir.stages import StageRunner
from fir.store import connect
from fir.study.runs import Study, find_main_study, find_previous_study, load_study
from fir.warehouse.geography import find_state
from fir.warehouse.home import Home
from fir.warehouse.transaction import translate_write_errors


def build_report(
    home: Home, run: str | None = None, state: str | None = None, runner: StageRunner | None = None
) -> Path:
    """Write a new directory in `home.reports` and return its index.html.

    `run` is a run's id or name; the default is the main study, if one is stored.
    """
    runner = runner or StageRunner()
    with connect(home):  # raises for an invalid home before any directory is created
        pass
    with (
        translate_write_errors(home),
        report_directories.open_staging_directory(home.reports) as directory,
    ):
        study = load_study(home, run) if run else find_main_study(home)
        with connect(home) as db:
            report = runner.run("Read the report's data", load_report, directory, db, study, state)
            tables = runner.map("Write the report", write_part, PARTS, report)
        exports = runner.run("Write the exports", write_exports, report, tables)
        return runner.run("Publish the report", publish_report, report, exports)


def load_report(
    directory: Path, db: DuckDBPyConnection, study: Study | None, state: str | None
) -> Report:
    state = find_state(db, state) if state else None
    return Report(directory, db, study, find_previous_study(study) if study else None, state, PAGES)


def write_part(part: Part, report: Report) -> Sequence[Table]:
    with report.open_cursor() as thread_report:
        return part.write(thread_report)


def publish_report(report: Report, exports: Table) -> Path:
    """Add the list of `exports` and the assets, and rename the directory to its final name."""
    report.write_page("exports.html", files=exports)
    write_assets(report.output_directory / "assets")
    name = report.run.run_id if report.run else f"data-{report.records.year}"
    suffix = f"-{report.state}" if report.state else ""
    directory = report_directories.rename_uniquely(report.output_directory, name + suffix)
    if (report.run is None or report.run.is_main) and not report.state:
        report_directories.update_latest(directory)
    return directory / "index.html"
