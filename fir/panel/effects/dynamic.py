"""The effect of a lasting change in the treatment, with a free path for each cohort.

The outcome is regressed on the treatment's change of each earlier period, with a coefficient for
each cohort and lag. The effect at a lag is the mean of the cohorts' coefficients, weighted by their
squared changes. For a yes/no treatment that stays on, least squares then equals the imputation
estimator of Borusyak, Jaravel and Spiess.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from fir.arrays import FloatArray, IntArray
from fir.errors import FirError
from fir.panel.effects.fixed_effects import compact_codes, count_distinct, sum_by_code
from fir.panel.effects.inference import Influence
from fir.panel.effects.observations import Observations, validate_size
from fir.panel.effects.regression import Estimator, build_equations, regress
from fir.panel.effects.treatment_changes import Changes, assign_cohorts, find_changes
from fir.panel.effects.within import (
    NO_CHANGE,
    NO_CONTRAST,
    LagNotEstimable,
    NotEstimable,
    UnboundedEstimate,
    WithinFit,
    validate_rows,
)

MIN_HORIZON = 12  # lags with a coefficient of their own; older changes share one
MAX_HORIZON = 1_000
_MAX_COLUMNS = 800  # cohorts are merged to stay near it
# A cohort's weight is cut where its variance, for its weight, is this many times the best cohort's.
_MAX_VARIANCE_RATIO = 10
# With fewer, an entity that is weighted up draws the period effects to itself and looks steadier.
_MIN_ROWS_PER_PERIOD = 20
# Two distant rows of a tiny cohort leave the robust loss flat, and the interval without bound.
_MIN_CURVATURE = 0.25
_MAX_LOG_RATIO = 12  # a Poisson estimate beyond it comes from cells that hold only zeros
_COLLINEAR_VARIANCE_RATIO = 50  # a yes/no that stays on has 2 to 4
_NOTES = {
    "dates": "Nearly all changes of the treatment fall between two records, and are dated at the "
    "later. That biases the estimate if the effect grows or fades.",
    "collinear": "The treatment changes so smoothly that its lags can hardly be told apart, which "
    'widens the interval. If you know when it acts, method="two_way" is far more precise.',
    "reversed": "Most changes of the treatment are undone by this lag, so the estimate assumes "
    "that ending it has the opposite effect of starting it.",
    "treated_controls": "Entities that start above the threshold are compared with those that "
    "start below it, since neither group has a comparison of its own. That assumes that the effect "
    "of their earlier treatment no longer changes.",
}


@dataclass(frozen=True)
class PathColumns:
    """The nonzero regressors, in order of lag: the change `lags` periods before the row `rows`."""

    rows: IntArray
    lags: IntArray
    sizes: FloatArray

    def get_lag_slice(self, lag: int) -> slice:
        return slice(*np.searchsorted(self.lags, [lag, lag + 1]))


@dataclass(frozen=True)
class DynamicFit(WithinFit):
    """`entries` index the fit's `rows`. Lags from `horizon` on share one coefficient."""

    entries: PathColumns
    horizon: int
    columns: IntArray  # each entry's coefficient
    weights: FloatArray  # each entry's weight in the mean over cohorts; 0 if it is not identified

    def compute_effect(self, segment: int = 0) -> tuple[Influence, FloatArray]:
        return self.compute_effect_at(self.lags[-1], segment)

    def compute_effect_at(self, lag: int, segment: int = 0) -> tuple[Influence, FloatArray]:
        """The effect `lag` periods after a change, and its derivative by each row's score."""
        regression, selected = self.regression, self._select_entries(lag, segment)
        if not len(selected):
            lags = self.list_lags()[:MIN_HORIZON]
            raise LagNotEstimable(lag, lags) if lags else NotEstimable(NO_CONTRAST)
        rows, sizes = self.entries.rows[selected], self.entries.sizes[selected]
        estimate, masses = self._average(selected), self.weights[selected] * sizes**2
        deviations = regression.coefficients[self.columns[selected]] - estimate
        # A cohort's coefficient absorbs its mean error, so its deviation counts as error too.
        if self.estimator == "poisson":
            if abs(estimate) * np.abs(sizes).max() > _MAX_LOG_RATIO:
                raise UnboundedEstimate(
                    f"The outcome is always zero either before a change or at lag {lag} after it, "
                    'so its log changes without bound. Use estimator="least_squares".'
                )
            means = self._get_means(rows) * np.exp(np.clip(-deviations * sizes, -50, 50))
            regression = regression.replace_means(rows, means, self.data.outcome[self.rows[rows]])
            masses, deviations = masses * means, 0 * deviations
        shares, clusters = masses / masses.sum(), regression.grouping.clusters
        contrast = sum_by_code(self.columns[selected], shares, len(regression.coefficients))
        direction = regression.equations.compute_direction(contrast)
        extra = sum_by_code(clusters[rows], shares * deviations, int(clusters.max()) + 1)
        return regression.attribute_error(estimate, direction, regression.scores, extra), direction

    def compute_path(self, lags: Iterable[int]) -> dict[int, Influence]:
        """The effect at each of `lags` that has one."""
        lags = list(lags)
        for lag in {*lags} - self._path.keys():
            with suppress(NotEstimable):
                self._path[lag], _ = self.compute_effect_at(lag)
        return {lag: self._path[lag] for lag in lags if lag in self._path}

    def compute_lag_terms(self) -> dict[int, Influence]:
        """Each lag's addition to the effect at the lag before it in `lags`."""
        terms, previous = {}, None
        for lag, current in self.compute_path(self.lags).items():
            terms[lag] = current
            if previous:
                terms[lag] = Influence(
                    current.estimate - previous.estimate,
                    current.scores - previous.scores,
                    min(current.freedom, previous.freedom),
                )
            previous = current
        return terms

    def list_lags(self) -> list[int]:
        """The lags whose effect is identified."""
        return np.flatnonzero(np.bincount(self.entries.lags, self.weights)).tolist()

    def find_changed_entities(self, segment: int = 0, lag: int | None = None) -> IntArray:
        selected = self._select_entries(self.lags[-1] if lag is None else lag, segment)
        entities = self.data.panel.entities[self.rows[self.entries.rows[selected]]]
        return np.flatnonzero(np.bincount(entities))

    def predict_effects(self) -> FloatArray:
        """By the mean path."""
        entries = self._all_entries
        path = np.array([self._average(self._select_entries(lag, 0)) for lag in self.list_lags()])
        return sum_by_code(
            entries.rows, path[self._path_indices] * entries.sizes, len(self.data.outcome)
        )

    def compute_prediction_scores(self, row_weights: FloatArray) -> FloatArray:
        entries, lags = self._all_entries, self.list_lags()
        loadings = sum_by_code(
            self._path_indices, row_weights[entries.rows] * entries.sizes, len(lags)
        )
        path = self.compute_path(
            lag for lag, loading in zip(lags, loadings, strict=True) if loading
        )
        parts = [loadings[lags.index(lag)] * point.scores for lag, point in path.items()]
        return np.sum(parts, axis=0) if parts else np.zeros(0)

    @cached_property
    def _all_entries(self) -> PathColumns:
        """For the rows of the data, with the changes in gaps that the fit leaves out."""
        return _build_entries(self.data, find_changes(self.data, assume_dates=True), self.horizon)

    @cached_property
    def _path_indices(self) -> IntArray:
        """Each of `_all_entries`' index in `list_lags`. One not identified takes the lag before."""
        return np.maximum(np.searchsorted(self.list_lags(), self._all_entries.lags, "right") - 1, 0)

    @cached_property
    def _path(self) -> dict[int, Influence]:
        return {}

    @cached_property
    def _entry_segments(self) -> IntArray:
        return self.segments[self.rows[self.entries.rows]]

    def _select_entries(self, lag: int, segment: int) -> IntArray:
        span = self.entries.get_lag_slice(lag)
        is_selected = (self.weights[span] > 0) & (self._entry_segments[span] == segment)
        return span.start + np.flatnonzero(is_selected)

    def _average(self, selected: IntArray) -> float:
        """The mean of the cohorts' coefficients, over the entries `selected`."""
        sizes, weights = self.entries.sizes[selected], self.weights[selected]
        slopes = self.regression.coefficients[self.columns[selected]]
        if self.estimator == "poisson":
            means = self._get_means(self.entries.rows[selected])
            return _pool_poisson_slopes(slopes, sizes, weights * means)
        return float(np.average(slopes, weights=weights * sizes**2))

    def _get_means(self, rows: IntArray) -> FloatArray:
        """The fitted values of a Poisson regression."""
        return self.regression.curvature[rows] / self.regression.grouping.weights[rows]


