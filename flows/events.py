"""The events of a run: for Prefect's automations, and for `fir serve --notify`."""

from typing import Any

from prefect.events import emit_event
from prefect.runtime import flow_run

from flows.environment import get_home_root
from flows.history import RunHistory

RELEASE_LOADED = "gridfir.release.loaded"
REPORT_READY = "gridfir.report.ready"
RUN_FAILED = "gridfir.run.failed"


def emit_run_event(event: str, message: str, **details: Any) -> None:
    """Emit an event of the current run. Its `message` becomes part of the run's notification."""
    RunHistory(get_home_root()).add_message(flow_run.id, message)
    _emit_to_prefect(event, message, **details)


def emit_failure(flow: str, run_id: str, reason: str) -> None:
    _emit_to_prefect(RUN_FAILED, f"The {flow} flow failed. {reason}", flow_run=run_id)


def _emit_to_prefect(event: str, message: str, **details: Any) -> None:
    resource = {"prefect.resource.id": "gridfir", "prefect.resource.name": "gridfir"}
    emit_event(event, resource, payload={"message": message, **details})
