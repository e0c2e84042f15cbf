import shutil

import pytest

from fir.study.settings import StudySettings
from fir.study.study_data import load_data
from fir.warehouse.home import Home


@pytest.fixture
def home(studied_demo, tmp_path):
    """A copy of the demo home, with a stored main study."""
    return Home(shutil.copytree(studied_demo.root, tmp_path / "home"), demo=True)


@pytest.fixture(scope="module")
def filings(demo_home):
    return load_data(demo_home, StudySettings()).rows
