import os
import re
import shutil
import signal
import socket
import sys
from contextlib import contextmanager
from datetime import UTC, datetime

import openpyxl
import pytest
import requests
from filelock import FileLock
from playwright.sync_api import sync_playwright
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from fir.warehouse.home import Home
from flows.history import RunHistory
from flows.server.process import ServerDirectory
from tests.datasets.eia861.sheets import RELIABILITY, make_reliability_row, write_workbook
from tests.flows.harness import (
    FAST_TOML,
    FIR_COMMAND,
    ServerApi,
    publish_release,
    read_until,
    run_fir,
    serve_mirror,
    serve_webhook,
    start_process,
    wait_until,
)

pytestmark = pytest.mark.slow


@contextmanager
def run_server(home, source, *options, stop_signal):
    """Run `fir serve`, and assert that `stop_signal` ends all its processes without output."""
    settings = home.root.with_name("quick.toml")
    settings.write_text(FAST_TOML)
    arguments = "--source", source, "--home", home.root, "--port", 0, "--settings", settings
    with start_process(*FIR_COMMAND, "serve", *arguments, *options) as process:
        address = read_until(process, "Forms and runs").split()[-1].partition("/v2")[0]
        read_until(process, "The first refresh")
        yield ServerApi(address)
        os.killpg(process.pid, stop_signal)
        assert process.stdout.read() == "Stopped.\n"  # the pipe closes when every run has exited
        assert process.wait() == 0
    with pytest.raises(requests.ConnectionError):
        requests.get(address, timeout=5)
    with ServerDirectory(home.root).create_process_lock().acquire(timeout=0):
        assert not ServerDirectory(home.root).read_address()


def copy_with_stale_summary(year, directory):
    """Copy a year's workbooks, with State Totals that disagree with the utilities' rows."""
    copy = shutil.copytree(year, directory / year.name)
    file = copy / f"Reliability_{year.name}.xlsx"
    book = openpyxl.load_workbook(file)
    for row in book["State Totals"].iter_rows():
        for cell in row:
            if isinstance(cell.value, int | float) and cell.value != int(year.name):
                cell.value = cell.value // 2 if cell.value > 2000 else cell.value * 0.8
    book.save(file)
    return copy


def test_scheduled_refresh_handles_a_stale_summary_a_corrupt_zip_and_a_valid_zip(
    home, workbooks, tmp_path
):
    site = tmp_path / "site"
    site.mkdir()
    publish_release(workbooks / "2023", site)
    broken = shutil.copytree(workbooks / "2024", tmp_path / "broken" / "2024")
    (broken / "Reliability_2024.xlsx").write_bytes(b"no workbook")
    history, published = RunHistory(home.root), site / "zip" / "f8612024.zip"

    def list_ended_runs(state):
        return [run for run in history.list_ended_after(0) if run.state == state]

    with serve_mirror(site) as url, serve_webhook() as hook:
        options = "--cron", "* * * * * */5", "--notify", hook.url
        with run_server(home, url, *options, stop_signal=signal.SIGTERM) as api:

            def fetch(path):
                return requests.get(f"{api.address}/reports/{path}", timeout=60)

            # The refresh at start-up must end first, so that only scheduled runs remain.
            wait_until(
                lambda: any(r.state.is_final() and not r.auto_scheduled for r in api.list_runs())
            )
            publish_release(copy_with_stale_summary(workbooks / "2024", tmp_path / "stale"), site)
            wait_until(lambda: hook.received)
            assert api.wait_for_run("Refresh: loaded 2024").auto_scheduled
            first = fetch("latest/results.json").json()
            assert first["last_year"] == 2024
            assert "State Totals" in hook.received[0]["message"]

            publish_release(broken, site)
            broken_mtime = published.stat().st_mtime
            wait_until(lambda: len(list_ended_runs("Failed")) >= 2)
            assert fetch("latest/results.json").json() == first

            publish_release(workbooks / "2024", site)
            os.utime(published, (broken_mtime, broken_mtime))  # Last-Modified stays the same
            wait_until(lambda: len(hook.received) == 3)
            assert fetch("latest/results.json").json()["run"] != first["run"]

    stale, failure, good = hook.received
    assert [body["type"] for body in hook.received] == ["success", "failure", "success"]
    assert "Reliability_2024.xlsx" in failure["message"]
    for notification in (stale, good):
        assert notification["message"].startswith("Loaded ")
        assert f"{api.address}/reports/" in notification["message"]


def test_command_exits_when_its_server_stops(home, external_server):
    directory = ServerDirectory(home.root)
    directory.path.mkdir()
    with (
        directory.create_owner_lock(),
        FileLock(home.root / "run.lock"),
        directory.create_process_lock() as process_lock,
    ):
        directory.address_file.write_text(external_server.address)  # a mock of `fir serve`
        with start_process(
            *FIR_COMMAND, "ingest", "--source", home.root / "unread", "--home", home.root
        ) as run:
            read_until(run, "Waiting for another run")
            process_lock.release()
            assert read_until(run, "Error").startswith("Error: `fir serve` stopped")
            assert run.wait() == 1


@pytest.fixture(scope="module")
def served(home_template, workbooks, tmp_path_factory):
    root = tmp_path_factory.mktemp("served") / "home"
    home = Home(shutil.copytree(home_template.root, root, symlinks=True))
    with run_server(home, workbooks / "2023", stop_signal=signal.SIGINT) as api:
        api.home = home
        yield api


