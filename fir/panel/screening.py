"""Test every variable, and restrict the BIC mask to the confirmed ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fir.arrays import FloatArray
from fir.core.contingency import compute_conditional_entropy, renumber_labels
from fir.core.criteria import compute_bic, compute_bic_penalty, find_minimum
from fir.core.mask_entropy import MaskScores, score_masks
from fir.core.mask_search import search_masks
from fir.core.regime import ALPHA
from fir.panel.adjust.adjusted import AdjustedDesign
from fir.panel.design import Design
from fir.panel.input_tests import describe_adjustments, run_adjusted_test

_TEST_SCHEMA = {
    "variable": str,
    "given": list[str],
    "swap": str,
    **dict.fromkeys(("entropy_drop", "p_value", "p_error", "movable"), float),
    "after_selection": bool,
    "draws": int,
    "reason": str,
}


@dataclass(frozen=True)
class Screening:
    """The tests of a design's variables, and the mask that they select."""

    tests: pl.DataFrame
    mask: tuple[int, ...]  # the best by BIC among the confirmed variables; empty if there are none
    best_lags: dict[str, int]  # the index of each variable's best candidate
    adjustments: list[str]
    adjusted: AdjustedDesign


def screen_variables(
    design: Design, scores: MaskScores, max_size: int | None, draws: int, seed: int
) -> Screening:
    """Test each variable, over all its lags, conditional on the rest of the mask of lowest BIC.

    Every variable is tested and every draw takes its own best lag, so neither selection biases
    p. `after_selection` marks a test whose conditioning inputs differ from those that the search
    selects without the variable; its p is approximate.
    """
    adjusted, variables = AdjustedDesign(design), list(design.layout.inputs)
    inputs, output = adjusted.inputs, adjusted.output.classes
    if inputs is not design.inputs or output is not design.output:
        scores = search_masks(inputs, output, max_size).scores
    relative_bic = _compute_relative_bic(scores, output)
    selected, rows, best_lags = _select_mask(scores, relative_bic), [], {}
    for name in variables:
        lags = design.layout.get_lag_columns(name)
        given = [column for column in selected if column not in lags]
        is_after_selection = 0 < len(given) < len(selected) and (
            tuple(given) != _select_mask(scores, relative_bic, lags)
        )
        test = run_adjusted_test(adjusted, lags, given, draws=draws, seed=seed, stop_early=True)
        results = test.statistic, test.p_value, test.p_error, test.movable, is_after_selection
        rows.append((name, test.given, test.swap, *results, len(test.null), test.reason))
        best_lags[name] = _find_best_lag(adjusted, name, lags)
    tests = pl.DataFrame(rows, _TEST_SCHEMA, orient="row")
    tests = tests.with_columns(p_holm=_adjust_by_holm(pl.col("p_value")))
    tests = tests.with_columns(confirmed=(pl.col("p_holm") <= ALPHA).fill_null(False))
    confirmed = tests.filter("confirmed").sort("p_value", maintain_order=True)["variable"].to_list()
    mask = _select_confirmed_mask(adjusted, confirmed, selected, max_size)
    return Screening(tests, mask, best_lags, describe_adjustments(adjusted, variables), adjusted)


def _select_confirmed_mask(
    adjusted: AdjustedDesign, confirmed: list[str], selected: tuple[int, ...], max_size: int | None
) -> tuple[int, ...]:
    """The best mask of the `confirmed` variables, each on the output that it was tested against.

    A random walk's lags explain its level and other inputs explain its changes, so each version
    of the output is searched separately.
    """
    layout, names_by_output = adjusted.design.layout, dict[int, list[str]]()
    for name in confirmed:
        output = adjusted.get_comparison(name).output.classes
        names_by_output.setdefault(id(output), []).append(name)
    scored_masks = []
    for names in names_by_output.values():
        comparison = adjusted.get_comparison(names[0])
        output = comparison.output.classes
        columns = sorted(column for name in names for column in layout.get_lag_columns(name))
        if selected and output is adjusted.output.classes and set(selected) <= set(columns):
            scored_masks.append((-np.inf, selected))
            continue
        scores = search_masks(adjusted.get_classes(columns, comparison), output, max_size).scores
        relative_bic = _compute_relative_bic(scores, output)
        members = tuple(columns[index] for index in scores.get_mask(find_minimum(relative_bic)))
        scored_masks.append((relative_bic.min(), members))
    mask = [column for _, members in sorted(scored_masks) for column in members]
    return tuple(sorted(mask[:max_size]))


def _find_best_lag(adjusted: AdjustedDesign, name: str, lags: list[int]) -> int:
    if len(lags) == 1:
        return lags[0]
    comparison = adjusted.get_comparison(name)
    tested, output = adjusted.get_classes(lags, comparison), comparison.output.classes
    return lags[find_minimum(score_masks(tested, output, 1).entropy)]


def _compute_relative_bic(scores: MaskScores, output: NDArray) -> FloatArray:
    """Each mask's BIC minus that of the empty mask."""
    shape = len(output), renumber_labels(output)[1]  # rows and classes
    entropy = compute_conditional_entropy(output, np.empty((len(output), 0), np.uint8))
    return compute_bic(scores, *shape) - entropy - compute_bic_penalty(np.ones(1), *shape)


def _select_mask(
    scores: MaskScores, relative_bic: NDArray, excluded: Sequence[int] = ()
) -> tuple[int, ...]:
    """The mask of lowest BIC without the `excluded` columns; empty if none beats the empty mask."""
    eligible = np.flatnonzero(relative_bic < 0)
    if excluded:
        eligible = eligible[~np.isin(scores.members[eligible], excluded).any(axis=1)]
    return scores.get_mask(eligible[find_minimum(relative_bic[eligible])]) if len(eligible) else ()


def _adjust_by_holm(p: pl.Expr) -> pl.Expr:
    """Multiply the k-th smallest of m p-values by m - k + 1, and take the running maximum."""
    scaled = (p * (p.count() + 1 - p.rank("ordinal"))).clip(upper_bound=1)
    return scaled.cum_max().over(order_by=p)
