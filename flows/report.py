"""The flow that builds a report from a stored study."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from fir.study.runs import find_main_study, load_study
from fir.study.settings import MAIN_RUN_NAME
from fir.warehouse.home import Home
from flows import artifacts
from flows.environment import get_home_root
from flows.events import REPORT_READY, emit_run_event
from flows.report_areas import NATION, load_state_names
from flows.runtime import flow, log_info, set_run_name
from flows.tasks import TaskStageRunner

if TYPE_CHECKING:
    Area = str
else:
    Area = Literal[(NATION, *load_state_names().values())]  # a drop-down in the form


@flow("report")
def report(state: Area = NATION, run: str = MAIN_RUN_NAME, demo: bool = False) -> Path:
    """Build the report, for the nation or for one state, from results that are already stored.

    Args:
        state: The area that the report is about.
        run: A run of the study. main stands for the home's main study.
        demo: Use the simulated data, though there is real data too.
    """
    home = Home.for_reading(get_home_root(), demo)
    set_run_name(f"Report: {state}", home)
    return report_stage(home, None if run.strip() in ("", MAIN_RUN_NAME) else run, state)


def report_stage(home: Home, run: str | None, area: str = NATION) -> Path:
    # Slow to import, and a refresh that finds nothing new needs neither.
    from fir.report.report_builder import build_report
    from fir.report.study.words import format_caption

    study = load_study(home, run) if run else find_main_study(home)
    run_id, state = study.run_id if study else None, None if area == NATION else area
    index_path = build_report(home, run_id, state, TaskStageRunner(upstream=run))
    log_info("Built the report.")
    side_study = study.name if study and study.role == "side" else ""
    subject = f"side study \u201c{side_study}\u201d" if side_study else area
    subject += f", {area}" if side_study and state else ""
    link = artifacts.publish_link(index_path, f"Reliability report: {subject}", home)
    kind = "simulated report" if home.demo else "report"
    message = f"A new {kind} ({subject}) is at {link}" + (
        f"\n{format_caption(study)}" if study else ""
    )
    emit_run_event(REPORT_READY, message, report=link, simulated=home.demo)
    return index_path
