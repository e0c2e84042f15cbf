import math
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

import fir
from fir.panel.effects import fixed_effects
from fir.panel.effects.loss import BEND

KEYS = {"entity": "id", "time": "year"}
TWO_WAY = KEYS | {"method": "two_way"}
PLAIN = TWO_WAY | {"estimator": "least_squares"}


@pytest.mark.filterwarnings("ignore:.*singleton")
@pytest.mark.parametrize(
    ("options", "formula"),
    [
        ({}, "y ~ x | id + year"),
        ({"controls": "z", "weights": "size", "cluster": "state"}, "y ~ x + z | id + year"),
        ({"lag": 2}, "y ~ x2 | id + year"),
        ({"within": "region"}, "y ~ x | id + cell"),
    ],
)
def test_two_way_least_squares_agrees_with_pyfixest(make_panel, options, formula):
    from pyfixest import feols

    frame = make_panel().with_columns(cell=pl.struct("region", "year").rank("dense"))
    earlier = frame.select("id", year=pl.col("year") + 2, x2="x")
    expected_fit = feols(
        formula,
        frame.join(earlier, on=["id", "year"], how="left").to_pandas(),
        vcov={"CRV1": options.get("cluster", "id")},
        weights=options.get("weights"),
    )
    effect = fir.effect(frame, "y", "x", **PLAIN, **options, errors="conventional")
    assert effect.rows == expected_fit._N
    assert effect.estimate == pytest.approx(expected_fit.coef().iloc[0], abs=1e-6)
    assert [effect.low, effect.high] == pytest.approx(
        list(expected_fit.confint().iloc[0]), abs=1e-6
    )


def test_the_published_effect_of_castle_doctrine_laws_on_homicide():
    """Cheng and Hoekstra (2013) report 8%; R's bacondecomp prints 0.0818 for the plain model."""
    from causaldata import castle

    states = pl.from_pandas(castle.load_pandas().data)
    keys = {"entity": "sid", "time": "year", "method": "two_way", "estimator": "least_squares"}
    # `post` starts in the year after a law passed; bacondecomp counts that year too.
    passed = states.with_columns(pl.col("post").shift(-1).forward_fill().over("sid"))
    simple = fir.effect(passed, "l_homicide", "post", **keys)
    assert simple.estimate == pytest.approx(0.0818116169306475, abs=1e-9)

    prefixes = ("r20", "trend", "blackm", "whitem", "l_exp", "l_police", "l_income", "l_prisoner")
    controls = [name for name in states.columns if name.startswith(prefixes)]
    controls += ["l_lagprisoner", "unemployrt", "poverty"]
    full = fir.effect(states, "l_homicide", "post", **keys, controls=controls, weights="popwt")
    assert math.expm1(full.estimate) == pytest.approx(0.08, abs=0.005)


