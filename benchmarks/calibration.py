"""The study's error rates: coverage, false findings, and power for effects that are planted.

python -m benchmarks.calibration DIRECTORY_OF_WORKBOOKS [TRIALS [TABLE ...]]

The tables are paths, indices, states, groups and worlds. All but the last keep the real outcomes
and give each utility a false history of smart meters. The last simulates whole panels, so that who
adopts can depend on the outcome. All but the first take 30% of the trials.
"""

import math
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from numpy.random import Generator, default_rng
from rich.console import Console
from rich.progress import track

from fir.eia861.simulate import Confounding, simulate
from fir.ingest import ingest
from fir.panel.effects.estimate import estimate_effect
from fir.panel.effects.observations import Observations
from fir.panel.effects.specification import Specification
from fir.study.effect_analysis import (
    build_specification,
    estimate_sweep_effect,
    estimate_verdict,
    prepare_observations,
)
from fir.study.evidence import run_null_tests
from fir.study.sample import Sample, select_sample
from fir.study.settings import StudySettings
from fir.study.study_data import StudyData, load_data
from fir.study.study_design import prepare_design
from fir.study.subgroups import estimate_subgroups
from fir.warehouse.home import Home

SETTINGS = StudySettings(draws=199)
LAG, ALPHA = SETTINGS.effect_lag, SETTINGS.alpha
FIRST_SEED = 1_000_000  # the estimator was chosen on seeds below this
FALL, VARYING = math.log(0.95), math.log(0.9)
INDICES = {"CAIDI": "caidi_no_med", "SAIDI": "saidi_no_med", "SAIFI": "saifi_no_med"}
WORLDS: dict[str, tuple[Confounding, float]] = {
    "No effect: pure noise": ("none", 0),
    "No effect: confounded by ownership and state": ("ownership_state", 0),
    "No effect: the better run adopt earlier": ("better_run", 0),
    "No effect: a bad year sets off adoption": ("bad_year", 0),
    "Benefit of 5%": ("none", -0.05),
    "Benefit of 10%": ("none", -0.1),
    "Harm of 5%": ("none", 0.05),
}

# The effect in each year from a lasting change on, in units of that after two years.
PATHS = {
    "Begins at once": np.ones(12),
    "Builds over two years": np.minimum(np.arange(1, 13), 3) / 3,
    "Begins at two years": (np.arange(12) >= 2) * 1.0,
    "Keeps growing": np.arange(1, 13) / 3,
    "Starts large and fades": np.maximum(3.0 - np.arange(12), 0),
}

_PROGRESS = Console(stderr=True)

Row = dict[str, Any]


class FalseHistories:
    """A study's real outcomes, to which histories are given at random and effects are added."""

    def __init__(self, sample: Sample) -> None:
        self.sample, self.real = sample, prepare_observations(sample)
        self.entities, self.periods = self.real.panel.entities, self.real.panel.periods
        shares = np.full((self.entities.max() + 1, self.periods.max() + 1), np.nan)
        shares[self.entities, self.periods] = self.real.treatment
        self.donors = shares[~np.isnan(shares).any(axis=1)]

    def draw(self, rng: Generator, by_state: bool = False) -> tuple[Observations, np.ndarray]:
        """The data with false histories, and the (entities, periods) table of those histories."""
        states = np.zeros(self.entities.max() + 1, int)
        states[self.entities] = self.real.panel.frame["state"].rank("dense").to_numpy() - 1
        owners = states if by_state else np.arange(len(states))
        shares = self.donors[rng.integers(len(self.donors), size=owners.max() + 1)[owners]]
        false = replace(self.real, treatment=shares[self.entities, self.periods])
        return replace(false, clusters=states[self.entities]) if by_state else false, shares

    def plant(
        self, data: Observations, shares: np.ndarray, path: np.ndarray, sizes: np.ndarray | float
    ) -> Observations:
        """Add to `data` the effect of each change in `shares`, times each entity's size."""
        changes = np.diff(shares, axis=1, prepend=shares[:, :1])
        lags = np.arange(shares.shape[1]) - np.arange(shares.shape[1])[:, None]
        effects = (changes @ np.where(lags >= 0, path[lags], 0)).T * sizes
        return replace(data, outcome=data.outcome + effects[self.periods, self.entities])

    def get_sample(self, **changes: Any) -> Sample:
        return replace(self.sample, settings=self.sample.settings.model_copy(update=changes))


