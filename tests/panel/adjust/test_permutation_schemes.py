import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fir
from fir.core.contingency import compute_conditional_entropy
from fir.panel.adjust.permutation_schemes import PermutationScheme, pad_units

KEYS = {"entity": "unit", "time": "year"}


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 5)), min_size=2, max_size=60))
def test_padding_keeps_each_row_once_and_preserves_the_entropy_drop(rows):
    units, times = np.transpose(rows)
    source, is_real = pad_units(units, times)
    assert sorted(source[is_real]) == list(range(len(rows)))
    assert (units[source] == np.unique(units)[:, None]).all()
    assert all(
        len(set(times[slot[is_slot_real]])) <= 1
        for slot, is_slot_real in zip(source.T, is_real.T, strict=True)
    )
    y, x, z = np.random.default_rng(0).integers(3, size=(3, len(rows)))
    test = PermutationScheme("groups", units, times).run_test(
        y, x[:, None], z[:, None], None, draws=1
    )
    drop = compute_conditional_entropy(y, z[:, None]) - compute_conditional_entropy(y, np.c_[z, x])
    assert test.statistic == pytest.approx(drop, abs=1e-9)


def test_pilot_test_matches_the_full_test(make_panel, monkeypatch):
    frame = make_panel(400, 30)
    full = fir.fit(frame, "y", **KEYS).tests
    monkeypatch.setattr("fir.panel.adjust.permutation_schemes.PILOT_ROWS", 2000)
    pilot = fir.fit(frame, "y", **KEYS).tests
    assert pilot["p_value"].to_list() == full["p_value"].to_list()
    assert pilot["entropy_drop"].to_list() == pytest.approx(full["entropy_drop"].to_list())
