"""`fir.fit`: search the masks, test the variables and diagnose the regime."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fir.arrays import FloatArray
from fir.core.classes import EqualWidth, Scheme
from fir.core.contingency import renumber_labels, validate_count
from fir.core.criteria import compute_bic, find_minimum
from fir.core.mask_search import search_masks
from fir.core.regime import compute_rank_positions, diagnose_regime, run_ceiling_test
from fir.panel.design import Design, Names, prepare
from fir.panel.folds import make_folds
from fir.panel.layout import Classes, Lags
from fir.panel.mask_scores import build_mask_table, cross_validate_masks, transform_output
from fir.panel.model import Model

_RHO_SAMPLE_ROWS = 100_000  # estimates rho to two decimals


def fit(
    data: Any,
    output: str | Sequence[str] | ArrayLike,
    inputs: Names | None = None,
    *,
    entity: Names | None = None,
    time: str | None = None,
    lags: Lags | None = None,
    classes: Classes = 3,
    output_classes: int | Scheme | None = None,
    max_size: int | None = None,
    folds: int = 5,
    log_mse: bool = False,
    adjust: bool = True,
    draws: int | None = None,
    seed: int = 0,
) -> Model:
    """Score the masks of the lagged inputs, diagnose the regime and test each variable.

    Args:
        data, output, inputs, entity, time, lags, classes, output_classes: As in `prepare`.
        max_size: The maximum number of inputs in a mask; by default unlimited. If an exhaustive
            search would be slow, the small masks are scored and the best of them extended.
        folds: The number of cross-validation folds for MSE and log loss.
        log_mse: Compute MSE on the log of the output, so that no outlier decides the ranking.
        adjust: If False, take the BIC mask and the regime from the unadjusted data, as the paper
            does, regardless of the tests.
        draws: Permutations for each of `Model.tests`: 999, or more if Holm's p needs them.
        seed: The seed of every permutation, fold and resample.

    Returns:
        The fitted model.
    """
    draws = None if draws is None else validate_count(draws, "draws")
    validate_count(seed, "seed", 0)
    design = prepare(
        data, output, inputs,
        entity=entity, time=time, lags=lags, classes=classes, output_classes=output_classes,
    )  # fmt: skip
    # Holm's p is at least variable_count / (1 + draws), and must be able to reach 5%.
    variable_count = len(design.layout.inputs)
    draws = max(draws or max(999, 100 * variable_count - 1), 20 * variable_count - 1)
    row_folds = make_folds(design, folds, seed)
    transform_output(design, log_mse)  # validates the output before the search
    x, y = design.inputs, design.output
    result, screening = search_masks(x, y, max_size), None
    lowest_bic_row = find_minimum(
        compute_bic(result.scores, design.row_count, renumber_labels(y)[1])
    )
    bic_row: int | None = lowest_bic_row
    if adjust:
        from fir.panel.screening import screen_variables  # imports SciPy

        screening = screen_variables(design, result.scores, max_size, draws, seed)
        mask = screening.mask
        result, bic_row = result.include_mask(mask, x, y) if mask else (result, None)
        ceiling_p = float(screening.tests["p_holm"].fill_null(1.0).to_numpy().min())
    else:
        ceiling_p = run_ceiling_test(x, y, result.scores, seed)
    regime_row = lowest_bic_row if bic_row is None else bic_row
    sample = slice(None, None, design.row_count // _RHO_SAMPLE_ROWS | 1)
    normalized = _normalize_output(design, sample)
    regime = diagnose_regime(x[sample], y, normalized, result.scores, regime_row, ceiling_p)
    errors = cross_validate_masks(design, row_folds, result, log_mse)
    masks = build_mask_table(design, result.scores).hstack(errors)
    return Model(
        design, masks, regime, row_folds, log_mse, draws, seed, result, max_size, bic_row, screening
    )


def _normalize_output(design: Design, rows: slice) -> FloatArray | None:
    """The output on a scale from 0 to 1 on which its classes are equally wide."""
    variable, values, classes = design.layout.output[0], design.values, design.output[rows]
    if values is None:
        is_binary = variable.is_categorical and len(design.output_coding.labels) == 2
        return compute_rank_positions(classes, classes) if is_binary else None
    if isinstance(variable.scheme, EqualWidth):
        return (values[rows] - values.min()) / np.ptp(values)
    return compute_rank_positions(design.target[rows], classes)
