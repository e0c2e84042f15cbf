"""Effect sizes in raw units, with the adjustments of the permutation tests.

The output is regressed on a linear spline of each input, which is equivalent to overlapping
triangular classes. Standard errors are clustered by the units that the input's test permutes.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import polars as pl
from scipy.special import stdtrit

from fir.arrays import FloatArray, IntArray
from fir.core.contingency import renumber_labels
from fir.errors import FirError
from fir.formats import format_list
from fir.io.frames import validate_names
from fir.panel.adjust.adjusted import Comparison
from fir.panel.adjust.residuals import PERIOD_EFFECTS, PERSISTENCE
from fir.panel.adjust.time_patterns import demean
from fir.panel.lags import combine_codes
from fir.panel.screening import Screening
from fir.panel.text_format import format_cell

Values = Mapping[str, Any]
type _Contrast = tuple[str, float, float, WhatIf]  # direction, start, end, effect

MAX_ROWS = 50_000  # larger designs are sampled
MAX_LEVELS = 30  # rarer categories share one term


@dataclass(frozen=True, repr=False)
class WhatIf:
    """The output's expected value at two settings of some inputs. Not a causal effect."""

    outcome: str  # the output's name, or the category whose share is reported
    before: float
    after: float
    change: float
    low: float  # the 95% interval of `change`
    high: float
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        before, after, low, high = map(format_cell, (self.before, self.after, self.low, self.high))
        summary = (
            f"{self.outcome}: {before} before and {after} after, a change of "
            f"{format_cell(self.change)} (95% interval {low} to {high})."
        )
        caveat = (
            "This is what went together in the data; it does not show what a change would cause."
        )
        return "\n".join([summary, *self.notes, caveat])


@dataclass(frozen=True)
class _Curve:
    """One candidate's values and its basis: a linear spline, or category indicators."""

    values: FloatArray
    knots: FloatArray  # or the categories that have an indicator
    levels: tuple[str, ...] | None
    is_categorical: bool

    def evaluate_basis(self, values: FloatArray) -> FloatArray:
        if self.is_categorical:
            return (values == self.knots[:, None]) * 1.0
        return np.vstack([values, np.maximum(values - self.knots[:, None], 0)])

    def parse_value(self, name: str, value: Any) -> float:
        if self.levels is not None:
            text = str(value).lower() if isinstance(value, bool) else str(value)
            validate_names(
                [text], [self.levels[int(k)] for k in self.knots], f"common value of {name}"
            )
            return self.levels.index(text)
        if isinstance(value, str) or value is None or not np.isfinite(value):
            raise FirError(f"Give {name} a number, not {value!r}. `counterfactual` takes classes.")
        if self.is_categorical and value not in self.knots:
            raise FirError(f"{name} is rarely or never {value}. Choose from {self.knots.tolist()}.")
        return float(value)

    def format_value(self, value: float) -> str:
        if self.levels is not None:
            return self.levels[int(value)]
        return f"{value:.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"


