"""The input and output formats of the mask-scoring kernels."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fir.arrays import FloatArray, IntArray
from fir.core.contingency import renumber_labels
from fir.core.kernels.jit import kernel, run_in_chunks
from fir.core.kernels.table_sums import build_nlogn_table, fill_zeros

BASE = 16


class Digits(NamedTuple):
    """The input columns and then the output. A column with many classes has several digits, so
    one dtype serves all data and no digit multiplies the cell count by more than `BASE`."""

    values: NDArray[np.uint8]  # (digits, n), least significant first
    bases: IntArray  # (digits,) the number of distinct values
    offsets: IntArray  # each column's first digit, and then the digit count
    class_count: int  # of the output
    nlogn: IntArray


class MaskSums(NamedTuple):
    """Sums over the rows, one entry per mask. Logarithms are in fixed point."""

    entropy: IntArray
    occupied: IntArray
    log_loss: IntArray  # minus that of the uniform distribution
    squared_error: FloatArray  # minus that of the training mean


def encode_digits(inputs: NDArray, output: NDArray) -> tuple[Digits, IntArray]:
    """Encode integer labels as digits. Also returns each input's class count."""
    digits, bases, offsets, levels = [], [], [0], []
    for codes, span in chain(_renumber_columns(inputs), [renumber_labels(output)]):
        levels.append(span)
        while span > BASE:
            codes, digit = np.divmod(codes, BASE)
            digits.append(digit.astype(np.uint8))
            bases.append(BASE)
            span = -(-span // BASE)
        digits.append(codes.astype(np.uint8, copy=False))
        bases.append(span)
        offsets.append(len(digits))
    nlogn = build_nlogn_table(len(output))
    encoded = Digits(np.array(digits), np.array(bases), np.array(offsets), levels[-1], nlogn)
    return encoded, np.array(levels[:-1])


def _renumber_columns(inputs: NDArray) -> Iterable[tuple[NDArray, int]]:
    """Renumber each column, with a fast path for labels that span at most 256 values."""
    columns, levels = np.empty(inputs.T.shape, np.uint8), np.zeros(inputs.shape[1], np.int64)
    extremes: list[int] = []

    def transpose_rows(start: int, stop: int) -> None:
        rows = inputs[start:stop]
        extremes.extend([int(rows.min()), int(rows.max())])
        columns[:, start:stop] = rows.astype(np.uint8, copy=False).T

    def renumber_chunk(start: int, stop: int) -> None:
        _renumber_bytes(columns[start:stop], np.empty(256, np.uint8), levels[start:stop])

    run_in_chunks(transpose_rows, len(inputs), 2.0 * inputs.size)
    if max(extremes) - min(extremes) > 255:
        return map(renumber_labels, inputs.T)
    run_in_chunks(renumber_chunk, len(columns), 0.5 * inputs.size)
    return zip(columns, levels.tolist(), strict=True)


@kernel
def _renumber_bytes(columns: NDArray, lookup: NDArray, levels: NDArray) -> None:
    for j in range(len(columns)):
        labels = columns[j]
        fill_zeros(lookup)
        for i in range(len(labels)):
            lookup[labels[i]] = 1
        for label in range(len(lookup)):
            lookup[label], levels[j] = levels[j], levels[j] + lookup[label]
        for i in range(len(labels)):
            labels[i] = lookup[labels[i]]
