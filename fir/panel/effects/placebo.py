"""Give each entity the treatment of another, and see how often the interval holds zero."""

import numpy as np
from numpy.random import Generator
from scipy.special import bdtr

from fir.arrays import FloatArray, IntArray
from fir.errors import FirError
from fir.panel.effects.fixed_effects import compact_codes, sum_by_code
from fir.panel.effects.regression import (
    Regression,
    RowGroups,
    build_equations,
    regress,
)
from fir.panel.effects.result_types import Placebo
from fir.panel.effects.within import WithinFit

# The interval is too narrow if a right one would cover so seldom with less than this chance.
_LEVEL = 0.005
_MAX_CELLS = 50_000_000
_BATCH_CELLS = 200_000


def run_placebo(real: WithinFit, *, draws: int, alpha: float, seed: int) -> Placebo | None:
    """Fit `draws` false treatments to residuals that hold no real effect.

    What moves between entities is the regressor that identifies the estimate: the treatment's
    history, net of the other terms. Each draw takes one Newton step from zero. That is exact for
    least squares, and otherwise within a small part of a standard error.
    None if no draw gives an interval.
    """
    data, rows = real.data, real.rows
    regressor, null = _fit_null(real)
    entities, periods = (
        compact_codes(data.panel.entities[rows]),
        compact_codes(data.panel.periods[rows]),
    )
    histories = _tabulate_histories(regressor, entities, periods)
    owners = np.arange(len(histories))
    if _is_shared_in_clusters(regressor, null.grouping):
        owners[entities] = compact_codes(null.grouping.clusters)
    rng, estimates = np.random.default_rng(seed), []
    negligible = 1e-12 * histories.var() * null.curvature.sum()
    batch = max(1, _BATCH_CELLS // len(rows))
    for drawn_count in range(0, draws, batch):
        donors = _draw_donors(owners, min(batch, draws - drawn_count), rng)
        placebos = histories[donors[:, entities], periods]
        for within in null.equations.projection.residualize(placebos):
            weighted_regressor = within * null.curvature
            if (total := within @ weighted_regressor) > negligible:
                step, direction = float(within @ null.scores / total), within / total
                estimate = step / null.compute_relative_slope(direction)
                influence = null.attribute_error(
                    estimate, direction, null.scores - step * weighted_regressor
                )
                estimates.append(influence.compute_interval(alpha))
    estimates = [estimate for estimate in estimates if estimate.freedom]
    if not estimates:
        return None
    covered = sum(estimate.low <= 0 <= estimate.high for estimate in estimates)
    relative_errors = [
        abs(draw.estimate) / max(draw.high - draw.estimate, 1e-300) for draw in estimates
    ]
    return Placebo(
        draws=len(estimates),
        spread=float(np.std([draw.estimate for draw in estimates])),
        coverage=covered / len(estimates),
        too_narrow=bool(bdtr(covered, len(estimates), 1 - alpha) < _LEVEL),
        widening=max(1.0, float(np.quantile(relative_errors, 1 - alpha))),
    )


def _fit_null(real: WithinFit) -> tuple[FloatArray, Regression]:
    """The identifying regressor, and a fit of what the estimated effects leave of the outcome.

    The residuals of `real` would not serve: they are zero wherever a small cohort fits itself.
    """
    regression, (_, direction) = real.regression, real.compute_effect()
    regressor = direction / (direction**2 @ regression.curvature)
    null = regress(
        real.adjust_outcome(real.predict_effects())[real.rows],
        build_equations(regressor[None], None, regression.grouping),
        regression.grouping,
        real.estimator,
        entity_scales=regression.scale_derivatives is not None,
    )
    return regressor, null


def _tabulate_histories(regressor: FloatArray, entities: IntArray, periods: IntArray) -> FloatArray:
    """(entities, periods), with 0, which is the entity's mean, where it has no row."""
    entity_count, period_count = int(entities.max()) + 1, int(periods.max()) + 1
    if entity_count * period_count > _MAX_CELLS:
        raise FirError(
            f"A placebo of {entity_count:,} histories over {period_count:,} periods is too "
            "large. Use longer periods, or leave out `placebo`."
        )
    histories = np.zeros((entity_count, period_count))
    histories[entities, periods] = regressor
    return histories


def _is_shared_in_clusters(regressor: FloatArray, grouping: RowGroups) -> bool:
    """Whether the means by cluster and period explain most of `regressor`."""
    pairs = grouping.cluster_periods[0]
    return bool(
        2 * (sum_by_code(pairs, regressor) ** 2 / np.bincount(pairs)).sum() > regressor @ regressor
    )


def _draw_donors(owners: IntArray, draw_count: int, rng: Generator) -> IntArray:
    """(draws, entities): the owners are permuted, and each entity gets a member of its new one."""
    members, sizes = np.argsort(owners, kind="stable"), np.bincount(owners)
    starts = np.cumsum(sizes) - sizes
    ranks = np.argsort(members) - starts[owners]
    donors = np.array([rng.permutation(len(sizes)) for _ in range(draw_count)])[:, owners]
    return members[starts[donors] + ranks % sizes[donors]]
