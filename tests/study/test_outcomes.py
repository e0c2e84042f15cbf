"""Studies of custom outcomes and treatments, with cases that the default question lacks."""

import math
import re
import shutil

import numpy as np
import polars as pl
import pytest

import fir
from fir.study import analyze
from fir.study.effect_analysis import estimate_sweep_effect
from fir.study.sample import select_sample
from fir.study.settings import StudySettings
from fir.study.study_data import load_data
from fir.warehouse.home import Home

pytestmark = pytest.mark.slow

KEY = ["utility_id", "state", "year"]


@pytest.fixture(scope="module")
def rows(demo_home):
    """The demo's filings, with a `program` that starts at random and an unaffected `level`."""
    filings, rng = load_data(demo_home, StudySettings()).rows, np.random.default_rng(0)
    units = filings["utility_id"].rank("dense").to_numpy()
    starts = rng.integers(2015, 2030, units.max() + 1)[units]
    return filings.select(
        *KEY,
        "region",
        "ownership",
        program=(filings["year"] >= starts).cast(pl.Float64),
        level=pl.Series(np.exp(rng.normal(4, 0.1, filings.height))),
    )


@pytest.fixture
def build_settings(tmp_path):
    def build(frame, better="unknown", **changes):
        frame.select(*KEY, "program", "y").write_parquet(file := tmp_path / "values.parquet")
        variables = [{"name": "y", "file": str(file), "better": better}]
        sweep = {"standards": ["any"], "draws": 99}
        settings = {"outcome": "y", "treatment": "program", "variables": variables}
        return settings | {"draws": 99, "max_lag": 1, "sweep": sweep} | changes

    return build


@pytest.fixture
def run_study(demo_home, tmp_path, build_settings, monkeypatch):
    monkeypatch.delitem(analyze.ANALYSES, "Assess each utility")
    home = Home(shutil.copytree(demo_home.root, tmp_path / "home"), demo=True)
    return lambda *args, **changes: fir.analyze(home.root, **build_settings(*args, **changes))


@pytest.fixture
def load_sample(demo_home, build_settings):
    def load(*args, **changes):
        settings = StudySettings(**build_settings(*args, **changes))
        return select_sample(load_data(demo_home, settings), settings)

    return load


def read_page(study):
    page = study.report().with_name("study.html").read_text()
    return page[page.index("<main") : page.index('id="forecast"')]


def test_outcome_with_zeros_uses_poisson(rows, run_study):
    is_zero = np.random.default_rng(1).random(rows.height) < 0.6 * rows["program"].to_numpy()
    study = run_study(rows.with_columns(y=pl.col("level") * ~is_zero), "lower")
    result = study.result
    assert (result.effect, result.estimator) == ("benefit", "poisson")
    assert result.within_utility.low < math.log(0.4) < result.within_utility.high < -0.7
    assert "the mean of y, as it has zeros" in " ".join(study.findings)
    assert "error in y on years" in read_page(study)


def test_count_uses_poisson_unless_declared_an_amount(rows, build_settings, demo_home):
    settings = build_settings(rows.with_columns(y=(pl.col("level") / 8).round()))
    assert load_data(demo_home, StudySettings(**settings)).variables["y"].is_count
    settings["variables"][0]["kind"] = "amount"
    assert not load_data(demo_home, StudySettings(**settings)).variables["y"].is_count


def test_a_rise_is_a_benefit_where_higher_is_better(rows, run_study):
    study = run_study(rows.with_columns(y=pl.col("level") * (1 + pl.col("program") / 5)), "higher")
    assert study.result.effect == "benefit"
    assert "is followed by a rise in y" in study.verdict
    assert study.whatif().filter(outcome="good")["low"].item() > 0
    page = read_page(study)
    assert re.search("Poor years are [0-9.]+ points rarer", page)
    assert "higher is better" in page and "lower is better" not in page


