"""Find the few entities whose extreme values decide an estimate, or leave it with no interval."""

from collections.abc import Iterator

import numpy as np

from fir.arrays import FloatArray, IntArray
from fir.panel.effects.fixed_effects import count_distinct, sum_by_code
from fir.panel.effects.inference import Estimate
from fir.panel.effects.observations import Observations
from fir.panel.effects.result_types import InfluentialRows
from fir.panel.effects.specification import Specification
from fir.panel.effects.within import NotEstimable

_MAX_SHARE = 0.2  # of the entities; more than that are not a few
_MAX_WIDTH_RATIO = 3


def find_influential_rows(
    data: Observations, specification: Specification, estimate: Estimate, alpha: float
) -> InfluentialRows | None:
    """The most extreme row of each entity that decides `estimate`, or None if there is none.

    Entities are suspect if they dominate the variation of the treatment, a control or the outcome.
    They decide the estimate if it is another, or far sharper, without them.
    """
    entities = data.panel.entities
    limit = max(1, int(_MAX_SHARE * count_distinct(entities)))
    for column, row_sizes in _measure_variation(data):
        suspects = _find_dominant(sum_by_code(entities, row_sizes), limit)
        if not len(suspects):
            continue
        is_suspect = np.isin(entities, suspects)
        try:
            without, _ = specification.fit(data.select_group(~is_suspect)).compute_effect()
        except NotEstimable:
            continue
        if without.freedom and _differs(estimate, without.compute_interval(alpha)):
            rows = np.flatnonzero(is_suspect)
            rows = rows[np.lexsort((-row_sizes[rows], entities[rows]))]
            rows = rows[np.diff(entities[rows], prepend=-1) != 0]
            return InfluentialRows(data.panel.frame[rows], column, without.compute_interval(alpha))
    return None


def _measure_variation(data: Observations) -> Iterator[tuple[str, FloatArray]]:
    """Each numeric column's name, and each row's weighted square around its entity's mean."""
    entities = data.panel.entities
    controls = {name: values for name, values in data.controls.items() if name in data.panel.frame}
    columns = {data.treatment_name: data.treatment, **controls, data.outcome_name: data.outcome}
    for name, column in columns.items():
        is_known, values = np.isfinite(column) * 1.0, np.nan_to_num(column)
        means = sum_by_code(entities, values) / np.maximum(sum_by_code(entities, is_known), 1)
        yield name, is_known * np.nan_to_num(data.weights) * (values - means[entities]) ** 2


def _find_dominant(sizes: FloatArray, limit: int) -> IntArray:
    """Up to `limit` indices, each with at least half the total size of all that are left."""
    order = np.argsort(-sizes, kind="stable")
    remainders = np.append(np.cumsum(sizes[order][::-1])[::-1][1:], 0)
    is_dominant = (2 * sizes[order] >= remainders) & (remainders > 0)
    return order[: np.flatnonzero(is_dominant[:limit]).max(initial=-1) + 1]


def _differs(estimate: Estimate, without: Estimate) -> bool:
    """Whether either lies outside the other's interval, or the first's is several times as wide."""
    margins = estimate.high - estimate.estimate, without.high - without.estimate
    is_wider = margins[0] > _MAX_WIDTH_RATIO * margins[1] > 0
    return is_wider or abs(estimate.estimate - without.estimate) > min(margins)