def fit_dynamic(
    data: Observations,
    lags: tuple[int, ...],
    estimator: Estimator,
    segments: IntArray,
    last_lag: int,
) -> DynamicFit:
    """Fit each cohort's path. It is free up to `lags` and `last_lag` at least."""
    if np.isnan(data.treatment).all():
        validate_rows(np.array([], np.int64), {"no treatment": len(data.treatment)})
    changes = find_changes(data)
    if not changes.sizes.any():
        raise NotEstimable(NO_CHANGE)
    # An entity that is treated from the start may be anywhere on its path, so it is no control.
    is_treated = changes.initial > data.threshold
    try:
        fit = _fit(data.split(is_treated * 1), changes, lags, estimator, segments, last_lag)
        if lags[-1] in fit.list_lags():
            return replace(fit, data=data)
    except NotEstimable:
        pass
    fit = _fit(data, changes, lags, estimator, segments, last_lag)
    return replace(fit, notes=(*fit.notes, _NOTES["treated_controls"]))


def _fit(
    data: Observations,
    changes: Changes,
    lags: tuple[int, ...],
    estimator: Estimator,
    segments: IntArray,
    last_lag: int,
) -> DynamicFit:
    periods = data.panel.periods
    period_span = int(np.ptp(periods))
    horizon = min(max(MIN_HORIZON, lags[-1] + 1, last_lag + 1), period_span + 1)
    if horizon > MAX_HORIZON:
        raise FirError(
            f"A path of {horizon:,} lags is too large: {MAX_HORIZON:,} is the most. Use longer "
            'periods, or method="two_way".'
        )
    all_entries = _build_entries(data, changes, horizon)
    last_changes = np.full(changes.spells.max() + 1, -1)
    changed = np.flatnonzero(changes.sizes)
    last_changes[changes.spells[changed]] = periods[changed]
    last_change = last_changes[changes.spells]
    unknown_periods = max(lags[-1], min(2, (period_span + 1) // 4))
    exclusions = {
        "no treatment": np.isnan(data.treatment),
        "earlier changes not on record": changes.is_underway & (changes.ages < unknown_periods),
        "long after the last change": (last_change >= 0) & (periods >= last_change + horizon),
    }
    rows, grouping, left_out = data.select_rows(exclusions, estimator, changes.spells)
    validate_rows(rows, left_out)

    positions = np.full(len(periods), -1)
    positions[rows] = np.arange(len(rows))
    is_used = positions[all_entries.rows] >= 0
    if not is_used.any():
        raise NotEstimable(NO_CHANGE)
    data_rows = all_entries.rows[is_used]
    entries = PathColumns(
        positions[data_rows], all_entries.lags[is_used], all_entries.sizes[is_used]
    )
    cohorts = assign_cohorts(data, changes, segments, _MAX_COLUMNS // (horizon + 1))
    columns = compact_codes(cohorts[data_rows] * (horizon + 1) + entries.lags)
    paths = csr_array((entries.sizes, (columns, entries.rows)), (columns.max() + 1, len(rows)))
    controls = np.array([control[rows] for control in data.controls.values()])
    equations = build_equations(controls, paths, grouping)
    columns = columns + len(controls)

    row_weights = grouping.weights[entries.rows]
    masses = sum_by_code(columns, row_weights * entries.sizes**2)
    ratios = equations.compute_variances()[columns] * masses[columns]
    best = np.full(horizon + 1, np.finfo(float).max / _MAX_VARIANCE_RATIO / 2)
    np.minimum.at(best, entries.lags, ratios)
    weights = row_weights * np.minimum(1, _MAX_VARIANCE_RATIO * best[entries.lags] / ratios)

    entity_scales = len(rows) >= _MIN_ROWS_PER_PERIOD * count_distinct(grouping.periods)
    regression = regress(
        data.outcome[rows],
        equations,
        grouping,
        estimator,
        entity_scales=entity_scales,
        min_curvature=_MIN_CURVATURE,
    )
    at_lag = entries.get_lag_slice(lags[-1])
    caveats = {
        "dates": changes.are_dates_assumed,
        "collinear": _COLLINEAR_VARIANCE_RATIO < best[min(lags[-1], horizon)] < 1e300,
        "reversed": _is_mostly_reversed(data, data_rows[at_lag], entries.sizes[at_lag], lags[-1]),
    }
    notes = tuple(_NOTES[name] for name, applies in caveats.items() if applies)
    return DynamicFit(
        *(data, regression, rows, lags, segments, left_out, estimator, notes),
        *(entries, horizon, columns, weights),
    )


def _is_mostly_reversed(data: Observations, rows: IntArray, sizes: FloatArray, lag: int) -> bool:
    """Whether the increases `sizes`, made `lag` periods before `rows`, are mostly gone by then."""
    later_changes = data.treatment[rows] - data.treatment[data.panel.find_rows(rows, -lag)]
    increases = np.maximum(sizes, 0)
    return bool(-later_changes @ increases > 0.75 * increases @ increases)


def _build_entries(data: Observations, changes: Changes, horizon: int) -> PathColumns:
    """Each change at each lag under `horizon`. The lag `horizon` has the sum of older changes."""
    changed, spells = np.flatnonzero(changes.sizes), changes.spells
    validate_size(len(changed), horizon + len(data.controls))
    is_known, parts = ~np.isnan(data.treatment), []
    older = data.treatment - changes.initial
    for lag in range(horizon):
        rows = data.panel.find_rows(changed, lag)
        is_valid = (rows >= 0) & is_known[rows] & (spells[rows] == spells[changed])
        rows, sizes = rows[is_valid], changes.sizes[changed[is_valid]]
        older[rows] -= sizes
        parts.append((rows, np.full(len(rows), lag), sizes))
    rows = np.flatnonzero(
        np.abs(older) > 1e-9 * np.abs(data.treatment) + 1e-9 * np.abs(changes.sizes).max()
    )
    parts.append((rows, np.full(len(rows), horizon), older[rows]))
    return PathColumns(*map(np.concatenate, zip(*parts, strict=True)))


def _pool_poisson_slopes(slopes: FloatArray, sizes: FloatArray, means: FloatArray) -> float:
    """The one slope that predicts the same total as `slopes`, whose fitted values are `means`.

    A mean of the slopes would be infinite if one cohort had only zeros.
    """
    estimate, limit = float(np.average(slopes, weights=means * sizes**2)), 1 / np.abs(sizes).max()
    for _ in range(100):
        pooled = means * np.exp(np.clip((estimate - slopes) * sizes, -50, 50))
        step = float(sizes @ (means - pooled) / (pooled @ sizes**2))
        estimate += float(np.clip(step, -limit, limit))
        if abs(step) < 1e-10 * limit:
            break
    return estimate