class _ResponseModel:
    """A regression of the output on the candidates `columns`, and on the rest of the BIC mask.

    If `interact`, the bases of `columns` enter as a tensor product.
    """

    def __init__(self, screening: Screening, columns: list[int], interact: bool = False) -> None:
        self.adjusted, self.columns, self.interact = screening.adjusted, columns, interact
        self.design = design = self.adjusted.design
        variables = [design.layout.candidates[column].variable for column in columns]
        comparison = self.adjusted.get_strictest_comparison(variables)
        rows = np.arange(design.row_count)
        if len(rows) > MAX_ROWS:
            rows = np.sort(np.random.default_rng(0).choice(len(rows), MAX_ROWS, replace=False))
        others = [column for column in screening.mask if column not in columns]
        lagged = self._get_lagged_controls(comparison, [*columns, *others], rows)
        is_complete = ~np.isnan(lagged).any(axis=0)
        if is_complete.mean() < 0.5:
            lagged, is_complete = lagged[:0], np.ones(len(rows), bool)
        rows = rows[is_complete]
        self.curves = curves = {c: self._make_curve(c, rows) for c in (*columns, *others)}
        self.outcomes, targets = self._get_targets(rows)
        terms = self._evaluate_terms({column: curves[column].values for column in columns})
        controls = [curves[column].evaluate_basis(curves[column].values) for column in others]
        self.term_means, self.target_means = terms.mean(axis=1), targets.mean(axis=1)
        stacked = np.vstack([terms, *controls, lagged[:, is_complete], targets])
        self.scale = np.where(np.ptp(stacked, axis=1) > 0, stacked.std(axis=1), 1)
        stacked = (stacked - stacked.mean(axis=1, keepdims=True)) / self.scale[:, None]
        stacked = self._residualize_terms(stacked, comparison, rows)
        self.x, y = stacked[: -len(targets)], stacked[-len(targets) :]
        self.gram_inverse = np.linalg.pinv(self.x @ self.x.T, 1e-10)
        self.coefficients = y @ self.x.T @ self.gram_inverse
        self.residuals = y - self.coefficients @ self.x
        units = comparison.scheme.units
        if units is None and self.adjusted.has_many_entities:
            units = design.row_entities
        self.clusters, self.cluster_count = renumber_labels(rows if units is None else units[rows])

    def compare(self, before: Mapping[int, float], after: Mapping[int, float]) -> WhatIf:
        """For a categorical output, report the category whose share changes most."""
        term_count, target_scale = len(self.term_means), self.scale[-len(self.target_means) :]
        points = np.zeros((2, len(self.x)))
        for point, setting in zip(points, (before, after), strict=True):
            terms = self._evaluate_terms({c: np.array([value]) for c, value in setting.items()})
            point[:term_count] = (terms[:, 0] - self.term_means) / self.scale[:term_count]
        predicted = self.target_means + points @ self.coefficients.T * target_scale
        target = int(np.abs(predicted[1] - predicted[0]).argmax())
        weights = (points[1] - points[0]) @ self.gram_inverse @ self.x
        scores = np.bincount(self.clusters, weights * self.residuals[target]) * target_scale[target]
        # The jackknife correction: leverage shrinks a cluster's residuals.
        leverage = np.bincount(self.clusters, weights**2) / max(weights @ weights, 1e-300)
        standard_error = np.linalg.norm(scores / (1 - np.minimum(leverage, 0.9)))
        dof = max(min(self.cluster_count - 1, 2 / max(float(leverage @ leverage), 1e-300)), 1)
        margin = float(stdtrit(dof, 0.975) * standard_error)
        start, end = predicted[:, target].tolist()
        change = end - start
        return WhatIf(self.outcomes[target], start, end, change, change - margin, change + margin)

    def _evaluate_terms(self, values: Mapping[int, FloatArray]) -> FloatArray:
        bases = [self.curves[column].evaluate_basis(values[column]) for column in self.columns]
        if not self.interact:
            return np.vstack(bases)
        bases = [np.vstack([np.ones(basis.shape[1]), basis]) for basis in bases]
        return reduce(lambda a, b: (a[:, None] * b).reshape(-1, a.shape[1]), bases)[1:]

    def _make_curve(self, column: int, rows: IntArray) -> _Curve:
        design, candidate = self.design, self.design.layout.candidates[column]
        variable = design.layout.inputs[candidate.variable]
        values = variable.get_values(design.panel)[design.find_lagged_rows(candidate.lag)][rows]
        if variable.is_categorical:
            levels, counts = np.unique(values, return_counts=True)
            common = np.sort(levels[np.argsort(-counts, kind="stable")[:MAX_LEVELS]])
            return _Curve(values, common, variable.levels, True)
        quantiles = [0.25, 0.5, 0.75] if len(rows) >= 500 and not self.interact else [0.5]
        knots = np.unique(np.quantile(values, quantiles))
        return _Curve(values, knots[(values.min() < knots) & (knots < values.max())], None, False)

    def _get_targets(self, rows: IntArray) -> tuple[list[str], FloatArray]:
        """The names and values of the regressands: the output, or its class indicators."""
        design, name = self.design, self.design.output_name
        if design.values is not None:
            return [name], design.values[None, rows]
        classes = np.argsort(-np.bincount(design.output), kind="stable")[:MAX_LEVELS]
        classes = classes.max(keepdims=True) if len(classes) == 2 else classes
        labels = [f"share of {name} = {design.output_coding.labels[k]}" for k in classes]
        return labels, np.array([design.output[rows] == k for k in classes], float)

    def _get_lagged_controls(
        self, comparison: Comparison, included: list[int], rows: IntArray
    ) -> FloatArray:
        """Further lags of the inputs and the output, other than the `included` candidates.

        Controlling for the lagged output without the lagged input would bias the curve.
        """
        design, layout = self.design, self.design.layout
        mask = [layout.candidates[column] for column in included]
        offsets = [c.lag for c in mask if c.variable in layout.output_names]
        inputs = [c for c in mask[: len(self.columns)] if c.variable not in layout.output_names]
        pairs = []
        if inputs and (offsets or PERSISTENCE in comparison.removed):
            is_long = design.row_count >= 100 * design.entity_count
            for offset in {*offsets, *range(1, 4 if is_long else 2)}:
                pairs += [(layout.inputs[c.variable], c.lag + offset) for c in inputs]
                pairs += [(layout.output[0], offset)] * (design.values is not None)
        distinct = {f"{variable.name}@{lag}": (variable, lag) for variable, lag in pairs}
        controls = [
            np.append(variable.get_values(design.panel), np.nan)[design.find_lagged_rows(lag)[rows]]
            for name, (variable, lag) in distinct.items()
            if name not in design.get_names(included) and variable.levels is None
        ]
        return np.reshape(controls, (len(controls), len(rows)))

    def _residualize_terms(
        self, stacked: FloatArray, comparison: Comparison, rows: IntArray
    ) -> FloatArray:
        """Residualize `stacked` on the effects that `comparison` removed."""
        adjusted, panel_rows = self.adjusted, self.design.complete_rows[rows]
        entities, periods = self.design.row_entities[rows], self.design.row_periods[rows]
        effects = [control[rows] for control in comparison.controls.values()]
        if comparison.scheme.swap == "blocks":
            effects.append(entities)
        if comparison.within:
            keys = comparison.within.codes, adjusted.group_finder.periods
            effects.append(combine_codes(*(key[panel_rows] for key in keys)))
        if PERIOD_EFFECTS in comparison.removed:
            effects.append(adjusted.periods[panel_rows])
        for groups in effects * (3 if len(effects) > 1 else 1):  # alternating projections
            stacked = np.array([demean(row, groups) for row in stacked])
        pattern = comparison.output.residual.pattern | comparison.tested.residual.pattern
        if pattern.descriptions:
            # With few entities, the pattern is fitted to each series separately.
            starts = np.flatnonzero(np.diff(entities) * (not adjusted.has_many_entities)) + 1
            series = zip(np.split(stacked, starts, axis=1), np.split(periods, starts), strict=True)
            stacked = np.hstack([pattern.remove(values, times) for values, times in series])
        return stacked


