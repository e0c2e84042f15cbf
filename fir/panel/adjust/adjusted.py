"""For each variable of a design, choose the adjustments and the permutation scheme of its test."""

import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import lcm

import numpy as np
from numpy.typing import NDArray

from fir.arrays import FloatArray, IntArray
from fir.core.classes import Quantiles
from fir.core.contingency import encode_cells, renumber_labels
from fir.panel.adjust.column_kinds import detect_row_order, is_discrete
from fir.panel.adjust.entity_groups import MIN_UNITS, GroupFinder, Grouping
from fir.panel.adjust.permutation_schemes import PermutationScheme, make_block_scheme
from fir.panel.adjust.residuals import (
    ERA_COUNT,
    PERSISTENCE,
    Residual,
    has_period_effects,
    residualize_panel,
    residualize_series,
)
from fir.panel.adjust.time_patterns import demean, has_unequal_means
from fir.panel.design import Design
from fir.panel.lags import combine_codes
from fir.panel.variable_coding import Variable

MIN_PERIODS = 10
_ROW_SCHEME = PermutationScheme("rows")
_DEGENERATE_REASON = "{} follows time so exactly that nothing is left to compare"


@dataclass(frozen=True, eq=False)
class AdjustedVariable:
    """A variable's residual, and the residual's classes on the complete rows."""

    classes: NDArray  # (n,) for the output, else (n, lags)
    residual: Residual

    @property
    def removed(self) -> tuple[str, ...]:
        return self.residual.removed


@dataclass(frozen=True, eq=False)
class Comparison:
    """The specification of one variable's test against the output."""

    tested: AdjustedVariable
    output: AdjustedVariable
    scheme: PermutationScheme = _ROW_SCHEME
    controls: dict[str, IntArray] = field(default_factory=dict)  # further conditioning columns
    within: Grouping | None = None  # the strata of the permutations
    shared_by: Grouping | None = None  # the groups that are permuted as units
    reason: str | None = None  # why no test is valid

    @property
    def removed(self) -> tuple[str, ...]:
        return self.output.removed + self.tested.removed


