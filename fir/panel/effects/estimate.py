"""`fir.effect`: the same entities before and after, against others over the same periods."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any, Literal, get_args

from fir.errors import FirError
from fir.formats import format_list
from fir.io.frames import validate_names
from fir.panel.effects.counts import is_count
from fir.panel.effects.effect import Effect
from fir.panel.effects.fixed_effects import count_distinct
from fir.panel.effects.observations import Names, Observations, build_observations, format_keys
from fir.panel.effects.placebo import run_placebo
from fir.panel.effects.regression import Estimator
from fir.panel.effects.specification import Method, Specification, fit_subgroups

Errors = Literal["adjusted", "conventional"]


def effect(
    frame: Any,
    outcome: str,
    treatment: str,
    *,
    entity: Names,
    time: str | None = None,
    lag: int | Iterable[int] = 0,
    controls: Names = None,
    weights: str | None = None,
    cluster: Names = None,
    within: Names = None,
    by: str | None = None,
    method: Method = "dynamic",
    estimator: Literal["auto"] | Estimator = "auto",
    errors: Errors = "adjusted",
    event_periods: int = 4,
    threshold: float | None = None,
    placebo: int = 0,
    alpha: float = 0.05,
    seed: int = 0,
) -> Effect:
    """How `outcome` differs `lag` periods after a lasting rise of one unit in `treatment`.

    Args:
        frame: Polars, pandas or a dict of columns, with a row for each entity and time.
        outcome: The column to explain.
        treatment: A column that holds a share, a yes/no or an amount.
        entity: The column, or columns, that identify an entity.
        time: The time column; by default the evident one, such as `year`.
        lag: Periods from the change to the outcome. Several give the sum of what each adds.
        controls: Columns held fixed, at the outcome's time. Text counts as categories.
        weights: A column of weights, such as each entity's population.
        cluster: Entities that may err together. Name the level at which the treatment is decided.
        within: Groups that get period effects of their own, such as regions.
        by: A column of groups, for an effect in each and a test that they differ.
        method: "dynamic" holds for any path of the effect, and for unlike cohorts. "two_way" is
            the plain regression on the treatment at `lag`, which assumes that it acts only then.
        estimator: "robust" gives the effect on the typical entity, "least_squares" the mean, and
            "poisson" the change in the log of the mean, for outcomes from 0 up. "auto" is
            "least_squares" for a count, and else "robust".
        errors: "adjusted" holds with few clusters; "conventional" is what Stata and fixest print.
        event_periods: Periods that the path and the event study follow; 0 for no event study.
        threshold: The treatment above which an entity has adopted it.
        placebo: Draws of a placebo that checks the interval on these very outcomes, such as 400.
        alpha: One less the coverage of the intervals.
        seed: The seed of the placebo's draws.

    Returns:
        The estimate with its interval, its path and its checks.
    """
    validate_names([estimator], ("auto", *get_args(Estimator)), "estimator")
    validate_names([method], get_args(Method), "method")
    validate_names([errors], get_args(Errors), "kind of errors")
    lags = tuple(lag) if isinstance(lag, Iterable) else (lag,)
    for name, values in {
        "lag": lags,
        "event_periods": [event_periods],
        "placebo": [placebo],
    }.items():
        if not values or not all(isinstance(value, Integral) and value >= 0 for value in values):
            raise FirError(f"`{name}` takes whole numbers from 0 up, not {list(values)}.")
    if not 0 < alpha < 0.5:
        raise FirError(f"`alpha` is {alpha}. Give a share under 0.5: 0.05 makes 95% intervals.")
    data = build_observations(
        frame,
        outcome,
        treatment,
        entity=entity,
        time=time,
        controls=controls,
        weights=weights,
        cluster=cluster,
        within=within,
        threshold=threshold,
        conventional=errors == "conventional",
        carry=by,
    )
    if estimator == "poisson" and (data.outcome < 0).any():
        row = data.panel.frame.row(int((data.outcome < 0).argmax()), named=True)
        raise FirError(
            f"The column {outcome!r} holds {row[outcome]} at {format_keys(row, data.key_names)}. "
            'estimator="poisson" takes values from 0 up: make it missing, or use "least_squares".'
        )
    if estimator == "auto":
        estimator = "least_squares" if is_count(data.outcome) else "robust"
    sorted_lags = tuple(sorted(set(map(int, lags))))
    specification = Specification(sorted_lags, estimator, method, event_periods)
    return estimate_effect(data, specification, by=by, placebo=placebo, alpha=alpha, seed=seed)


def estimate_effect(
    data: Observations,
    specification: Specification,
    *,
    alpha: float,
    by: str | None = None,
    placebo: int = 0,
    seed: int = 0,
) -> Effect:
    """`effect` on data that are already checked and sorted, for callers that ask several things."""
    notes = []
    if specification.estimator == "robust" and data.discreteness:
        specification = replace(specification, estimator="least_squares")
        notes.append(
            f"Least squares was used: the outcome {data.discreteness}, so the typical entity could "
            "show no effect whatever the mean did."
        )
    fit = specification.fit(data)
    interval = fit.compute_effect()[0].compute_interval(alpha)
    is_independent = fit.regression.equations.independent
    if collinear := [name for index, name in enumerate(data.controls) if not is_independent[index]]:
        notes.append(
            f"Left out, as the effects or other controls explain them: {format_list(collinear)}."
        )
    if not interval.freedom:
        notes.append(
            "One cluster decides the estimate, so its error cannot be measured. It takes a change "
            "of treatment in several clusters, and several to compare them with."
        )
    return Effect(
        **vars(interval),
        outcome=data.outcome_name,
        treatment=data.treatment_name,
        lags=specification.lags,
        method=specification.method,
        estimator=specification.estimator,
        alpha=alpha,
        rows=len(fit.rows),
        entities=count_distinct(data.panel.entities[fit.rows]),
        changed=len(fit.find_changed_entities()),
        clusters=count_distinct(fit.regression.grouping.clusters),
        left_out=data.dropped_rows | fit.left_out,
        subgroups=fit_subgroups(data, data.panel.frame[by], specification, alpha=alpha)
        if by
        else None,
        placebo=run_placebo(fit, draws=placebo, alpha=alpha, seed=seed) if placebo else None,
        event_periods=specification.last_lag,
        _fit=fit,
        _fit_notes=(*notes, *fit.notes),
    )
