import numpy as np
import polars as pl
import pytest

import fir
from benchmarks.forecast import KINDS


@pytest.mark.parametrize("kind", ["Random walk", "Trend and noise"])
def test_a_prediction_is_as_good_as_the_last_value_on_new_rows(kind):
    values = KINDS[kind][0](np.random.default_rng(0), 400)
    frame = pl.DataFrame({"t": range(400), "y": values})
    predicted = fir.fit(frame.head(200), "y").predict(frame)["prediction"].to_numpy()
    assert np.abs(predicted - values)[200:].mean() < 1.25 * np.abs(np.diff(values))[199:].mean()


def test_a_prediction_follows_a_curve_within_its_classes():
    rng = np.random.default_rng(0)
    x, queries = rng.uniform(-3, 3, 2000), np.linspace(-2.5, 2.5, 11)
    model = fir.fit({"x": x, "y": np.sin(2 * x) + x + rng.normal(0, 0.1, 2000)}, "y")
    predicted = model.predict({"x": queries})["prediction"].to_numpy()
    assert predicted == pytest.approx(np.sin(2 * queries) + queries, abs=0.08)
    assert "model.predict" in model.advice
