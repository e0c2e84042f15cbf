"""The study's within-utility effect analysis, built on `fir.effect`."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

import fir
from fir.panel.effects import inference, result_types
from fir.panel.effects.estimate import estimate_effect
from fir.panel.effects.observations import Observations, build_observations
from fir.panel.effects.regression import Estimator
from fir.panel.effects.specification import Specification
from fir.panel.effects.within import LagNotEstimable, NotEstimable, UnboundedEstimate
from fir.study.analysis_output import AnalysisOutput
from fir.study.effect_results import (
    Effects,
    EventYear,
    InfluentialFiling,
    InfluentialFilings,
    Interval,
    Reading,
    StoredEventStudy,
    StoredPlacebo,
    TrendSensitivity,
    WithinEstimate,
    compute_slack,
    get_large_changes,
    judge_effect,
)
from fir.study.question import UNIT
from fir.study.sample import Sample
from fir.study.subgroups import MIN_CHANGED, estimate_subgroups

PLACEBO_DRAWS = 400
# Better recording can inflate outage durations, so each lag is also estimated with these controls.
RECORDING_CONTROLS = ("auto_recorded", "standard")


def estimate_effects(sample: Sample) -> AnalysisOutput:
    """The verdict with its checks, the readings, the subgroups, and the effect by lag."""
    settings, data = sample.settings, prepare_observations(sample)
    effect, effects = estimate_verdict(sample, data, PLACEBO_DRAWS)
    if not (data and effect and effects.within_utility):
        return AnalysisOutput(effects)
    specification = replace(build_specification(sample), estimator=effect.estimator)
    differences, subgroups = estimate_subgroups(
        data, specification, settings.alpha, sample.question.outcome.better
    )
    checks = {
        "smallest_detectable": effect.smallest_detectable,
        "readings": _estimate_readings(data, effect, specification),
        "differences": differences,
        "hidden_trend": _assess_hidden_trend(effect, effects, sample),
    }
    years = effects.event_study.years if effects.event_study else ()
    return AnalysisOutput(
        Effects(**dict(effects) | checks),
        {
            "lag_effects": _tabulate_lag_effects(sample, effect, specification),
            "event_study": pl.DataFrame([year.model_dump(exclude={"implied"}) for year in years]),
            "subgroup_effects": subgroups,
            "samples": effect.used.select(*UNIT, "year", sample=pl.lit("effect")),
        },
    )


def estimate_sweep_effect(sample: Sample) -> dict[str, Any]:
    """A variation's estimate and verdict as sweep columns, without the placebo test."""
    return summarize_for_sweep(estimate_verdict(sample, prepare_observations(sample))[1])


def summarize_for_sweep(effects: Effects) -> dict[str, Any]:
    row: dict[str, Any] = {"effect": effects.effect}
    if within := effects.within_utility:
        row |= _get_interval(within)
    if event := effects.event_study:
        row |= {"event_average": event.average, "pretrend_p": event.pretrend_p}
    return row


def build_specification(sample: Sample) -> Specification:
    """Use the settings' estimator, or Poisson for a count or an outcome with zeros."""
    settings, outcome = sample.settings, sample.question.outcome
    estimator = "poisson" if outcome.has_zeros or outcome.is_count else settings.estimator
    return Specification(
        (settings.effect_lag,), estimator, settings.effect_method, settings.event_years
    )


def prepare_observations(
    sample: Sample, extra_controls: tuple[str, ...] = ()
) -> Observations | None:
    """The sample as `fir.effect` reads it, or None if it is empty."""
    if sample.rows.is_empty():
        return None
    treatment, outcome = sample.question.treatment, sample.question.outcome.name
    return build_observations(
        sample.rows.with_columns(pl.col(extra_controls).cast(pl.String).name.prefix("@")),
        outcome if build_specification(sample).estimator == "poisson" else "log_outcome",
        "dose",
        entity=UNIT,
        time="year",
        controls=[*sample.controls, *(f"@{name}" for name in extra_controls)],
        cluster=sample.question.cluster,
        threshold=None if treatment.threshold is None else treatment.threshold / treatment.step,
        carry=("utility_name", "customers", "ownership", "region", treatment.name, outcome),
    )


def estimate_verdict(
    sample: Sample, data: Observations | None, placebo_draws: int = 0
) -> tuple[fir.Effect | None, Effects]:
    """Return the estimate, if there is one, and the verdict with its evidence."""
    settings, specification = sample.settings, build_specification(sample)
    effects = Effects(method=specification.method, estimator=specification.estimator)
    if data is None:
        return None, effects
    try:
        effect = estimate_effect(
            data, specification, alpha=settings.alpha, placebo=placebo_draws, seed=settings.seed
        )
    except LagNotEstimable as error:
        update = {"obstacle": "no_such_lag", "estimable_lags": tuple(error.lags)}
        return None, effects.model_copy(update=update)
    except UnboundedEstimate:
        return None, effects.model_copy(update={"obstacle": "always_zero"})
    except NotEstimable:
        return None, effects
    if effect.changed < MIN_CHANGED:
        return None, effects
    if effect.influential or not effect.freedom:
        influential = _convert_influential(effect, sample)
        return effect, effects.model_copy(update={"influential": influential})
    event = effect.event_study
    is_untestable = event and event.pretrend_p is None and event.periods[0].period < 0
    effects = effects.model_copy(
        update={
            "obstacle": "few_clusters" if is_untestable else None,
            "estimator": effect.estimator,
            "within_utility": _convert_estimate(effect),
            "event_study": _convert_event_study(event),
            "placebo": effect.placebo and StoredPlacebo(**vars(effect.placebo)),
        }
    )
    verdict, _ = judge_effect(effects, settings, sample.question.outcome.better)
    return effect, effects.model_copy(update={"effect": verdict})


