"""Score every mask of a design under every criterion, as one tidy frame."""

import numpy as np
import polars as pl

from fir.arrays import FloatArray
from fir.core import criteria, theory
from fir.core.contingency import renumber_labels
from fir.core.mask_entropy import HeldOut, MaskScores, score_listed_masks, score_masks
from fir.core.mask_search import SearchResult
from fir.errors import FirError
from fir.io.frames import validate_names
from fir.panel.design import Design
from fir.panel.folds import Folds

CRITERIA = ("bic", "mse", "entropy", "miller_madow", "miller_madow_paper", "log_loss")
_MAX_MAGNITUDE = 1e140  # a sum of squares overflows above this, and underflows below its inverse


def build_mask_table(design: Design, scores: MaskScores) -> pl.DataFrame:
    """A row per mask: mask, size, cells, occupied, and the in-sample criteria."""
    row_count, class_count = design.row_count, renumber_labels(design.output)[1]
    members = pl.Series(design.candidates).gather(scores.members[scores.members >= 0])
    sizes, counts = np.unique(scores.size, return_counts=True)
    starts = np.cumsum(sizes * counts) - sizes * counts
    masks = [
        members.slice(int(start), int(size * mask_count)).reshape((mask_count, size)).arr.to_list()
        for start, size, mask_count in zip(starts, sizes, counts, strict=True)
    ]
    return pl.DataFrame({"mask": pl.concat(masks)}).with_columns(
        size=scores.size.astype(np.int64),
        cells=scores.cells,
        occupied=scores.occupied.astype(np.int64),
        entropy=np.maximum(scores.entropy, 0),
        miller_madow=criteria.compute_miller_madow(scores, row_count, class_count),
        miller_madow_paper=criteria.compute_miller_madow_paper(scores, row_count),
        bic=criteria.compute_bic(scores, row_count, class_count),
    )


def cross_validate_masks(
    design: Design, folds: Folds, search: SearchResult, log: bool
) -> pl.DataFrame:
    """Each mask's pooled mse (null for an output with no mean) and log_loss.

    Class edges are refitted to the training rows of each fold.
    """
    values, layout = transform_output(design, log), design.layout
    totals, holdout_count = np.zeros((2, 1)), 0
    for train, test in folds.get_splits():
        codings, output = layout.fit_codings(design.numbers, design.target, np.flatnonzero(train))
        is_used = train | test
        used_count = np.count_nonzero(is_used)
        # In a single series the used rows are a prefix, and a slice avoids a copy.
        rows = slice(used_count) if is_used[:used_count].all() else np.flatnonzero(is_used)
        x = layout.encode({name: column[rows] for name, column in design.numbers.items()}, codings)
        y = output.encode(design.target[rows])
        split = HeldOut(np.zeros(len(y)) if values is None else values[rows], test[rows])
        if search.used_beam_search:
            scores = score_listed_masks(x, y, search.scores.members, held_out=split)
        else:
            scores = score_masks(x, y, search.exhaustive_size, held_out=split)
        totals = totals + np.array([scores.mse, scores.log_loss]) * test.sum()
        holdout_count += int(test.sum())
    errors = pl.DataFrame({"mse": totals[0] / holdout_count, "log_loss": totals[1] / holdout_count})
    return errors.with_columns(mse=pl.lit(None, pl.Float64)) if values is None else errors


def transform_output(design: Design, log: bool) -> FloatArray | None:
    """The output, or its log if `log`, as used for means and MSE. None if it has no mean."""
    values, name = design.values, design.output_name
    if log:
        if values is None or values.min() <= 0:
            raise FirError(f"Errors on the log scale need {name!r} to be above 0 in every row.")
        return np.log(values)
    if values is not None and not 1 / _MAX_MAGNITUDE < (peak := abs(values).max()) < _MAX_MAGNITUDE:
        raise FirError(
            f"The output {name!r} reaches {peak:.3g}, and errors of that size cannot be "
            "squared. Give it in other units."
        )
    return values


def find_best_row(masks: pl.DataFrame, criterion: str) -> int:
    """The index in `masks` of the best mask by `criterion`. Ties go to the smaller mask."""
    validate_names([criterion], CRITERIA, "criterion")
    if masks[criterion].has_nulls():
        raise FirError("This output has no mean, and so no MSE. Rank by log_loss instead.")
    return criteria.find_minimum(masks[criterion].to_numpy())


def tabulate_excess_risk(masks: pl.DataFrame, folds: Folds, true_index: int) -> pl.DataFrame:
    """Theorem 2's excess risk and the observed one, taking row `true_index` as the true mask.

    A row per larger size: the superset of that mask with the lowest entropy. `predicted` is null
    if a fold has fewer training rows than the mask has cells.
    """
    true = masks.row(true_index, named=True)
    train, test = np.array([(a.sum(), b.sum()) for a, b in folds.get_splits()]).T
    row_count = test.sum() / (test / train).sum()  # harmonic mean: risk scales with 1 / rows
    is_superset = pl.all_horizontal(pl.col("mask").list.contains(name) for name in true["mask"])
    larger = masks.filter(is_superset, pl.col("size") > true["size"], pl.col("mse").is_not_null())
    rows = []
    for group in larger.partition_by("size", maintain_order=True):
        best = group.row(find_best_row(group, "entropy"), named=True)
        lambda_ = theory.sparsity(float(train.min()), best["cells"])
        variance = true["mse"] / (1 + true["cells"] / row_count)  # eq. 16
        risk = theory.excess_risk(variance, row_count, best["cells"], true["cells"])
        risks = risk if lambda_ >= 1 else None, best["mse"] - true["mse"]
        rows.append((best["mask"], best["size"], best["cells"], lambda_, lambda_ >= 1, *risks))
    schema = {"mask": list[str], "size": int, "cells": float, "lambda": float, "applies": bool}
    return pl.DataFrame(rows, schema | {"predicted": float, "observed": float}, orient="row")
