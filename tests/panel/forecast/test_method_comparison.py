import numpy as np
import pytest

import fir
from benchmarks.forecast import simulate_logistic


def test_scores_and_advice_on_a_random_walk(months):
    values = np.random.default_rng(1).normal(size=203).cumsum()
    model = fir.fit({"month": months, "y": values}, "y")
    mse = dict(model.scores.select("method", "mse").rows())
    assert mse["last value"] == pytest.approx(np.mean(np.diff(values)[-100:] ** 2))
    assert mse["last season"] == pytest.approx(np.mean((values[12:] - values[:-12])[-100:] ** 2))
    assert mse["cells of the mask"] == pytest.approx(model.masks["mse"].min())
    assert mse["fuzzy inference"] < 1.1 * mse["last value"] < mse["cells of the mask"]
    assert "Nothing clearly beats the last value" in str(model)


def test_the_cells_error_is_that_of_the_best_mask(shops):
    model = fir.fit(shops, "sales", entity="shop", lags=3)
    cells = model.scores.filter(method="cells of the mask")["mse"].item()
    assert cells == pytest.approx(model.masks["mse"].min())


def test_the_advice_is_to_forecast_if_fuzzy_inference_is_best():
    model = fir.fit({"t": range(300), "y": simulate_logistic(np.random.default_rng(0), 300)}, "y")
    assert "model.forecast" in model.advice


def test_a_categorical_output_is_compared_with_its_last_value():
    state = np.where(np.random.default_rng(0).random(400).cumsum() // 9 % 2, "on", "off")
    model = fir.fit({"t": range(400), "y": state}, "y")
    loss = dict(model.scores.rows())
    assert loss["last value"] < 0.5 < 0.9 < loss["overall shares"]
    with pytest.raises(fir.FirError, match="is not numeric"):
        model.forecast(1)
