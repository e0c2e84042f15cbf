"""Find groups of entities or rows that share an input, and so are not independent."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from fir.arrays import FloatArray, IntArray
from fir.core.contingency import renumber_labels
from fir.panel.adjust.time_patterns import SAMPLE_ROWS, demean, has_unequal_means
from fir.panel.design import Design
from fir.panel.lags import combine_codes, encode_groups

MIN_UNITS = 8  # fewer units have too few permutations for a small p
_MAX_COMPARISONS = 200_000_000  # in the search for entities with equal series


@dataclass(frozen=True, eq=False)
class Grouping:
    """A group code for each row of the panel."""

    name: str
    codes: IntArray
    group_count: int


@dataclass(frozen=True)
class GroupFinder:
    """For independent rows, `entities` has one entity per row and `periods` is constant."""

    design: Design
    entities: IntArray
    periods: IntArray

    @cached_property
    def column_groupings(self) -> list[Grouping]:
        """The columns that partition the entities into groups, coarsest first."""
        frame, layout, groupings = self.design.panel.frame, self.design.layout, []
        is_same_entity, entity_count = np.diff(self.entities) == 0, self.entities[-1] + 1
        min_groups = 2 if is_same_entity.any() else MIN_UNITS
        for column in frame.drop(layout.output_names):
            dtype, name = column.dtype, column.name
            if dtype.is_float() or dtype.is_nested() or dtype == pl.Object or name == layout.time:
                continue
            if column.head(SAMPLE_ROWS).n_unique() > entity_count / 1.25:
                continue
            changes = column.ne_missing(column.shift()).to_numpy()[1:]
            if not changes[is_same_entity].any():
                grouping = self._make_grouping(name, encode_groups(frame, (name,)))
                groupings += [grouping] if grouping and grouping.group_count >= min_groups else []
        return sorted(groupings, key=lambda grouping: grouping.group_count)

    def find_clusterings(self, values: FloatArray) -> Iterator[Grouping]:
        """The column groupings whose groups differ in the mean of `values`, within periods."""
        is_observed = ~np.isnan(values)
        if self.column_groupings and is_observed.any():
            residuals = demean(values[is_observed], self.periods[is_observed])
            for grouping in self.column_groupings:
                cells = combine_codes(grouping.codes, self.periods)
                if has_unequal_means(residuals, cells[is_observed]):
                    yield grouping

    def find_sharing_groups(
        self, name: str, values: FloatArray, is_discrete: bool
    ) -> Grouping | None:
        """The groups within which `values` are equal in each period, if there are any."""
        is_observed = ~np.isnan(values)
        observed = values[is_observed]
        if _is_constant_within(observed, self.periods[is_observed]):
            return Grouping("all entities", np.zeros(len(values), np.int64), 1)
        is_time_invariant = _is_constant_within(observed, self.entities[is_observed])
        distinct = np.unique(observed) if is_time_invariant else np.empty(0)
        for grouping in self.column_groupings:
            # Categories that only relabel the groups are invariant under permutation.
            is_relabeling = is_discrete and 2 * len(distinct) > grouping.group_count
            if grouping.name == name or is_relabeling:
                continue
            cells = combine_codes(grouping.codes, self.periods)
            if _is_constant_within(observed, cells[is_observed]):
                return grouping
        if not is_time_invariant:
            codes = self._group_equal_series(values)
        else:
            codes = None if is_discrete else _group_equal_values(values, distinct)
        return None if codes is None else self._make_grouping(f"equal {name}", codes)

    def _make_grouping(self, name: str, codes: IntArray) -> Grouping | None:
        """None unless the complete rows form several groups, at most 80% as many as entities."""
        rows = self.design.complete_rows
        group_count, entity_count = (
            renumber_labels(codes[rows])[1],
            renumber_labels(self.entities[rows])[1],
        )
        is_valid = 1 < group_count <= entity_count / 1.25
        return Grouping(name, codes, group_count) if is_valid else None

    def _group_equal_series(self, values: FloatArray) -> IntArray | None:
        """Group each entity with the longest series that equals it wherever both are observed."""
        shape = self.entities[-1] + 1, self.periods.max() + 1
        largest_period = values[self.periods == np.bincount(self.periods).argmax()]
        has_few_ties = len(np.unique(largest_period)) > len(largest_period) / 2
        if has_few_ties or np.prod(shape) > 10 * len(values):
            return None
        table = np.full(shape, np.nan)
        table[self.entities, self.periods] = values
        groups, comparison_count = np.zeros(shape[0], np.int64), 0
        pending = np.argsort(np.isnan(table).sum(axis=1), kind="stable")
        for group in range(shape[0] // 2):
            distances = np.abs(table[pending] - table[pending[0]])
            is_member = (distances == 0).any(axis=1) & ~(distances > 0).any(axis=1)
            is_member[0] = True
            groups[pending[is_member]], pending = group, pending[~is_member]
            if not len(pending):
                return groups[self.entities]
            comparison_count += distances.size
            # Rounded values tie often, but yield groups of hardly more than one entity.
            has_small_groups = group >= 9 and shape[0] - len(pending) < 1.5 * group
            if comparison_count > _MAX_COMPARISONS or has_small_groups:
                break
        return None


def _group_equal_values(values: FloatArray, distinct: FloatArray) -> IntArray | None:
    """Group repeated values, unless they lie on a grid, as counts and rounded values do."""
    if len(distinct) < MIN_UNITS or np.ptp(distinct) < 3 * len(distinct) * np.diff(distinct).min():
        return None
    return renumber_labels(np.searchsorted(distinct, values))[0]


def _is_constant_within(values: FloatArray, groups: IntArray) -> bool:
    representatives = np.empty(groups.max() + 1)
    representatives[groups] = values
    return bool((representatives[groups] == values).all())