def compute_cohort_sizes(data: Observations, shares: np.ndarray) -> np.ndarray:
    """Each entity's effect: about 12% for the first to pass a half, none for the last.

    They are scaled to a mean of `FALL` over the increases that have an outcome `LAG` years on.
    """
    is_above = shares > 0.5
    sizes = np.clip(9.0 - np.where(is_above.any(axis=1), is_above.argmax(axis=1), 9), 0, 8)
    entities, periods = data.panel.entities, data.panel.periods
    increases = np.diff(shares, axis=1, prepend=shares[:, :1])[
        entities, np.maximum(periods - LAG, 0)
    ]
    return FALL * sizes / np.average(sizes[entities], weights=increases * ~np.isnan(data.outcome))


def run_path_trial(
    histories: FalseHistories, path: np.ndarray, by_cohort: bool, rng: Generator
) -> Row:
    false, shares = histories.draw(rng)
    planted = histories.plant(
        false, shares, path, compute_cohort_sizes(false, shares) if by_cohort else FALL
    )
    effect, verdict = estimate_verdict(histories.sample, planted)
    two_way = estimate_effect(planted, Specification((LAG,), method="two_way"), alpha=ALPHA)
    return {
        "Mean estimate": effect.estimate,
        "SD of the estimate": effect.estimate,
        "Coverage": effect.low <= FALL <= effect.high,
        "Power": effect.high < 0,
        "Verdict `benefit`": verdict.effect == "benefit",
        "5% ruled out": effect.low > FALL,
        "Mean, `two_way`": two_way.estimate,
        "Coverage, `two_way`": two_way.low <= FALL <= two_way.high,
    }


def run_index_trial(histories: FalseHistories, estimator: str, rng: Generator) -> Row:
    false, shares = histories.draw(rng)
    sample, path = histories.get_sample(estimator=estimator), PATHS["Begins at once"]
    none, verdict = estimate_verdict(sample, false)
    fall, varying = (
        estimate_effect(
            histories.plant(false, shares, path, sizes), build_specification(sample), alpha=ALPHA
        )
        for sizes in (FALL, rng.normal(VARYING, -VARYING, len(shares)))
    )
    return {
        "SD of the estimate": none.estimate,
        "Coverage": none.low <= 0 <= none.high,
        "Coverage, effects vary": varying.low <= VARYING <= varying.high,
        "Power at a 5% fall": fall.high < 0,
        "False `benefit` or `harm`": verdict.effect in ("benefit", "harm"),
    }


def run_state_trial(histories: FalseHistories, rng: Generator) -> Row:
    false, _ = histories.draw(rng, by_state=True)
    variants = {
        "Coverage, `adjusted`": false,
        "Coverage, `conventional`": replace(false, conventional=True),
        "Coverage, clustered by utility": replace(false, clusters=histories.real.clusters),
    }
    effects = {
        name: estimate_effect(data, Specification((LAG,)), alpha=ALPHA)
        for name, data in variants.items()
    }
    return {name: effect.low <= 0 <= effect.high for name, effect in effects.items()}


def run_group_trial(histories: FalseHistories, rng: Generator) -> Row:
    false, _ = histories.draw(rng)
    differences, groups = estimate_subgroups(false, Specification((LAG,)), ALPHA, "lower")
    clear = (pl.col("low_adjusted") > 0) | (pl.col("high_adjusted") < 0)
    return {
        **{f"Differs by `{test.dimension}`": test.p_value <= ALPHA for test in differences},
        "By any, adjusted": any(test.p_adjusted <= ALPHA for test in differences),
        "Any group clear, adjusted": groups.filter(clear).height > 0,
    }


