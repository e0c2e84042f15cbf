import numpy as np
import pytest
from scipy.stats import chi2

import fir
from fir.papers.dependence import build_example_4_design


@pytest.mark.parametrize("seed", range(8))
def test_example_4_yields_only_x1_and_the_pair(seed):
    factors = fir.major_factors(build_example_4_design(seed))
    assert sorted(factors.major) == [("X1@0",), ("X2@0", "X3@0")]
    assert "5.8 rows" in factors.warning


def test_additive_effects_form_no_pair_unless_the_ratio_is_lowered():
    rng = np.random.default_rng(0)
    x = rng.random((5000, 2))
    design = fir.prepare(x, rng.normal(x.sum(axis=1), 0.1))
    factors = fir.major_factors(design)
    assert (sorted(factors.major), factors.warning) == ([("x1@0",), ("x2@0",)], None)
    assert ("x1@0", "x2@0") in fir.major_factors(design, ratio=1).major


def test_noise_has_no_major_factor_and_a_chi_square_range():
    rng = np.random.default_rng(0)
    factors = fir.major_factors(fir.prepare(rng.random((3000, 4)), rng.random(3000)), draws=1999)
    assert factors.major == []
    high = factors.table.filter(order=1)["high"].to_numpy()
    assert high == pytest.approx(chi2.ppf(0.975, 4) / (2 * 3000), rel=0.1)


def test_factor_that_needs_many_classes_is_not_stable():
    x = np.random.default_rng(0).random((6000, 2))
    y = x[:, 0] + np.sin(6 * np.pi * x[:, 1])
    table = fir.factor_stability(x, y, classes=[3, 6])
    assert sorted(table.filter(order=1).select("factor", "major_in", "stable").rows()) == [
        (["x1@0"], ["3", "6"], True),
        (["x2@0"], ["6"], False),
    ]


def test_bin_ranges_flag_the_classes_where_two_samples_differ():
    y = np.concatenate(
        [np.repeat([1, 2, 3], [300, 400, 300]), np.repeat([1, 2, 3], [400, 400, 200])]
    )
    design = fir.prepare({"y": y, "sample": np.repeat(["a", "b"], 1000)}, "y")
    ranges = fir.bin_ranges(design, "sample")
    assert ranges.filter("differs").select("outcome", "commonest").rows() == [
        ("low", "b"),
        ("high", "a"),
    ]
