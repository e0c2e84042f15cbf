import pytest
from prefect.client.schemas.schedules import CronSchedule

from fir.errors import FirError
from flows.deployments import build_deployments, register_deployments
from flows.server.schedules import CALENDAR, build_refresh_schedules


@pytest.mark.slow
def test_restart_keeps_user_schedules_and_drops_an_omitted_cron(api):
    def restart(cron=None):
        register_deployments(build_deployments("demo", {}), build_refresh_schedules(cron))
        return {(item.schedule.cron, item.active) for item in get_schedules("refresh")}

    with api.create_client() as client:

        def get_schedules(name):
            return client.read_deployment_by_name(f"{name}/{name}").schedules

        daily, weekly = CALENDAR.values()
        assert restart() == {(daily, True), (weekly, True)}
        paused = next(item for item in get_schedules("refresh") if item.schedule.cron == weekly)
        client.update_deployment_schedule(paused.deployment_id, paused.id, active=False)
        user_cron, report = "0 0 1 1 *", client.read_deployment_by_name("report/report").id
        for deployment in (paused.deployment_id, report):
            client.create_deployment_schedules(deployment, [(CronSchedule(cron=user_cron), True)])

        assert restart() == {(daily, True), (weekly, False), (user_cron, True)}
        assert restart("0 6 * * 1") == {("0 6 * * 1", True), (user_cron, True)}
        assert restart("0 7 * * 1") == {("0 7 * * 1", True), (user_cron, True)}
        assert restart() == {(daily, True), (weekly, True), (user_cron, True)}
        assert len(get_schedules("report")) == 1
        for deployment in client.read_deployments():
            client.delete_deployment(deployment.id)


def test_invalid_cron_is_rejected():
    with pytest.raises(FirError, match="'daily' is not a cron expression"):
        build_refresh_schedules("daily")