@pytest.mark.browser
def test_a_form_starts_a_run_whose_link_opens_the_report(served):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with served.create_client() as client:
        deployment_id = client.read_deployment_by_name("report/report").id
    external_urls = []

    def block_external_request(route):
        if route.request.url.startswith(served.address):
            return route.continue_()
        external_urls.append(route.request.url)
        return route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium).new_context()
        browser.route("**/*", block_external_request)
        page = browser.new_page()
        page.goto(f"{served.address}/v2/deployments/deployment/{deployment_id}/run")
        page.get_by_text("United States").click()
        page.get_by_role("option", name="Texas").click()
        page.get_by_role("button", name="Submit").click()
        page.get_by_text("View run").click()

        assert served.wait_for_run("Report: Texas").state.is_completed()
        page.reload()
        page.get_by_role("tab", name="Artifacts").click()
        page.locator("a[href*='/artifacts/']", has_text="report").click()
        link = page.get_by_role("link", name="Reliability report: Texas")
        assert link.get_attribute("href").startswith("/reports/")  # no host, so any port works
        link.click()
        page.wait_for_url("**/reports/**")
        assert "Texas" in page.locator("h1").inner_text()
    assert not external_urls


def test_deployed_run_is_renamed_and_its_error_names_form_fields(served, tmp_path):
    served.wait_for_run("Refresh: nothing new")  # the list of reports shows only the newest run
    row = make_reliability_row(1, (120, 1.2, 100, 1.0), year=2024)
    workbook = write_workbook(tmp_path / "Reliability_2024.xlsx", [*RELIABILITY, row])
    with served.create_client() as client:
        deployment_id = client.read_deployment_by_name("ingest/ingest").id
        client.create_flow_run_from_deployment(
            deployment_id, parameters={"source": str(workbook)}, name="my-try"
        )
    run_name = "Ingest from Reliability_2024.xlsx"
    message = served.wait_for_run(run_name).state.message
    assert re.search(r"`override_gates` = .*row_counts", message)
    assert "--" not in message
    wait_until(lambda: run_name in requests.get(f"{served.address}/reports", timeout=60).text)


def test_refresh_runs_at_start_up_and_is_scheduled(served):
    assert served.wait_for_run("Refresh: nothing new").state.is_completed()
    with served.create_client() as client:
        refresh = client.read_deployment_by_name("refresh/refresh").id

        def list_scheduled_times():
            runs = [run for run in client.read_flow_runs() if run.deployment_id == refresh]
            return [run.expected_start_time for run in runs if run.state.is_scheduled()]

        assert (min(wait_until(list_scheduled_times)) - datetime.now(UTC)).days <= 7


def test_a_commands_run_shows_in_the_ui(served, workbooks):
    assert (
        run_fir("ingest", "--source", workbooks / "2013", "--home", served.home.root).returncode
        == 0
    )
    assert served.wait_for_run("Ingest from 2013").state.is_completed()


def test_nothing_but_reports_is_served(served):
    def fetch(path):
        request = requests.Request("GET", served.address).prepare()
        request.url = served.address + path  # without normalizing the path
        with requests.Session() as session:
            return session.send(request, timeout=5)

    index = served.home.reports / "latest" / "index.html"
    assert fetch("/reports/latest/").content == index.read_bytes()
    assert fetch("/reports/latest/").headers["Cache-Control"] == "no-cache"
    for path in ("/reports/absent/", "/demo/reports/latest/", "/reports/%2e%2e/warehouse.duckdb"):
        assert fetch(path).status_code == 404
    for path in ("/warehouse.duckdb", "/prefect/prefect.db", "/reports/../warehouse.duckdb"):
        assert not any(magic in fetch(path).content[:20] for magic in (b"DUCK", b"SQLite"))


def test_server_binds_loopback_and_rejects_cross_origin_requests(served):
    port = int(served.address.rpartition(":")[2])
    if sys.platform == "linux":  # a server on every address would also bind this one
        socket.create_server(("127.0.0.2", port)).close()
    health = f"{served.url}/health"
    assert requests.get(health, headers={"Host": "page.invalid"}, timeout=5).status_code == 400
    response = requests.get(health, headers={"Origin": "http://page.invalid"}, timeout=5)
    assert "Access-Control-Allow-Origin" not in response.headers
    assert requests.post(f"{served.url}/flows/", json={"name": "x"}, timeout=5).status_code == 403


@pytest.mark.parametrize("path", ["events/out", "events/in", "logs/out"])
def test_websockets_reject_other_origins(served, path):
    def open_websocket(origin):
        url = f"{served.url.replace('http', 'ws')}/{path}"
        return connect(url, origin=origin, subprotocols=["prefect"], proxy=None, open_timeout=60)

    for origin in ("http://127.0.0.1:1", "http://localhost", "null"):
        with pytest.raises(InvalidStatus, match="403"), open_websocket(origin):
            pass
    for origin in (served.address, None):  # the UI, and a flow run
        with open_websocket(origin) as socket:
            assert socket.response.status_code == 101


def test_second_server_in_a_home_is_rejected(served):
    result = run_fir("serve", "--source", "demo", "--home", served.home.root, "--port", 0)
    assert result.returncode == 1
    assert result.stderr.endswith(f"is already being served at {served.address}.\n")


def test_busy_port_is_named_in_the_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        result = run_fir("serve", "--source", "demo", "--home", tmp_path, "--port", port)
    assert result.returncode == 1
    assert f"Error: Port {port} cannot be used (address already in use)" in result.stderr
