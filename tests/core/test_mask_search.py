import numpy as np
import pytest

import fir
from fir.core.contingency import compute_conditional_entropy
from fir.core.criteria import compute_bic, find_minimum
from fir.core.mask_search import search_masks


@pytest.fixture(scope="module")
def inputs():
    return np.random.default_rng(0).integers(2, size=(4000, 130))


def test_beam_search_finds_two_pure_interactions(inputs):
    output = 2 * (inputs[:, 3] ^ inputs[:, 90]) + (inputs[:, 40] ^ inputs[:, 7]) + inputs[:, 120]
    result = search_masks(inputs, output)
    scores = result.scores
    assert (result.used_beam_search, result.exhaustive_size) == (True, 3)
    assert scores.get_mask(find_minimum(compute_bic(scores, 4000, 5))) == (3, 7, 40, 90, 120)
    for i in range(0, len(scores.size), 40):
        expected = compute_conditional_entropy(output, inputs[:, scores.get_mask(i)])
        assert scores.entropy[i] == pytest.approx(expected, abs=1e-10)


def test_max_size_is_searched_exhaustively_and_a_mask_can_be_added(inputs):
    capped = search_masks(inputs, inputs[:, 0], 2)
    assert (capped.used_beam_search, capped.scored_count) == (False, 130 + 130 * 129 // 2)
    assert capped.include_mask((1, 2), inputs, inputs[:, 0]) == (capped, 130 + 129)
    result, index = search_masks(inputs[:, :30], inputs[:, 0]).include_mask(
        (20, 22, 27), inputs, inputs[:, 0]
    )
    assert result.scores.get_mask(index) == (20, 22, 27)


def test_a_fit_of_many_inputs_reports_its_beam_search():
    x = np.random.default_rng(0).normal(size=(9, 2000))
    data = {f"x{i}": x[i] for i in range(8)} | {"t": np.arange(2000)}
    model = fir.fit(data | {"y": np.roll(x[0] * x[5], 2) + x[8] / 4}, "y", time="t")
    assert model.best() == ("x0@2", "x5@2")
    assert "All masks up to size 4 were scored" in str(model)
    assert model.best("mse")[:1] == ("x0@2",)
