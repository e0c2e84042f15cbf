import polars as pl
import pytest

from fir.datasets.eia861.demo import write_workbooks
from fir.eia861.simulate import simulate
from fir.errors import FirError
from fir.ingest import ingest
from fir.study.analyze import analyze
from fir.study.runs import find_up_to_date_run, load_study
from fir.study.settings import StudySettings
from fir.study.study_data import load_data
from fir.warehouse.home import Home

pytestmark = pytest.mark.slow

FAST_SETTINGS = {"draws": 99, "sweep": {"outcomes": []}}


def build_home(rows, directory):
    write_workbooks(rows, directory / "source", banner=False)
    ingest(str(directory / "source"), Home(directory / "home"))
    return Home(directory / "home")


def run_study(home, **settings):
    return load_study(home, analyze(home, StudySettings(**FAST_SETTINGS | settings)))


def test_demo_detects_its_simulated_benefit(studied_demo):
    study = load_study(studied_demo)
    assert study.result.verdict.effect == "benefit"
    assert study.result.untested == ("history_within_ownership_state",)
    assert study.result.paper is None
    assert "benefit" not in study.table("sweep").filter(outcome="saifi_no_med")["effect"]


def test_results_are_reproducible(home):
    first = load_study(home)
    settings = first.result.settings
    assert find_up_to_date_run(home, settings) == first.run_id
    assert find_up_to_date_run(home, settings.model_copy(update={"seed": 1})) is None
    second = load_study(home, analyze(home, settings))
    assert second.summary | {"created": 0} == first.summary | {"created": 0}
    assert second.table("forecasts").equals(first.table("forecasts"))


def test_sweep_includes_the_studys_figures(studied_demo):
    study = load_study(studied_demo)
    study_rows = study.table("sweep").filter("is_study")
    tests = study.table("evidence").filter(variable="ami_share", statistic="largest_drop")
    assert study_rows["p_history"].to_list() == tests.filter(null="history")["p_value"].to_list()
    assert study_rows["estimate"].to_list() == pytest.approx(
        [study.result.within_utility.estimate] * 2
    )
    assert study_rows["effect"].to_list() == [study.result.effect] * 2


def test_sweep_continues_past_an_empty_variation(home, tmp_path):
    utility_ids = load_data(home, StudySettings()).rows["utility_id"].unique().to_frame()
    utility_ids.write_csv(tmp_path / "all.csv")
    sweep = {"outcomes": ["caidi_no_med"], "standards": ["any"], "draws": 99}
    study = run_study(home, sweep=sweep | {"exclusions": str(tmp_path / "all.csv")})
    assert "all.csv" in study.result.inputs
    assert str(tmp_path) not in str(study.summary)
    table = study.table("sweep")
    assert table["effect"].to_list()[2:] == ["inconclusive"] * 2
    assert table["rows"].is_null().to_list() == [False, False, True, True]


@pytest.mark.parametrize("years", [[2013, 2014, 2015, 2016], [2013, 2014, 2016, 2017, 2019, 2020]])
def test_too_few_consecutive_years_raise(tmp_path, years):
    home = build_home(simulate(utilities=60).filter(pl.col("year").is_in(years)), tmp_path)
    with pytest.raises(FirError, match=rf"needs 5 years in a row.*{years[-2]}, {years[-1]}\."):
        run_study(home)


@pytest.mark.parametrize(("years", "max_lag"), [(5, 3), (3, 1)])
def test_minimum_years_without_treatment_are_inconclusive(tmp_path, years, max_lag):
    rows = simulate(utilities=60, years=years).with_columns(ami_meters=0, ami_share=0.0)
    study = run_study(build_home(rows, tmp_path), max_lag=max_lag)
    assert (study.result.effect, study.result.association) == ("inconclusive", "none")
    assert study.table("counterfactual")["change"].count() == 0
