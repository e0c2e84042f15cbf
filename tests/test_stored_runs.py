import shutil

import polars as pl
import pytest

from fir.errors import FirError
from fir.stored_runs import list_runs, load_run, store_run
from fir.warehouse.home import Home

SUMMARY = {
    "created": "2030-01-02T03:04:05Z",
    "version": "1",
    "settings": {"seed": 3, "a": "it's"},
    "inputs": {},
}


@pytest.fixture
def home(demo_home, tmp_path):
    return Home(shutil.copytree(demo_home.root, tmp_path / "home"), demo=True)


def test_runs_in_the_same_second_get_distinct_ids(home):
    tables = [pl.DataFrame({"method": ["b", "a"], "mae": [mae, 0.5]}) for mae in (1.0, 2.0, 3.0)]
    ids = [store_run(home, "first", "default", SUMMARY, {"backtest": table}) for table in tables]
    assert list_runs(home)["run_id"].to_list() == ids
    assert load_run(home).run_id == ids[-1]
    for run_id, table in zip(ids, tables, strict=True):
        run = load_run(home, run_id)
        assert run.summary["settings"] == SUMMARY["settings"]
        assert run.table("backtest").select("method", "mae").equals(table)
        assert run.table("masks").is_empty()


def test_missing_run_error_has_a_hint(home):
    with pytest.raises(FirError, match="fir analyze"):
        load_run(home)
    store_run(home, "first", "default", SUMMARY, {})
    with pytest.raises(FirError, match="no run 'yesterday'"):
        load_run(home, "yesterday")
