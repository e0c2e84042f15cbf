import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from math import log2, prod

import numba
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fir.core.contingency import compute_conditional_entropy
from fir.core.kernels import plan
from fir.core.mask_entropy import HeldOut, count_masks, score_listed_masks, score_masks
from fir.errors import FirError

# Costs that force each scoring strategy, on few rows.
PLAN_COSTS = {
    "default": {},
    "row by row": {"REFINE_ROW_NS": 1e-9},
    "about one table per mask": {"REFINE_ROW_NS": 30.0, "COUNT_ROW_NS": 1e-9},
    "grouped columns": {"REFINE_ROW_NS": 3000.0, "COUNT_ROW_NS": 300.0},
}


def compute_reference_scores(inputs, output, mask, held_out):
    """Entropy, cells, occupied cells, MSE and log loss of one mask, computed row by row."""
    cell, y, n = [tuple(row) for row in inputs[:, mask].tolist()], output.tolist(), len(output)
    totals, counts = Counter(cell), Counter(zip(cell, y, strict=True))
    entropy = -sum(k * log2(k / totals[c]) for (c, _), k in counts.items()) / n
    squared_errors, log_losses = [], []
    train, by_cell = np.flatnonzero(~held_out.is_held_out), {}
    for row in train:
        by_cell.setdefault(cell[row], []).append(row)
    for row in np.flatnonzero(held_out.is_held_out):
        cell_rows = by_cell.get(cell[row], [])
        squared_errors.append(
            (held_out.values[row] - held_out.values[cell_rows or train].mean()) ** 2
        )
        class_count = sum(y[i] == y[row] for i in cell_rows)
        log_losses.append(-log2((class_count + 0.5) / (len(cell_rows) + len(set(y)) / 2)))
    cells = prod(len(set(inputs[:, j].tolist())) for j in mask)
    return entropy, cells, len(totals), np.mean(squared_errors), np.mean(log_losses)


