"""Chooses how each mask is scored: from the table of a block of columns, or row by row.

Counting a table takes a pass over the rows, and marginalizing it only a pass over the table, so one
count serves every mask within the block. Masks with sparse tables are scored row by row. The
estimated costs below set the thresholds; they affect only speed.
"""

from math import comb
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fir.arrays import FloatArray, IntArray
from fir.core.kernels.jit import kernel, kernel_helper

COUNT_ROW_NS = 0.8  # to count one row into a table
SCORE_ENTRY_NS = 0.25  # to marginalize and score one table entry
PADDING_ENTRY_NS = 0.8  # to process one entry of a table that is wider than any mask
REFINE_ROW_NS = 2.0  # to score one row of one mask without a table

MAX_ENTRIES = 2**24
MAX_WIDTH = 24  # the number of binary columns in a table of MAX_ENTRIES


class BlockRule(NamedTuple):
    """The parameters of `find_block`."""

    levels: IntArray  # (d,) each column's axis length
    group: IntArray  # (d,) a group is adjacent columns that are always counted together
    offsets: IntArray  # each group's first column, and then d
    max_size: int
    max_cells: int  # of any table
    padded_cells: int  # the limit for a table that is wider than any mask


class Masks(NamedTuple):
    """The masks of a search in result order. A mask's id is its index here."""

    members: NDArray[np.int32]  # (masks, max_size) each mask's columns, padded with -1
    size: IntArray
    cells: FloatArray


class Plan(NamedTuple):
    masks: Masks
    rule: BlockRule
    by_rows: IntArray  # mask ids in scoring order, as is `by_table`
    by_table: IntArray
    block_offsets: IntArray  # each block's first index in `by_table`, and then its length
    max_block_cells: int
    row_cost_ns: float
    table_cost_ns: float


def plan_all_masks(levels: IntArray, by_size: list[int], row_count: int, depth: int) -> Plan:
    """Plan `by_size[i]` masks of size i + 1, for tables with `depth` entries per cell."""
    rule = _choose_block_rule(levels, len(by_size), row_count, depth)
    size = np.repeat(np.arange(1, len(by_size) + 1), by_size)
    masks = Masks(np.full((len(size), len(by_size)), -1, np.int32), size, np.ones(len(size)))
    order, keys = np.empty((2, len(size)), np.int64)
    scratch = np.empty((2, len(by_size) + MAX_WIDTH), np.int32)
    max_cells = _list_masks(rule, levels, np.cumsum([0, *by_size]), scratch, masks, order, keys)
    by_rows, by_block = order[keys == 0], np.argsort(keys, kind="stable")
    by_block = by_block[keys[by_block] != 0]
    by_table = order[by_block]
    offsets = np.flatnonzero(np.diff(keys[by_block], prepend=0, append=0))
    row_cost, entries = (
        len(by_rows) * row_count * REFINE_ROW_NS,
        masks.cells[by_table].sum() * depth,
    )
    table_cost = len(offsets[1:]) * row_count * COUNT_ROW_NS + entries * SCORE_ENTRY_NS
    return Plan(masks, rule, by_rows, by_table, offsets, max_cells, row_cost, table_cost)


def plan_listed_masks(levels: IntArray, members: NDArray, row_count: int, depth: int) -> Plan:
    """Plan the masks `members` (masks, width), padded with -1. Each mask is one block."""
    size = np.count_nonzero(members >= 0, axis=1)
    cells = np.where(members >= 0, levels[members], 1).prod(axis=1, dtype=float)
    masks = Masks(np.ascontiguousarray(members, np.int32), size, cells)
    axes, columns = np.maximum(levels, 2), np.arange(len(levels) + 1)
    rule = BlockRule(axes, columns[:-1], columns, 0, _get_max_cells(row_count, depth), 0)
    block_cells = np.where(members >= 0, axes[members], 1).prod(axis=1, dtype=float)
    order = np.lexsort(members.T[::-1])
    has_table = block_cells[order] <= rule.max_cells
    by_rows, by_table = order[~has_table], order[has_table]
    offsets, max_cells = np.arange(len(by_table) + 1), int(block_cells[by_table].max(initial=0))
    costs = len(by_rows) * row_count * REFINE_ROW_NS, len(by_table) * row_count * COUNT_ROW_NS
    return Plan(masks, rule, by_rows, by_table, offsets, max_cells, *costs)


def _get_max_cells(row_count: int, depth: int) -> int:
    """The largest cell count for which a table is faster than scoring row by row."""
    return int(min(row_count * REFINE_ROW_NS / SCORE_ENTRY_NS, MAX_ENTRIES) / depth)


