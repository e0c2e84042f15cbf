from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations, product

import numba
import numpy as np
import pytest
from scipy import stats

from fir.core import permutation
from fir.core.contingency import compute_conditional_entropy
from fir.core.permutation import run_permutation_test
from fir.errors import FirError

# Costs that force each sampler.
SAMPLER_COSTS = {
    "count": {"SCAN_ROW_NS": 1e6, "MARGIN_ENTRY_NS": 1e6},
    "margins": {"SCAN_ROW_NS": 1e6, "MARGIN_ENTRY_NS": 0.0},
    "scan": {"SCAN_ROW_NS": 0.0},
}


@pytest.fixture(params=SAMPLER_COSTS)
def forced_sampler(request, monkeypatch):
    for name, cost in SAMPLER_COSTS[request.param].items():
        monkeypatch.setattr(permutation, name, cost)


def compute_reference_drop(output, tested, conditioning, joint):
    sets = [tested] if joint else tested.T
    min_entropy = min(
        compute_conditional_entropy(output, np.c_[conditioning, columns]) for columns in sets
    )
    return compute_conditional_entropy(output, conditioning) - min_entropy


def assert_null_is_exact(result, output, tested, conditioning, joint, groups):
    """Compare the draws with every permutation of `groups`, which are lists of units' rows."""
    exact, source = Counter(), np.arange(len(output))
    for arrangement in product(*map(permutations, groups)):
        for group, donors in zip(groups, arrangement, strict=True):
            source[np.ravel(group)] = np.ravel(donors)
        exact[round(compute_reference_drop(output, tested[source], conditioning, joint), 9)] += 1
    observed = Counter(result.null.round(9).tolist())
    assert len(exact) > 2
    assert observed.keys() == exact.keys()
    expected = [frequency * observed.total() / exact.total() for frequency in exact.values()]
    assert stats.chisquare([observed[value] for value in exact], expected).pvalue > 0.001
    assert result.statistic == pytest.approx(
        compute_reference_drop(output, tested, conditioning, joint), abs=1e-12
    )
    hits = sum(
        frequency for value, frequency in observed.items() if value >= round(result.statistic, 9)
    )
    assert result.p_value == (1 + hits) / (1 + len(result.null))


@pytest.mark.parametrize("joint", [False, True])
def test_rows_are_permuted_within_strata(forced_sampler, joint):
    rng = np.random.default_rng(3)
    output, tested, conditioning = (rng.integers(2, size=shape) for shape in (9, (9, 2), (9, 1)))
    strata = np.array([7, -1, 7, 7, -1, 7, 3, -1, 7])
    result = run_permutation_test(
        output, tested, conditioning, joint=joint, strata=strata, draws=20_000
    )
    assert_null_is_exact(result, output, tested, conditioning, joint, [[0, 2, 3, 5, 8], [1, 4, 7]])
    assert result.movable == 8 / 9


@pytest.mark.parametrize("joint", [False, True])
def test_histories_are_permuted_within_equal_times_and_strata(forced_sampler, joint):
    histories = [  # the times of an entity's rows, and its stratum at each
        *[((1, 2, 3), (0, 0, 0))] * 4,
        *[((1, 3), (0, 0))] * 3,
        ((2, 3), (0, 0)),
        ((1, 2, 3), (1, 1, 1)),
        ((1, 2, 3), (0, 0, 1)),
    ]
    keys = np.array([(e, *key) for e, h in enumerate(histories) for key in zip(*h, strict=True)])
    rng = np.random.default_rng(1)
    entities, times, strata = rng.permutation(keys).T
    output, tested, conditioning = (rng.integers(2, size=shape) for shape in (26, (26, 2), (26, 1)))
    result = run_permutation_test(
        output, tested, conditioning, joint=joint, strata=strata, entities=entities, times=times
    )
    units = [sorted(np.flatnonzero(entities == e), key=times.__getitem__) for e in range(7)]
    assert_null_is_exact(result, output, tested, conditioning, joint, [units[:4], units[4:]])
    assert result.movable == 18 / 26


@pytest.mark.parametrize(
    ("row_count", "output_ones", "tested_ones"), [(40, 3, 30), (5000, 2000, 700)]
)
def test_two_by_two_tables_follow_the_hypergeometric_law(
    forced_sampler, row_count, output_ones, tested_ones
):
    output, tested = np.arange(row_count) < output_ones, np.arange(row_count)[:, None] < tested_ones
    null = run_permutation_test(output, tested, np.empty((row_count, 0)), draws=5000).null
    both_ones = stats.hypergeom(row_count, output_ones, tested_ones).rvs(5000, random_state=0)
    cells = np.array(
        [
            both_ones,
            output_ones - both_ones,
            tested_ones - both_ones,
            row_count - output_ones - tested_ones + both_ones,
        ]
    )
    margins = sum(stats.entropy([k, row_count - k], base=2) for k in (output_ones, tested_ones))
    expected = margins - stats.entropy(cells, base=2)
    assert stats.ks_2samp(null.round(10), expected.round(10), method="asymp").pvalue > 0.001


