import numpy as np
import polars as pl
import pytest

import fir
from fir.panel import screening


def test_draws_suffice_for_holm_adjustment_of_many_variables():
    x = np.random.default_rng(0).normal(size=(300, 61))
    for draws in (None, 19):
        model = fir.fit(x[:, 1:], x[:, 0] + 2 * x[:, 1], max_size=1, draws=draws)
        assert model.tests.filter("confirmed")["variable"].to_list() == ["x1"]


def test_holm_adjustment_matches_its_definition(model):
    tests = model.tests.sort("p_value")
    expected = np.minimum(np.maximum.accumulate(tests["p_value"].to_numpy() * [3, 2, 1]), 1)
    assert tests["p_holm"].to_numpy() == pytest.approx(expected)


def test_holm_adjustment_preserves_row_order_and_ignores_nulls():
    adjusted = pl.DataFrame({"p": [0.04, None, 0.01, 0.03]}).select(
        screening._adjust_by_holm(pl.col("p"))
    )
    assert adjusted["p"].to_list() == [0.06, None, 0.03, 0.06]


def test_inputs_selected_by_chance_are_not_conditioned_on():
    noise = np.random.default_rng(0).random((300, 4))
    assert fir.fit(noise[:, 1:], noise[:, 0]).tests["given"].to_list() == [[], [], []]


def test_p_value_is_never_0(model):
    assert model.tests["p_value"].min() == 1 / 1000
