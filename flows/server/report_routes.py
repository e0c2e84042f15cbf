"""The home's reports over HTTP, and the page that lists them."""

import html
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from fir.report.report_directories import find_latest_report
from fir.warehouse.home import Home
from flows.history import RUNNING, RunHistory

NO_CACHE_HEADERS = {"Cache-Control": "no-cache"}  # otherwise browsers cache `latest` for weeks


@dataclass(frozen=True)
class ListedReport:
    directory_name: str
    title: str
    built: datetime
    is_latest: bool


def create_report_routes(root: Path) -> list[BaseRoute]:
    routes: list[BaseRoute] = []
    for home in (Home(root), Home(root, demo=True)):
        path = _get_url_path(home)
        routes += [
            Route(path.rstrip("/"), RedirectResponse(path)),
            Route(path, lambda _: render_report_list(root)),
            Mount(path, _ReportFiles(home)),
        ]
    return routes


def _get_url_path(home: Home) -> str:
    return f"/{home.reports.relative_to(home.root).as_posix()}/"


def render_report_list(root: Path, not_found: bool = False) -> Response:
    sections = [
        (home, _get_url_path(home), reports)
        for home in (Home(root), Home(root, demo=True))
        if (reports := _list_reports(home))
    ]
    run = next(iter(RunHistory(root).list_newest(1)), None)
    templates = Environment(loader=PackageLoader("flows.server", ""), autoescape=True)
    page = templates.get_template("report_list.html").render(
        sections=sections, run=run, running_state=RUNNING, not_found=not_found
    )
    return HTMLResponse(page, 404 if not_found else 200, NO_CACHE_HEADERS)


def _list_reports(home: Home) -> list[ListedReport]:
    """Sorted by `is_latest`, then `built`, descending."""
    latest, reports = find_latest_report(home.reports), []
    for page in home.reports.glob("[!.]*/index.html"):
        name, is_latest = page.parent.name, page.parent == latest
        if name != "latest" or is_latest:
            built = datetime.fromtimestamp(page.stat().st_mtime, UTC)
            reports.append(ListedReport(name, _read_title(page), built, is_latest))
    return sorted(reports, key=lambda report: (report.is_latest, report.built), reverse=True)


def _read_title(page: Path) -> str:
    with page.open(encoding="utf-8", errors="replace") as file:
        match = re.search(r"<title>(.*?)</title>", file.read(8192), re.DOTALL)
    return html.unescape(match[1]).strip() if match else page.parent.name


class _ReportFiles(StaticFiles):
    def __init__(self, home: Home) -> None:
        super().__init__(directory=home.reports, html=True, check_dir=False)
        self.home = home

    async def check_config(self) -> None:
        """Allow a missing directory: before the first report, every path returns 404."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        try:
            return await super().get_response(path, scope)
        except HTTPException as error:
            if error.status_code != 404:
                raise
            return render_report_list(self.home.root, not_found=True)

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(NO_CACHE_HEADERS)
        return response
