"""Choose the fit for a method, and estimate an effect for each of several groups."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from fir.arrays import IntArray
from fir.errors import FirError
from fir.panel.effects.dynamic import fit_dynamic
from fir.panel.effects.fixed_effects import count_distinct
from fir.panel.effects.inference import compute_equality_p_value
from fir.panel.effects.observations import Observations
from fir.panel.effects.regression import Estimator
from fir.panel.effects.result_types import Subgroup, Subgroups
from fir.panel.effects.two_way import fit_two_way
from fir.panel.effects.within import NotEstimable, WithinFit

Method = Literal["dynamic", "two_way"]
MAX_GROUPS = 60


@dataclass(frozen=True)
class Specification:
    """What to estimate, and how. `last_lag` is how far the path is followed."""

    lags: tuple[int, ...]
    estimator: Estimator = "robust"
    method: Method = "dynamic"
    last_lag: int = 0

    def fit(self, data: Observations, segments: IntArray | None = None) -> WithinFit:
        """Fit `data`, with an effect for each code of `segments`. May raise `NotEstimable`."""
        segments = np.zeros(len(data.outcome), np.int64) if segments is None else segments
        if self.method == "two_way":
            return fit_two_way(data, self.lags, self.estimator, segments)
        return fit_dynamic(data, self.lags, self.estimator, segments, self.last_lag)


def fit_subgroups(
    data: Observations,
    labels: pl.Series,
    specification: Specification,
    *,
    alpha: float,
    own_periods: bool = True,
    min_changed: int = 2,
) -> Subgroups:
    """An effect for each of the rows' `labels`, in their sorted order. Null is in no group.

    With `own_periods`, each group is fitted alone. That keeps out what moves a whole group, such
    as a return to the mean. Without, all share their period effects, as cohorts must: a cohort has
    no controls of its own.
    Groups in which the treatment changes in fewer than `min_changed` entities are not reported.
    """
    names = labels.drop_nulls().unique().sort()
    if len(names) > MAX_GROUPS:
        raise FirError(
            f"{labels.name!r} makes {len(names):,} groups, and {MAX_GROUPS} is the most. Put its "
            "values into classes first."
        )
    codes = (labels.rank("dense").fill_null(len(names) + 1) - 1).to_numpy().astype(np.int64)
    groups, influences, joint_fit = [], [], None
    for code, name in enumerate(names):
        try:
            if own_periods:
                fit, segment = specification.fit(data.select_group(codes == code)), 0
            else:
                joint_fit = joint_fit or specification.fit(data, codes)
                fit, segment = joint_fit, code
            influence, _ = fit.compute_effect(segment)
        except NotEstimable:
            continue
        changed_count = len(fit.find_changed_entities(segment))
        if changed_count < min_changed or not influence.freedom:
            continue
        # The test of equality needs every group's scores over the same clusters.
        padding = int(data.clusters.max()) + 1 - len(influence.scores)
        influences.append(replace(influence, scores=np.pad(influence.scores, (0, padding))))
        members = fit.rows[fit.segments[fit.rows] == segment]
        groups.append(
            Subgroup(
                **vars(influence.compute_interval(alpha)),
                name=str(name),
                entities=count_distinct(fit.data.panel.entities[members]),
                changed=changed_count,
            )
        )
    return Subgroups(tuple(groups), compute_equality_p_value(influences))
