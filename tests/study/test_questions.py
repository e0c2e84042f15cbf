"""Questions other than the default one, from a spreadsheet to the report."""

import re
import shutil
from hashlib import sha256

import numpy as np
import pytest

import fir
from fir.store import publish
from fir.study.effect_analysis import estimate_sweep_effect
from fir.study.evidence import build_designs, run_treatment_tests
from fir.study.sample import lag_column, select_sample
from fir.study.settings import StudySettings
from fir.study.study_data import load_data
from fir.warehouse.home import Home

pytestmark = pytest.mark.slow

KEY = ["utility_id", "state", "year"]
TRUE_EFFECT = -0.8  # log points, from no lines underground to all
QUESTION = """
name = "undergrounding"
outcome = "saidi_all"
treatment = "underground"
controls = ["storm_days"]

[[variables]]
name = "underground"
file = "lines.xlsx"
label = "share of lines underground"
"""


@pytest.fixture(scope="module")
def undergrounding(demo_home, tmp_path_factory):
    """A study of the demo, modified so that undergrounding and storms affect SAIDI."""
    directory = tmp_path_factory.mktemp("question")
    home = Home(shutil.copytree(demo_home.root, directory / "home"), demo=True)
    rows, rng = load_data(home, StudySettings()).rows.select(KEY), np.random.default_rng(0)
    unit = rows["utility_id"].rank("dense").to_numpy()
    started = rows["year"].to_numpy() >= rng.integers(2015, 2030, unit.max() + 1)[unit]
    lines = rows.with_columns(underground=0.1 + 0.7 * started, storm_days=rng.poisson(4, len(unit)))
    lagged_share = lag_column(lines, "underground", 2).fill_null(lines["underground"])
    factors = rows.with_columns(
        factor=(TRUE_EFFECT * lagged_share + 0.15 * lines["storm_days"]).exp()
    )
    with publish(home) as db:
        db.register("factors", factors.to_arrow())
        db.execute(
            "update utility_years as u set saidi_all = saidi_all * factor from factors as f "
            "where (u.utility_id, u.state, u.year) = (f.utility_id, f.state, f.year)"
        )
    lines.write_excel(directory / "lines.xlsx")
    (directory / "question.toml").write_text(QUESTION)
    sweep = {"outcomes": ["saidi_all", "saifi_no_med"], "standards": ["any"], "draws": 99}
    return fir.analyze(home.root, directory / "question.toml", draws=199, sweep=sweep)


def test_simulated_effect_is_detected_only_for_its_outcome(undergrounding):
    result = undergrounding.result
    assert result.verdict.effect == "benefit"
    assert result.within_utility.low < TRUE_EFFECT < result.within_utility.high
    assert result.association.startswith("history")
    assert {"storm_days@0", "saidi_all@1"} & set(result.masks["bic"])
    assert "benefit" not in undergrounding.table("sweep").filter(outcome="saifi_no_med")["effect"]
    assert undergrounding.whatif().filter(outcome="poor")["high"].item() < 0


def test_custom_question_never_mentions_smart_meters(undergrounding):
    site = undergrounding.report().parent
    page = (site / "study.html").read_text()
    texts = [repr(undergrounding), undergrounding._repr_html_(), page[page.index("<main") :]]
    texts.append((site / "results.json").read_text().replace("ami_edges", ""))
    for text in texts:
        assert "share of lines underground" in text
        assert not re.findall(r"(?i).{20}(?:smart.meter|\bAMI\b).{20}", text)
    assert not (undergrounding.study.home.reports / "latest").exists()


def test_user_file_is_checksummed_and_archived(undergrounding):
    result, home = undergrounding.result, undergrounding.study.home
    (archived,) = (home.directory / "inputs").glob("*/lines.xlsx")
    assert sha256(archived.read_bytes()).hexdigest() == result.inputs["lines.xlsx"]
    assert result.files[0].matched == result.files[0].rows == result.funnel[0].rows
    assert fir.load_study(home.root, "Undergrounding").run_id == undergrounding.run_id


def test_plot_returns_the_reports_charts(undergrounding):
    assert "SAIDI" in undergrounding.plot().to_dict()["title"]
    for chart in ("lags", "subgroups", "sweep"):
        assert undergrounding.plot(chart).to_dict()["title"]
    with pytest.raises(fir.FirError, match="Choose from"):
        undergrounding.table("nothing")


def test_random_state_laws_are_not_significant(demo_home, tmp_path):
    """States have their own trends here, which would mislead a test at the utility level."""
    rows, trials = load_data(demo_home, StudySettings()).rows, []
    state = rows["state"].rank("dense").to_numpy()
    variables = [{"name": name, "file": str(tmp_path / "laws.parquet")} for name in ("law", "y")]
    settings = StudySettings(variables=variables, treatment="law", outcome="y", draws=99)
    for seed in range(10):
        rng = np.random.default_rng(seed)
        law_years, trend = rng.integers(2015, 2028, 60), rng.normal(0, 0.1, 60)
        drift = np.exp(trend[state] * (rows["year"].to_numpy() - 2013))
        laws = rows.select(
            *KEY, law=rows["year"] >= law_years[state], y=rows["caidi_no_med"] * drift
        )
        laws.write_parquet(tmp_path / "laws.parquet")
        sample = select_sample(load_data(demo_home, settings), settings)
        tests = run_treatment_tests(sample, build_designs(sample))[2]
        assert (sample.question.cluster, next(iter(tests))) == ("state", "state_history")
        trials.append(
            (tests["state_history"].p_value <= 0.05, estimate_sweep_effect(sample)["effect"])
        )
    links, effects = zip(*trials, strict=True)
    assert sum(links) <= 2
    assert effects.count("fall") + effects.count("rise") <= 2
