"""The plain two-way regression: the outcome on the treatment at the given lags, and no others."""

from dataclasses import dataclass

import numpy as np

from fir.arrays import FloatArray, IntArray
from fir.panel.effects.inference import Influence
from fir.panel.effects.observations import Observations, validate_size
from fir.panel.effects.regression import Estimator, build_equations, regress
from fir.panel.effects.within import NO_CHANGE, NO_CONTRAST, NotEstimable, WithinFit, validate_rows


@dataclass(frozen=True)
class TwoWayFit(WithinFit):
    """After the controls, each segment has a column for each lag."""

    treatment: FloatArray  # (lags, rows)

    def compute_effect(self, segment: int = 0) -> tuple[Influence, FloatArray]:
        regression, columns = self.regression, self._get_columns(segment)
        if not len(self.find_changed_entities(segment)):
            raise NotEstimable(NO_CHANGE)
        if not regression.equations.independent[columns].all():
            raise NotEstimable(NO_CONTRAST)
        return regression.compute_influence(columns)

    def compute_lag_terms(self) -> dict[int, Influence]:
        return {
            lag: self.regression.compute_influence([column])[0]
            for lag, column in zip(self.lags, self._get_columns(0), strict=True)
        }

    def find_changed_entities(self, segment: int = 0) -> IntArray:
        entities = self.regression.grouping.entities
        moves = np.diff(self.treatment).any(axis=0) & (np.diff(entities) == 0)
        moves &= self.segments[self.rows[1:]] == segment
        return np.flatnonzero(np.bincount(entities[1:][moves]))

    def predict_effects(self) -> FloatArray:
        """Where a lag is not on record, the row's own treatment predicts it."""
        effects = self.regression.coefficients[self._get_columns(0)] @ self.data.lag_treatment(
            self.lags
        )
        current, is_known = self.data.treatment, ~np.isnan(effects + self.data.treatment)
        if not is_known.any():
            return effects
        current = current - current[is_known].mean()
        slope = current[is_known] @ effects[is_known] / (current[is_known] @ current[is_known] or 1)
        return np.where(np.isnan(effects), effects[is_known].mean() + slope * current, effects)

    def _get_columns(self, segment: int) -> IntArray:
        return len(self.data.controls) + segment * len(self.lags) + np.arange(len(self.lags))


def fit_two_way(
    data: Observations, lags: tuple[int, ...], estimator: Estimator, segments: IntArray
) -> TwoWayFit:
    """Regress the outcome on the controls, and on each segment's treatment at `lags`."""
    lagged = data.lag_treatment(lags)
    rows, grouping, left_out = data.select_rows(
        {"no treatment at the lag": np.isnan(lagged).any(axis=0)}, estimator
    )
    validate_rows(rows, left_out)
    segment_count, lagged = int(segments.max()) + 1, lagged.take(rows, axis=1)
    validate_size(len(rows), segment_count * len(lags) + len(data.controls))
    controls = [control[rows] for control in data.controls.values()]
    by_segment = [lagged * (segments[rows] == segment) for segment in range(segment_count)]
    equations = build_equations(np.vstack([*controls, *by_segment]), None, grouping)
    regression = regress(data.outcome[rows], equations, grouping, estimator)
    return TwoWayFit(data, regression, rows, lags, segments, left_out, estimator, (), lagged)