def compare_settings(screening: Screening, before: Values, after: Values, given: Values) -> WhatIf:
    """See `Model.what_if`."""
    if not before or set(before) != set(after) or set(given) & set(before):
        raise FirError("Name the same inputs in `before` and `after`, and none of them in `given`.")
    columns = {name: _resolve_columns(screening, name) for name in (*before, *given)}
    distinct = list(dict.fromkeys(column for lags in columns.values() for column in lags))
    has_enough_rows = 3 ** len(distinct) * 30 <= min(screening.adjusted.design.row_count, 8000)
    model = _ResponseModel(screening, distinct, interact=len(columns) > 1 and has_enough_rows)
    settings, out_of_range = (dict[int, float](), dict[int, float]()), []
    for setting, values in zip(settings, (before, after), strict=True):
        for name, value in {**given, **values}.items():
            for column in columns[name]:
                curve = model.curves[column]
                setting[column] = curve.parse_value(name, value)
                if not curve.values.min() <= setting[column] <= curve.values.max():
                    out_of_range.append(f"{name} = {value}")
    result = model.compare(*settings)
    if not out_of_range:
        return result
    note = f"The data do not reach {format_list(out_of_range)}: the curve is extended."
    return replace(result, notes=(note,))


def _resolve_columns(screening: Screening, name: str) -> list[int]:
    """A variable's `name` means its lags in the BIC mask, or else its best lag."""
    columns = screening.adjusted.design.get_columns(name)
    if len(columns) == 1:
        return columns
    return [column for column in columns if column in screening.mask] or [screening.best_lags[name]]


def tabulate_effect_sizes(screening: Screening) -> pl.DataFrame:
    """A row per confirmed input, or two if its curve changes direction. See `Model.sizes`."""
    design, rows = screening.adjusted.design, []
    for name in screening.tests.filter("confirmed")["variable"]:
        for column in _resolve_columns(screening, name):
            model = _ResponseModel(screening, [column])
            for direction, start, end, effect in _compute_contrasts(model, column):
                bounds = map(model.curves[column].format_value, (start, end))
                estimate = effect.outcome, effect.change, effect.low, effect.high
                rows.append((design.candidates[column], direction, *bounds, *estimate))
    schema = {"input": str, "direction": str, "from": str, "to": str, "outcome": str}
    return pl.DataFrame(rows, schema | {"change": float, "low": float, "high": float}, orient="row")


def _compute_contrasts(model: _ResponseModel, column: int) -> list[_Contrast]:
    """From the lower quartile to the upper, or between the two most different categories."""
    curve = model.curves[column]

    def compare(start: float, end: float) -> _Contrast:
        effect = model.compare({column: start}, {column: end})
        direction = "rises" if effect.low > 0 else "falls" if effect.high < 0 else "unclear"
        return direction, start, end, effect

    if curve.is_categorical:
        changes = [model.compare({column: curve.knots[0]}, {column: k}).change for k in curve.knots]
        return [compare(*np.sort(curve.knots[[np.argmin(changes), np.argmax(changes)]]))]
    quantiles = np.quantile(curve.values, [0.1, 0.25, 0.5, 0.75, 0.9], method="nearest")
    p10, p25, median, p75, p90 = quantiles
    halves = [compare(p10, median), compare(median, p90)]
    if {direction for direction, *_ in halves} == {"rises", "falls"}:
        return halves
    return [compare(curve.values.min(), curve.values.max()) if p25 == p75 else compare(p25, p75)]
