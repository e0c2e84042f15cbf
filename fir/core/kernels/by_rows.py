"""Scores masks by partition refinement, one digit at a time, numbering only occupied cells.

A row in a singleton cell contributes 0 to every later sum and is dropped; the others are "active".
So the work shrinks as masks grow, and memory is O(rows) whatever the number of possible cells.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fir.arrays import IntArray
from fir.core.kernels.digits import BASE, Digits, MaskSums
from fir.core.kernels.held_out import Split, Totals, allocate_totals, sum_held_out_errors
from fir.core.kernels.jit import Int, kernel, kernel_helper, run_in_chunks
from fir.core.kernels.plan import Masks, Plan
from fir.core.kernels.table_sums import fill_zeros, sum_nlogn


class _PartitionStack(NamedTuple):
    """One partition per digit of a mask and of the output. Step 0 has all rows in one cell."""

    rows: NDArray[np.uint32]  # (steps, n) the active rows
    codes: NDArray[np.uint32]  # (steps, n) their cells
    digit: IntArray  # the digit by which each step refines the previous one
    row_count: IntArray  # of active rows
    cell_count: IntArray  # of cells with active rows
    nlogn: IntArray
    counts: NDArray[np.uint32]  # scratch space, as are the next two
    cell_totals: Totals
    joint_totals: Totals


def score_by_rows(plan: Plan, digits: Digits, split: Split, out: MaskSums) -> None:
    """Fill `out` for the masks that have no block."""
    n = digits.values.shape[1]
    step_count = 1 + sum(sorted(np.diff(digits.offsets))[-plan.masks.members.shape[1] - 1 :])
    capacity = len(split.values) // 2 * split.part_count  # at most n / 2 cells have two rows

    def score_chunk(start: int, stop: int) -> None:
        rows, codes = np.empty((2, step_count, n), np.uint32)
        digit, row_count, cell_count, nlogn = np.full((4, step_count + 1), -1)
        rows[0], codes[0], row_count[0], cell_count[0] = np.arange(n), 0, n, 1
        counts = np.empty(BASE * (n // 2 + 1), np.uint32)
        totals = allocate_totals(capacity, capacity), allocate_totals(capacity, 0)
        stack = _PartitionStack(rows, codes, digit, row_count, cell_count, nlogn, counts, *totals)
        _score_partitions(plan.by_rows[start:stop], plan.masks, digits, split, stack, out)

    run_in_chunks(score_chunk, len(plan.by_rows), plan.row_cost_ns)


@kernel
def _score_partitions(
    ids: NDArray, masks: Masks, digits: Digits, split: Split, stack: _PartitionStack, out: MaskSums
) -> None:
    n, output = digits.values.shape[1], len(digits.offsets) - 2
    for mask_id in ids:
        step: Int = np.int64(0)
        for column in masks.members[mask_id][: masks.size[mask_id]]:
            step = _refine_by_column(np.int64(column), step, digits, stack)
        joint_step = _refine_by_column(output, step, digits, stack)
        out.entropy[mask_id] = stack.nlogn[step] - stack.nlogn[joint_step]
        out.occupied[mask_id] = stack.cell_count[step] + n - stack.row_count[step]
        if split.part_count > 1:
            cells = _accumulate_totals(stack, step, split, stack.cell_totals)
            joint = _accumulate_totals(stack, joint_step, split, stack.joint_totals)
            errors = sum_held_out_errors(cells, joint.counts, split)
            out.log_loss[mask_id], out.squared_error[mask_id] = errors


@kernel_helper
def _refine_by_column(column: Int, step: Int, digits: Digits, stack: _PartitionStack) -> Int:
    """Refine by each digit of `column`, reusing the previous mask's steps. Returns the new step."""
    for digit in range(digits.offsets[column], digits.offsets[column + 1]):
        step += 1
        if stack.digit[step] != digit:
            stack.digit[step], stack.digit[step + 1] = digit, -1
            _refine_by_digit(step, digits, stack)
    return step


@kernel_helper
def _refine_by_digit(step: Int, digits: Digits, stack: _PartitionStack) -> None:
    rows, codes = stack.rows[step - 1][: stack.row_count[step - 1]], stack.codes[step - 1]
    new_rows, new_codes = stack.rows[step], stack.codes[step]
    values, base = digits.values[stack.digit[step]], digits.bases[stack.digit[step]]
    counts, cell_count, row_count = stack.counts[: stack.cell_count[step - 1] * base], 0, 0
    fill_zeros(counts)
    for i in range(len(rows)):
        code = new_codes[i] = np.uint32(codes[i] * base + values[rows[i]])
        counts[code] += 1
    stack.nlogn[step] = sum_nlogn(counts, digits.nlogn)
    for i in range(len(counts)):  # number the cells with several rows from 1; the others get 0
        is_active = counts[i] > 1
        cell_count += is_active
        counts[i] = cell_count * is_active
    for i in range(len(rows)):
        code = counts[new_codes[i]]
        new_rows[np.uint64(row_count)], new_codes[np.uint64(row_count)] = rows[i], code - 1
        row_count += code > 0
    stack.cell_count[step], stack.row_count[step] = cell_count, row_count


@kernel_helper
def _accumulate_totals(stack: _PartitionStack, step: Int, split: Split, buffer: Totals) -> Totals:
    rows, codes, cell_count = stack.rows[step], stack.codes[step], stack.cell_count[step]
    length = cell_count * split.part_count
    counts, sums = buffer.counts[:length], buffer.sums[:length]
    fill_zeros(counts)
    fill_zeros(sums)
    for i in range(stack.row_count[step]):
        entry = np.uint64(split.is_held_out[rows[i]] * cell_count + codes[i])
        counts[entry] += 1
        if len(sums):
            sums[entry] += split.values[rows[i]]
    return Totals(counts, sums)
