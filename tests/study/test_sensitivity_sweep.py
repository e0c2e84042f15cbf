import pytest

from fir.errors import FirError
from fir.study.sensitivity_sweep import list_variations
from fir.study.settings import StudySettings


def test_sweep_lists_each_combination_once():
    assert len(list_variations(StudySettings())) == 12
    assert list_variations(StudySettings(sweep={"outcomes": []})) == []
    wider = {"max_lags": [2, 3, 2], "subsets": ["all", "over_100k"], "leave_out_flagged": True}
    names = [str(variation) for variation in list_variations(StudySettings(sweep=wider))]
    assert len(names) == len(set(names)) == 12 * 2 * 2 * 2


def test_oversized_sweep_is_rejected():
    wide = {"max_lags": [1, 2, 4, 5], "effect_lags": [0, 1, 3, 4, 5]}
    wide |= {"ami_edges": [[edge / 10] for edge in range(1, 10)]}
    with pytest.raises(FirError, match="3,600 combinations"):
        list_variations(StudySettings(sweep=wide))
