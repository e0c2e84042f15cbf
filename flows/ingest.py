"""The flow `ingest`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlsplit

from fir import ingest as pipeline
from fir.formats import format_count, format_list, format_year_ranges
from fir.ingest import IngestResult
from fir.warehouse.checks import GateError, list_gate_names
from fir.warehouse.home import Home
from flows import artifacts
from flows.environment import get_home_root
from flows.events import RELEASE_LOADED, emit_run_event
from flows.progress import show_activity
from flows.runtime import flow, lock_home, log_info, set_run_name
from flows.tasks import TaskStageRunner

if TYPE_CHECKING:
    Gate = str
else:
    Gate = Literal[tuple(list_gate_names())]  # a drop-down in the form


@flow("ingest")
def ingest(
    source: str,
    early_release: bool = False,
    reissues: bool = False,
    override_gates: list[Gate] = [],  # noqa: B006 (a form needs a list)
) -> IngestResult:
    """Load EIA-861 workbooks into the warehouse, without analyzing them.

    Args:
        source: Where the workbooks are: eia, demo (simulated), a mirror's URL, or the full path
            of a folder, a zip or one workbook.
        early_release: Also load August's early release. It is marked provisional, and stays out
            of totals and the study.
        reissues: Also ask whether past years have been issued again.
        override_gates: Data checks to overrule, once you have looked at what they found. The
            report records it.
    """
    source = source.strip()  # the form's text area accepts a newline
    home = Home.for_source(get_home_root(), source)
    set_run_name(f"Ingest from {format_source_name(source)}", home)
    with lock_home(home):
        return run_ingest_stage(source, home, early_release, reissues, override_gates)


def run_ingest_stage(
    source: str,
    home: Home,
    early_release: bool = False,
    reissues: bool = False,
    override_gates: Sequence[str] = (),
) -> IngestResult:
    """Run the ingest pipeline as tasks of the current flow, and report what it loaded."""
    try:
        result = pipeline.ingest(
            source,
            home,
            early_release=early_release,
            reissues=reissues,
            override_gates=override_gates,
            runner=TaskStageRunner(),
            progress=_show_download_progress,
            on_note=log_info,
        )
    except GateError as error:
        artifacts.publish_checks(error.checks, home)
        raise
    if not result.loaded:
        log_info(f"Nothing new at {format_source_name(source)}.")
        return result
    summary = _format_load_summary(result, home)
    log_info(summary)
    artifacts.publish_checks(result.checks, home)
    artifacts.publish_changes(result, summary, home)
    emit_run_event(RELEASE_LOADED, summary, years=_list_loaded_years(result), simulated=home.demo)
    return result


def format_source_name(source: str) -> str:
    """A short name, without a path or a password."""
    if "://" in source:
        return urlsplit(source).netloc.rpartition("@")[2]
    return {"eia": "EIA", "demo": "the demo"}.get(source, Path(source).name)


def format_loaded_years(result: IngestResult) -> str:
    return format_year_ranges(_list_loaded_years(result))


def _format_load_summary(result: IngestResult, home: Home) -> str:
    kind = "simulated workbook" if home.demo else "workbook"
    summary = f"Loaded {format_count(len(result.loaded), kind)} of {format_loaded_years(result)}."
    if result.replaced:
        summary += (
            f" Replaced {format_count(len(result.replaced), 'earlier issue')}, with "
            f"{format_count(result.revisions.height, 'change')}: see the table `revisions`."
        )
    if any(workbook.release == "early" for workbook in result.loaded):
        summary += " An early release is provisional: it stays out of totals and the study."
    if overridden := [check.gate for check in result.checks if check.status == "overridden"]:
        summary += f" Checks overridden: {format_list(overridden)}."
    # The checks cover every year; report only the findings in the years just loaded.
    years = tuple(map(str, _list_loaded_years(result)))
    for check in result.checks:
        findings = [finding for finding in check.findings if finding.startswith(years)]
        if findings and check.status == "noted":
            suffix = f" (and {len(findings) - 1} more like it)" if findings[1:] else ""
            summary += f" Noted in {findings[0].rstrip('.')}{suffix}."
    return summary


def _list_loaded_years(result: IngestResult) -> list[int]:
    return sorted({workbook.year for workbook in result.loaded})


def _show_download_progress(name: str, received_bytes: int, total_bytes: int | None) -> None:
    total = f" of {total_bytes / 1e6:.1f}" if total_bytes else ""
    show_activity(f"Downloading {name}: {received_bytes / 1e6:.1f}{total} MB")
