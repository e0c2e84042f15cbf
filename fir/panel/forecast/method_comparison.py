"""The held-out errors of fuzzy inference and of simpler baselines, on the same rows and folds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fir.arrays import FloatArray, IntArray
from fir.core.contingency import encode_cells
from fir.core.fuzzy import predict_local_linear
from fir.panel.design import Design
from fir.panel.folds import Folds, make_rolling_folds
from fir.panel.forecast.forecaster import fit_forecaster
from fir.panel.forecast.frame_forecast import ForecastTarget
from fir.panel.forecast.grid import MAX_PERIODS, Grid
from fir.panel.forecast.prediction import build_lag_matrix, fit_predict, sort_by_time
from fir.panel.layout import Candidate
from fir.panel.mask_scores import transform_output
from fir.panel.text_format import format_frame

MAX_ROWS = 10_000  # a larger table is sampled: the newest rows of some entities
FIR, CELLS, LINEAR = "fuzzy inference", "cells of the mask", "linear model"


@dataclass(frozen=True)
class Backtest:
    scores: pl.DataFrame  # a row per method, simplest first: `mse` and `mae`, or `log_loss`
    row_count: int  # of held-out rows
    best: str  # the simplest method within two standard errors of the lowest loss
    is_serial: bool  # whether the errors are one step ahead

    @property
    def advice(self) -> str:
        if self.best == FIR:
            method = "model.forecast" if self.is_serial else "model.predict"
            return f"Fuzzy inference clearly beats every simpler method: use {method}."
        if self.best == CELLS:
            return "The mask's cells clearly beat every simpler method: use model.predict with it."
        text = f"Nothing clearly beats the {self.best}."
        errors = dict(self.scores.select(pl.nth(0, 1)).iter_rows())
        if FIR in errors and errors[self.best] > 0:
            change = errors[FIR] / errors[self.best] - 1
            direction = "more" if change > 0 else "less"
            amount = f"{abs(change):.0%} {direction}" if round(change, 2) else "the same"
            text += f" Fuzzy inference has {amount} MSE."
        return text

    def __str__(self) -> str:
        suffix, table = ", one step ahead" if self.is_serial else "", format_frame(self.scores)
        return f"Errors on {self.row_count:,} held-out rows{suffix}:\n{table}\n{self.advice}"


def run_backtest(
    design: Design,
    folds: Folds,
    series: ForecastTarget,
    selected: Sequence[Candidate],
    mask: Sequence[str],
) -> Backtest:
    """Fuzzy inference uses the `selected` inputs, and the method CELLS uses `mask`."""
    rows = _sample_rows(design, folds.rolling)
    periods = design.panel.periods[design.complete_rows[rows]]
    if len(rows) < design.row_count and folds.rolling and np.ptp(periods):
        folds = make_rolling_folds(periods, int(folds.fold.max()))
    else:
        folds = Folds(folds.fold[rows], folds.rolling)
    splits = [(rows[train], rows[test]) for train, test in folds.get_splits() if train.any()]
    y, is_serial = transform_output(design, series.log), folds.rolling
    if y is None:
        losses = pl.concat(_compute_log_losses(design, is_serial, mask, *split) for split in splits)
        scores = {"log_loss": losses.mean().row(0)}
    else:
        x = build_lag_matrix(design, design.panel, selected, series.log)[design.complete_rows]
        errors = pl.concat(_compute_errors(design, series, mask, x, y, splits, is_serial))
        losses = errors.select(pl.all() ** 2)
        scores = {"mse": losses.mean().row(0), "mae": errors.select(pl.all().abs().mean()).row(0)}
    table = pl.DataFrame({"method": losses.columns, **scores})
    return Backtest(table, losses.height, _select_simplest(losses), is_serial)


def _sample_rows(design: Design, is_serial: bool) -> IntArray:
    """About MAX_ROWS of the design's row indices at most, oldest first."""
    order = sort_by_time(design)
    if not is_serial:
        return order[-MAX_ROWS:]
    entities, periods = (
        design.panel.entities[design.complete_rows],
        design.panel.periods[design.complete_rows],
    )
    is_recent = periods > periods.max() - MAX_PERIODS
    counts = np.bincount(entities[is_recent], minlength=entities[-1] + 1)
    shuffled = np.random.default_rng(0).permutation(len(counts))
    sample = shuffled[counts[shuffled].cumsum() - counts[shuffled] < MAX_ROWS]
    return order[(is_recent & np.isin(entities, sample))[order]]


def _select_simplest(losses: pl.DataFrame) -> str:
    """The first column whose mean is within two standard errors of the lowest."""
    table = losses.to_numpy()
    table = table / (table.max() or 1)  # prevents overflow in `std`
    excess = table - table[:, [table.mean(axis=0).argmin()]]
    is_tied = excess.mean(axis=0) <= 2 * excess.std(axis=0) / np.sqrt(len(table))
    return losses.columns[int(is_tied.argmax())]


