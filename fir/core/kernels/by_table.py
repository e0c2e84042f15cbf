"""Scores masks by counting each block's contingency table once and marginalizing it.

Counts have the shape (parts, classes, cells) and sums (parts, cells); the parts are the training
and the held-out rows. The first column varies fastest, so most axes are summed over long slices.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fir.arrays import IntArray
from fir.core.kernels.digits import BASE, Digits, MaskSums
from fir.core.kernels.held_out import Split, Totals, allocate_totals, sum_held_out_errors
from fir.core.kernels.jit import Int, kernel, kernel_helper, run_in_chunks
from fir.core.kernels.plan import MAX_WIDTH, BlockRule, Masks, Plan, find_block
from fir.core.kernels.table_sums import fill_zeros, sum_axis, sum_nlogn

BATCH_ROWS = 2048  # their codes fit in the L1 cache


class _TableStack(NamedTuple):
    """The tables between a block and a mask. Each step retains or sums out one column."""

    tables: Totals
    counts_per_cell: int
    sums_per_cell: int
    column: IntArray  # of each step, and then -1
    is_retained: IntArray
    start: IntArray  # the offset, in cells, of the table before each step
    cell_count: IntArray
    block: NDArray[np.int32]  # scratch space, as are the next three
    codes: NDArray[np.uint32]
    cell_counts: NDArray[np.uint32]
    joint_counts: NDArray[np.uint32]


def score_by_table(plan: Plan, digits: Digits, split: Split, out: MaskSums) -> None:
    """Fill `out` for the masks that have a block."""
    capacity, offsets, part_count = plan.max_block_cells, plan.block_offsets, split.part_count
    per_cell = part_count * digits.class_count, part_count if part_count > 1 else 0

    def score_chunk(start: int, stop: int) -> None:
        tables = allocate_totals(2 * capacity * per_cell[0], 2 * capacity * per_cell[1])
        lengths = BATCH_ROWS, capacity * part_count, capacity * digits.class_count
        buffers = np.empty(MAX_WIDTH, np.int32), *(np.empty(n, np.uint32) for n in lengths)
        stack = _TableStack._make([tables, *per_cell, *np.full((4, MAX_WIDTH + 1), -1), *buffers])
        ids = plan.by_table[offsets[start] : offsets[stop]]
        _score_blocks(ids, plan.masks, plan.rule, digits, split, stack, out)

    run_in_chunks(score_chunk, len(offsets[1:]), plan.table_cost_ns)


@kernel
def _score_blocks(
    ids: NDArray,
    masks: Masks,
    rule: BlockRule,
    digits: Digits,
    split: Split,
    stack: _TableStack,
    out: MaskSums,
) -> None:
    for mask_id in ids:
        mask = masks.members[mask_id][: masks.size[mask_id]]
        width, cell_count = find_block(mask, rule, stack.block)
        is_new_block = False
        for step in range(width + 1):
            column = stack.block[width - 1 - step] if step < width else -1
            is_new_block |= column != stack.column[step]
            stack.column[step] = column
        if is_new_block:
            stack.start[0], stack.cell_count[0], stack.is_retained[0] = 0, cell_count, -1
            table = _get_table(stack, np.int64(0))
            _count_block(stack.column[:width], rule.levels, digits, split, stack.codes, table)
        _marginalize_block(mask, width, rule.levels, stack)
        _score_table(_get_table(stack, width), digits, split, stack, mask_id, out)


@kernel_helper
def _get_table(stack: _TableStack, step: Int) -> Totals:
    start, stop = stack.start[step], stack.start[step] + stack.cell_count[step]
    counts = stack.tables.counts[start * stack.counts_per_cell : stop * stack.counts_per_cell]
    sums = stack.tables.sums[start * stack.sums_per_cell : stop * stack.sums_per_cell]
    return Totals(counts, sums)


@kernel_helper
def _count_block(
    block: NDArray, levels: NDArray, digits: Digits, split: Split, buffer: NDArray, out: Totals
) -> None:
    row_count, counts, sums = digits.values.shape[1], out.counts, out.sums
    fill_zeros(counts)
    fill_zeros(sums)
    for start in range(0, row_count, BATCH_ROWS):
        codes, cell_count = buffer[: row_count - start], np.int64(1)
        fill_zeros(codes)
        for column in block:
            _add_column(codes, digits, column, start, cell_count)
            cell_count *= levels[column]
        if split.part_count > 1:
            is_held_out, values = split.is_held_out[start:], split.values[start:]
            for i in range(len(codes)):
                sums[np.uint32(codes[i] + is_held_out[i] * cell_count)] += values[i]
            _add_digit(codes, is_held_out, cell_count * digits.class_count)
        _add_column(codes, digits, len(levels), start, cell_count)
        for i in range(len(codes)):
            counts[codes[i]] += 1


@kernel_helper
def _add_column(codes: NDArray, digits: Digits, column: int, start: int, stride: Int) -> None:
    for digit in range(digits.offsets[column], digits.offsets[column + 1]):
        _add_digit(codes, digits.values[digit][start:], stride)
        stride *= BASE


@kernel_helper
def _add_digit(codes: NDArray, digit: NDArray, stride: Int) -> None:
    for i in range(len(codes)):
        codes[i] += digit[i] * np.uint32(stride)


@kernel_helper
def _marginalize_block(mask: NDArray, width: int, levels: NDArray, stack: _TableStack) -> None:
    """Sum out the columns that are not in `mask`, reusing the previous mask's steps."""
    member, inner, is_cached = 0, np.int64(1), True
    for step in range(width):
        length = levels[stack.column[step]]
        is_retained = member < len(mask) and mask[member] == stack.column[step]
        is_cached &= is_retained == stack.is_retained[step]
        stack.is_retained[step] = is_retained
        start, size = stack.start[step], stack.cell_count[step]
        if is_retained:
            stack.start[step + 1], stack.cell_count[step + 1] = start, size
            member, inner = member + 1, inner * length
        elif not is_cached:
            stack.start[step + 1], stack.cell_count[step + 1] = start + size, size // length
            source, target = _get_table(stack, step), _get_table(stack, step + 1)
            sum_axis(source.counts, length, inner, target.counts)
            sum_axis(source.sums, length, inner, target.sums)


@kernel_helper
def _score_table(
    table: Totals, digits: Digits, split: Split, stack: _TableStack, mask_id: int, out: MaskSums
) -> None:
    joint, pair_count = table.counts, len(table.counts) // split.part_count
    cell_count = pair_count // digits.class_count
    if split.part_count > 1:
        cells = Totals(stack.cell_counts[: cell_count * split.part_count], table.sums)
        sum_axis(joint, digits.class_count, cell_count, cells.counts)
        out.log_loss[mask_id], out.squared_error[mask_id] = sum_held_out_errors(cells, joint, split)
        joint = stack.joint_counts[:pair_count]
        sum_axis(table.counts, split.part_count, pair_count, joint)
    totals, occupied = stack.cell_counts[:cell_count], 0
    sum_axis(joint, digits.class_count, cell_count, totals)
    for i in range(cell_count):
        occupied += totals[i] > 0
    out.occupied[mask_id] = occupied
    out.entropy[mask_id] = sum_nlogn(totals, digits.nlogn) - sum_nlogn(joint, digits.nlogn)
