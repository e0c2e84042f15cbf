"""Held-out errors, from the counts and sums of the training rows and of the held-out rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fir.arrays import BoolArray, FloatArray, IntArray
from fir.core.kernels.jit import kernel_helper
from fir.core.kernels.table_sums import get_fixed_point_scale


class Split(NamedTuple):
    """A train/test split, with lookup tables for the log loss."""

    part_count: int  # 2, or 1 if no row is held out
    is_held_out: NDArray[np.uint8]  # (n,)
    values: FloatArray  # (n,), minus the training mean
    cell_log: IntArray  # added to a row's log loss; indexed by its cell's training count
    class_log: IntArray  # subtracted from it; indexed by its (cell, class) training count


class Totals(NamedTuple):
    """Flat tables of row counts and value sums. The first half is for the training rows."""

    counts: NDArray[np.uint32]
    sums: FloatArray


def allocate_totals(counts_length: int, sums_length: int) -> Totals:
    return Totals(np.empty(counts_length, np.uint32), np.empty(sums_length))


NO_SPLIT = Split(1, np.empty(0, np.uint8), np.empty(0), *np.empty((2, 0), np.int64))


def build_split(values: NDArray, is_held_out: BoolArray, class_count: int) -> Split:
    # P = (k + 1/2) / (n + q/2), so -log P = log q + log(1 + 2n/q) - log(1 + 2k).
    logs = np.log2(np.arange(1.0, 2 * len(values) + class_count + 1))
    logs *= get_fixed_point_scale(len(values))
    cell_log = (logs[class_count - 1 :: 2] - logs[class_count - 1]).astype(np.int64)
    centered = values - values.mean(where=~is_held_out)
    return Split(2, is_held_out.astype(np.uint8), centered, cell_log, logs[::2].astype(np.int64))


@kernel_helper
def sum_held_out_errors(cells: Totals, joint: NDArray, split: Split) -> tuple[int, float]:
    """Log loss and squared error, from `cells` and the `joint` counts of (cell, class) pairs.

    Both are relative to the empty mask, so a cell with no training rows contributes 0.
    """
    half, log_loss, squared_error = np.uint64(len(cells.counts) // 2), 0, 0.0
    for i in range(half):
        train_count, test_count = cells.counts[i], cells.counts[half + i]
        mean = cells.sums[i] / train_count if train_count else 0.0
        squared_error += mean * (test_count * mean - 2 * cells.sums[half + i])
        log_loss += test_count * split.cell_log[train_count]
    half = np.uint64(len(joint) // 2)
    for i in range(half):
        log_loss -= joint[half + i] * split.class_log[joint[i]]
    return log_loss, squared_error
