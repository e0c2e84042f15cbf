import numpy as np
import polars as pl
import pytest

import fir
from benchmarks.levels import CASES, simulate

KEYS = {"entity": "unit", "time": "year"}


def compute_rejection_rate(designs, **options):
    return np.mean([fir.shuffle_test(d, "x", draws=99, **options).p_value <= 0.05 for d in designs])


def test_clusters_are_permuted_as_units():
    case, rejected = CASES["The same, with the group named and ragged ends"], []
    for seed in range(30):
        frame, options = simulate(case, seed, 0)
        design = fir.prepare(frame, "y", **options)
        tests = (
            fir.shuffle_test(design, "x", swap="histories", cluster=c, draws=99)
            for c in ("state", "unit")
        )
        rejected.append([test.p_value <= 0.05 for test in tests])
    by_state, by_entity = np.sum(rejected, axis=0)
    assert by_state <= 4 < 10 <= by_entity
    split = fir.shuffle_test(design, "x", cluster="state", within="unit", draws=19)
    assert (split.p_value, split.reason) == (None, "unit differs within state")


@pytest.mark.slow
@pytest.mark.parametrize(("entities", "years", "swap"), [(40, 12, "histories"), (1, 300, "blocks")])
def test_default_scheme_keeps_its_level_where_row_permutation_does_not(
    make_panel, entities, years, swap
):
    panels = (make_panel(entities, years, effect=0, memory=0.9, seed=seed) for seed in range(120))
    designs = [fir.prepare(panel, "y", "x", **KEYS) for panel in panels]
    assert fir.shuffle_test(designs[0], "x", draws=19).swap == swap
    assert compute_rejection_rate(designs) <= 0.1
    assert compute_rejection_rate(designs, swap="rows") >= 0.25


def test_blocks_detect_a_planted_effect_in_one_series(make_panel):
    design = fir.prepare(make_panel(1, 300, memory=0.5), "y", "x", **KEYS)
    assert fir.shuffle_test(design, "x").p_value < 0.01


def test_independent_rows_are_permuted_within_the_given_cells():
    rng = np.random.default_rng(0)
    cause = rng.integers(0, 3, 2000)
    data = {"cause": cause, "x": rng.normal(cause, 0.3), "y": rng.normal(cause)}
    design = fir.prepare(data, "y")
    assert fir.shuffle_test(design, "x").p_value < 0.001
    assert 0.05 < fir.shuffle_test(design, "x", "cause").p_value < 0.95


def test_strata_control_for_a_confounder(make_panel):
    region = pl.col("unit") % 3
    frame = make_panel(effect=0).with_columns(pl.col("x", "y") + region, region=region.cast(str))
    design = fir.prepare(frame, "y", "x", **KEYS)
    assert fir.shuffle_test(design, "x", swap="histories").p_value < 0.001
    assert fir.shuffle_test(design, "x", swap="histories", within="region").p_value > 0.05
    by_default = fir.shuffle_test(design, "x")
    assert by_default.p_value > 0.05
    assert by_default.adjustments == ("Held fixed: region, in the test of x.",)


def test_too_few_movable_rows_give_no_p_value(model):
    test = model.test("x", within="unit", draws=19)
    assert (test.p_value, test.movable) == (None, 0)
    assert "too few" in str(test)


def test_input_cannot_be_both_tested_and_given(model):
    with pytest.raises(fir.FirError, match="also given"):
        model.test("x", "x@1")
