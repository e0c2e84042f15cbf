import shutil

import polars as pl
import pytest

from fir.datasets.eia861.demo import write_workbooks
from fir.datasets.eia861.simulated_networks import add_networks
from fir.eia861.simulate import simulate
from fir.ingest import ingest
from fir.report.report_builder import build_report
from fir.warehouse.home import Home

SPECIAL_NAMES = [
    '<script>window.hit=1</script><img src=x onerror="window.hit=1">',
    "=1+1",
    "[bold red]Marked[/] {{ 7*7 }} Power",
    "Twin Rivers Gas & Elec Co",
    "Twin Rivers Coop, Inc",
]


@pytest.fixture(scope="session")
def copy_home(tmp_path_factory):
    def copy(home):
        root = tmp_path_factory.mktemp("copy") / "home"
        return Home(shutil.copytree(home.root, root, symlinks=True), home.demo)

    return copy


@pytest.fixture(scope="session")
def demo_site(studied_demo, copy_home):
    """The directory of the demo's report."""
    return build_report(copy_home(studied_demo)).parent


@pytest.fixture(scope="session")
def small_panel():
    """Three years of a few utilities in two states. Ids 1 to 5 have SPECIAL_NAMES.

    Utility 4 files in both states, and utility 5 has no figures without major events.
    """
    rows = add_networks(simulate(utilities=40, years=3)).filter(pl.len().over("utility_id") == 3)
    sequential_id = pl.struct("utility_id", "state").rank("dense").cast(rows.schema["utility_id"])
    rows = rows.with_columns(utility_id=sequential_id).with_columns(
        state=pl.when(pl.col("utility_id") < 6).then(pl.lit("MI")).otherwise(pl.lit("OH")),
        utility_id=pl.col("utility_id").replace(6, 4),
    )
    return rows.with_columns(
        pl.when(pl.col("utility_id") != 5).then(pl.col("^.*_no_med$")),
        utility_name=pl.col("utility_id").replace_strict(
            dict(enumerate(SPECIAL_NAMES, start=1)), default=pl.col("utility_name")
        ),
    )


@pytest.fixture(scope="session")
def small_home(small_panel, tmp_path_factory):
    """A real home, with too few years for the study. Copy it before writing to it."""
    directory = tmp_path_factory.mktemp("small")
    write_workbooks(small_panel, directory / "source", banner=False)
    home = Home(directory / "home")
    ingest(str(directory / "source"), home)
    return home


@pytest.fixture(scope="session")
def small_site(small_home, copy_home):
    return build_report(copy_home(small_home)).parent


@pytest.fixture(scope="session")
def real_site(studied_real, copy_home):
    return build_report(copy_home(studied_real)).parent
