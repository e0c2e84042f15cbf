import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fir.panel.forecast.smoothing import compute_ewma, sum_discounted


@settings(max_examples=25)
@given(st.integers(1, 40), st.integers(1, 30), st.sampled_from([0.1, 0.9, 1.0]))
def test_discounted_sums_match_the_reference(periods, series, decay):
    values = np.random.default_rng(periods).normal(size=(periods, series))
    expected = [sum(decay ** (t - s) * values[s] for s in range(t + 1)) for t in range(periods)]
    assert sum_discounted(values, decay) == pytest.approx(np.array(expected))


def test_ewma_matches_known_values():
    means = compute_ewma(np.array([[np.nan], [4], [np.nan], [9]]), 0.5)
    assert means.ravel() == pytest.approx([np.nan, 4, 4, (0.25 * 4 + 9) / 1.25], nan_ok=True)
