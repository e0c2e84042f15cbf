"""Cells, the combinations of classes that rows fall into, and the conditional entropy in them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fir.arrays import IntArray
from fir.errors import FirError

MAX_SPAN_PER_ROW = 4  # labels with a wider range are renumbered by sorting, not by lookup table


def validate_labels(
    values: ArrayLike, name: str, *, ndim: int, row_count: int | None = None
) -> NDArray:
    """`values` as integer classes of shape (rows,) or (rows, columns). Errors cite `name`."""
    labels = np.asarray(values)
    if labels.dtype == object:  # as from nullable or mixed pandas columns
        labels = np.array(labels.tolist())
    if labels.ndim != ndim:
        shape = "(rows,)" if ndim == 1 else "(rows, columns)"
        raise FirError(f"`{name}` must have the shape {shape}, not {labels.shape}.")
    if len(labels) == 0:
        raise FirError(f"`{name}` has no rows.")
    if row_count is not None and len(labels) != row_count:
        raise FirError(f"`{name}` has {len(labels):,} rows, but the output has {row_count:,}.")
    if labels.dtype.kind in "iu":
        return labels
    if labels.dtype.kind == "b" or labels.size == 0:
        return labels.astype(np.uint8)
    hint = "Discretize the values first, or use fir.fit, which does."
    if labels.dtype.kind != "f":
        raise FirError(f"`{name}` must contain integer classes, not {labels.dtype} values.", hint)
    is_integer = (np.abs(labels) <= np.float64(2**53)) & (labels == np.floor(labels))
    if not is_integer.all():
        index = np.argwhere(~is_integer)[0]
        value, element = labels[tuple(index)], f"`{name}`{index.tolist()}"
        if np.isnan(value):
            raise FirError(f"{element} is missing (NaN). Drop incomplete rows, or use fir.fit.")
        raise FirError(f"{element} is {value}, which is not an integer class.", hint)
    return labels.astype(np.int64)


def validate_count(value: object, name: str, minimum: int = 1) -> int:
    if not isinstance(value, int | np.integer) or value < minimum:
        raise FirError(f"`{name}` must be an integer of at least {minimum}, not {value!r}.")
    return int(value)


def renumber_labels(labels: NDArray) -> tuple[IntArray, int]:
    """Map integer labels to 0, 1, ..., preserving order. Also returns the distinct count."""
    codes, span = _shift_to_zero(labels)
    if span <= 16 and len(np.unique(codes[:: len(codes) // 256 + 1])) == span:
        return codes, span  # fast path: a sample already contains every label in the range
    is_used = np.zeros(span, bool)
    is_used[codes] = True
    distinct_count = int(np.count_nonzero(is_used))
    return (codes if distinct_count == span else (np.cumsum(is_used) - 1)[codes]), distinct_count


def _shift_to_zero(labels: NDArray) -> tuple[IntArray, int]:
    """Order-preserving codes that start at 0, and an upper bound on them."""
    low = labels.min()
    span = int(labels.max()) - int(low) + 1
    if span > MAX_SPAN_PER_ROW * len(labels):
        distinct, codes = np.unique(labels, return_inverse=True)
        return codes, len(distinct)
    return np.subtract(labels, low, dtype=np.int64, casting="unsafe"), span


def encode_cells(classes: ArrayLike) -> tuple[IntArray, int]:
    """Each row's cell of `classes` (n, k), in lexicographic order, and the occupied cell count."""
    classes = validate_labels(classes, "classes", ndim=2)
    codes, span = np.zeros(len(classes), np.int64), 1
    for column in classes.T:
        digits, base = _shift_to_zero(column)
        if span * base > MAX_SPAN_PER_ROW * len(classes):  # prevents overflow
            codes, span = renumber_labels(codes)
        codes *= base
        codes += digits
        span *= base
    return renumber_labels(codes)


def compute_conditional_entropy(output: ArrayLike, inputs: ArrayLike) -> float:
    """Plug-in H(output | inputs) in bits, for classes of shape (n,) and (n, k); k may be 0."""
    output = validate_labels(output, "output", ndim=1)
    cells, _ = encode_cells(validate_labels(inputs, "inputs", ndim=2, row_count=len(output)))
    digits, base = renumber_labels(output)
    joint, _ = renumber_labels(cells * base + digits)
    totals, counts = np.bincount(cells), np.bincount(joint)
    return float(totals @ np.log2(totals) - counts @ np.log2(counts)) / len(output)