def simulate_data(rows, levels, classes, seed=0):
    rng = np.random.default_rng(seed)
    inputs = rng.integers(levels, size=(rows, len(levels)))
    output = (inputs[:, 0] + rng.integers(classes, size=rows) // 2) % classes
    return inputs, output, HeldOut(output + rng.normal(size=rows), np.arange(rows) % 4 == 1)


def stack_scores(scores):
    return np.c_[scores.entropy, scores.cells, scores.occupied, scores.mse, scores.log_loss]


@pytest.mark.parametrize("costs", PLAN_COSTS.values(), ids=PLAN_COSTS)
@given(
    rows=st.integers(2, 70),
    levels=st.lists(st.sampled_from([1, 2, 2, 3, 3, 5, 40]), min_size=1, max_size=6),
    classes=st.sampled_from([1, 2, 3, 40]),
    max_size=st.integers(1, 6),
)
def test_scores_match_the_reference(costs, rows, levels, classes, max_size):
    inputs, output, held_out = simulate_data(rows, levels, classes)
    with pytest.MonkeyPatch.context() as patch:
        for name, cost in costs.items():
            patch.setattr(plan, name, cost)
        scores = score_masks(inputs, output, max_size, held_out=held_out)
        without_split = score_masks(inputs, output, max_size)
    sizes = range(1, max_size + 1)
    assert scores.masks == [m for k in sizes for m in combinations(range(len(levels)), k)]
    assert scores.size.tolist() == [len(mask) for mask in scores.masks]
    expected = [compute_reference_scores(inputs, output, mask, held_out) for mask in scores.masks]
    np.testing.assert_allclose(stack_scores(scores), expected, atol=1e-9)
    assert without_split.entropy.tolist() == scores.entropy.tolist()
    assert without_split.occupied.tolist() == scores.occupied.tolist()
    assert without_split.mse is None
    listed = score_listed_masks(inputs, output, scores.members[::2], held_out=held_out)
    np.testing.assert_allclose(stack_scores(listed), expected[::2], atol=1e-9)


@pytest.mark.parametrize(
    ("rows", "levels", "classes", "max_size"),
    [
        (9000, [3] * 11, 3, None),
        (70_000, [3] * 13, 3, 4),
        (5000, [12] * 6, 12, None),
        (3000, [2] * 70, 2, 2),
        (5000, [3, 3000, 2, 300, 17], 3, None),
        (5000, [3, 4, 2, 5], 2000, None),
    ],
)
def test_large_searches_match_on_some_masks(rows, levels, classes, max_size):
    inputs, output, held_out = simulate_data(rows, levels, classes)
    scores = score_masks(inputs, output, max_size)
    for i in np.linspace(0, len(scores.masks) - 1, 40, dtype=int):
        expected = compute_conditional_entropy(output, inputs[:, scores.masks[i]])
        assert scores.entropy[i] == pytest.approx(expected, abs=1e-10)
    with pytest.MonkeyPatch.context() as patch:
        planned = score_masks(inputs, output, max_size, held_out=held_out)
        patch.setattr(plan, "REFINE_ROW_NS", 1e-9)
        by_rows = score_masks(inputs, output, max_size, held_out=held_out)
    np.testing.assert_allclose(stack_scores(planned), stack_scores(by_rows), atol=1e-10)


def test_errors_are_precise_with_a_large_offset():
    inputs, output, held_out = simulate_data(60, [3, 2], 3)
    held_out = HeldOut(held_out.values + 1e6, held_out.is_held_out)
    scores = score_masks(inputs, output, held_out=held_out)
    expected = [compute_reference_scores(inputs, output, mask, held_out) for mask in scores.masks]
    np.testing.assert_allclose(stack_scores(scores), expected, atol=1e-8)


@pytest.mark.parametrize("scale", [-1, 7, 256, 10**17])
def test_scores_are_invariant_to_relabeling(scale):
    inputs, output, _ = simulate_data(200, [3, 30, 2], 3)
    relabeled = score_masks((inputs - 1) * scale, (output - 1) * scale)
    assert relabeled.entropy.tolist() == score_masks(inputs, output).entropy.tolist()


def test_lists_booleans_and_integral_floats_are_classes():
    scores = score_masks([[True, False], [False, False], [True, True]], [1.0, 2.0, 1.0])
    assert scores.entropy == pytest.approx([0, 2 / 3, 0])


def test_pandas_columns_of_mixed_types_are_classes():
    frame = pd.DataFrame({"a": [True, False, True], "b": pd.array([0, 0, 1], "Int64")})
    assert score_masks(frame, frame["a"]).entropy == pytest.approx([0, 2 / 3, 0])


def test_masks_with_equal_partitions_tie_exactly():
    inputs, output, _ = simulate_data(5000, [3, 50], 3)
    scores = score_masks(np.c_[inputs, -inputs], output)
    entropy = dict(zip(scores.masks, scores.entropy, strict=True))
    assert entropy[0, 1] == entropy[1, 2] == entropy[0, 1, 2, 3]


def test_scores_are_identical_for_any_thread_count(monkeypatch):
    inputs, output, held_out = simulate_data(4000, [3] * 10, 3)

    def run_search(_):
        return stack_scores(score_masks(inputs, output, held_out=held_out)).tobytes()

    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    expected = run_search(None)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(run_search, range(4))) == {expected}


def test_memory_scales_with_rows_not_cells():
    inputs, output, held_out = simulate_data(20_000, [10_000] * 6, 10_000)
    score_masks(inputs[:50], output[:50])  # compiles
    tracemalloc.start()
    scores = score_masks(inputs, output, held_out=held_out)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert scores.cells[-1] > 2**64
    assert scores.occupied[-1] == 20_000
    assert peak < 100e6


def test_exceeding_the_limit_suggests_a_feasible_max_size():
    with pytest.raises(FirError, match=r"limit of 5,000,000 masks.*max_size to 4 \(523,685 masks"):
        score_masks(np.zeros((10, 60), int), np.zeros(10, int))
    assert sum(count_masks(10, 60, 4)) == 523_685
    with pytest.raises(FirError, match=r"for 5,000,000 rows\. Set max_size to 3"):
        count_masks(5_000_000, 60, 4)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"inputs": [[0.5], [1.0]]}, "not an integer class"),
        ({"output": [0, np.nan]}, "missing"),
        ({"output": [0, 1, 2]}, "has 2 rows, but the output has 3"),
        ({"inputs": np.empty((2, 0))}, "no inputs"),
        ({"max_size": 0}, "at least 1"),
        ({"max_size": 1.5}, "must be an integer"),
        ({"held_out": HeldOut([0, np.nan], [0, 1])}, "finite"),
        ({"held_out": HeldOut([0, 1], [0, 0])}, "select some"),
    ],
)
def test_invalid_arguments_raise(overrides, message):
    with pytest.raises(FirError, match=message):
        score_masks(**{"inputs": [[0], [1]], "output": [0, 1]} | overrides)
