"""The deployments of `fir serve`. deployments/prefect.yaml offers the same to a work pool."""

from datetime import UTC, datetime
from typing import Any, cast
from uuid import UUID

from prefect import Flow, get_client
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner
from prefect.types.entrypoint import EntrypointType

from flows.analyze import analyze
from flows.case import case
from flows.ingest import ingest
from flows.refresh import refresh
from flows.report import report
from flows.server.client import list_runs_in_state
from flows.server.internals import omit_schedules
from flows.server.schedules import apply_schedules
from flows.whatif import whatif

POLL_INTERVAL_SECONDS = 2


def build_deployments(source: str, settings: dict[str, Any]) -> list[RunnerDeployment]:
    """A deployment for each flow, with its form's default values. The first is `refresh`."""
    demo_parameters = {"demo": source == "demo"}
    return [
        _build_deployment(refresh, {"source": source, "settings": settings}),
        _build_deployment(ingest, {"source": source}),
        _build_deployment(analyze, {"settings": settings, **demo_parameters}),
        _build_deployment(report, demo_parameters),
        _build_deployment(whatif, demo_parameters),
        _build_deployment(case, demo_parameters),
    ]


def register_deployments(
    deployments: list[RunnerDeployment], schedules: list[DeploymentScheduleCreate]
) -> Runner:
    """Register the deployments, and replace all overdue refresh runs with one that starts now."""
    # Pausing on shutdown would delete the scheduled runs.
    runner = Runner("fir-serve", query_seconds=POLL_INTERVAL_SECONDS, pause_on_shutdown=False)
    refresh_id, *_ = [cast(UUID, runner.add_deployment(deployment)) for deployment in deployments]
    with get_client(sync_client=True) as client:
        apply_schedules(client, refresh_id, schedules)
        for run in list_runs_in_state(client, "SCHEDULED"):
            is_overdue = run.expected_start_time and run.expected_start_time < datetime.now(UTC)
            if run.deployment_id == refresh_id and is_overdue:
                client.delete_flow_run(run.id)  # its `source` parameter may be outdated
        client.create_flow_run_from_deployment(refresh_id)
    return runner


def _build_deployment(flow: Flow[..., Any], parameters: dict[str, Any]) -> RunnerDeployment:
    deployment = flow.to_deployment(
        name=flow.name,
        description=(flow.description or "").partition("\n\nArgs:")[0],
        parameters=parameters,
        tags=["gridfir"],
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    omit_schedules(cast(RunnerDeployment, deployment))
    return cast(RunnerDeployment, deployment)
