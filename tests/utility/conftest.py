import pytest

from fir.store import connect
from fir.utility.utility_filings import load_filings


@pytest.fixture(scope="session")
def demo_filings(demo_home):
    with connect(demo_home) as db:
        return load_filings(db)