def as_study_rows(panel: pl.DataFrame) -> pl.DataFrame:
    """A simulated panel with the columns that a study's data would add."""
    return panel.with_columns(
        region=pl.lit(""), excluded=False, sweep_excluded=False, is_doubtful=False
    )


def run_world_trial(
    data: StudyData, confounding: Confounding, change: float, rng: Generator
) -> Row:
    """The default study of one simulated panel: which effect it finds, which nulls it rejects."""
    seed = int(rng.integers(FIRST_SEED, 2**32))
    rows = as_study_rows(simulate(seed=seed, confounding=confounding, effect=math.log1p(change)))
    sample = select_sample(replace(data, rows=rows), SETTINGS.model_copy(update={"seed": seed}))
    verdict = estimate_sweep_effect(sample)["effect"]
    tests = run_null_tests(
        sample, prepare_design(sample), [SETTINGS.treatment], [SETTINGS.outcome], SETTINGS.draws
    )
    return {
        f"`{effect}`": effect == verdict for effect in ("benefit", "harm", "no_large_benefit")
    } | {f"`{null}`": test.p_value and test.p_value <= ALPHA for null, test in tests.items()}


def format_table(
    heading: str, cases: Iterable[tuple[str, Callable[[Generator], Row]]], trials: int
) -> Iterator[str]:
    """Markdown, with a row for each case: shares of its trials, and an estimate's mean or SD."""
    for number, (name, trial) in enumerate(cases):
        seeds = track(
            range(FIRST_SEED, FIRST_SEED + trials), name, console=_PROGRESS, transient=True
        )
        rows = pl.DataFrame([trial(default_rng([seed, number])) for seed in seeds])
        if not number:
            yield f"\n| {heading} | {' | '.join(rows.columns)} |\n|---{'|--:' * rows.width}|"
        yield f"| {name} | {' | '.join(map(_summarize, rows))} |"


def _summarize(column: pl.Series) -> str:
    if column.name.startswith("SD"):
        return f"{column.std():.4f}"
    return f"{column.mean():+.3f}" if column.dtype.is_float() else f"{column.mean():.1%}"


def format_tables(data: StudyData, trials: int, names: Iterable[str] = ()) -> Iterator[str]:
    """The tables `names`, by default all."""
    real = {
        name: FalseHistories(select_sample(data, SETTINGS.model_copy(update={"outcome": outcome})))
        for name, outcome in INDICES.items()
    }
    on_path = partial(partial, run_path_trial, real["CAIDI"])
    tables = {
        "paths": [
            *((name, on_path(path, False)) for name, path in PATHS.items()),
            ("Begins at once; cohorts differ", on_path(PATHS["Begins at once"], True)),
            ("Keeps growing; cohorts differ", on_path(PATHS["Keeps growing"], True)),
        ],
        "indices": [
            (f"{name}, `{estimator}`", partial(run_index_trial, histories, estimator))
            for name, histories in real.items()
            for estimator in ("robust", "least_squares")
        ],
        "states": [(name, partial(run_state_trial, real[name])) for name in real],
        "groups": [(name, partial(run_group_trial, real[name])) for name in real],
        "worlds": [
            (name, partial(run_world_trial, data, *world)) for name, world in WORLDS.items()
        ],
    }
    for name in names or tables:
        yield from format_table(name, tables[name], trials if name == "paths" else trials * 3 // 10)


def main(source: str, trials: str = "1000", *names: str) -> None:
    with TemporaryDirectory() as directory:
        home = Home(Path(directory))
        ingest(source, home)
        data = load_data(home, SETTINGS)
    for line in format_tables(data, int(trials), names):
        print(line, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
