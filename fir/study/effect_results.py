"""Stored effect estimates, and the rule that derives a verdict from them.

Every effect is a change in the log of the outcome, for one step of the treatment.
"""

import math
from typing import Annotated, Literal

from pydantic import AfterValidator

from fir.panel.effects.agreement import is_consistent
from fir.study.analysis_output import ResultPart
from fir.study.declarations import Direction
from fir.study.settings import StudySettings

# Rounding removes last-digit differences that depend on the thread count.
DIGITS = 9
Rounded = Annotated[float, AfterValidator(lambda value: round(value, DIGITS))]

# "fall", "rise" and "no_large_change" apply when the outcome's `better` is unknown.
EffectVerdict = Literal[
    "benefit", "harm", "no_large_benefit", "fall", "rise", "no_large_change", "inconclusive"
]
VerdictReason = Literal[
    "clear",  # any verdict but "inconclusive"
    "influential_rows",
    "no_such_lag",
    "always_zero",
    "few_clusters",
    "no_estimate",
    "narrow_interval",
    "no_event_study",
    "earlier_trend",
    "event_study_differs",
    "wide_interval",
]
IntervalVerdict = Literal["fall", "rise", "not_large", "open"]
Dimension = Literal["ownership", "size", "region", "adoption", "earlier"]


class Interval(ResultPart):
    estimate: Rounded
    low: Rounded
    high: Rounded


class WithinEstimate(Interval):
    """`utilities` counts distinct utility ids, regardless of state."""

    rows: int
    utilities: int
    unit: Literal["log points"] = "log points"


class EventYear(Interval):
    """`implied` is what the estimate predicts for the year. Runs before version 0.3 lack it."""

    event_year: int
    adopters: int
    implied: Rounded | None = None


class StoredEventStudy(ResultPart):
    """`average` covers the years `first_year` to `last_year` after adoption."""

    years: tuple[EventYear, ...]
    average: Rounded
    low: Rounded
    high: Rounded
    first_year: int
    last_year: int
    pretrend_p: Rounded
    adopters: int
    unit: Literal["log points"] = "log points"

    @property
    def reference_year(self) -> EventYear:
        """The reference for the estimate: `first_year` or, without `implied`, the average."""
        year = next(year for year in self.years if year.event_year == self.first_year)
        if year.implied is not None:
            return year
        return year.model_copy(
            update={"estimate": self.average, "low": self.low, "high": self.high}
        )


class StoredPlacebo(ResultPart):
    """The fields of `fir.effect`'s placebo test."""

    draws: int
    spread: Rounded
    coverage: Rounded
    too_narrow: bool


class Reading(Interval):
    """The effect on the typical utility, on the mean of utilities, or on the average customer."""

    name: Literal["typical", "mean", "customer"]


class Difference(ResultPart):
    """A test that the groups of a dimension share one effect. `p_adjusted` is Bonferroni's."""

    dimension: Dimension
    p_value: Rounded
    p_adjusted: Rounded


class TrendSensitivity(ResultPart):
    """Adopters' yearly differential trend: `needed` to overturn the verdict, and as observed.

    `needed` is None if the verdict is inconclusive or no linear trend could overturn it.
    """

    needed: Rounded | None
    before_adoption: Interval | None


class InfluentialFiling(ResultPart):
    """A filing, with its extreme value."""

    utility_id: int
    utility_name: str
    state: str
    year: int
    value: float | None


class InfluentialFilings(ResultPart):
    """Filings that dominate `estimate`, and the estimate `without` their utilities."""

    variable: str  # a name; for a control, with its lag
    filings: tuple[InfluentialFiling, ...]
    estimate: Rounded
    without: Interval


class Effects(ResultPart):
    """The verdict uses `within_utility`. Runs of version 0.1 lack the fields from `placebo` on."""

    within_utility: WithinEstimate | None = None
    event_study: StoredEventStudy | None = None
    effect: EffectVerdict = "inconclusive"
    method: Literal["dynamic", "two_way"]
    estimator: Literal["robust", "least_squares", "poisson"]  # the one that was used
    placebo: StoredPlacebo | None = None
    smallest_detectable: Rounded | None = None  # at 80% power
    readings: tuple[Reading, ...] = ()
    differences: tuple[Difference, ...] = ()
    hidden_trend: TrendSensitivity | None = None
    influential: InfluentialFilings | None = None  # replaces `within_utility`
    obstacle: Literal["no_such_lag", "always_zero", "few_clusters"] | None = None
    estimable_lags: tuple[int, ...] = ()  # set if `effect_lag` is not among them


def get_large_changes(settings: StudySettings, better: Direction) -> list[float]:
    """The relative changes that count as large: the beneficial one, or both if it is unknown."""
    large = settings.large_benefit
    return {"lower": [-large], "higher": [large], "unknown": [-large, large]}[better]


def compute_slack(interval: Interval, large_change: float) -> float:
    """The bias at which `interval` would just include `large_change`."""
    return (interval.low if large_change < 0 else interval.high) - math.log1p(large_change)


def rules_out_large(interval: Interval, settings: StudySettings, better: Direction) -> bool:
    changes = get_large_changes(settings, better)
    return all(compute_slack(interval, change) * change < 0 for change in changes)


def classify_interval(
    interval: Interval, settings: StudySettings, better: Direction
) -> IntervalVerdict:
    if interval.high < 0:
        return "fall"
    if interval.low > 0:
        return "rise"
    return "not_large" if rules_out_large(interval, settings, better) else "open"


def judge_effect(
    effects: Effects, settings: StudySettings, better: Direction
) -> tuple[EffectVerdict, VerdictReason]:
    """Inconclusive unless the placebo validates the interval and the event study agrees."""
    within, event = effects.within_utility, effects.event_study
    if effects.influential:
        return "inconclusive", "influential_rows"
    if within is None:
        return "inconclusive", effects.obstacle or "no_estimate"
    if effects.placebo and effects.placebo.too_narrow:
        return "inconclusive", "narrow_interval"
    if event is None:
        return "inconclusive", effects.obstacle or "no_event_study"
    if event.pretrend_p <= settings.alpha:
        return "inconclusive", "earlier_trend"
    reference, direction = event.reference_year, classify_interval(within, settings, better)
    if reference.implied is not None and not is_consistent(
        reference.estimate, reference.low, reference.high, reference.implied
    ):
        return "inconclusive", "event_study_differs"
    if direction in ("fall", "rise") and within.estimate * reference.estimate > 0:
        if better == "unknown":
            return direction, "clear"
        return "benefit" if (direction == "fall") == (better == "lower") else "harm", "clear"
    if rules_out_large(within, settings, better):
        return "no_large_change" if better == "unknown" else "no_large_benefit", "clear"
    return "inconclusive", "wide_interval" if direction == "open" else "event_study_differs"
