import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fir

KEYS = {"entity": "id", "time": "year"}
LAGS = np.arange(60)
PATHS = {
    "at_once": np.ones(60),
    "late": (LAGS >= 2) * 1.0,
    "growing": (LAGS + 1) / 3,
    "fading": np.maximum(3.0 - LAGS, 0),
}


def build_frame(treatment, path, *, sizes=1.0, noise=0.0, seed=0, first_period=0):
    """Each change of the (entities, periods) `treatment` starts `path`, times its entity's size."""
    rng = np.random.default_rng(seed)
    entity_count, period_count = treatment.shape
    changes = np.diff(treatment * 1.0, prepend=0)
    effects = np.array([np.convolve(row, path)[:period_count] for row in changes])
    outcome = (effects.T * sizes).T + rng.normal(size=(entity_count, 1))
    outcome += rng.normal(size=period_count) + noise * rng.standard_t(4, treatment.shape)
    entities, periods = np.divmod(np.arange(treatment.size), period_count)
    columns = {"id": entities, "year": periods, "x": treatment.ravel() * 1.0, "y": outcome.ravel()}
    return pl.DataFrame(columns).filter(pl.col("year") >= first_period)


def draw_starts(entity_count, period_count, seed=0):
    """Periods of adoption, of which about a third lie past the end."""
    return np.random.default_rng(seed).integers(2, period_count * 3 // 2, (entity_count, 1))


def build_ramps(starts, period_count):
    durations = np.random.default_rng(1).uniform(1, 4, starts.shape)
    return ((np.arange(period_count) - starts + 1) / durations).clip(0, 1)


@pytest.mark.parametrize("is_gradual", [False, True])
def test_any_path_is_recovered_exactly_without_noise(is_gradual):
    starts = draw_starts(80, 10)
    treatment = build_ramps(starts, 10) if is_gradual else np.arange(10) >= starts

    @given(st.lists(st.floats(-5, 5), min_size=10, max_size=10))
    def check(path):
        effect = fir.effect(build_frame(treatment, np.array(path)), "y", "x", **KEYS, lag=2)
        assert effect.estimate == pytest.approx(path[2], abs=1e-5)
        assert effect.path.table()["estimate"].to_list() == pytest.approx(path[:5], abs=1e-5)

    check()


@pytest.mark.parametrize("period_count", [10, 40])
def test_unlike_cohorts_count_by_their_adopters(period_count):
    starts = draw_starts(90, period_count)
    sizes = 20 / starts[:, 0]
    frame = build_frame(np.arange(period_count) >= starts, PATHS["growing"], sizes=sizes)
    expected = sizes[starts[:, 0] + 2 < period_count].mean()
    assert fir.effect(frame, "y", "x", **KEYS, lag=2).estimate == pytest.approx(expected)


def test_entities_treated_before_their_first_record_or_in_a_gap_bias_nothing():
    starts = draw_starts(150, 16)
    frame = build_frame(np.arange(16) >= starts, PATHS["growing"], first_period=6)
    frame = frame.filter(np.random.default_rng(0).random(frame.height) > 0.15)
    assert fir.effect(frame, "y", "x", **KEYS, lag=2).estimate == pytest.approx(1)


def test_always_treated_entities_are_controls_only_if_there_are_no_others():
    starts = np.array([[0], [5]]).repeat(20, axis=0)
    effect = fir.effect(build_frame(np.arange(9) >= starts, PATHS["at_once"]), "y", "x", **KEYS)
    assert effect.estimate == pytest.approx(1)
    assert "earlier treatment no longer changes" in effect.notes[0]


def test_entities_on_alternating_schedules_date_a_change_at_its_first_record():
    frame = build_frame(np.arange(12) >= draw_starts(80, 12), PATHS["at_once"])
    effect = fir.effect(frame.filter((pl.col("id") + pl.col("year")) % 2 == 0), "y", "x", **KEYS)
    assert effect.estimate == pytest.approx(1)
    assert "dated at the later" in effect.notes[0]


def test_an_amount_that_changed_before_the_first_record_is_not_held_constant():
    amounts = np.random.default_rng(0).normal(5, 1, (100, 12))
    frame = build_frame(amounts, PATHS["late"], first_period=4)
    effect = fir.effect(frame, "y", "x", **KEYS, lag=2)
    assert effect.estimate == pytest.approx(1)
    assert effect.left_out == {"earlier changes not on record": 200}


@pytest.mark.parametrize("cohorts_differ", [False, True])
def test_least_squares_is_the_imputation_estimator_of_diff_diff(cohorts_differ):
    diff_diff = pytest.importorskip("diff_diff", reason="diff-diff has no wheel for Python 3.15")
    starts = draw_starts(200, 10)
    sizes = 4 / starts[:, 0] if cohorts_differ else 1
    frame = build_frame(np.arange(10) >= starts, PATHS["growing"], sizes=sizes, noise=1)
    first = pl.Series(np.where(starts < 10, starts, 0)[:, 0]).gather(frame["id"])
    expected_fit = diff_diff.ImputationDiD().fit(
        frame.with_columns(first=first).to_pandas(),
        outcome="y",
        unit="id",
        time="year",
        first_treat="first",
    )
    path = expected_fit.aggregate("event_study").to_dataframe().set_index("event_time")
    for point in fir.effect(frame, "y", "x", **KEYS, estimator="least_squares").path.points:
        expected = path.loc[point.lag]
        assert point.estimate == pytest.approx(expected["att"], abs=1e-6)
        # Ours also counts the spread between cohorts as error.
        assert 0.98 < point.standard_error / expected["se"] < (1.5 if cohorts_differ else 1.12)


@pytest.mark.parametrize("estimator", ["least_squares", "poisson"])
def test_one_cohort_of_gradual_changes_agrees_with_pyfixest(estimator):
    from pyfixest import feols, fepois

    treatment = build_ramps(np.array([[2], [3], [4], [9]]).repeat(6, axis=0), 7) ** 2
    treatment[:18] += np.arange(7) == 6  # no entity changes only once
    frame = build_frame(treatment, PATHS["growing"] / 4, noise=0.2)
    frame = frame.with_columns(pl.col("y").exp(), z=np.random.default_rng(5).normal(size=24 * 7))
    change = pl.col("x").diff().fill_null(0)
    lags = {f"change{lag}": change.shift(lag, fill_value=0).over("id") for lag in range(5)}
    expected_fit = (fepois if estimator == "poisson" else feols)(
        f"y ~ {' + '.join(lags)} + z | id + year",
        frame.with_columns(**lags).to_pandas(),
        vcov={"CRV1": "id"},
    )
    effect = fir.effect(
        frame, "y", "x", **KEYS, lag=2, controls="z", estimator=estimator, errors="conventional"
    )
    assert (effect.estimate, effect.standard_error) == pytest.approx(
        (expected_fit.coef()["change2"], expected_fit.se()["change2"]), rel=1e-3
    )


@pytest.mark.parametrize("path", PATHS)
def test_intervals_cover_on_each_path(path):
    covered = []
    for seed in range(100):
        treatment = build_ramps(draw_starts(120, 10, seed), 10)
        frame = build_frame(treatment, PATHS[path], noise=0.5, seed=seed)
        effect = fir.effect(frame, "y", "x", **KEYS, lag=2)
        covered.append(effect.low < 1 < effect.high)
    assert np.mean(covered) >= 0.89


def test_steady_entities_sharpen_the_robust_estimate():
    treatment = np.arange(12) >= draw_starts(400, 12)
    noise = np.where(np.arange(400) % 2, 0.1, 1.0)[:, None]
    frame = build_frame(treatment, PATHS["at_once"], noise=noise)
    robust, mean = (
        fir.effect(frame, "y", "x", **KEYS, estimator=name) for name in ("robust", "least_squares")
    )
    assert robust.low < 1 < robust.high
    assert robust.standard_error < mean.standard_error / 3


@pytest.mark.parametrize("baseline", [0, 10])
def test_negligible_noise_in_the_treatment_changes_nothing(baseline):
    starts = draw_starts(100, 10)
    frame = build_frame(np.arange(10) >= starts, PATHS["growing"], sizes=20 / starts[:, 0], noise=1)
    noise = 1e-6 * np.random.default_rng(0).random(frame.height)
    clean, noisy = (
        fir.effect(
            data, "y", "x", **KEYS, lag=2, estimator="least_squares", threshold=baseline + 0.5
        )
        for data in (frame.with_columns(x=pl.col("x") + baseline + extra) for extra in (0, noise))
    )
    assert noisy.rows == clean.rows
    assert noisy.estimate == pytest.approx(clean.estimate, abs=clean.standard_error / 4)


def test_many_gaps_do_not_misdate_the_changes():
    frame = build_frame(np.arange(12) >= draw_starts(400, 12), PATHS["growing"])
    frame = frame.filter(np.random.default_rng(0).random(frame.height) > 0.4)
    assert fir.effect(frame, "y", "x", **KEYS, lag=2).estimate == pytest.approx(1)


@pytest.mark.parametrize(
    ("shape", "note"),
    [(lambda age: age == 0, "opposite effect"), (lambda age: np.tanh(age / 4), "told apart")],
)
def test_a_design_that_strains_the_method_gets_a_note(shape, note):
    frame = build_frame(shape(np.arange(12) - draw_starts(100, 12)), PATHS["at_once"], noise=0.1)
    assert note in fir.effect(frame, "y", "x", **KEYS, lag=2).notes[0]
