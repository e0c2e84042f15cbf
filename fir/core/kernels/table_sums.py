"""Sums over flat contingency tables.

N x H(Y | X) is the sum of n log n over the counts of X, minus that over the counts of (X, Y). The
terms are fixed-point integers, so sums are exact in any order and equal partitions tie exactly.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fir.arrays import IntArray
from fir.core.kernels.jit import Int, kernel_helper

SEGMENT_SIZE = 192  # entries; a multiple of the vector width that fits in a byte


def get_fixed_point_scale(row_count: int) -> float:
    """The fixed-point value of one bit: the largest for which no sum over the rows overflows."""
    return 2.0 ** (62 - (row_count * (row_count.bit_length() + 2)).bit_length())


@lru_cache(1)
def build_nlogn_table(row_count: int) -> IntArray:
    """n log2 n in fixed point, for n from 0 to `row_count`."""
    n = np.arange(row_count + 1.0)
    table = np.log2(n, out=np.zeros(row_count + 1), where=n > 0)
    table *= n
    table *= get_fixed_point_scale(row_count)
    return table.astype(np.int64)


@kernel_helper
def fill_zeros(table: NDArray) -> None:
    for i in range(len(table)):
        table[i] = 0


@kernel_helper
def sum_axis(table: NDArray, levels: Int, inner: Int, out: NDArray) -> None:
    """Sum a table of shape (outer, levels, inner) over its middle axis, into (outer, inner)."""
    outer, width, stride = np.uint64(len(out) // inner), np.uint64(inner), np.uint64(levels * inner)
    if levels == 3 and inner > 2:  # tertiles are the usual case, and one pass is twice as fast
        for o in range(outer):
            for i in range(width):
                j = o * stride + i
                out[o * width + i] = table[j] + table[j + width] + table[j + width + width]
        return
    fill_zeros(out)
    if inner < 8:  # too short to vectorize, so the outer axis is the inner loop
        for source in range(stride):
            target = source % width
            for o in range(outer):
                out[o * width + target] += table[o * stride + source]
    else:
        for o in range(outer):
            for level in range(np.uint64(levels)):
                for i in range(width):
                    out[o * width + i] += table[o * stride + level * width + i]


@kernel_helper
def sum_nlogn(counts: NDArray, nlogn: NDArray) -> int:
    """Sum n log n over `counts`. In a sparse table most segments have only counts under 8, whose
    histogram vector shifts accumulate in the bytes of one uint64, faster than any lookup."""
    is_sparse = 2 * len(counts) > len(nlogn)
    total, stop = 0, len(counts) // SEGMENT_SIZE * SEGMENT_SIZE if is_sparse else 0
    for start in range(0, stop, SEGMENT_SIZE):
        segment, histogram, bits = counts[start : start + SEGMENT_SIZE], np.uint64(0), np.uint32(0)
        for i in range(SEGMENT_SIZE):
            histogram += np.uint64(1) << np.uint64(8 * (segment[i] & 7))
            bits = np.uint32(bits | segment[i])
        if bits < 8:
            for n in range(2, 8):
                total += nlogn[n] * np.int64(histogram >> np.uint64(8 * n) & np.uint64(255))
        else:
            total += _sum_by_lookup(segment, nlogn)
    return total + _sum_by_lookup(counts[stop:], nlogn)


@kernel_helper
def _sum_by_lookup(counts: NDArray, nlogn: NDArray) -> int:
    sum_a = sum_b = 0  # two accumulators, for instruction-level parallelism
    for i in range(len(counts) // 4):
        sum_a += nlogn[counts[4 * i]] + nlogn[counts[4 * i + 1]]
        sum_b += nlogn[counts[4 * i + 2]] + nlogn[counts[4 * i + 3]]
        if sum_a < 0:  # never true, but it keeps the compiler from using slower vector gathers
            break
    for n in counts[len(counts) // 4 * 4 :]:
        sum_a += nlogn[n]
    return sum_a + sum_b