def _try_estimate(
    data: Observations, specification: Specification, alpha: float
) -> fir.Effect | None:
    """Return None if too few utilities change their treatment for an interval."""
    try:
        effect = estimate_effect(data, specification, alpha=alpha)
    except NotEstimable:
        return None
    return effect if effect.changed >= MIN_CHANGED and effect.freedom else None


def _get_interval(interval: inference.Estimate | Interval) -> dict[str, float]:
    return {"estimate": interval.estimate, "low": interval.low, "high": interval.high}


def _convert_estimate(effect: fir.Effect) -> WithinEstimate:
    utility_count = effect.used["utility_id"].n_unique()
    return WithinEstimate(**_get_interval(effect), rows=effect.rows, utilities=utility_count)


def _convert_influential(effect: fir.Effect, sample: Sample) -> InfluentialFilings | None:
    if (influential := effect.influential) is None:
        return None
    treatment, outcome = sample.question.treatment.name, sample.question.outcome.name
    name = {"dose": treatment, "log_outcome": outcome}.get(influential.column, influential.column)
    rows = influential.rows.select(*UNIT, "utility_name", "year", value=pl.col(name))
    return InfluentialFilings(
        variable=name,
        filings=tuple(InfluentialFiling(**row) for row in rows.to_dicts()),
        estimate=effect.estimate,
        without=Interval(**_get_interval(influential.without)),
    )


def _convert_event_study(event: result_types.EventStudy | None) -> StoredEventStudy | None:
    """Also None without a pre-trend test, since it then cannot validate the estimate."""
    if event is None or event.pretrend_p is None:
        return None
    years = tuple(
        EventYear(**_get_interval(y), event_year=y.period, adopters=y.adopters, implied=y.implied)
        for y in event.periods
    )
    return StoredEventStudy(
        years=years,
        average=event.estimate,
        low=event.low,
        high=event.high,
        first_year=event.first,
        last_year=event.last,
        pretrend_p=event.pretrend_p,
        adopters=event.adopters,
    )


def _estimate_readings(
    data: Observations, main: fir.Effect, specification: Specification
) -> tuple[Reading, ...]:
    customers = data.panel.frame["customers"].cast(pl.Float64).to_numpy()
    mean_estimator: Estimator = "poisson" if main.estimator == "poisson" else "least_squares"
    requested: list[tuple[Any, Observations, Estimator]] = [
        ("typical", data, "robust"),
        ("mean", data, mean_estimator),
        ("customer", replace(data, weights=np.maximum(customers, 0)), mean_estimator),
    ]
    readings = []
    for name, rows, estimator in requested[mean_estimator == "poisson" :]:
        is_main = rows is data and estimator == main.estimator
        variant = replace(specification, estimator=estimator)
        effect = main if is_main else _try_estimate(rows, variant, main.alpha)
        if effect and effect.estimator == estimator:
            readings.append(Reading(name=name, **_get_interval(effect)))
    return tuple(readings)


def _assess_hidden_trend(
    effect: fir.Effect, effects: Effects, sample: Sample
) -> TrendSensitivity | None:
    """The linear trend that would move the interval's end to the verdict's threshold."""
    if (trend := effect.hidden_trend) is None:
        return None
    interval, margins = Interval(**_get_interval(effect)), [effect.low, effect.high]
    if effects.effect.startswith("no_large"):
        changes = get_large_changes(sample.settings, sample.question.outcome.better)
        margins = [compute_slack(interval, change) for change in changes]
    margin = min(margins, key=abs)
    # A trend above one log point a year is implausible.
    is_reachable = effects.effect != "inconclusive" and abs(margin) < abs(trend.bias)
    return TrendSensitivity(
        needed=margin / trend.bias if is_reachable else None,
        before_adoption=Interval(**_get_interval(trend.before)) if trend.before else None,
    )


def _tabulate_lag_effects(
    sample: Sample, main: fir.Effect, specification: Specification
) -> pl.DataFrame:
    """The effect by lag, without and with `RECORDING_CONTROLS`."""
    settings = sample.settings
    recording = tuple(name for name in RECORDING_CONTROLS if name != settings.treatment)
    rows = [
        {"lag": lag, "controls": bool(controls), **point.model_dump(exclude={"unit"})}
        for controls in ((), recording)
        for lag, point in _estimate_path(sample, controls, main, specification).items()
    ]
    return pl.DataFrame(sorted(rows, key=lambda row: row["lag"]))


def _estimate_path(
    sample: Sample, controls: tuple[str, ...], main: fir.Effect, specification: Specification
) -> dict[int, WithinEstimate]:
    settings = sample.settings
    if specification.method == "two_way":
        data = prepare_observations(sample, controls)
        return {
            lag: _convert_estimate(effect)
            for lag in range(max(settings.max_lag, settings.effect_lag) + 1)
            if data
            and (effect := _try_estimate(data, replace(specification, lags=(lag,)), settings.alpha))
        }
    data = prepare_observations(sample, controls) if controls else None
    effect = _try_estimate(data, specification, settings.alpha) if data else main
    if not (effect and effect.path):
        return {}
    counts = _convert_estimate(effect).model_dump(include={"rows", "utilities"})
    return {
        point.lag: WithinEstimate(**_get_interval(point), **counts)
        for point in effect.path.points
        if point.changed >= MIN_CHANGED and point.freedom
    }
