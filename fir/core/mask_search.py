"""Mask search within a time budget: exhaustive up to some size, then by beam search."""

import logging
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fir.core.contingency import compute_conditional_entropy, renumber_labels
from fir.core.criteria import compute_bic, find_minimum
from fir.core.mask_entropy import (
    Mask,
    MaskScores,
    find_max_size,
    resolve_max_size,
    score_listed_masks,
    score_masks,
)

BEAM_WIDTH = 10  # masks of each size that are extended
REPORTED_COUNT = 50  # masks of each size and criterion that a beam search reports
MAX_EXTRA_SIZES = 2  # sizes searched beyond the one with the best BIC


@dataclass(frozen=True, eq=False)
class SearchResult:
    scores: MaskScores
    exhaustive_size: int  # every mask up to this size was scored
    scored_count: int  # the number of masks evaluated
    used_beam_search: (
        bool  # after a beam search, `scores` has the single inputs and each size's best masks
    )

    def include_mask(
        self, mask: Mask, inputs: NDArray, output: NDArray
    ) -> tuple[SearchResult, int]:
        """This result with `mask` added if a beam search omitted it, and the index of `mask`."""
        matches = np.flatnonzero(self.scores.size == len(mask))
        if len(matches):
            matches = matches[(self.scores.members[matches, : len(mask)] == mask).all(axis=1)]
        if len(matches):
            return self, int(matches[0])
        scores = _score_sorted(inputs, output, [*self.scores.masks, mask])
        return replace(self, scores=scores), scores.masks.index(mask)


def search_masks(inputs: NDArray, output: NDArray, max_size: int | None = None) -> SearchResult:
    """Score the masks of `inputs` (n, d) for `output` (n,), both integer classes."""
    n, d = inputs.shape
    # An explicit `max_size` implies an exhaustive search, so it gets a larger budget of masks.
    budget = max(4_095, min(65_535, 2e8 / n)) if max_size is None else min(5e6, 2e10 / n)
    max_size = resolve_max_size(d, max_size)
    if max_size <= max(find_max_size(d, budget), 1):
        if max_size > find_max_size(d, max(4_095, 5e8 / n)):
            logging.getLogger("fir").warning("This search takes a while. A lower cap is quicker.")
        scores = score_masks(inputs, output, max_size)
        return SearchResult(scores, max_size, len(scores.size), False)
    # A pure interaction is invisible in smaller masks, so pairs and triples get larger budgets.
    exhaustive_size = max(
        find_max_size(d, min(50_000, 1e9 / n)),
        min(3, find_max_size(d, min(1e6, 1e10 / n))),
        min(2, find_max_size(d, min(5e6, 1e11 / n))),
        1,
    )
    return _search_beam(inputs, output, min(exhaustive_size, max_size), max_size)


def _search_beam(
    inputs: NDArray, output: NDArray, exhaustive_size: int, max_size: int
) -> SearchResult:
    class_count, singletons = renumber_labels(output)[1], [(j,) for j in range(inputs.shape[1])]
    ranked: dict[int, list[Mask]] = {}
    reported: set[Mask] = set(singletons)
    min_bic: list[float] = []  # by size, from 1

    def record_best(scores: MaskScores) -> None:
        criterion = compute_bic(scores, len(output), class_count)
        for size in np.unique(scores.size).tolist():
            ids = np.flatnonzero(scores.size == size)
            ranked[size] = _select_best(scores, ids, criterion[ids], REPORTED_COUNT)
            by_entropy = _select_best(scores, ids, scores.entropy[ids], REPORTED_COUNT)
            reported.update(ranked[size], by_entropy)
            min_bic.append(criterion[ids].min())

    initial = score_masks(inputs, output, exhaustive_size)
    record_best(initial)
    extensions, scored_count = singletons + _find_interactions(initial, output), len(initial.size)
    for size in range(exhaustive_size + 1, max_size + 1):
        if size > 1 + find_minimum(min_bic) + MAX_EXTRA_SIZES:
            break
        unions = {
            tuple(sorted({*parent, *extension}))
            for extension in extensions
            for parent in ranked.get(size - len(extension), [])[:BEAM_WIDTH]
        }
        masks = [mask for mask in unions if len(mask) == size]
        record_best(_score_sorted(inputs, output, masks))
        scored_count += len(masks)
    best = ranked[1 + find_minimum(min_bic)][0]
    reported.update(best[:i] + best[i + 1 :] for i in range(len(best)) if len(best) > 1)
    return SearchResult(
        _score_sorted(inputs, output, list(reported)), exhaustive_size, scored_count, True
    )


def _find_interactions(scores: MaskScores, output: NDArray) -> list[Mask]:
    """The pairs whose information most exceeds the sum of their two inputs' information."""
    pairs = np.flatnonzero(scores.size == 2)
    output_entropy = compute_conditional_entropy(output, np.empty((len(output), 0), np.uint8))
    additive = scores.entropy[scores.members[pairs, :2]].sum(axis=1) - output_entropy
    return _select_best(scores, pairs, scores.entropy[pairs] - additive, BEAM_WIDTH)


def _select_best(scores: MaskScores, ids: NDArray, values: NDArray, limit: int) -> list[Mask]:
    """The `limit` masks among `ids` with the smallest `values`, in stable ascending order."""
    if len(values) > limit:
        is_candidate = values <= np.partition(values, limit)[limit]
        ids, values = ids[is_candidate], values[is_candidate]
    return [scores.get_mask(i) for i in ids[np.argsort(values, kind="stable")[:limit]]]


def _score_sorted(inputs: NDArray, output: NDArray, masks: list[Mask]) -> MaskScores:
    """Score `masks`, sorted by size and then lexicographically."""
    ordered = sorted(masks, key=lambda mask: (len(mask), mask))
    members = [mask + (-1,) * (len(ordered[-1]) - len(mask)) for mask in ordered]
    return score_listed_masks(inputs, output, np.array(members, np.int32))
