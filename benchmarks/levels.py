"""Measure how often `fir.fit` confirms an unrelated input, and how often a planted one.

python benchmarks/levels.py [--seeds 400] [--planted 100] [--first 1000] [WORD ...]
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.signal import lfilter

import fir

Rng = np.random.Generator
Process = Callable[[Rng, int, int], NDArray]  # (entities, periods) values of one variable


def draw_noise(rng: Rng, entities: int, periods: int) -> NDArray:
    return rng.normal(size=(entities, periods))


def build_autoregression(*coefficients: float) -> Process:
    def draw(rng: Rng, entities: int, periods: int) -> NDArray:
        return lfilter([1], [1, *-np.array(coefficients)], draw_noise(rng, entities, periods + 50))[
            :, 50:
        ]

    return draw


def draw_walk(rng: Rng, entities: int, periods: int) -> NDArray:
    return draw_noise(rng, entities, periods).cumsum(axis=1)


def build_curve(shape: Callable[[NDArray], NDArray]) -> Process:
    """Noise around a function of time, which the input and the output share."""
    return lambda rng, entities, periods: (
        shape(np.arange(periods)) + draw_noise(rng, entities, periods)
    )


def share_in_groups(draw: Process, size: int | None = None) -> Process:
    """The same for all entities, or for each group of `size`."""

    def draw_shared(rng: Rng, entities: int, periods: int) -> NDArray:
        groups = np.arange(entities) // (size or entities)
        return draw(rng, groups[-1] + 1, periods)[groups]

    return draw_shared


def sum_processes(*processes: Process) -> Process:
    return lambda *shape: np.sum([draw(*shape) for draw in processes], axis=0)


def draw_levels(rng: Rng, entities: int, periods: int) -> NDArray:
    return draw_noise(rng, entities, 1).repeat(periods, axis=1)


def draw_slopes(rng: Rng, entities: int, periods: int) -> NDArray:
    return draw_levels(rng, entities, periods) * np.arange(periods) * 0.2


def draw_widening_noise(rng: Rng, entities: int, periods: int) -> NDArray:
    return draw_noise(rng, entities, periods) * np.linspace(0.2, 3, periods)


def draw_growth(rng: Rng, entities: int, periods: int) -> NDArray:
    return np.exp(np.linspace(0, 3, periods)) * (3 + 0.3 * draw_noise(rng, entities, periods))


def draw_growing_season(rng: Rng, entities: int, periods: int) -> NDArray:
    time = np.arange(periods)
    return (10 + time / 10) * (1 + 0.3 * np.sin(time * np.pi / 6)) + draw_noise(
        rng, entities, periods
    )


def binarize(draw: Process, edge: float = 0) -> Process:
    return lambda *shape: (draw(*shape) > edge) * 1.0


def draw_adoption(rng: Rng, entities: int, periods: int) -> NDArray:
    return (np.arange(periods) >= rng.integers(2, periods + 5, (entities, 1))) * 1.0


@dataclass(frozen=True)
class Case:
    """The output is `y`, by default made like `x`, plus `effect` times the last input."""

    x: Process
    y: Process | None = None
    entities: int = 1
    periods: int = 200
    effect: float = 0.8
    missing: float = 0.0
    ragged: bool = False
    group: int = 0  # entities in each group of a column `state`
    shock: float = 0.0  # of a persistent series that is added to every x and y
    time: str | None = "named"  # or "found", as dates that are not named
    binary: bool = False
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def lag(self) -> int:
        return int(self.time is not None)


trend = build_curve(lambda t: 0.2 * t)
season = build_curve(lambda t: 2 * np.sin(t * np.pi / 6))
ONLY_X = {"inputs": ["x"]}
state_noise = sum_processes(share_in_groups(build_autoregression(0.7), 10), draw_noise)
CASES = {
    "Independent rows": Case(draw_noise, time=None),
    "A panel, persistent": Case(build_autoregression(0.8), entities=40, periods=12),
    "A panel with a shared trend, 8% of rows missing": Case(
        trend, entities=60, periods=25, missing=0.08
    ),
    "The same with ragged ends": Case(trend, entities=60, periods=25, ragged=True),
    "The same, without the output's past": Case(
        trend, entities=60, periods=25, ragged=True, options=ONLY_X
    ),
    "A ragged panel, each with its own trend": Case(
        sum_processes(trend, draw_slopes), entities=30, periods=25, ragged=True
    ),
    "A ragged panel of walks": Case(draw_walk, entities=20, periods=30, ragged=True),
    "A panel with entity effects, without the output's past": Case(
        sum_processes(draw_levels, draw_levels, draw_noise), entities=20, periods=30, options=ONLY_X
    ),
    "A ragged panel of yes/no values that trend": Case(
        binarize(trend, 2.5),
        build_curve(lambda t: 0.2 * t - 2.5),
        60,
        25,
        1.5,
        ragged=True,
        binary=True,
    ),
    "A ragged panel whose spread grows": Case(
        draw_widening_noise, None, 50, 30, ragged=True, options=ONLY_X
    ),
    "Staggered adoption, with a trend": Case(draw_adoption, trend, 60, 15, 1.0, missing=0.08),
    "Two walks, dates not named": Case(draw_walk, time="found"),
    "Two walks, no dates at all": Case(draw_walk, time=None),
    "Two walks of 60 steps": Case(draw_walk, periods=60, effect=1.5),
    "Two walks with drift, without the output's past": Case(
        sum_processes(draw_walk, lambda r, e, p: 0.3 * np.ones((e, p)).cumsum(1)), options=ONLY_X
    ),
    "Two walks under noise": Case(sum_processes(draw_walk, draw_noise, draw_noise), periods=300),
    "Two persistent series": Case(build_autoregression(0.9)),
    "Two persistent series of 1,000 steps": Case(
        build_autoregression(0.9), periods=1000, options=ONLY_X
    ),
    "Two seasonal series": Case(season, periods=240),
    "The same, five years long": Case(season, periods=60, effect=1.5),
    "The same, with a faint season": Case(
        build_curve(lambda t: 0.5 * np.sin(t * np.pi / 6)), periods=240
    ),
    "The same, with one busy month": Case(build_curve(lambda t: 4.0 * (t % 12 == 11)), periods=240),
    "Two seasons that grow": Case(draw_growing_season, periods=240),
    "Two cycles of 31.4 steps": Case(build_curve(lambda t: 2 * np.sin(t / 5)), periods=300),
    "Two daily series with a week and a year": Case(
        build_curve(lambda t: 2.0 * (t % 7 > 4) + 2 * np.sin(t / 58.1)), periods=730
    ),
    "Two trending series": Case(build_curve(lambda t: 0.03 * t)),
    "Two series that grow twentyfold": Case(draw_growth),
    "Two series with the same break": Case(build_curve(lambda t: 3.0 * (t > 120))),
    "Two yes/no series that trend": Case(
        binarize(build_curve(lambda t: 0.015 * t), 2.2),
        build_curve(lambda t: 0.015 * t - 2.2),
        periods=300,
        effect=1.5,
        binary=True,
    ),
    "Five entities with common shocks": Case(
        sum_processes(share_in_groups(build_autoregression(0.8)), draw_noise),
        entities=5,
        periods=60,
    ),
    "The same shock in both": Case(draw_noise, entities=5, periods=60, shock=1.5),
    "The same, with 8% of rows missing": Case(
        draw_noise, entities=5, periods=60, shock=1.5, missing=0.08
    ),
    "An input shared by groups of ten": Case(
        share_in_groups(build_autoregression(0.7), 10), state_noise, 120, 12
    ),
    "The same, with the group named and ragged ends": Case(
        share_in_groups(build_autoregression(0.7), 10), state_noise, 120, 20, ragged=True, group=10
    ),
    "A yes/no input shared by named groups": Case(
        share_in_groups(draw_adoption, 10), state_noise, 300, 15, 2.0, group=10
    ),
    "The same, with the groups not named": Case(
        share_in_groups(draw_adoption, 10), state_noise, 300, 15, 2.0
    ),
    "An input shared by four groups": Case(
        share_in_groups(build_autoregression(0.7), 10), state_noise, 40, 60
    ),
    "An input shared by all entities": Case(
        share_in_groups(draw_walk),
        sum_processes(share_in_groups(draw_walk), draw_noise),
        30,
        80,
        1.2,
    ),
    "An input that is only alike within groups": Case(state_noise, None, 120, 12, group=10),
    "Rows in order of groups, with group effects": Case(
        sum_processes(share_in_groups(draw_noise, 20), draw_noise),
        None,
        600,
        1,
        time=None,
        group=20,
    ),
    "Independent rows, an input shared by groups": Case(
        share_in_groups(draw_noise, 20),
        sum_processes(share_in_groups(draw_noise, 20), draw_noise),
        600,
        1,
        1.2,
        time=None,
    ),
}


def simulate(case: Case, seed: int, effect: float) -> tuple[pl.DataFrame, dict[str, Any]]:
    """A frame, and the arguments that a user would give with it."""
    rng, shape = np.random.default_rng(seed), (case.entities, case.periods + case.lag)
    common = case.shock * share_in_groups(build_autoregression(0.8))(rng, *shape)
    x, y = case.x(rng, *shape) + common, (case.y or case.x)(rng, *shape) + common
    y = y[:, case.lag :] + effect * x[:, : case.periods]
    unit, time = np.divmod(np.arange(y.size), case.periods)
    frame = pl.DataFrame(
        {"y": y.ravel() > 0 if case.binary else y.ravel(), "x": x[:, case.lag :].ravel()}
    )
    options = dict(case.options)
    if case.entities > 1 and case.periods > 1:
        frame, options["entity"] = frame.with_columns(unit=unit), "unit"
    if case.time == "named":
        frame, options["time"] = frame.with_columns(t=time), "t"
    elif case.time == "found":
        frame = frame.with_columns(date=np.datetime64("2020-01-01") + time.astype("timedelta64[D]"))
    if case.group:
        frame = frame.with_columns(state=pl.Series(unit // case.group).cast(str))
        options["inputs"] = ["y", "x"] if case.lag else ["x"]
    is_observed = rng.random(y.size) >= case.missing
    if case.ragged:
        first, last = rng.integers(case.periods * 2 // 5, size=(2, case.entities))[:, unit]
        is_observed &= (first <= time) & (time < case.periods - last)
    return frame.filter(is_observed), options


def fit_case(case: Case, seed: int, effect: float) -> tuple[fir.Model, dict[str, Any]]:
    """The model and its test of x. Held-out folds have no part in the tests, so two will do."""
    frame, options = simulate(case, seed, effect)
    model = fir.fit(frame, "y", seed=seed, folds=2, **options)
    return model, model.tests.row(by_predicate=pl.col("variable") == "x", named=True)


def run_null_trial(case: Case, seed: int) -> list[bool]:
    """Whether x gets a p under 5%, is in the mask, and gets no p."""
    model, test = fit_case(case, seed, 0)
    p, chosen = test["p_value"], any(c.variable == "x" for c in model.selected)
    return [p is not None and p <= 0.05, chosen, p is None]


def run_planted_trial(case: Case, seed: int) -> list[bool]:
    """Whether x is confirmed, is in the mask at its lag, and has its size within the interval."""
    (model, test), name = fit_case(case, seed, case.effect), f"x@{case.lag}"
    low, high = np.quantile(model.design.frame[name], [0.25, 0.75])
    low, high = (low, high) if low < high else (0, 1)
    result = model.what_if({name: low}, {name: high})
    covered = result.low <= case.effect * (high - low) <= result.high
    return [test["confirmed"], name in model.best(), covered]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("word", nargs="*", help="run only the cases so named")
    parser.add_argument("--seeds", type=int, default=400)
    parser.add_argument("--planted", type=int, default=100, help="seeds with a planted link")
    parser.add_argument("--first", type=int, default=1000, help="the first seed")
    arguments = parser.parse_args()
    print(
        "| Data | Unrelated: p ≤ 5% | In the mask | No p "
        "| Planted: confirmed | In the mask | Interval holds |"
    )
    print("|---" + "|--:" * 6 + "|")
    for name, case in CASES.items():
        if any(word in name for word in arguments.word or [""]):
            shares = []
            for trial, trial_count in (
                (run_null_trial, arguments.seeds),
                (run_planted_trial, arguments.planted),
            ):
                outcomes = [trial(case, arguments.first + seed) for seed in range(trial_count)]
                shares += [f"{share:.1%}" for share in np.mean(outcomes, axis=0)]
            if case.binary:  # the true change of a share is not linear
                shares[-1] = ""
            print("|", " | ".join([name, *shares]), "|", flush=True)


if __name__ == "__main__":
    main()