def simulate_panel(seed, effect=0.0, entities=150, periods=6):
    """Inputs and an output with entity effects, so that rows are not independent."""
    rng = np.random.default_rng(seed)
    entity, time = np.divmod(np.arange(entities * periods), periods)
    x, y, z = rng.normal(size=(3, entities))[:, entity] + rng.normal(size=(3, len(time))) / 2
    x, y, z = (np.digitize(v, [-0.5, 0.5]) for v in (x, y + z + effect * x, z))
    return (y, x[:, None], z[:, None]), {"entities": entity, "times": time}


@pytest.mark.slow
def test_history_swap_is_uniform_under_the_null_where_the_row_shuffle_is_not():
    swapped, shuffled = [], []
    for seed in range(300):
        data, keys = simulate_panel(seed)
        swapped.append(run_permutation_test(*data, **keys, draws=99, seed=seed).p_value)
        shuffled.append(
            run_permutation_test(*data, strata=keys["times"], draws=99, seed=seed).p_value
        )
    assert stats.kstest(swapped, "uniform").pvalue > 0.01
    assert np.mean(np.array(shuffled) <= 0.05) > 0.2


def test_a_strong_effect_gets_the_minimum_positive_p_value(forced_sampler):
    data, keys = simulate_panel(0, effect=1.0)
    result = run_permutation_test(*data, **keys, draws=999)
    assert result.p_value == 0.001
    assert result.p_error == pytest.approx(0.001)


def test_a_constant_input_ties_with_every_draw(forced_sampler):
    (output, tested, conditioning), _ = simulate_panel(0)
    result = run_permutation_test(output, tested * 0, conditioning, draws=99)
    assert (result.statistic, result.p_value, result.p_error) == (0, 1, 0)


def test_too_few_movable_rows_give_no_p_value():
    data, keys = simulate_panel(0)
    result = run_permutation_test(*data, **keys, strata=np.maximum(keys["entities"], 59), draws=9)
    assert (result.movable, result.p_value, result.p_error) == (0.4, None, None)


def test_many_classes_need_no_table():
    output, a, b = np.random.default_rng(0).integers(20_000, size=(3, 50_000, 1))
    result = run_permutation_test(output[:, 0], a, b % 5000, draws=3)
    assert result.statistic == pytest.approx(
        compute_reference_drop(output[:, 0], a, b % 5000, False)
    )


def test_a_large_table_matches_the_reference(forced_sampler):
    rng = np.random.default_rng(0)
    output, tested, conditioning = (rng.integers(12, size=(3000, k)) for k in (1, 2, 2))
    result = run_permutation_test(output[:, 0], tested, conditioning, draws=1)
    assert result.statistic == pytest.approx(
        compute_reference_drop(output[:, 0], tested, conditioning, False)
    )


def test_draws_depend_on_the_seed_and_not_on_threads(forced_sampler, monkeypatch):
    data, keys = simulate_panel(0)
    monkeypatch.setattr("fir.core.kernels.jit.MIN_THREADED_NS", -1)

    def draw_null(seed):
        return run_permutation_test(
            *data, strata=keys["times"], draws=500, seed=seed
        ).null.tobytes()

    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    expected = draw_null(5)
    assert draw_null(6) != expected
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(draw_null, [5] * 4)) == {expected}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"tested": np.empty((2, 0))}, "no inputs to test"),
        ({"conditioning": [[0.1], [0.2]]}, "not an integer class"),
        ({"strata": [0]}, "`strata` has 1 rows"),
        ({"entities": [0, 1]}, "needs both"),
        ({"entities": [4, 4], "times": [1, 1]}, "Rows 0 and 1 have the same entity and time"),
        ({"draws": 0}, "at least 1"),
        ({"draws": 10**9}, "the limit is 10,000,000"),
        ({"seed": -1}, "at least 0"),
    ],
)
def test_invalid_arguments_raise(overrides, message):
    with pytest.raises(FirError, match=message):
        run_permutation_test(
            **{"output": [0, 1], "tested": [[0], [1]], "conditioning": [[0], [0]]} | overrides
        )
