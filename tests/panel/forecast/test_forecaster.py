import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fir.panel.forecast.forecaster import Forecaster, History


@settings(max_examples=8)
@given(cutoff=st.integers(10, 28), factor=st.sampled_from([0.1, 7.0, np.nan]))
def test_a_later_value_changes_no_earlier_forecast(cutoff, factor):
    values = np.random.default_rng(0).normal(10, 1, (30, 40))
    training = np.indices(values.shape)[0] < cutoff

    def forecast_from_cutoff(output):
        history = History(output, np.indices((32, 40))[0] % 4, 4, (1,))
        votes = Forecaster(history, training).predict_votes(
            (np.full(40, cutoff - 1), np.arange(40)), 2
        )
        return np.array([step.quantile(0.9) for step in votes])

    assert forecast_from_cutoff(values * np.where(training, 1, factor)) == pytest.approx(
        forecast_from_cutoff(values)
    )
