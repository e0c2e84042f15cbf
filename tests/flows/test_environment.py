import pytest

from fir.errors import FirError
from flows.ingest import ingest

pytestmark = pytest.mark.slow


def test_flow_without_fir_home_writes_nothing(api, home, workbooks, monkeypatch, tmp_path):
    monkeypatch.setenv("FIR_HOME", "")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FirError, match="Set FIR_HOME"):
        ingest(str(workbooks))
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