def _choose_block_rule(levels: IntArray, max_size: int, row_count: int, depth: int) -> BlockRule:
    max_cells, counting_ns = _get_max_cells(row_count, depth), row_count * COUNT_ROW_NS
    padded_cells = int(min(counting_ns / PADDING_ENTRY_NS / 2, MAX_ENTRIES / 8) / depth)
    levels = np.maximum(levels, 2)  # so that summing out an axis at least halves a table
    column_count, median = len(levels), sorted(levels.tolist())[len(levels) // 2]
    block_cells = {w: median ** min(column_count, w * max_size) for w in range(1, MAX_WIDTH + 1)}

    def estimate_cost(width: int) -> float:
        block_count = comb(-(-column_count // width), max_size) or 1
        return block_count * (counting_ns + block_cells[width] * depth * PADDING_ENTRY_NS)

    # Wider groups mean fewer tables to count, but larger ones.
    widths = [width for width, cells in block_cells.items() if cells <= max_cells]
    width = min(widths, key=estimate_cost, default=1)
    if width > 1:
        padded_cells = max(padded_cells, block_cells[width])
    offsets, group, cells = [0], [], 1
    for column, length in enumerate(levels.tolist()):
        cells *= length
        if column and (width == 1 or cells > median**width):
            offsets.append(column)
            cells = length
        group.append(len(offsets) - 1)
    offsets.append(column_count)
    return BlockRule(levels, np.array(group), np.array(offsets), max_size, max_cells, padded_cells)


@kernel
def _list_masks(
    rule: BlockRule,
    levels: NDArray,
    next_ids: NDArray,
    scratch: NDArray,
    masks: Masks,
    order: NDArray,
    keys: NDArray,
) -> int:
    """Fill `masks`, starting each size at its id in `next_ids`. Returns the most cells of a block.

    `order` receives the ids in depth-first post-order, so that consecutive masks share most of
    their work. In that order, `keys` receives a hash of each mask's block, or 0 for none.
    """
    mask, block = scratch[0], scratch[1]
    size = next_column = max_cells = 0
    for step in range(len(order)):
        while size < rule.max_size and next_column < len(levels):
            mask[size] = next_column
            size, next_column = size + 1, next_column + 1
        mask_id = order[step] = next_ids[size - 1]
        next_ids[size - 1] += 1
        for i in range(size):
            masks.members[mask_id, i] = mask[i]
            masks.cells[mask_id] *= levels[mask[i]]
        width, cells = find_block(mask[:size], rule, block)
        keys[step], max_cells = 0, cells if cells > max_cells else max_cells
        for i in range(width):
            keys[step] = (keys[step] * 0x5851F42D4C957F2D + 2 * block[i]) | 1
        size -= 1
        next_column = mask[size] + 1
    return max_cells


@kernel_helper
def find_block(mask: NDArray, rule: BlockRule, block: NDArray) -> tuple[int, int]:
    """Write the columns of the mask's block to `block`, descending. Returns its width and cells.

    The block is the mask's groups, padded with the last groups up to the limits of `rule`, so that
    many masks share it. A mask that is too large for a table has width 0.
    """
    width, cells = 0, 1
    for i in range(len(mask)):
        if i == 0 or rule.group[mask[i]] != rule.group[mask[i - 1]]:
            width, cells = _add_group(width, cells, rule.group[mask[i]], rule)
            if cells > rule.max_cells:
                return 0, 0
    index, i, group, is_padding = 0, len(mask) - 1, len(rule.offsets) - 2, True
    while group >= 0:
        is_in_mask = False
        while i >= 0 and rule.group[mask[i]] == group:
            is_in_mask, i = True, i - 1
        if not is_in_mask:
            new_width, new_cells = _add_group(width, cells, group, rule)
            limit = rule.max_cells if new_width <= rule.max_size else rule.padded_cells
            is_padding = new_cells <= limit
            if is_padding:
                width, cells = new_width, new_cells
        if is_in_mask or is_padding:
            for column in range(rule.offsets[group + 1] - 1, rule.offsets[group] - 1, -1):
                block[index] = column
                index += 1
        group = group - 1 if is_padding else rule.group[mask[i]] if i >= 0 else -1
    return width, cells


@kernel_helper
def _add_group(width: int, cells: int, group: int, rule: BlockRule) -> tuple[int, int]:
    for column in range(rule.offsets[group], rule.offsets[group + 1]):
        width, cells = width + 1, cells * rule.levels[column]
    return width, cells
