"""The flows from a source to a report: `run` on request, and `refresh` on a schedule."""

import json
from pathlib import Path

from fir.report.report_directories import find_latest_report
from fir.study.runs import choose_refresh_settings, find_up_to_date_run
from fir.study.settings import StudySettings
from fir.warehouse.home import Home
from flows import artifacts
from flows.analyze import DEFAULT_SETTINGS, publish_findings_and_report, run_analyze_stage
from flows.environment import get_home_root
from flows.forms import update_forms
from flows.ingest import Gate, format_loaded_years, format_source_name, run_ingest_stage
from flows.report import report_stage
from flows.runtime import flow, lock_home, log_info, set_run_name, task
from flows.startup import compile_kernels_in_background

find_current_run = task("Look for results on this data")(find_up_to_date_run)


@flow("run")
def run(
    source: str,
    early_release: bool = False,
    reissues: bool = False,
    override_gates: list[Gate] = [],  # noqa: B006 (a form needs a list)
    settings: StudySettings = DEFAULT_SETTINGS,
    publish: bool = False,
    dask: str = "",
) -> tuple[str, Path]:
    """Ingest, analyze and report, whether or not anything is new. Return the run id and page."""
    home = Home.for_source(get_home_root(), source)
    set_run_name(f"Run from {format_source_name(source)}", home)
    with lock_home(home):
        with compile_kernels_in_background():
            ingested = run_ingest_stage(source, home, early_release, reissues, override_gates)
        run_id = run_analyze_stage(home, settings, "published" if publish else None, dask, ingested)
        return run_id, publish_findings_and_report(home, run_id)


@flow("refresh")
def refresh(
    source: str, reissues: bool = False, settings: StudySettings = DEFAULT_SETTINGS
) -> Path | None:
    """Look for a new release. If there is one, ingest it, run the study and build the report.

    Args:
        source: Where to look: eia, demo (simulated), a mirror's URL, or the full path of a folder.
        reissues: Also ask whether past years have been issued again.
        settings: The main study. With the defaults, a study that was published stays.
    """
    source = source.strip()
    home = Home.for_source(get_home_root(), source)
    set_run_name(f"Refresh from {format_source_name(source)}", home)
    with lock_home(home):
        if home.warehouse.exists():
            update_forms(home)  # restarting `fir serve` resets them
        ingested = run_ingest_stage(source, home, reissues=reissues)
        # The remaining work is derived from the home, so this also completes a killed refresh.
        settings, role = choose_refresh_settings(home, settings)
        run_id = find_current_run(home, settings)
        latest = find_latest_report(home.reports)
        if run_id and not ingested.loaded and latest and _read_run_id(latest) == run_id:
            set_run_name("Refresh: nothing new", home)
            log_info("The latest report is up to date.")
            artifacts.publish_link(latest / "index.html", "Latest report", home)
            return None
        summary = f"loaded {format_loaded_years(ingested)}" if ingested.loaded else "catching up"
        set_run_name(f"Refresh: {summary}", home)
        if run_id:
            return report_stage(home, None)
        run_id = run_analyze_stage(home, settings, role, upstream=ingested)
        return publish_findings_and_report(home, run_id)


def _read_run_id(report_directory: Path) -> str | None:
    results = report_directory / "results.json"
    return json.loads(results.read_bytes()).get("run") if results.exists() else None
