import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from fir.ingest import ingest
from fir.study.analyze import analyze
from fir.study.settings import StudySettings
from fir.warehouse.home import Home

pytest_plugins = ["tests.browsers"]

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_itemcollected(item):
    """Mark each test that uses the fixture `browser` or `real_data`, directly or indirectly."""
    for name in {"browser", "real_data"} & set(item.fixturenames):
        item.add_marker(name)


@pytest.fixture(scope="session")
def real_data():
    """The directory that holds eia861/, cases/ and published.csv."""
    directory = os.environ.get("FIR_TEST_DATA")
    if not directory:
        pytest.skip("set FIR_TEST_DATA to run the tests on EIA's workbooks")
    return Path(directory).resolve()


@pytest.fixture(scope="session")
def demo_home(tmp_path_factory):
    """A home with the demo's warehouse. Copy it before writing to it."""
    home = Home(tmp_path_factory.mktemp("home"), demo=True)
    ingest("demo", home)
    return home


@pytest.fixture(scope="session")
def studied_demo(demo_home, tmp_path_factory):
    """A copy of `demo_home` with one stored run, on few draws. Copy it before writing to it."""
    home = Home(shutil.copytree(demo_home.root, tmp_path_factory.mktemp("run") / "home"), demo=True)
    analyze(home, StudySettings(draws=999, sweep={"draws": 99}))
    return home


@pytest.fixture(scope="session")
def studied_real(real_data, tmp_path_factory):
    """A home with EIA's workbooks and the default study. Copy it before writing to it."""
    home = Home(tmp_path_factory.mktemp("real"))
    ingest(str(real_data / "eia861"), home)
    analyze(home, StudySettings())
    return home
