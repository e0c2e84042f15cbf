"""Predictions by fuzzy inference for rows whose inputs are observed."""

from collections.abc import Sequence

import numpy as np

from fir.arrays import FloatArray, IntArray
from fir.panel.design import Design
from fir.panel.forecast.grid import encode_column, take_log
from fir.panel.forecast.local_model import MAX_TRAINING_ROWS, Features, select_model
from fir.panel.lags import Panel
from fir.panel.layout import Candidate


def build_lag_matrix(
    design: Design, panel: Panel, candidates: Sequence[Candidate], log: bool
) -> FloatArray:
    """(rows, d) the undiscretized values of `candidates` on the rows of `panel`; NaN if missing."""
    columns = [np.empty((panel.frame.height, 0))]
    for candidate in candidates:
        name, lagged_rows = candidate.variable, panel.find_lagged_rows(candidate.lag)
        for values in encode_column(panel.frame[name], design.panel.frame[name]):
            values = take_log(values) if log and name == design.output_name else values
            columns.append(np.append(values, np.nan)[lagged_rows][:, None])
    return np.hstack(columns)


def fit_predict(x: FloatArray, y: FloatArray, queries: FloatArray) -> FloatArray:
    """Predict `queries` from `x` (n, d) and `y` (n,), oldest first; the mean if n is too small."""
    recent = slice(-MAX_TRAINING_ROWS, None)
    best = x.shape[1] and select_model([Features.from_inputs(x[recent])], y[recent])
    return (
        best[1].predict(Features.from_inputs(queries)) if best else np.full(len(queries), y.mean())
    )


def sort_by_time(design: Design) -> IntArray:
    """The design's row indices by time. Ties are shuffled, since a file may have any order."""
    shuffled = np.random.default_rng(0).permutation(design.row_count)
    if not design.layout.serial:
        return shuffled
    return shuffled[np.argsort(design.panel.periods[design.complete_rows][shuffled], kind="stable")]


def predict_output(
    design: Design, mask: Sequence[Candidate], targets: FloatArray, panel: Panel, log: bool
) -> FloatArray:
    """Predict each row of `panel` from `mask`, after training on the design's `targets`.

    Where a row has the output's lags they are used too, since they carry its level and trend.
    """
    output, order = design.output_name, sort_by_time(design)[-MAX_TRAINING_ROWS:]
    output_lags = [c for c in design.layout.candidates if c.variable == output and c not in mask]
    result = np.full(panel.frame.height, np.nan)
    has_lags = output_lags and output in panel.frame.columns
    for inputs in ([*mask, *output_lags], mask) if has_lags else (mask,):
        queries = build_lag_matrix(design, panel, inputs, log)
        rows = np.isnan(result) & ~np.isnan(queries).any(axis=1)
        if rows.any():
            x = build_lag_matrix(design, design.panel, inputs, log)[design.complete_rows[order]]
            is_complete = ~np.isnan(x).any(axis=1)
            result[rows] = fit_predict(x[is_complete], targets[order][is_complete], queries[rows])
    return np.exp(result) if log else result
