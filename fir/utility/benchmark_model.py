"""Cross-fitted prediction of each filing's log index from conditions and spatial features.

Utilities are split into folds. A fold's slopes, year intercepts and interval widths are fitted on
the other folds, so a utility's own indices cannot affect its prediction.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from zlib import crc32

import numpy as np
import polars as pl

from fir.arrays import BoolArray, FloatArray, IntArray
from fir.core.regression import compute_conformal_quantile, fit_error_scale, fit_huber
from fir.utility.conditions import Conditions, build_conditions
from fir.utility.spatial_features import FEATURE_CONDITIONS, SpatialFeatures
from fir.utility.utility_filings import (
    OUTCOMES,
    RECENT_YEARS,
    UNIT,
    UtilityFilings,
    select_index,
    select_trusted,
)

FOLD_COUNT = 5
MIN_UTILITIES = 100  # in the training folds; the model has about 30 slopes
QUANTILES = (0.1, 0.9)


@dataclass(frozen=True)
class Prediction:
    """Log predictions for n filings; NaN where there is too little training data."""

    terms: FloatArray  # (n, 1 + conditions): the year's intercept, then each condition's term
    margins: FloatArray  # (n, 2): offsets of the interval's bounds for one year
    recent_margins: FloatArray  # (n, 2): the same for the mean of the last five years


class BenchmarkModel:
    """The design matrix, spatial features and folds that all outcomes share."""

    def __init__(self, filings: UtilityFilings, variables: Sequence[str], seed: int) -> None:
        self.rows = filings.rows
        self.conditions: Conditions = build_conditions(self.rows, variables)
        self.spatial = SpatialFeatures(self.rows, filings.neighbours)
        self.fold = assign_folds(self.rows["utility_id"], seed)
        self._year = np.unique(self.rows["year"], return_inverse=True)[1]
        year = pl.col("year")
        recent = self.rows.select(year > year.max().over(UNIT) - RECENT_YEARS)
        self.is_recent: BoolArray = recent.to_series().to_numpy()
        names = np.array([*self.conditions.names, *FEATURE_CONDITIONS])
        self.condition_names: list[str] = list(dict.fromkeys(names.tolist()))
        self._sum_by_name = (names[:, None] == np.array(self.condition_names)).astype(float)
        affects_scale = np.isin(self.conditions.names, ("ownership", "size"))
        self._scale_x = self.conditions.columns[:, affects_scale]

    def predict(self) -> Iterator[tuple[str, Prediction]]:
        """Yield each outcome with its prediction. Expected CAIDI is expected SAIDI over SAIFI."""
        row_count = self.rows.height
        shapes = (row_count, 1 + len(self.condition_names)), (row_count, 2), (row_count, 2)
        for outcomes in batched(OUTCOMES, 3, strict=True):  # SAIDI, SAIFI and CAIDI
            actual = [self._compute_logs(select_index(outcome)) for outcome in outcomes]
            training_logs = [
                self._compute_logs(select_trusted(outcome)) for outcome in outcomes[:2]
            ]
            predictions = [Prediction(*(np.full(s, np.nan) for s in shapes)) for _ in outcomes]
            for holdout in (self.fold == fold for fold in range(FOLD_COUNT)):
                saidi, saifi = (self._fit(logs, holdout) for logs in training_logs)
                caidi = saidi[0] - saifi[0], saidi[1] - saifi[1]
                fits = saidi, saifi, caidi
                for result, logs, (fitted, terms) in zip(predictions, actual, fits, strict=True):
                    result.terms[holdout] = terms
                    errors = np.where(holdout, np.nan, logs - fitted)
                    margins = self._compute_margins(errors, holdout)
                    result.margins[holdout], result.recent_margins[holdout] = margins
            yield from zip(outcomes, predictions, strict=True)

    def _compute_logs(self, values: pl.Expr) -> FloatArray:
        return self.rows.select(values.log()).to_series().to_numpy()

    def _fit(self, logs: FloatArray, holdout: BoolArray) -> tuple[FloatArray, FloatArray]:
        """Return the (n,) fitted values, valid outside `holdout`, and the terms of its rows."""
        train = ~holdout & ~np.isnan(logs)
        if np.count_nonzero(np.bincount(self.spatial.unit_codes[train])) < MIN_UTILITIES:
            shape = holdout.sum(), 1 + len(self.condition_names)
            return np.full(len(logs), np.nan), np.full(shape, np.nan)
        x, year, year_count = self.conditions.columns, self._year, int(self._year.max()) + 1
        slopes, intercepts = fit_huber(x[train], logs[train], year[train], year_count)
        residuals = logs - x @ slopes - intercepts[year]

        # Training excludes the holdout fold even as neighbors; prediction includes it.
        training_residuals = np.where(holdout, np.nan, residuals)
        x_train = np.hstack([x, self.spatial.compute_features(training_residuals)])
        slopes, intercepts = fit_huber(x_train[train], logs[train], year[train], year_count)
        x_holdout = np.hstack([x[holdout], self.spatial.compute_features(residuals)[holdout]])
        terms = np.c_[intercepts[year[holdout]], (x_holdout * slopes) @ self._sum_by_name]
        return x_train @ slopes + intercepts[year], terms

    def _compute_margins(
        self, errors: FloatArray, holdout: BoolArray
    ) -> tuple[FloatArray, FloatArray]:
        is_observed = ~np.isnan(errors)
        if not is_observed.any():
            return np.full((holdout.sum(), 2), np.nan), np.full((holdout.sum(), 2), np.nan)
        errors, is_recent = errors[is_observed], self.is_recent[is_observed]
        fitted, scale = fit_error_scale(self._scale_x[is_observed], errors, self._scale_x[holdout])
        scores, units = errors / fitted, self.spatial.unit_codes[is_observed][is_recent]
        year_counts = np.bincount(units)
        means = (np.bincount(units, scores[is_recent]) / year_counts.clip(1))[year_counts > 0]
        yearly, recent = (
            [compute_conformal_quantile(s, p) for p in QUANTILES] for s in (scores, means)
        )
        return np.outer(scale, yearly), np.outer(scale, recent)


def assign_folds(utility_ids: pl.Series, seed: int) -> IntArray:
    """Assign folds by a hash of the utility id, so they agree across states and warehouses."""
    ids, inverse = np.unique(utility_ids, return_inverse=True)
    return np.array([crc32(f"{seed} {utility_id}".encode()) % FOLD_COUNT for utility_id in ids])[
        inverse
    ]
