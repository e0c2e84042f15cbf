import subprocess
import sys
from configparser import ConfigParser
from pathlib import Path

import pytest
import typer

from flows import TELEMETRY_OFF
from flows.cli import app
from flows.deployments import build_deployments
from flows.server.schedules import build_refresh_schedules
from tests.flows.harness import build_environment

DEPLOYMENTS_DIRECTORY = Path(__file__).parents[2] / "deployments"


def summarize_deployment(deployment, schema, schedules):
    return {
        "entrypoint": deployment.entrypoint,
        "description": deployment.description,
        "tags": deployment.tags,
        "source": deployment.parameters.get("source"),
        "form": schema["properties"],
        "schedules": {(s.slug, s.schedule.cron, s.schedule.timezone) for s in schedules or []},
    }


@pytest.mark.slow
def test_prefect_yaml_gives_a_worker_the_deployments_of_fir_serve(external_server, home, tmp_path):
    source = str(tmp_path / "never-read")

    def run_prefect(*arguments, **variables):
        command = [sys.executable, "-m", "prefect", "--no-prompt", *arguments]
        env = build_environment(PREFECT_API_URL=external_server.url, **variables)
        result = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr

    run_prefect("work-pool", "create", "gridfir", "--type", "process")
    file = "--prefect-file", DEPLOYMENTS_DIRECTORY / "prefect.yaml"
    run_prefect("deploy", "--all", *file, FIR_HOME=str(home.root), FIR_SOURCE=source)

    calendar = {"refresh": build_refresh_schedules(None)}
    with external_server.create_client() as client:
        deployed = {item.name: item for item in client.read_deployments()}
        assert {
            name: summarize_deployment(item, item.parameter_openapi_schema, item.schedules)
            for name, item in deployed.items()
        } == {
            item.name: summarize_deployment(
                item, item._parameter_openapi_schema.model_dump(), calendar.get(item.name)
            )
            for item in build_deployments(source, {})
        }
        client_side = {key: value for key, value in TELEMETRY_OFF.items() if "SERVER" not in key}
        assert deployed["refresh"].job_variables["env"].items() >= client_side.items()
        question = {"question": {"treatment_to": "middle"}}
        client.create_flow_run_from_deployment(deployed["what-if"].id, parameters=question)

    run_prefect("worker", "start", "--pool", "gridfir", "--run-once")

    run = external_server.wait_for_run("What if: low against middle AMI")
    assert run.state.is_completed()
    assert "middle AMI" in external_server.get_artifacts(run)["what-if"]
    with external_server.create_client() as client:
        for deployment in deployed.values():
            client.delete_deployment(deployment.id)


def test_every_field_of_every_form_has_help():
    for deployment in build_deployments("demo", {}):
        schema = deployment._parameter_openapi_schema
        models = [schema.properties, *(m["properties"] for m in schema.definitions.values())]
        for name, field in (item for fields in models for item in fields.items()):
            assert field.get("description"), (deployment.name, name)
            kinds = {kind.get("type") for kind in field.get("anyOf", [])}
            assert kinds != {"string", "null"}, (
                deployment.name,
                name,
            )  # optional text defaults to an empty string


def test_systemd_unit_has_a_valid_command_line():
    unit = ConfigParser()
    unit.read(DEPLOYMENTS_DIRECTORY / "gridfir.service")
    _, name, *arguments = unit["Service"]["ExecStart"].split()
    parsed = typer.main.get_command(app).commands[name].make_context(name, arguments).params
    assert str(parsed["root"]) == f"/var/lib/{unit['Service']['StateDirectory']}"
