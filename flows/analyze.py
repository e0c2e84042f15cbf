"""The flow `analyze`: from the warehouse to a stored study."""

import json
import subprocess
import sys
from base64 import b64encode
from pathlib import Path

from fir.formats import format_count
from fir.report.rendering import apply_chart_theme, to_inline_data
from fir.report.study.effects_section import EffectsSection
from fir.report.study.study_findings import list_findings
from fir.report.study.verdict import describe_verdict
from fir.report.study.words import format_caption
from fir.stored_runs import Role
from fir.study.analyze import analyze as run_study
from fir.study.runs import build_run_name, load_study
from fir.study.sensitivity_sweep import list_variations
from fir.study.settings import StudySettings
from fir.warehouse.home import Home
from flows.artifacts import escape_markdown, publish_markdown
from flows.dask_cluster import connect_to_cluster
from flows.environment import get_home_root
from flows.forms import update_forms
from flows.report import report_stage
from flows.runtime import flow, lock_home, log_info, set_run_name, task
from flows.tasks import TaskStageRunner

DEFAULT_SETTINGS = StudySettings()


@flow("analyze")
def analyze(
    settings: StudySettings = DEFAULT_SETTINGS,
    publish: bool = False,
    build_report: bool = True,
    demo: bool = False,
    dask: str = "",
) -> str:
    """Ask a question of the data that is already loaded. Other settings make a side study.

    Args:
        settings: The question, and how to study it.
        publish: Make it the main study, which the latest report, scorecards and refreshes use.
        build_report: Also build this run's report.
        demo: Use the simulated data, though there is real data too.
        dask: The address of a Dask scheduler for the sweep. Leave empty to use this machine.
    """
    home = Home.for_reading(get_home_root(), demo)
    set_run_name(f"Study: {build_run_name(settings)}", home)
    with lock_home(home):
        run_id = run_analyze_stage(home, settings, "published" if publish else None, dask)
        (publish_findings_and_report if build_report else publish_findings)(home, run_id)
    return run_id


def run_analyze_stage(
    home: Home, settings: StudySettings, role: Role | None, dask: str = "", upstream: object = None
) -> str:
    """Run the study, and return its run id. `upstream` is the result of the preceding ingest."""
    variation_count = len(list_variations(settings))
    with connect_to_cluster(dask) as cluster:
        run_id = run_study(home, settings, role, TaskStageRunner(cluster, upstream))
    log_info(f"Ran the study and {format_count(variation_count, 'variation')} of it.")
    update_forms(home)
    return run_id


def publish_findings_and_report(home: Home, run_id: str) -> Path:
    """Publish a run's findings while its report is built, and return the report's index page."""
    future = publish_findings.submit(home, run_id)
    index_page = report_stage(home, run_id)
    future.result()
    return index_page


@task("Post the findings and their chart")
def publish_findings(home: Home, run_id: str) -> None:
    study = load_study(home, run_id)
    verdict_text = escape_markdown(describe_verdict(study.result).text)
    bullets = "\n".join(f"- {escape_markdown(sentence)}" for sentence in list_findings(study))
    sections = "## Verdict", verdict_text, "## Findings", bullets
    publish_markdown("findings", home, escape_markdown(format_caption(study)), *sections)
    if figure := EffectsSection(study).by_event_year:  # None if there are too few adopters
        spec = json.dumps(apply_chart_theme(figure.chart) | {"width": 560}, default=to_inline_data)
        title, image = escape_markdown(figure.title), b64encode(_render_svg(spec)).decode()
        image_markdown = f"![{title}](data:image/svg+xml;base64,{image})"
        publish_markdown("chart", home, f"### {title}", image_markdown)


def _render_svg(spec: str) -> bytes:
    """Render in a subprocess, since the JavaScript engine never frees its 120 MB."""
    script = (
        "import sys, vl_convert; "
        "sys.stdout.buffer.write(vl_convert.vegalite_to_svg(sys.stdin.read()).encode())"
    )
    command = [sys.executable, "-Pc", script]
    return subprocess.run(command, input=spec.encode(), capture_output=True, check=True).stdout
