import numpy as np
import pytest
from scipy.stats import truncnorm

from fir import theory


def test_bin_probabilities_are_those_of_a_truncated_normal():
    expected = np.diff(truncnorm(-1, 4, 0.2, 0.2).cdf([0, 1 / 3, 2 / 3, 1]))
    assert theory.bin_probabilities(0.2, 0.2, 3) == pytest.approx(expected)


def test_formulas_match_the_printed_values():
    lambda_ = theory.sparsity(9132, 5832)
    assert (round(lambda_, 2), round(theory.empty_share(lambda_), 2)) == (1.57, 0.21)
    assert theory.rows_needed(3**5, 0.469) / 4 == pytest.approx(2990, abs=2)


def test_occupied_cell_rows_match_simulation():
    counts = np.random.default_rng(0).poisson(1.5, 200_000)
    assert theory.occupied_cell_rows(1.5) == pytest.approx(counts[counts > 0].mean(), rel=0.01)


def test_excess_risk_requires_one_row_per_cell():
    assert theory.excess_risk(2.0, 100, 27, 3) == pytest.approx(0.48)
    assert theory.excess_risk(2.0, 26, 27, 3) is None


@pytest.mark.parametrize(
    ("rho", "lambda_", "entropy", "expected"),
    [
        (0.0, 5, 0.0, "deterministic"),
        (0.5, 11, 1.0, "resolved_dense"),
        (0.5, 10, 1.0, "resolved_sparse"),
        (0.5, 0.9, 1.0, "collapse"),
        (1.0, 99, 1.0, "ceiling"),
    ],
)
def test_table_one(rho, lambda_, entropy, expected):
    assert theory.table_one(rho, lambda_, entropy) == expected


def test_recommended_classes_are_limited_by_noise_or_by_rows():
    assert theory.recommend_classes(0.22, 10**6, 2) == 4
    assert theory.recommend_classes(0.01, 150, 3) == 3  # 116 rows for three classes, 173 for four
    assert theory.recommend_classes(0.6, 10**6, 1) is None
    assert theory.recommend_classes(0.01, 50, 3) is None
