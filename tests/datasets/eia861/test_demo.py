import pytest
from polars.testing import assert_frame_equal

from fir.datasets.eia861.demo import write_workbooks
from fir.datasets.eia861.simulated_networks import add_networks
from fir.eia861.simulate import simulate
from fir.ingest import ingest
from fir.store import connect
from fir.warehouse.home import Home


def test_the_seed_fixes_the_panel_and_its_workbooks(tmp_path):
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        write_workbooks(simulate(seed=seed, utilities=20, years=1), tmp_path / name)
    a, b, c = ([f.read_bytes() for f in sorted(tmp_path.glob(f"{name}/*/*"))] for name in "abc")
    assert a == b != c


@pytest.mark.slow
def test_workbooks_round_trip_to_the_panel(tmp_path):
    panel, home = simulate(utilities=60), Home(tmp_path / "home", demo=True)
    write_workbooks(panel, tmp_path / "source")
    ingest(tmp_path / "source", home)
    with connect(home) as db:
        stored = db.sql("from utility_years").pl()
    network = ["circuits", "voltage_optimized_circuits", "distribution_kv", "momentary_cutoff"]
    expected = add_networks(panel).select(*panel.columns, *network).drop("flags")
    assert_frame_equal(stored.select(expected.columns), expected)