def _encode_split(
    design: Design, mask: Sequence[str], train: IntArray, test: IntArray
) -> tuple[IntArray, IntArray]:
    """The cells and output classes of the rows `train` and then `test`, fitted on `train`."""
    layout, rows = (
        design.layout.select_candidates(design.get_columns(mask)),
        np.concatenate([train, test]),
    )
    # A variable's edges are fitted on all its lags, as in the mask search.
    all_lags = [i for i, c in enumerate(design.layout.candidates) if c.variable in layout.inputs]
    full_layout = design.layout.select_candidates(all_lags)
    codings, output = full_layout.fit_codings(design.numbers, design.target, train)
    columns = {name: design.numbers[name][rows] for name in mask}
    return encode_cells(layout.encode(columns, codings))[0], output.encode(design.target[rows])


def _compute_log_losses(
    design: Design, is_serial: bool, mask: Sequence[str], train: IntArray, test: IntArray
) -> pl.DataFrame:
    """Each method's log loss on each row of `test`, in bits, from class frequencies by group."""
    cells, classes = _encode_split(design, mask, train, test)
    groupings, panel = {"overall shares": np.zeros_like(cells)}, design.panel
    panel_classes = np.full(panel.frame.height + 1, 0)  # 0 stands for missing
    panel_classes[design.complete_rows] = design.output.astype(np.int64) + 1
    season_length = panel.times.season if panel.times else 1
    for name, lag in {"last value": 1, "last season": season_length}.items() if is_serial else ():
        if lag > 1 or name == "last value":
            groupings[name] = panel_classes[
                panel.find_lagged_rows(lag)[design.complete_rows[[*train, *test]]]
            ]
    losses = {}
    for name, groups in (groupings | {CELLS: cells}).items():
        counts = np.zeros((groups.max() + 1, classes.max() + 1))
        np.add.at(counts, (groups[: len(train)], classes[: len(train)]), 1)
        counts[counts.sum(axis=1) == 0] = counts.sum(axis=0)
        probabilities = (counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True)
        losses[name] = -np.log2(probabilities[groups, classes][len(train) :])
    return pl.DataFrame(losses)


def _compute_errors(
    design: Design,
    series: ForecastTarget,
    mask: Sequence[str],
    x: FloatArray,
    y: FloatArray,
    splits: list[tuple[IntArray, IntArray]],
    is_serial: bool,
) -> Iterator[pl.DataFrame]:
    """Each method's errors on each split. A missing prediction is the training mean."""
    naive = _forecast_naive(series, design.complete_rows) if is_serial else {}
    regressors = np.column_stack([x, *naive.values()])
    for train, test in splits:
        mean = y[train].mean()
        predicted = {"overall mean": np.full(len(test), mean)}
        predicted |= {name: values[test] for name, values in naive.items()}
        predicted[LINEAR] = predicted["overall mean"]
        rows = train[~np.isnan(regressors[train]).any(axis=1)][None]
        if regressors.shape[1] and rows.size:
            weights = np.ones(rows.shape)
            predicted[LINEAR] = predict_local_linear(regressors, y, rows, weights, regressors[test])
        cells, n = _encode_split(design, mask, train, test)[0], len(train)
        counts, sums = (np.bincount(cells[:n], w, cells.max() + 1) for w in (None, y[train]))
        predicted[CELLS] = np.where(counts > 0, sums / np.maximum(counts, 1), mean)[cells[n:]]
        if is_serial:
            predicted[FIR] = _forecast_one_step(
                series, design.complete_rows[train], design.complete_rows[test]
            )
        else:
            predicted[FIR] = fit_predict(x[train], y[train], x[test])
        yield pl.DataFrame({k: np.nan_to_num(v, nan=mean) - y[test] for k, v in predicted.items()})


def _forecast_naive(series: ForecastTarget, rows: IntArray) -> dict[str, FloatArray]:
    """The naive and the seasonal naive forecast of the panel's `rows`."""
    frame = pl.DataFrame({"entity": series.panel.entities, "value": series.values}).fill_nan(None)
    previous = frame.select(pl.col("value").shift().forward_fill().over("entity"))
    last = previous.to_series().to_numpy()[rows]
    if series.season_length == 1:
        return {"last value": last}
    seasonal = np.append(series.values, np.nan)[
        series.panel.find_lagged_rows(series.season_length)
    ][rows]
    return {"last value": last, "last season": np.where(np.isnan(seasonal), last, seasonal)}


def _forecast_one_step(series: ForecastTarget, train: IntArray, test: IntArray) -> FloatArray:
    """Forecast each of the panel's rows `test` from the period before it; NaN if there is none."""
    panel, periods = series.panel, series.panel.periods[test]
    is_used = np.isin(panel.entities, panel.entities[[*train, *test]]) & ~np.isnan(series.values)
    grid = Grid(panel, np.flatnonzero(is_used & (panel.periods <= periods.max())), 1)
    history = series.build_history(grid)
    # Like the other methods, the forecaster may use an input at lag 0.
    history = replace(history, inputs=[replace(x, has_future=True) for x in history.inputs])
    training = grid.last_periods - np.arange(grid.period_count)[::-1, None] < periods.min()
    forecaster, result = fit_forecaster(history, training), np.full(len(test), np.nan)
    origins, columns = grid.rows[test] - 1, grid.columns[test]
    rows = np.flatnonzero(origins >= 0)
    rows = rows[forecaster.smoothed.observed_count[origins[rows], columns[rows]] > 0]
    if len(rows) and forecaster.has_past_origins:
        (votes,) = forecaster.predict_votes((origins[rows], columns[rows]), 1)
        result[rows] = votes.quantile(0.5)
    return result
