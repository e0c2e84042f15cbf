import polars as pl
import pytest
from typer.testing import CliRunner

from fir.datasets.eia861.demo import write_workbooks
from fir.ingest import ingest
from fir.report.assets import write_assets
from fir.report.context import Report
from fir.report.report_builder import build_report
from fir.report.utilities.list_page import write_list_page
from fir.report.utilities.lookup import open_directory
from fir.warehouse.home import Home
from flows.cli import app


@pytest.fixture
def run_fir():
    """Run a CLI command in a home, and return its output with whitespace collapsed."""

    def run_command(home, *arguments):
        command = [*map(str, arguments), "--home", str(home.root)]
        result = CliRunner().invoke(app, command, catch_exceptions=False)
        assert result.exit_code == 0
        return " ".join(result.output.split())

    return run_command


@pytest.fixture(scope="session")
def edge_case_panel(small_panel):
    """The small panel, with an edge case for each of the ids 7 to 11.

    7 is the only state-owned utility. In the last year, 8 uses a non-IEEE one-minute cut-off, 9
    files zeros, 10 files an implausible CAIDI, and 11 has no filing.
    """
    utility, is_last = pl.col("utility_id"), pl.col("year") == pl.col("year").max()

    def set_where(condition, **values):
        return [
            pl.when(condition).then(pl.lit(value)).otherwise(name).alias(name)
            for name, value in values.items()
        ]

    return (
        small_panel.with_columns(standard=pl.lit("IEEE"), ownership=pl.lit("Cooperative"))
        .with_columns(set_where(utility == 7, ownership="State"))
        .with_columns(
            set_where((utility == 8) & is_last, standard="Other", momentary_cutoff="1 minute")
        )
        .with_columns(set_where((utility == 9) & is_last, saidi_no_med=0.0, saifi_no_med=0.0))
        .with_columns(set_where((utility == 10) & is_last, saifi_no_med=0.001))
        .filter((utility != 11) | ~is_last)
    )


@pytest.fixture(scope="session")
def edge_case_home(edge_case_panel, tmp_path_factory):
    directory = tmp_path_factory.mktemp("edge_cases")
    write_workbooks(edge_case_panel, directory / "source", banner=False)
    ingest(str(directory / "source"), home := Home(directory / "home"))
    return home


@pytest.fixture(scope="module")
def real_directory(studied_real):
    with open_directory(studied_real) as directory:
        yield directory


@pytest.fixture(scope="module")
def real_list_site(real_directory, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("list")
    write_list_page(Report(output_directory, real_directory.db, None, None, None), real_directory)
    write_assets(output_directory / "assets")
    return output_directory


@pytest.fixture(scope="session")
def edge_case_site(edge_case_home, copy_home):
    return build_report(copy_home(edge_case_home)).parent
