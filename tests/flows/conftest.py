import atexit
import os
import shutil
import tempfile

import pytest

# Before Prefect is imported: the tests must not read or write the developer's Prefect settings.
for name in [name for name in os.environ if name.startswith("PREFECT")]:
    del os.environ[name]
os.environ["PREFECT_HOME"] = tempfile.mkdtemp(prefix="prefect-")
atexit.register(shutil.rmtree, os.environ["PREFECT_HOME"], ignore_errors=True)

from fir.datasets.eia861.demo import write_workbooks  # noqa: E402
from fir.eia861.simulate import simulate  # noqa: E402
from fir.ingest import ingest  # noqa: E402
from fir.report.report_builder import build_report  # noqa: E402
from fir.study.analyze import analyze  # noqa: E402
from fir.warehouse.home import Home  # noqa: E402
from flows.server.internals import drain_client_queues  # noqa: E402
from flows.server.process import ServerDirectory, find_free_port, start_server  # noqa: E402
from tests.flows.harness import FAST_SETTINGS, ServerApi  # noqa: E402


@pytest.fixture(scope="session")
def workbooks(tmp_path_factory):
    """One directory per year, 2013-2024, of small workbooks without the demo's marker."""
    directory = tmp_path_factory.mktemp("source") / "workbooks"
    write_workbooks(simulate(utilities=120), directory, banner=False)
    return directory


@pytest.fixture(scope="session")
def home_template(workbooks, tmp_path_factory):
    source = tmp_path_factory.mktemp("earlier") / "workbooks"
    shutil.copytree(workbooks, source, ignore=shutil.ignore_patterns("2024"))
    home = Home(tmp_path_factory.mktemp("reported"))
    ingest(source, home)
    build_report(home, analyze(home, FAST_SETTINGS))
    return home


@pytest.fixture
def home(home_template, tmp_path):
    """A writable home with 2013-2023 loaded, studied and reported."""
    return Home(shutil.copytree(home_template.root, tmp_path / "home", symlinks=True))


@pytest.fixture(scope="session")
def external_server(tmp_path_factory):
    """A Prefect server that belongs to no home."""
    directory = ServerDirectory(tmp_path_factory.mktemp("external"))
    directory.path.mkdir()
    with start_server(directory, find_free_port(), persistent=True) as server:
        server.wait_until_ready()
        yield ServerApi(server.address)
        drain_client_queues()


@pytest.fixture
def api(external_server, tmp_path, monkeypatch):
    """The server that records the flows that a test calls. They use the path of `home`."""
    from prefect.settings import PREFECT_API_URL, temporary_settings

    monkeypatch.setenv("FIR_HOME", str(tmp_path / "home"))
    with temporary_settings({PREFECT_API_URL: external_server.url}):
        yield external_server
