import math

import pytest

import fir
from fir.core import criteria


def test_criteria_match_known_values():
    scores = fir.score_masks([[0, 0], [0, 0], [1, 1], [1, 1]], [0, 1, 0, 0])
    assert criteria.compute_bic(scores, 4, 2)[2] == pytest.approx(0.5 + 4 * 2 / 8)
    assert criteria.compute_miller_madow(scores, 4, 2)[2] == pytest.approx(
        0.5 + 2 / (8 * math.log(2))
    )
    assert criteria.compute_miller_madow_paper(scores, 4)[2] == pytest.approx(0.5 + 3 / 8)


def test_ties_select_the_first_index_and_large_scores_cause_no_tie():
    assert criteria.find_minimum([2.0, 1.0 + 1e-15, 1.0]) == 1
    assert criteria.find_minimum([1.2, 1.1, 1e15, 1e18, 1e20]) == 1