def test_the_robust_estimate_minimizes_its_loss(make_panel):
    frame = make_panel(entities=20, missing=0)
    dummies = frame.select("x", "id", "year").to_dummies(["id", "year"]).drop("year_2010")
    design, y = dummies.to_numpy().astype(float), frame["y"].to_numpy()
    result = np.linalg.lstsq(design, y)[0]
    for _ in range(12):
        bend = BEND * 1.4826 * np.sort(np.abs(y - design @ result))[len(y) // 2]

        def compute_loss(b, bend=bend):
            size = np.hypot(bend, residuals := y - design @ b)
            return size.sum(), -(residuals / size) @ design

        result = minimize(compute_loss, result, jac=True).x
    assert fir.effect(frame, "y", "x", **TWO_WAY).estimate == pytest.approx(result[0], abs=5e-4)


def test_one_absurd_value_moves_least_squares_but_not_the_robust_estimate(make_panel):
    frame = make_panel(entities=200)
    corrupted = frame.with_columns(frame["y"].scatter(int(frame["x"].arg_max()), 1e9))
    clean = fir.effect(frame, "y", "x", **KEYS)
    assert fir.effect(corrupted, "y", "x", **KEYS).estimate == pytest.approx(
        clean.estimate, abs=0.01
    )
    assert abs(fir.effect(corrupted, "y", "x", **PLAIN).estimate) > 1000


@pytest.mark.parametrize("cluster", ["id", "state"])
def test_intervals_cover_a_planted_effect_with_many_clusters_or_ten(make_panel, cluster):
    result = [
        fir.effect(make_panel(seed, 100), "y", "x", **KEYS, cluster=cluster, event_periods=0)
        for seed in range(150)
    ]
    assert 0.9 <= np.mean([trial.low < -0.3 < trial.high for trial in result]) <= 0.99
    assert np.mean([trial.high < 0 for trial in result]) > 0.95


def test_units_order_and_fixed_effects_do_not_matter(make_panel):
    frame = make_panel()
    base = fir.effect(frame, "y", "x", **KEYS)

    @settings(max_examples=15, deadline=None, derandomize=True)
    @given(st.integers(-8, 8), st.integers(-8, 8), st.floats(-3, 3))
    def check(y_power, x_power, planted):
        y, x, a, b = pl.col("y"), pl.col("x"), 10.0**y_power, 10.0**x_power
        moved = y + planted * x + pl.col("id") ** 2 + pl.col("year").sqrt()
        other = frame.with_columns(y=moved * a, x=x * b).sample(fraction=1, shuffle=True, seed=1)
        result = fir.effect(other, "y", "x", **KEYS)
        assert result.estimate * b / a == pytest.approx(base.estimate + planted, abs=1e-5)
        assert result.standard_error * b / a == pytest.approx(base.standard_error, rel=1e-3)

    check()


def test_the_sparse_solver_gives_the_same_answer(make_panel, monkeypatch):
    direct = fir.effect(make_panel(), "y", "x", **KEYS, within="state")
    monkeypatch.setattr(fixed_effects, "_MAX_DENSE_LEVELS", 0)
    sparse = fir.effect(make_panel(), "y", "x", **KEYS, within="state")
    assert (sparse.low, sparse.high) == pytest.approx((direct.low, direct.high), abs=1e-6)


@pytest.mark.parametrize("method", ["dynamic", "two_way"])
def test_several_lags_give_their_sum_and_each_alone(make_panel, method):
    frame = make_panel(entities=400, lag=1)
    result = fir.effect(frame, "y", "x", **KEYS, lag=range(3), method=method)
    assert result.table()["estimate"].to_list() == pytest.approx([0, -0.3, 0], abs=0.08)
    assert result.estimate == pytest.approx(result.table()["estimate"].sum())


def test_each_group_is_estimated_as_if_alone_and_a_difference_is_found(make_panel):
    north = pl.col("region") == "north"
    frame = make_panel(entities=200).with_columns(pl.col("y") + 0.3 * north * pl.col("x"))
    groups = fir.effect(frame, "y", "x", **KEYS, by="region").subgroups
    alone = fir.effect(frame.filter(north), "y", "x", **KEYS)
    assert (groups.groups[0].low, groups.groups[0].high) == pytest.approx(
        (alone.low, alone.high), abs=5e-4
    )
    assert groups.p_value < 0.001
    assert (
        fir.effect(make_panel(entities=200), "y", "x", **KEYS, by="region").subgroups.p_value > 0.05
    )


def test_one_treated_cluster_gets_no_interval(make_panel):
    frame = make_panel().with_columns(x=(pl.col("state") == 3) & (pl.col("year") > 2014))
    result = fir.effect(frame, "y", "x", **KEYS, cluster="state", placebo=20)
    assert (result.low, result.high, result.p_value) == (-math.inf, math.inf, 1)
    assert "One cluster decides" in repr(result)


def test_a_yes_no_outcome_gets_its_mean_effect(make_panel):
    frame = make_panel(entities=2000)
    chance = 0.05 + 0.1 * frame["x"].to_numpy()
    frame = frame.with_columns(y=np.random.default_rng(0).random(frame.height) < chance)
    result = fir.effect(frame, "y", "x", **KEYS)
    assert result.estimator == "least_squares"
    assert result.low < 0.1 < result.high < 0.13


def test_an_outcome_without_noise_is_fitted_exactly(make_panel):
    frame = make_panel().with_columns(y=2 * pl.col("x") + pl.col("id") + pl.col("year") / 7)
    result = fir.effect(frame, "y", "x", **KEYS)
    assert (result.low, result.high, result.event_study.estimate) == pytest.approx((2, 2, 2))


def test_data_as_users_hold_it_gives_the_same_answer_and_every_row_is_accounted_for(make_panel):
    frame = make_panel()
    typed = frame.with_columns(
        pl.col("x").replace_strict({0: "No", 1: " yes"}),
        pl.format("firm {}", "id").alias("id"),
        pl.date("year", 12, 31).alias("year"),
    )
    result = fir.effect(typed.to_pandas().set_index(["id", "year"]), "y", "x", entity="id", lag=1)
    assert result.estimate == pytest.approx(fir.effect(frame, "y", "x", **KEYS, lag=1).estimate)
    assert result.rows + sum(result.left_out.values()) == frame.height


def test_the_display_keeps_names_as_text(make_panel):
    frame = make_panel().rename({"x": "<b>x"}).with_columns(pl.format("<i>{}", "region"))
    result = fir.effect(frame, "y", "<b>x", **KEYS, by="region", controls=["z", "size"], placebo=20)
    assert "<b>" not in result._repr_html_() and "<i>" not in result._repr_html_()
    assert f"{result.estimate:.3f}"[1:] in repr(result).splitlines()[0]
    assert "explain them: size" in repr(result)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"controls": "zz"}, "Did you mean 'z'"),
        ({}, {"controls": "x"}, "named twice"),
        ({}, {"lag": -1}, "whole numbers from 0"),
        ({}, {"lag": 1.5}, "whole numbers from 0"),
        ({}, {"lag": 30}, "Choose `lag` from 0, 1, 2"),
        ({}, {"lag": 30, "method": "two_way"}, "no treatment at the lag"),
        ({}, {"lag": range(300_000), "method": "two_way"}, "too large"),
        ({"year": pl.col("year") + 200 * pl.col("id")}, {"lag": 5_000}, "too large"),
        ({}, {"method": "twfe"}, "dynamic, two_way"),
        ({}, {"estimator": "poisson"}, "at id = 0, year = 201"),
        ({}, {"alpha": 95}, "0.05 makes 95%"),
        ({}, {"estimator": "ols"}, "robust, least_squares, poisson"),
        ({}, {"weights": "z"}, "none below 0"),
        ({}, {"cluster": "z"}, "changes within an entity"),
        ({}, {"by": "z"}, "into classes"),
        ({"x": pl.col("size")}, {}, "never changes within an entity"),
        ({"x": pl.col("year") > 2014}, {}, "in step with the period effects"),
        ({"x": pl.col("region")}, {}, "holds 'north' at id = 0"),
        ({"y": pl.col("x").log()}, {}, "the log of zero"),
        ({"y": pl.lit(None)}, {}, "no outcome"),
        ({"year": pl.col("year") // 2}, {}, "more than once"),
    ],
)
def test_bad_input_gets_its_cause_and_a_hint(make_panel, change, options, message):
    with pytest.raises(fir.FirError, match=message):
        fir.effect(make_panel().with_columns(**change), "y", "x", **KEYS, **options)


