"""Leave-one-out mean residuals of the other utilities in the same state and counties.

They proxy for terrain and weather, which the filings lack. Sums run over the other utilities,
rather than subtracting from a total, so a utility's own values cannot leak through rounding.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.spatial import KDTree

from fir.arrays import FloatArray, IntArray
from fir.panel.lags import encode_groups
from fir.utility.conditions import compute_profiles
from fir.utility.utility_filings import UNIT

Pairs = list[NDArray]  # three parallel arrays: index, neighbor index, and weight

# The condition to which each column of `compute_features` is attributed.
FEATURE_CONDITIONS = ("state", "state", "neighbours", "neighbours_year", "neighbours_year")
# Prior weights that shrink the means of small groups.
STATE_PRIOR = 3.0
NEIGHBOR_PRIOR = 0.5
SIMILAR_COUNT = 25  # nearest utilities by profile within a state
SIMILAR_WEIGHT = 0.3  # at distance 0; a neighbor with identical counties has weight 1
SIMILAR_BANDWIDTH = 5**0.5  # in standard deviations; the weight falls to 1 / e at this distance
MAX_RESIDUAL = 1.5  # in logs; limits the influence of one outlier on its neighbors


def add_overlap_weights(neighbors: pl.DataFrame) -> pl.DataFrame:
    """Add `weight`: the geometric mean of the two utilities' shares of common counties."""
    shares = pl.col("county_share") * pl.col("neighbour_county_share")
    return neighbors.with_columns(weight=shares.sqrt())


class SpatialFeatures:
    """The neighbor structure of n filings, which are sorted by utility, state and year."""

    def __init__(self, rows: pl.DataFrame, neighbors: pl.DataFrame) -> None:
        self.unit_codes = encode_groups(rows, UNIT)
        numbered = rows.select(*UNIT, "year", unit=self.unit_codes).with_row_index("row")
        others = numbered.rename({"utility_id": "neighbour_id"})
        links = add_overlap_weights(neighbors).join(numbered, on=[*UNIT, "year"])
        links = links.join(others, on=["neighbour_id", "state", "year"]).sort("row", "row_right")
        self._row_pairs = [links[name].to_numpy() for name in ("row", "row_right", "weight")]
        pairs = links.group_by("unit", "unit_right").agg(pl.col("weight").max()).sort(pl.all())
        self._unit_pairs = [column.to_numpy() for column in pairs]
        states = encode_groups(rows.unique(UNIT, keep="last", maintain_order=True), ("state",))
        self._state = _LeaveOneOut(states)
        self._similar_pairs = _pair_similar_utilities(rows, self.unit_codes, states)
        self._state_year = _LeaveOneOut(encode_groups(rows, ("state", "year")))

    def compute_features(self, residuals: FloatArray) -> FloatArray:
        """The (n, 5) features of the (n,) `residuals`; NaN residuals are ignored."""
        is_observed = ~np.isnan(residuals)
        residuals = np.where(is_observed, residuals, 0)
        year_counts = np.bincount(self.unit_codes, is_observed)
        clipped = residuals.clip(-MAX_RESIDUAL, MAX_RESIDUAL)
        level = np.bincount(self.unit_codes, clipped) / np.maximum(year_counts, 1)
        level_weight = year_counts / (year_counts + 1)
        deviation = (residuals - level[self.unit_codes]).clip(-2 * MAX_RESIDUAL, 2 * MAX_RESIDUAL)
        deviation_weight = is_observed * (year_counts > 1)[self.unit_codes].astype(float)

        state = self._state.compute_mean(level, level_weight)
        similar = _average_pairs(self._similar_pairs, level, level_weight, state)
        nearby = _average_pairs(self._unit_pairs, level, level_weight, state)
        state_year = self._state_year.compute_mean(deviation, deviation_weight)
        nearby_year = _average_pairs(self._row_pairs, deviation, deviation_weight, state_year)
        unit_features = np.column_stack([state, similar - state, nearby - state])
        return np.column_stack(
            [unit_features[self.unit_codes], state_year, nearby_year - state_year]
        )


class _LeaveOneOut:
    """Shrunk leave-one-out means within `groups`."""

    def __init__(self, groups: IntArray) -> None:
        order = np.argsort(groups, kind="stable")
        position = np.empty_like(order)
        position[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
        self._cells = groups, position + 1
        self._shape = groups.max() + 1, position.max() + 3

    def _sum_others(self, values: FloatArray) -> FloatArray:
        table = np.zeros(self._shape)
        table[self._cells] = values
        group, position = self._cells
        before, after = table.cumsum(axis=1), table[:, ::-1].cumsum(axis=1)[:, ::-1]
        return before[group, position - 1] + after[group, position + 1]

    def compute_mean(self, values: FloatArray, weights: FloatArray) -> FloatArray:
        return self._sum_others(values * weights) / (self._sum_others(weights) + STATE_PRIOR)


def _pair_similar_utilities(rows: pl.DataFrame, unit: IntArray, state: IntArray) -> Pairs:
    """Pair each utility with the nearest in its state, with Gaussian weights on the distance."""
    sums = np.column_stack([np.bincount(unit, column) for column in compute_profiles(rows).T])
    points = sums / np.bincount(unit)[:, None]
    state_offset = 1e3  # exceeds any distance within a state, so no pair spans two states
    points = np.column_stack([points, state_offset * state])
    distance, other_indices = KDTree(points).query(
        points, SIMILAR_COUNT + 1, distance_upper_bound=state_offset / 2
    )
    indices = np.indices(other_indices.shape)[0]
    is_pair = np.isfinite(distance) & (indices != other_indices)
    weight = SIMILAR_WEIGHT * np.exp(-((distance[is_pair] / SIMILAR_BANDWIDTH) ** 2))
    return [indices[is_pair], other_indices[is_pair], weight]


def _average_pairs(
    pairs: Pairs, values: FloatArray, weights: FloatArray, prior: FloatArray
) -> FloatArray:
    """The weighted mean of `values` over each index's `pairs`, shrunk toward `prior`."""
    indices, other_indices, pair_weights = pairs
    total = np.bincount(indices, pair_weights * (values * weights)[other_indices], len(values))
    weight = np.bincount(indices, pair_weights * weights[other_indices], len(values))
    return (total + NEIGHBOR_PRIOR * prior) / (weight + NEIGHBOR_PRIOR)