class AdjustedDesign:
    """A design's trends, seasons, common shocks and groups, each detected once, on first use."""

    def __init__(self, design: Design) -> None:
        self.design, self._panel, self._layout = design, design.panel, design.layout
        self.is_single_series = design.entity_count == 1
        self.has_independent_rows = design.entity_count == design.row_count or (
            self.is_single_series and not design.layout.serial
        )
        # Many entities are permuted among one another; a few are permuted over time.
        self.has_many_entities = not self.has_independent_rows and design.entity_count >= MIN_UNITS
        periods, period_count = renumber_labels(design.panel.periods)
        if self.has_many_entities and len(periods) < 3 * periods.max():
            periods = periods * max(len(periods) // 20, 1) // period_count  # merge sparse periods
        self.periods, rows = periods, np.arange(len(periods))
        keys = (rows, rows * 0) if self.has_independent_rows else (design.panel.entities, periods)
        self.group_finder = GroupFinder(design, *keys)
        self._calendar_season = design.panel.times.season if design.panel.times else 1
        self._comparisons: dict[str, Comparison] = {}
        self._outputs: dict[str, AdjustedVariable] = {}

    def get_comparison(self, name: str) -> Comparison:
        if name not in self._comparisons:
            self._comparisons[name] = self._make_comparison(self._layout.inputs[name])
        return self._comparisons[name]

    def get_strictest_comparison(self, names: list[str]) -> Comparison:
        """The comparison with the fewest permutation units. The lagged output ranks last."""

        def get_rank(name: str) -> tuple[bool, float]:
            units = self.get_comparison(name).scheme.units
            unit_count = np.inf if units is None else renumber_labels(units)[1]
            return name in self._layout.output_names, unit_count

        return self.get_comparison(names[0] if len(names) == 1 else min(names, key=get_rank))

    @cached_property
    def output(self) -> AdjustedVariable:
        """The output as adjusted for most inputs."""
        if self.has_independent_rows and not any(map(self._is_series, self._layout.inputs)):
            return self._unadjusted_output
        return self._get_output(None)

    @cached_property
    def inputs(self) -> NDArray:
        """The classes (n, d) of all candidates: `design.inputs` itself if nothing is removed."""
        variables = [self.get_comparison(name).tested for name in self._layout.inputs]
        if not any(variable.removed for variable in (*variables, self.output)):
            return self.design.inputs
        return self.get_classes(list(range(len(self._layout.candidates))))

    def get_classes(self, columns: list[int], comparison: Comparison | None = None) -> NDArray:
        """The adjusted classes (n, k) of the candidates `columns`, for use in `comparison`."""
        classes = []
        for column in columns:
            name = self._layout.candidates[column].variable
            source = self.get_comparison(name)
            # In the test of another variable, the lagged output is adjusted like the output.
            is_control = name in self._layout.output_names and source is not comparison
            needs_whitening = is_control and source.output is not self.output
            variable = self._lagged_output if needs_whitening else source.tested
            classes.append(variable.classes[:, self._layout.get_lag_columns(name).index(column)])
        return np.array(classes).T if classes else self.design.inputs[:, :0]

    @cached_property
    def _lagged_output(self) -> AdjustedVariable:
        return self._classify_input(self._layout.output_names[0], self.output.residual)

    def _make_comparison(self, variable: Variable) -> Comparison:
        values = variable.compute_numbers(self._panel)
        if variable.name in self._layout.output_names:
            return self._compare_lagged_output(variable, values)
        if self.has_independent_rows and not self._is_series(variable.name):
            return self._compare_rows(variable, values)
        shared = None if self.is_single_series else self._find_sharing_groups(variable, values)
        if self.has_many_entities and (shared is None or shared.group_count >= MIN_UNITS):
            return self._compare_entities(variable, values, shared)
        return self._compare_blocks(variable, values, shared)

    def _compare_rows(self, variable: Variable, values: FloatArray) -> Comparison:
        name, output = variable.name, self._unadjusted_output
        tested = self._classify_input(name, Residual(values, values))
        shared = self.group_finder.find_sharing_groups(name, values, is_discrete(variable, values))
        if shared is None or shared.group_count < MIN_UNITS:
            return Comparison(tested, output, within=self._find_strata(variable, values))
        units = shared.codes[self.design.complete_rows]
        scheme = PermutationScheme("groups", units, units * 0)
        return Comparison(tested, output, scheme, shared_by=shared)

    def _compare_entities(
        self, variable: Variable, values: FloatArray, shared: Grouping | None
    ) -> Comparison:
        design, output = self.design, self.output
        residual = self._residualize(variable, values, None, PERSISTENCE in output.removed)
        tested = self._classify_input(variable.name, residual)
        if shared is None:
            strata = self._find_strata(variable, values)
            return Comparison(tested, output, self._history_scheme, self._controls, strata)
        scheme = PermutationScheme("groups", shared.codes[design.complete_rows], design.row_periods)
        return Comparison(tested, output, scheme, self._controls, shared_by=shared)

    def _compare_blocks(
        self, variable: Variable, values: FloatArray, shared: Grouping | None
    ) -> Comparison:
        output, periods = self._get_output(shared), self.design.row_periods
        tested = self._classify_input(variable.name, self._residualize(variable, values, shared))
        seasons = (tested.residual.pattern | output.residual.pattern).seasons
        season = lcm(*seasons) if seasons else self._calendar_season
        memory = min(tested.residual.memory, output.residual.memory)
        scheme = make_block_scheme(periods, season, memory, is_fitted=bool(seasons))
        series_count = shared.group_count if shared else self.design.entity_count
        is_observed, reason = ~np.isnan(values), None
        if _is_time_invariant(values[is_observed], self._panel.entities[is_observed]):
            reason = f"it never changes over time, and {series_count} series are too few to compare"
        elif (period_count := renumber_labels(periods)[1]) < MIN_PERIODS:
            reason = f"{series_count} series of {period_count} periods are too few to compare"
        elif tested.residual.is_degenerate:
            reason = _DEGENERATE_REASON.format("it")
        elif output.residual.is_degenerate:
            reason = _DEGENERATE_REASON.format("the output")
        return Comparison(tested, output, scheme, self._controls, shared_by=shared, reason=reason)

    def _compare_lagged_output(self, variable: Variable, values: FloatArray) -> Comparison:
        """Serial dependence is the alternative here: keep it, and permute single periods."""
        output = self.output
        residual = output.residual if len(self._layout.output) == 1 else Residual(values, values)
        if PERSISTENCE in residual.removed:
            removed = tuple(effect for effect in residual.removed if effect != PERSISTENCE)
            residual = replace(residual, values=residual.unwhitened, removed=removed)
            output = self._classify_output(residual)
        tested = self._classify_input(variable.name, residual)
        comparison = Comparison(tested, output, controls=self._controls)
        if output.residual.is_degenerate:
            return replace(comparison, reason=_DEGENERATE_REASON.format("it"))
        # Entities that share shocks are permuted together.
        units = self.design.row_periods
        if self.has_many_entities:
            if not (groups := next(self.group_finder.find_clusterings(values), None)):
                return comparison
            units = combine_codes(groups.codes[self.design.complete_rows], units)
        elif self.is_single_series:
            return comparison
        return replace(comparison, scheme=PermutationScheme("rows", units, units * 0))

    def _find_sharing_groups(self, variable: Variable, values: FloatArray) -> Grouping | None:
        discrete = is_discrete(variable, values)
        shared = self.group_finder.find_sharing_groups(variable.name, values, discrete)
        if shared is None or shared.group_count == 1 or not discrete:
            return shared
        if shared.group_count >= MIN_UNITS and shared in self.group_finder.column_groupings:
            return shared
        # An adoption cohort, or a column such as "treated", may only restate the input. It is a
        # group if its entities also share variation in the output that the input does not explain.
        design, rows = self.design, self.design.complete_rows
        cells = encode_cells(design.inputs[:, self._layout.get_lag_columns(variable.name)])[0]
        entities = renumber_labels(design.row_entities)[0]
        if _is_time_invariant(cells, entities):
            return None
        groups, periods = shared.codes[rows], self.periods[rows]
        residuals = demean(demean(self.output.classes.astype(float), periods), cells)
        means = np.bincount(entities, residuals) / np.bincount(entities)
        if has_unequal_means(residuals - means[entities], combine_codes(groups, periods), 0.05):
            return shared
        first_rows = np.searchsorted(entities, np.arange(len(means)))
        return shared if has_unequal_means(means, groups[first_rows], 0.05) else None

    def _find_strata(self, variable: Variable, values: FloatArray) -> Grouping | None:
        """The finest grouping by which both `variable` and the output are clustered."""
        if not self._output_clusterings or variable.is_categorical:
            return None
        clusterings = self.group_finder.find_clusterings(values)
        common = [g for g in clusterings if g in self._output_clusterings]
        return next((g for g in reversed(common) if g.name != variable.name), None)

    @cached_property
    def _output_clusterings(self) -> list[Grouping]:
        return list(self.group_finder.find_clusterings(self._output_values))

    def _is_series(self, name: str) -> bool:
        """Whether rows without a time column are serially dependent in `name` and in the output.

        Rows that are sorted by one of the two, lie on a grid or are listed by group are not.
        """
        if not self.is_single_series or self._output_order is None:
            return False
        values = self._layout.inputs[name].compute_numbers(self._panel)
        if detect_row_order(values) != self._output_order:
            return False
        is_observed = ~np.isnan(values)
        return all(
            detect_row_order(demean(values[is_observed], g.codes[is_observed]), positive_only=True)
            for g in self.group_finder.find_clusterings(values)
        )

    @cached_property
    def _output_order(self) -> str | None:
        return detect_row_order(self._output_values)

    @cached_property
    def _controls(self) -> dict[str, IntArray]:
        """A discrete output cannot be detrended, so its tests condition on the era instead."""
        if not is_discrete(self._layout.output[0], self._output_values):
            return {}
        ranks, period_count = renumber_labels(self.periods[self.design.complete_rows])
        max_eras = ERA_COUNT if self.is_single_series else max(len(ranks) // 60, ERA_COUNT)
        eras, classes = ranks * min(period_count, max_eras) // period_count, self.design.output
        most_frequent = np.argsort(-np.bincount(classes))[:3]
        varies = any(has_period_effects((classes == code) * 1.0, eras) for code in most_frequent)
        return {"the stretch of time": eras} if varies else {}

    @cached_property
    def _history_scheme(self) -> PermutationScheme:
        return PermutationScheme("histories", self.design.row_entities, self.design.row_periods)

    @cached_property
    def _output_values(self) -> FloatArray:
        if len(self._layout.output) == 1:
            return self._layout.output[0].compute_numbers(self._panel)
        values = np.full(len(self.periods), np.nan)
        values[self.design.complete_rows] = self.design.output
        return values

    @cached_property
    def _unadjusted_output(self) -> AdjustedVariable:
        return self._classify_output(Residual(self._output_values, self._output_values))

    def _get_output(self, shared: Grouping | None) -> AdjustedVariable:
        """The adjusted output of each entity, or the adjusted mean of each group of `shared`."""
        variable, key = self._layout.output[0], shared.name if shared else ""
        if key not in self._outputs:
            prewhiten = variable.name in self._layout.inputs
            residual = self._residualize(variable, self._output_values, shared, prewhiten)
            self._outputs[key] = self._classify_output(residual)
        return self._outputs[key]

    def _residualize(
        self,
        variable: Variable,
        values: FloatArray,
        shared: Grouping | None,
        prewhiten: bool = True,
    ) -> Residual:
        panel, season = self._panel, self._calendar_season
        observed = np.flatnonzero(~np.isnan(values))
        is_multivariate = len(self._layout.output) > 1 and variable in self._layout.output
        discrete = is_multivariate or is_discrete(variable, values)
        rows = slice(None) if len(observed) == len(values) else observed
        cells: IntArray | slice = slice(None)  # each observed row's index in `residual`
        if shared:
            cells, cell_count = encode_cells(np.array([shared.codes[rows], self.periods[rows]]).T)
            cell_rows = np.empty(cell_count, np.int64)
            cell_rows[cells] = observed
            means = np.bincount(cells, values[rows]) / np.bincount(cells)
            groups, periods = shared.codes[cell_rows], panel.periods[cell_rows]
            residual = residualize_series(means, groups, periods, season)
        elif not self.has_many_entities:
            entities, periods = panel.entities[rows], panel.periods[rows]
            residual = residualize_series(values[rows], entities, periods, season)
        elif discrete:
            return Residual(values, values)
        else:
            entities, periods = panel.entities[rows], self.periods[rows]
            residual = residualize_panel(values[rows], entities, periods, prewhiten)
        if discrete or not residual.removed:
            # A pattern in discrete values cannot be removed, but the blocks can preserve it.
            memory = len(values) if PERSISTENCE in residual.removed else residual.memory
            return Residual(values, values, (), residual.pattern, memory)
        expanded = np.full((2, len(values)), np.nan)
        expanded[:, rows] = residual.values[cells], residual.unwhitened[cells]
        return replace(residual, values=expanded[0], unwhitened=expanded[1])

    def _classify_input(self, name: str, residual: Residual) -> AdjustedVariable:
        design, columns = self.design, self._layout.get_lag_columns(name)
        if not residual.removed:
            return AdjustedVariable(design.inputs[:, columns[0] : columns[-1] + 1], residual)
        classes = _classify_residuals(residual.values, len(design.codings[name].labels), name)
        lagged_rows = (design.find_lagged_rows(self._layout.candidates[c].lag) for c in columns)
        return AdjustedVariable(np.array([classes[rows] for rows in lagged_rows]).T, residual)

    def _classify_output(self, residual: Residual) -> AdjustedVariable:
        design, class_count = self.design, len(self.design.output_coding.labels)
        if not residual.removed:
            return AdjustedVariable(design.output, residual)
        classes = _classify_residuals(residual.values, class_count, design.output_name)
        return AdjustedVariable(classes[design.complete_rows], residual)


def _classify_residuals(values: FloatArray, class_count: int, name: str) -> NDArray:
    """The quantile classes of `values`. A NaN gets a random class, seeded by `name`."""
    is_missing, class_count = np.isnan(values), max(class_count, 2)
    codes = np.zeros(len(values), np.min_scalar_type(class_count))
    if not is_missing.all():
        codes[:] = Quantiles(class_count).fit(values[~is_missing]).encode(values)
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    codes[is_missing] = rng.integers(class_count, size=np.count_nonzero(is_missing))
    return codes


def _is_time_invariant(values: NDArray, entities: IntArray) -> bool:
    return bool((np.diff(values) == 0)[np.diff(entities) == 0].all())