def test_the_manuals_example_prints_what_the_page_shows(capsys):
    page = (Path(__file__).parents[3] / "docs" / "effects.md").read_text(encoding="utf-8")
    code, expected_output = re.search(
        r"```python\n(.*?)```\s*```text\n(.*?)```", page, re.DOTALL
    ).groups()
    exec(code, {})
    assert capsys.readouterr().out == expected_output


@settings(max_examples=300)
@given(st.integers(0, 2**32), st.integers(1, 14), st.integers(1, 6))
def test_any_small_panel_gets_an_answer_or_a_clear_error(seed, entities, periods):
    rng = np.random.default_rng(seed)
    id_, year = np.divmod(np.arange(entities * periods), periods)

    def draw_column():
        values = [rng.normal(size=len(year)), rng.integers(0, rng.integers(1, 5), len(year))]
        values.append(year >= rng.integers(0, periods + 2, entities)[id_])
        return np.where(
            rng.random(len(year)) < rng.choice([0, 0.2]), np.nan, values[rng.integers(3)]
        )

    columns = {
        "y": draw_column(),
        "x": draw_column(),
        "z": draw_column(),
        "w": abs(draw_column()),
        "g": id_ % 2,
    }
    choices = {"controls": "z", "weights": "w", "cluster": "g", "within": "g", "by": "g"}
    choices |= {"lag": [0, 1], "placebo": 5, "errors": "conventional"}
    choices |= {"method": "two_way", "estimator": "poisson"}
    options = {name: value for name, value in choices.items() if rng.random() < 0.25}
    try:
        result = fir.effect({"id": id_, "year": year, **columns}, "y", "x", **KEYS, **options)
    except fir.FirError:
        return
    assert result.low <= result.estimate <= result.high
    assert "nan" not in repr(result).lower() + repr(result.hidden_trend)
