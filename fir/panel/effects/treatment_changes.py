"""The treatment as dated changes, and the cohorts that get an effect path of their own."""

from dataclasses import dataclass

import numpy as np

from fir.arrays import BoolArray, FloatArray, IntArray
from fir.panel.effects.fixed_effects import compact_codes, sum_by_code
from fir.panel.effects.observations import Observations

# A change under this share of the typical change does no harm if its date is wrong.
_NEGLIGIBLE = 0.1
# The path of a cohort with several changes an entity is a deconvolution, which takes this many
# effective clusters.
MIN_COHORT_CLUSTERS = 20


@dataclass(frozen=True)
class Changes:
    """Arrays with a value for each row of the data.

    A spell is a run of an entity's records in which every change of the treatment has a known
    date. A change across a gap starts a new spell, which counts as another entity.
    """

    sizes: FloatArray  # the treatment less that of the spell's previous record; 0 where unknown
    is_material: BoolArray  # whether that change is more than negligible
    spells: IntArray
    initial: FloatArray  # the treatment in the spell's first record
    ages: IntArray  # periods since that record
    is_underway: BoolArray  # whether the spell starts amid changes that are not on record
    are_dates_assumed: bool  # whether changes across gaps are dated at the next record after all


def find_changes(data: Observations, assume_dates: bool = False) -> Changes:
    """Split the treatment into its changes. At least one row has a treatment.

    With `assume_dates`, or if nearly all changes cross a gap, each entity is one spell.
    """
    is_known = ~np.isnan(data.treatment)
    rows = np.flatnonzero(is_known)
    values, periods = data.treatment[rows], data.panel.periods[rows]
    starts = np.diff(data.panel.entities[rows], prepend=-1) != 0
    sizes = np.where(starts, 0, np.diff(values, prepend=0))
    negligible = _NEGLIGIBLE * _get_typical_size(sizes)
    is_material = np.abs(sizes) > negligible
    # A period in which no entity has a record, as between the waves of a survey, is no gap.
    is_after_gap = np.diff(compact_codes(periods), prepend=0) > 1
    # A treatment that changes in most periods has changed in a gap, whatever its value after it.
    is_undated = is_after_gap & ~starts & (is_material | (is_material.mean() > 0.5))
    are_dates_assumed = assume_dates or bool(
        (is_undated & is_material).sum() > 0.9 * is_material.sum()
    )
    if not are_dates_assumed:
        starts |= is_undated
        sizes[is_undated] = 0
    spells, first = np.cumsum(starts) - 1, np.flatnonzero(starts)
    is_underway = (
        (np.append(sizes, 0)[first + 1] != 0)
        & (np.abs(values[first]) > negligible)
        & (np.bincount(spells, is_material & ~starts) > 1)
    )
    record = np.maximum(np.cumsum(is_known) - 1, 0)
    row_spells = spells[record]
    return Changes(
        np.where(is_known, sizes[record], 0),
        is_known & is_material[record],
        row_spells,
        values[first][row_spells],
        data.panel.periods - periods[first][row_spells],
        is_underway[row_spells],
        are_dates_assumed,
    )


def assign_cohorts(
    data: Observations, changes: Changes, segments: IntArray, max_count: int
) -> IntArray:
    """Each row's cohort: that of the period of its spell's largest change, within its segment.

    Consecutive periods share a cohort where one alone has too few clusters for its path, and where
    there would be more than about `max_count` cohorts.
    """
    rows = np.flatnonzero(changes.sizes)
    spells, squares = changes.spells[rows], changes.sizes[rows] ** 2
    starts = np.flatnonzero(np.diff(spells, prepend=-1))
    change_counts = np.diff(starts, append=len(rows))
    # Rounded, so that equal steps tie whatever the treatment's unit.
    relative = squares / np.maximum.reduceat(squares, starts).repeat(change_counts)
    largest = np.flatnonzero(relative.round(9) == 1)
    onsets = rows[largest[np.diff(spells[largest], prepend=-1) != 0]]
    masses = np.add.reduceat(squares, starts)

    periods = compact_codes(data.panel.periods[onsets])
    period_count = int(periods.max()) + 1
    span_count = min(period_count, max(1, max_count // (int(segments.max()) + 1)))
    cohorts = compact_codes(segments[onsets] * span_count + periods * span_count // period_count)
    cohort_segments = np.zeros(cohorts.max() + 1, np.int64)
    cohort_segments[cohorts] = segments[onsets]
    is_gradual = (
        np.bincount(cohorts, np.add.reduceat(changes.is_material[rows] * 1, starts) > 1) > 0
    )
    cluster_counts = _count_effective_clusters(cohorts, data.clusters[onsets], masses)

    merged = np.arange(len(cohort_segments))
    for segment in np.unique(cohort_segments):
        members = np.flatnonzero((cohort_segments == segment) & is_gradual)
        merged[members] = members[_merge_runs(cluster_counts[members])]
    by_spell = np.zeros(changes.spells.max() + 1, np.int64)
    by_spell[spells[starts]] = compact_codes(merged[cohorts])
    return by_spell[changes.spells]


def _get_typical_size(sizes: FloatArray) -> float:
    """The median change, weighted by its square, so that rounding and noise do not count."""
    squares = np.sort(sizes[sizes != 0] ** 2)
    totals = np.cumsum(squares)
    return float(squares[np.searchsorted(totals, totals[-1] / 2)] ** 0.5) if len(squares) else 0.0


def _count_effective_clusters(
    cohorts: IntArray, clusters: IntArray, masses: FloatArray
) -> FloatArray:
    """Kish's effective number of clusters in each cohort, for clusters weighted by `masses`."""
    pairs = compact_codes(cohorts * (clusters.max() + 1) + clusters)
    shares = masses / sum_by_code(cohorts, masses)[cohorts]
    return 1 / sum_by_code(cohorts, shares * sum_by_code(pairs, shares)[pairs])


def _merge_runs(cluster_counts: FloatArray) -> IntArray:
    """For each cohort, the index of the first in its run of `MIN_COHORT_CLUSTERS` or more."""
    firsts, previous, first, total = np.zeros(len(cluster_counts), np.int64), 0, 0, 0.0
    for index, cluster_count in enumerate(cluster_counts):
        firsts[index], total = first, total + cluster_count
        if total >= MIN_COHORT_CLUSTERS - 1e-6:
            previous, first, total = first, index + 1, 0.0
    firsts[first:] = previous
    return firsts
