import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fir import Categorical, Edges, EqualWidth, FirError, KMeans, Quantiles, Tails


def encode_values(scheme, values):
    return scheme.fit(values).encode(values).tolist()


def test_quantiles_interpolate_and_intervals_are_left_closed():
    assert Quantiles(2).fit([1, 2, 3, 10]).edges.tolist() == [2.5]
    assert encode_values(Quantiles(3), [1, 2, 3, 4, 5, 6, 7]) == [0, 0, 1, 1, 2, 2, 2]


def test_a_large_tie_at_the_minimum_is_a_separate_class():
    assert encode_values(Quantiles(3), [0] * 8 + [1, 2, 3]) == [0] * 8 + [1, 1, 1]


def test_a_large_tie_in_the_middle_excludes_larger_values():
    assert encode_values(Quantiles(3), [-1] + [0] * 8 + [1, 2]) == [0] + [1] * 8 + [2, 2]


def test_few_distinct_values_keep_one_class_each():
    assert encode_values(Quantiles(3), [0] * 20 + [1, 2]) == [0] * 20 + [1, 2]


@given(st.lists(st.integers(0, 6), min_size=1), st.integers(2, 5))
def test_no_quantile_class_is_empty_and_only_a_constant_has_one(values, class_count):
    coding = Quantiles(class_count).fit(values)
    assert set(coding.encode(values)) == set(range(len(coding.labels)))
    assert (len(coding.labels) == 1) == (len(set(values)) == 1)
    assert len(coding.labels) <= class_count


def test_equal_widths_fixed_edges_and_tails():
    assert encode_values(EqualWidth(3), [0, 1, 2, 3, 9]) == [0, 0, 0, 1, 2]
    assert encode_values(Edges([1 / 3, 2 / 3]), [0, 1 / 3, 0.5, 1]) == [0, 1, 1, 2]
    assert Tails(3).fit(np.arange(101)).edges.tolist() == [5, 35, 65, 95]


@pytest.mark.parametrize("scheme", [Quantiles(), EqualWidth(), Tails(), KMeans(), Categorical()])
def test_a_constant_falls_in_one_class(scheme):
    assert len(set(encode_values(scheme, [4.0] * 9))) == 1


def test_k_means_recovers_clusters_at_any_column_scale():
    rng = np.random.default_rng(0)
    true_labels = rng.integers(0, 3, 300)
    points = (np.array([[0, 0], [0, 20], [20, 0]])[true_labels] + rng.normal(size=(300, 2))) * [
        1,
        1000,
    ]
    assert len(set(zip(true_labels, encode_values(KMeans(3), points), strict=True))) == 3
    assert encode_values(KMeans(2), [1, 2, 3, 50, 51]) == [0, 0, 0, 1, 1]


def test_an_unseen_category_gets_a_separate_code():
    assert Categorical().fit([1, 5]).encode([5, 3, 9, 1]).tolist() == [1, 2, 2, 0]


@pytest.mark.parametrize(
    ("build_scheme", "message"),
    [
        (lambda: Quantiles(1), "must be 2 to"),
        (lambda: Edges([2, 1]), "increasing"),
        (lambda: Quantiles(3, labels=["a", "b"]), "3 distinct labels"),
        (lambda: Quantiles().fit([1, np.nan]), "missing"),
    ],
)
def test_invalid_schemes_raise(build_scheme, message):
    with pytest.raises(FirError, match=message):
        build_scheme()