def test_unknown_direction_uses_neutral_terms(rows, run_study):
    study = run_study(rows.with_columns(y=pl.col("level") * (1 + pl.col("program") / 5)))
    assert study.result.effect == "rise"
    text = repr(study) + read_page(study).replace("other costs and benefits", "")
    assert re.findall(r"(?i)\b(?:benefit|harm|good|poor|worst|is better|best third)\b", text) == []


def test_influential_filings_are_named_and_replace_the_estimate(rows, run_study):
    indices = [rows.height // 7, rows.height // 3, rows.height // 2]
    frame = rows.with_columns(
        y=pl.col("level") * (1 - pl.col("program") / 10),
        program=(10 + 20 * rows["program"]).scatter(indices, -9999),
    )
    study = run_study(frame)
    assert (study.result.effect, study.result.within_utility) == ("inconclusive", None)
    for utility_id, state, year in rows[indices].select(KEY).rows():
        assert f"(utility {utility_id}, {state}, {year}: program -9999" in study.verdict
    without = study.result.influential.without
    assert without.low < math.log(0.9) < without.high
    assert "There is no estimate: extreme values at 3 utilities" in read_page(study)


def test_negative_outcome_error_names_the_filing(rows, load_sample):
    utility_id, state, year = rows.select(KEY).row(5)
    with pytest.raises(fir.FirError, match=f"-9999 for utility {utility_id} in {state}, {year}"):
        load_sample(rows.with_columns(y=rows["level"].scatter(5, -9999)))


def test_inestimable_lag_reports_the_estimable_lags(rows, run_study):
    waves = rows.filter(pl.col("year") % 3 == 0).select(*KEY, "program")
    frame = rows.select(*KEY, y="level").join(waves, on=KEY, how="left")
    assert "allow an effect_lag of 0 or 3" in run_study(frame).verdict


@pytest.mark.parametrize(
    ("level", "applies", "expected"),
    [
        ("utility_id", pl.lit(True), "utility_id"),
        ("state", pl.col("utility_id") % 20 > 0, "state"),
        ("state", pl.col("ownership") == "Municipal", "state"),
        ("region", pl.col("utility_id") % 20 > 0, "region"),
    ],
)
def test_errors_are_clustered_where_the_treatment_varies(
    rows, load_sample, level, applies, expected
):
    codes = rows[level].rank("dense").to_numpy()
    starts = np.random.default_rng(0).integers(2015, 2027, codes.max() + 1)[codes]
    frame = rows.with_columns(y="level", program=(pl.col("year") >= starts) & applies)
    assert load_sample(frame).question.cluster == expected
    assert load_sample(frame, cluster="utility").question.cluster == "utility_id"


def test_random_state_laws_keyed_by_utility_are_not_significant(rows, load_sample):
    states, widths, significant = rows["state"].rank("dense").to_numpy(), [], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        shocks = rng.normal(0, 0.2, (60, 12))[states, rows["year"].to_numpy() - 2013]
        has_law = pl.col("year") >= rng.integers(2015, 2028, 60)[states]
        frame = rows.with_columns(
            y=pl.col("level") * np.exp(shocks), program=has_law & (pl.col("utility_id") % 20 > 0)
        )
        auto, naive = (
            estimate_sweep_effect(load_sample(frame, cluster=c)) for c in ("auto", "utility")
        )
        significant.append([row["low"] * row["high"] > 0 for row in (auto, naive)])
        widths.append((auto["high"] - auto["low"]) / (naive["high"] - naive["low"]))
    auto_count, naive_count = np.sum(significant, axis=0)
    assert auto_count <= 4 < 8 <= naive_count  # holds with probability 0.997 for a 5% test
    assert min(widths) > 2


def test_each_obstacle_has_a_distinct_reason(rows, run_study):
    vanishing = rows.with_columns(y=pl.col("level") * (1 - pl.col("program")))
    assert "y is always zero on one side of the change" in run_study(vanishing).verdict
    by_region = run_study(rows.with_columns(y="level"), cluster="region")
    assert "too few regions to test the years before adoption" in by_region.verdict
