import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fir.core.fuzzy import Votes, collect_votes, fuzzify_values


def test_positions_match_known_values():
    # Classes [0, 2) and [2, 6): centers 1 and 4. Halfway to a bound, membership is 0.5 ** 0.25.
    positions = fuzzify_values(np.array([0, 1, 2, 4, 5, 6, 1e9]), np.array([0.0, 2, 6]))
    assert positions == pytest.approx([-0.5, 0, 0.5, 1, 2 - 0.5**0.25, 1.5, 2])


@given(st.lists(st.floats(-1e6, 1e6), min_size=2), st.lists(st.integers(-50, 50), min_size=1))
def test_positions_are_monotonic(values, landmarks):
    positions = fuzzify_values(np.sort(values), np.array(landmarks, float))
    assert (np.diff(positions) >= -1e-12).all()


def test_vote_quantiles_match_known_values():
    votes = Votes(np.array([[1.0, 2, 9]]), np.array([[0.2, 0.3, 0.5]]))
    assert [votes.quantile(p)[0] for p in (0.1, 0.2, 0.5, 0.51, 1)] == [1, 1, 2, 9, 9]
    assert votes.evaluate_cdf(np.array([9.0])) == pytest.approx([0.5])


def test_votes_recover_a_simulated_curve_and_its_noise():
    rng = np.random.default_rng(0)
    x, queries = rng.random((4000, 1)), np.linspace(0.1, 0.9, 30)[:, None]
    y = np.sin(3 * x[:, 0]) + rng.normal(0, 0.1, 4000)
    votes = collect_votes(x, y, queries, class_count=3, k=100)
    assert votes.quantile(0.5) == pytest.approx(np.sin(3 * queries[:, 0]), abs=0.07)
    assert (votes.quantile(0.9) - votes.quantile(0.1)).mean() == pytest.approx(0.256, abs=0.03)


def test_identical_rows_have_equal_weights():
    votes = collect_votes(np.ones((2, 1)), np.array([5.0, 3]), np.ones((1, 1)), class_count=2, k=9)
    assert (votes.outputs.tolist(), votes.weights.tolist()) == ([[3, 5]], [[0.5, 0.5]])
