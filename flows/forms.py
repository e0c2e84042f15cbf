"""The forms' choices that depend on the home: its runs' names and their variables' levels."""

from typing import Any

from prefect import get_client
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.client.schemas.filters import DeploymentFilter

from fir.stored_runs import list_runs
from fir.study.level_comparison import list_available_levels
from fir.study.settings import MAIN_RUN_NAME
from fir.warehouse.home import Home


def update_forms(home: Home) -> None:
    """Update each gridfir deployment that has the parameter `run` and reads `home`."""
    tag_filter = DeploymentFilter.model_validate({"tags": {"all_": ["gridfir"]}})
    with get_client(sync_client=True) as client:
        for deployment in client.read_deployments(deployment_filter=tag_filter):
            schema = deployment.parameter_openapi_schema or {}
            form_home = Home.for_reading(home.root, deployment.parameters.get("demo", False))
            if "run" in schema.get("properties", {}) and form_home == home:
                update = DeploymentUpdate(parameter_openapi_schema=add_choices(schema, home))
                client.update_deployment(deployment.id, update)


def add_choices(schema: dict[str, Any], home: Home) -> dict[str, Any]:
    """Modify and return a form's JSON `schema`. It still accepts any run's id or name as text."""
    names = list_runs(home)["name"].reverse().unique(maintain_order=True)
    run_field = schema["properties"]["run"]
    run_field.pop("type", None)
    run_field["anyOf"] = [
        {"title": "By name", "type": "string", "enum": [MAIN_RUN_NAME, *names]},
        {"title": "By id", "type": "string"},
    ]
    if question := schema.get("definitions", {}).get("GroupComparison"):
        for field, levels in list_available_levels(home).items():
            question["properties"][field]["enum"] = levels
    return schema
