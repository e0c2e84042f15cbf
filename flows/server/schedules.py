"""The refresh's schedules. Those that users create in the UI are never modified."""

from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.schedules import CronSchedule

from fir.errors import FirError

# EIA publishes a year's final data in October, and corrects it in the weeks after. The weekly
# check finds a late release, and keeps a next run within the scheduler's 100 days.
CALENDAR = {
    "daily-september-to-december": "17 18 * 9-12 *",
    "weekly-january-to-august": "17 18 * 1-8 1",
}
CALENDAR_TIMEZONE = "America/New_York"
CRON_SLUG = "own"  # the schedule of --cron


def build_refresh_schedules(cron: str | None) -> list[DeploymentScheduleCreate]:
    """EIA's calendar or, if it is set, `cron` in UTC."""
    crons, zone = ({CRON_SLUG: cron}, "UTC") if cron else (CALENDAR, CALENDAR_TIMEZONE)
    try:
        return [
            DeploymentScheduleCreate(schedule=CronSchedule(cron=text, timezone=zone), slug=slug)
            for slug, text in crons.items()
        ]
    except ValueError as error:
        raise FirError(
            f"--cron {cron!r} is not a cron expression; '0 6 * * 1' is Mondays at 06:00 UTC."
        ) from error


def apply_schedules(
    client: SyncPrefectClient, deployment: UUID, schedules: list[DeploymentScheduleCreate]
) -> None:
    """Replace the schedules of a previous start, except a calendar that is still requested."""
    missing = {schedule.slug: schedule for schedule in schedules}
    for existing in client.read_deployment_schedules(deployment):
        if existing.slug in CALENDAR and existing.slug in missing:
            del missing[existing.slug]
        elif existing.slug in (*CALENDAR, CRON_SLUG):
            client.delete_deployment_schedule(deployment, existing.id)
    if missing:
        client.create_deployment_schedules(deployment, list(missing.values()))
