import tracemalloc

import numpy as np
import pytest

import fir

KEYS = {"entity": "unit", "time": "year"}


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"inputs": "x", "lags": [2]}, "resolved_dense"),
        ({"inputs": ["x", "z"], "lags": 2}, "resolved_sparse"),
        ({}, "collapse"),
        ({"inputs": "z"}, "ceiling"),
        ({"inputs": "x", "output_classes": 12}, "ceiling"),
    ],
)
def test_regime_is_diagnosed(make_panel, options, name):
    assert fir.fit(make_panel(), "y", **KEYS | options).regime.name == name


def test_function_of_the_inputs_is_deterministic():
    x = np.random.default_rng(0).integers(0, 2, (300, 3))
    fitted = fir.fit(x, x[:, 0] ^ x[:, 2])
    assert (fitted.regime.name, fitted.best("entropy")) == ("deterministic", ("x1@0", "x3@0"))
    assert fitted.tests["after_selection"].to_list()[1:] == [False, True]
    assert "x3, p is approximate" in str(fitted)


def test_results_are_deterministic_and_independent_of_row_order(make_panel, model):
    shuffled = make_panel().sample(fraction=1, shuffle=True, seed=1)
    refitted = fir.fit(shuffled, "y", **KEYS)
    assert refitted.to_dict() == model.to_dict()
    assert refitted.masks.equals(model.masks)


def test_high_cardinality_columns_use_little_memory(model):
    rng = np.random.default_rng(0)
    data = {name: rng.permutation(20_000).astype(str) for name in "abcde"}
    tracemalloc.start()
    fitted = fir.fit(data | {"y": rng.random(20_000)}, "y", list("abcde"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (fitted.regime.cells, fitted.regime.occupied) == (20_000**5, 20_000)
    assert peak < 100e6


def test_long_lag_is_selected():
    y = np.random.default_rng(0).normal(size=3000)
    fitted = fir.fit({"x": y, "y": np.roll(y, 365)}, "y", "x", lags=400, max_size=1)
    assert fitted.best() == ("x@365",)
