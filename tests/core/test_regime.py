import numpy as np
import pytest

from fir.core import regime
from fir.core.mask_search import search_masks
from fir.core.regime import compute_rank_positions


@pytest.mark.parametrize(("share", "p"), [(0.3, 0.01), (0.0, None)])
def test_ceiling_test_skips_draws_only_if_none_can_be_a_hit(monkeypatch, share, p):
    inputs = np.random.default_rng(0).integers(2, size=(4000, 130))
    x, rng = inputs[:, :5], np.random.default_rng(1)
    output = np.where(rng.random(4000) < share, x[:, 0], inputs[:, 99])
    scores, calls = search_masks(x, output).scores, []
    monkeypatch.setattr(
        regime, search_masks.__name__, lambda *args: calls.append(1) or search_masks(*args)
    )
    p_value = regime.run_ceiling_test(x, output, scores)
    assert (p_value == p and not calls) if p else (p_value > 0.05 and len(calls) == 99)


def test_positions_give_unequal_classes_equal_widths():
    position = compute_rank_positions(np.array([1.0, 2, 3, 900]), np.array([0, 0, 0, 1]))
    assert position == pytest.approx([1 / 12, 3 / 12, 5 / 12, 0.75])
