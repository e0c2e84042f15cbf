"""Score every mask of the candidate inputs up to some size, or a list of masks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import comb
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fir.arrays import FloatArray, IntArray
from fir.core.contingency import validate_count, validate_labels
from fir.core.kernels.by_rows import score_by_rows
from fir.core.kernels.by_table import score_by_table
from fir.core.kernels.digits import MaskSums, encode_digits
from fir.core.kernels.held_out import NO_SPLIT, Split, build_split
from fir.core.kernels.plan import Plan, plan_all_masks, plan_listed_masks
from fir.core.kernels.table_sums import get_fixed_point_scale
from fir.errors import FirError

Mask = tuple[int, ...]  # increasing column indices

MAX_MASKS = 5_000_000
MAX_MASKS_TIMES_ROWS = 500_000_000_000


@dataclass(frozen=True)
class HeldOut:
    values: ArrayLike  # (n,) the numeric target of the squared error
    is_held_out: ArrayLike  # (n,) booleans, or 0 and 1


@dataclass(frozen=True, eq=False)
class MaskScores:
    """One entry per mask, ordered by size and then lexicographically.

    `mse` and `log_loss` are means over the held-out rows. A cell predicts its training mean, or
    the overall one if it has no training rows. The log loss adds a pseudocount of 0.5 per class.
    """

    members: NDArray[np.int32]  # (masks, largest size): each mask's columns, padded with -1
    entropy: FloatArray  # plug-in H(output | mask), in bits
    size: IntArray
    cells: FloatArray  # K(M): the product of the columns' observed class counts
    occupied: IntArray
    mse: FloatArray | None = None
    log_loss: FloatArray | None = None  # in bits

    @cached_property
    def masks(self) -> list[Mask]:
        rows = zip(self.members.tolist(), self.size.tolist(), strict=True)
        return [tuple(row[:size]) for row, size in rows]

    def get_mask(self, index: int) -> Mask:
        return tuple(self.members[index, : self.size[index]].tolist())


def score_masks(
    inputs: ArrayLike,
    output: ArrayLike,
    max_size: int | None = None,
    *,
    held_out: HeldOut | None = None,
) -> MaskScores:
    """Score every non-empty mask of the input columns.

    Args:
        inputs: (n, d) integer classes, with any labels.
        output: (n,) integer classes.
        max_size: The most columns in a mask; d by default. Too many masks raise a `FirError`.
        held_out: A train/test split, for `mse` and `log_loss`.

    Returns:
        Each mask's columns, entropy and cell counts.
    """
    output = validate_labels(output, "output", ndim=1)
    inputs = validate_labels(inputs, "inputs", ndim=2, row_count=len(output))
    by_size = count_masks(len(output), inputs.shape[1], max_size)
    return _run_kernels(inputs, output, held_out, plan_all_masks, by_size)


def score_listed_masks(
    inputs: NDArray, output: NDArray, members: NDArray, *, held_out: HeldOut | None = None
) -> MaskScores:
    """Score the masks `members`, in order. Each row has increasing columns, padded with -1."""
    return _run_kernels(inputs, output, held_out, plan_listed_masks, members)


def _run_kernels(
    x: NDArray, y: NDArray, held_out: HeldOut | None, planner: Callable[..., Plan], masks: Any
) -> MaskScores:
    digits, levels = encode_digits(x, y)
    split = NO_SPLIT if held_out is None else _validate_split(held_out, len(y), digits.class_count)
    plan = planner(levels, masks, len(y), digits.class_count * split.part_count)
    members, size, cells = plan.masks
    sums = MaskSums._make(np.zeros(len(size), t) for t in (np.int64, np.int64, np.int64, float))
    score_by_table(plan, digits, split, sums)
    score_by_rows(plan, digits, split, sums)

    scale, mse, log_loss = get_fixed_point_scale(len(y)), None, None
    if held_out is not None:
        test_values = split.values[split.is_held_out.view(bool)]
        mse = np.maximum(np.square(test_values).sum() + sums.squared_error, 0) / len(test_values)
        log_loss = np.log2(digits.class_count) + sums.log_loss / (scale * len(test_values))
    entropy = sums.entropy / (scale * len(y))
    return MaskScores(members, entropy, size, cells, sums.occupied, mse, log_loss)


def resolve_max_size(column_count: int, max_size: int | None) -> int:
    return (
        column_count
        if max_size is None
        else min(validate_count(max_size, "max_size"), column_count)
    )


def find_max_size(column_count: int, mask_budget: float) -> int:
    """The largest mask size up to which there are at most `mask_budget` masks."""
    for size in range(1, column_count + 1):
        mask_budget -= comb(column_count, size)
        if mask_budget < 0:
            return size - 1
    return column_count


def count_masks(row_count: int, column_count: int, max_size: int | None = None) -> list[int]:
    """The number of masks of size 1, 2, ... Raises `FirError` if they exceed the limits."""
    if column_count == 0:
        raise FirError("There are no inputs to search.")
    max_size = resolve_max_size(column_count, max_size)
    limit = min(MAX_MASKS, MAX_MASKS_TIMES_ROWS // max(row_count, 1))
    feasible = find_max_size(column_count, limit)
    by_size = [comb(column_count, size) for size in range(1, min(max_size, feasible) + 1)]
    if max_size > feasible:
        hint = f"Set max_size to {feasible} ({sum(by_size):,} masks) or less, or use fewer inputs."
        raise FirError(
            f"Searching {column_count:,} inputs up to size {max_size:,} exceeds the limit of "
            f"{limit:,} masks for {row_count:,} rows. {hint if feasible else 'Use fewer inputs.'}"
        )
    return by_size


def _validate_split(held_out: HeldOut, row_count: int, class_count: int) -> Split:
    values, is_held_out = np.asarray(held_out.values, float), np.asarray(held_out.is_held_out, bool)
    if values.shape != (row_count,) or not np.isfinite(values).all():
        raise FirError(f"`values` must have one finite number for each of {row_count:,} rows.")
    if is_held_out.shape != (row_count,) or is_held_out.all() or not is_held_out.any():
        raise FirError(f"`is_held_out` must select some but not all of the {row_count:,} rows.")
    return build_split(values, is_held_out, class_count)
