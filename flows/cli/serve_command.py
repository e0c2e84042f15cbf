"""`fir serve`."""

import logging
import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from fir.study.settings import load_settings
from fir.warehouse.home import Home
from flows.cli import options
from flows.cli.terminal import (
    console,
    error_console,
    print_simulated_notice,
)
from flows.progress import logger


def serve(
    source: options.SourceOption = "eia",
    root: options.HomeOption = options.DEFAULT_HOME,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port; 0 takes any free one.")
    ] = 4200,
    settings_file: options.SettingsOption = None,
    cron: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="When to refresh, in UTC, in place of EIA's calendar."),
    ] = None,
    notify: Annotated[
        list[str] | None,
        typer.Option(
            metavar="URL",
            envvar="FIR_NOTIFY",
            help="Send each release, report and failure to this Apprise address, such as "
            "mailto://user:password@example.org or json://host/path. May be repeated.",
        ),
    ] = None,
) -> None:
    """Serve Prefect's UI, the scheduled refresh and the reports, on this machine only."""
    from flows.server import serve as launcher
    from flows.server.notifications import parse_services

    services = parse_services(notify or [])
    settings = load_settings(settings_file).model_dump(mode="json")
    home, source = Home.for_source(root, source), options.resolve_source(source)
    if Path(source).is_absolute() and not Path(source).exists():
        warning = f"The source {source} does not exist. Each refresh will fail until it does."
        error_console.print(warning, style="yellow")

    def on_ready(address: str) -> None:
        print_simulated_notice(home)
        url_path = home.reports.relative_to(home.root).as_posix()
        console.print(f"Forms and runs: {address}/v2/deployments")
        console.print(f"Latest report:  {address}/{url_path}/latest/")
        console.print(f"All reports:    {address}/{url_path}/")
        console.print("The first refresh is starting. Ctrl-C stops everything.")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    error_console.print("Starting the server.", style="dim")
    logger.addHandler(logging.StreamHandler())  # for undelivered notifications
    with suppress(KeyboardInterrupt):
        launcher.serve(home.root, port, source, settings, cron, services, on_ready)
    error_console.print("Stopped.")
