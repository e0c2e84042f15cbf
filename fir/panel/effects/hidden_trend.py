"""How far the estimate would err if adopters had been drifting from the others all along."""

from dataclasses import replace

import numpy as np

from fir.panel.effects.result_types import HiddenTrend
from fir.panel.effects.specification import Specification
from fir.panel.effects.within import NotEstimable, WithinFit


def measure_drift(fit: WithinFit, alpha: float) -> HiddenTrend:
    """The bias of `fit` for each unit of drift, and the drift before adoption."""
    data = fit.data
    drift = np.where(data.adopter, data.panel.periods, 0.0)
    _, direction = fit.compute_effect()
    bias = float(direction @ (fit.regression.curvature * drift[fit.rows]))
    unexplained = fit.adjust_outcome(fit.predict_effects())
    untreated = np.where(data.panel.periods < data.adopted, unexplained, np.nan)
    earlier = replace(data, outcome=untreated, treatment=drift, controls={})
    try:
        before, _ = Specification((0,), fit.estimator, "two_way").fit(earlier).compute_effect()
    except NotEstimable:  # all adopt in the end, or none has two periods before
        return HiddenTrend(bias, None)
    return HiddenTrend(bias, before.compute_interval(alpha) if before.freedom else None)
