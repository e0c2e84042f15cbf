import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from fir.core.contingency import compute_conditional_entropy, encode_cells
from fir.errors import FirError

any_integers = arrays.integer_dtypes() | arrays.unsigned_integer_dtypes()


@given(arrays.arrays(any_integers, st.tuples(st.integers(1, 80), st.integers(1, 5))))
def test_codes_number_the_distinct_rows_in_order(classes):
    rows = [tuple(row) for row in classes.tolist()]
    distinct = sorted(set(rows))
    codes, occupied_count = encode_cells(classes)
    assert occupied_count == len(distinct)
    assert codes.tolist() == [distinct.index(row) for row in rows]


def test_labels_may_span_their_dtype_range():
    codes, _ = encode_cells(np.tile(np.array([127, -128, 0], np.int8), 100)[:, None])
    assert codes[:3].tolist() == [2, 0, 1]


def test_codes_do_not_overflow_with_200_columns():
    assert encode_cells(np.eye(200, dtype=int))[1] == 200


def test_entropy_matches_known_values():
    output = [0, 1, 0, 0]
    assert compute_conditional_entropy(output, [[5], [5], [-1], [-1]]) == pytest.approx(0.5)
    assert compute_conditional_entropy(output, np.empty((4, 0))) == pytest.approx(
        0.811278, abs=1e-6
    )


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ([[0.0], [1.5]], r"`inputs`\[1, 0\] is 1.5, which is not an integer class"),
        ([[0.0], [np.inf]], "not an integer class"),
        ([[np.nan], [1.0]], r"`inputs`\[0, 0\] is missing"),
        ([["a"], ["b"]], "must contain integer classes"),
        ([0, 1], r"shape \(rows, columns\), not \(2,\)"),
        ([[0]], "has 1 rows, but the output has 2"),
        (np.empty((0, 1), int), "no rows"),
    ],
)
def test_invalid_classes_raise(classes, message):
    with pytest.raises(FirError, match=message):
        compute_conditional_entropy([0, 1], classes)


@pytest.mark.slow
def test_importing_cells_does_not_load_numba():
    code = "import sys, fir.core.contingency; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
