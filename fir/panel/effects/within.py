"""What both methods of estimation share: a fit of the outcome within entities."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from fir.arrays import FloatArray, IntArray
from fir.errors import FirError
from fir.panel.effects.inference import Influence
from fir.panel.effects.observations import Observations
from fir.panel.effects.regression import Estimator, Regression

NO_CHANGE = (
    "The treatment never changes within an entity, so its effect cannot be told from the "
    "entity's own level. Give periods before and after a change, or a shorter lag."
)
NO_CONTRAST = (
    "The treatment moves in step with the period effects, the controls or its own other "
    "lags, so nothing is left to compare. It must change at different times, or by "
    "different amounts, among entities of the same `within` group."
)


class NotEstimable(FirError):
    """The data hold no contrast from which to estimate the effect."""


class UnboundedEstimate(NotEstimable):
    """A Poisson estimate is infinite, since the outcome is always zero on one side of a change."""


class LagNotEstimable(NotEstimable):
    """The effect at `lag` is not identified, but those at `lags` are."""

    def __init__(self, lag: int, lags: list[int]) -> None:
        super().__init__(
            f"No entity has an outcome, and others to compare it with, at exactly lag {lag} after "
            f"a change of its treatment. Choose `lag` from {', '.join(map(str, lags))}."
        )
        self.lags = lags


@dataclass(frozen=True)
class WithinFit(ABC):
    """A regression on the controls and then the treatment's columns, over `rows` of `data`.

    `segments` gives each row of `data` a code, and each code has an effect of its own.
    """

    data: Observations
    regression: Regression
    rows: IntArray
    lags: tuple[int, ...]
    segments: IntArray
    left_out: dict[str, int]
    estimator: Estimator
    notes: tuple[str, ...]

    @abstractmethod
    def compute_effect(self, segment: int = 0) -> tuple[Influence, FloatArray]:
        """The effect, and its derivative by each row's score. May raise `NotEstimable`."""

    @abstractmethod
    def compute_lag_terms(self) -> dict[int, Influence]:
        """Each of `lags`' part of the effect."""

    @abstractmethod
    def find_changed_entities(self, segment: int = 0) -> IntArray:
        """The entities whose change of treatment enters the effect."""

    @abstractmethod
    def predict_effects(self) -> FloatArray:
        """For every row of `data`, what the estimate attributes to the treatment."""

    def compute_prediction_scores(self, row_weights: FloatArray) -> FloatArray:
        """Each cluster's part in the error of `row_weights @ predict_effects()`, if it is known."""
        return np.zeros(0)

    def adjust_outcome(self, offsets: FloatArray | float = 0) -> FloatArray:
        """For every row of `data`, the outcome without the controls' effects and `offsets`."""
        controls = zip(self.regression.coefficients, self.data.controls.values(), strict=False)
        offsets = offsets + sum(slope * (values - np.nanmean(values)) for slope, values in controls)
        if self.estimator == "poisson":
            return self.data.outcome * np.exp(-np.clip(offsets, -50, 50))
        return self.data.outcome - offsets


def validate_rows(rows: IntArray, left_out: dict[str, int]) -> None:
    if not len(rows):
        reasons = ", ".join(
            f"{row_count:,} rows: {reason}" for reason, row_count in left_out.items()
        )
        raise NotEstimable(
            f"No rows are left to compare ({reasons}). It takes two entities with two periods each."
        )
