"""An experiment's result: the paper's claims with the reproduced values, and the data to plot."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import polars as pl

LIMITS_PAPER = "Finite-sample limits"
GUIDELINES_PAPER = "Entropy guidelines"


@dataclass(frozen=True)
class Claim:
    claim: str  # states the tolerance by which `holds` is computed
    printed: str  # the paper's value
    ours: str  # the reproduced value
    holds: bool


@dataclass(frozen=True)
class Plot:
    """Lines, or bars if x is text. `frame` has x, series and y, and optionally low and high."""

    title: str
    x: str
    y: str
    frame: pl.DataFrame
    log_x: bool = False
    log_y: bool = False


@dataclass(frozen=True)
class Experiment:
    paper: str
    title: str
    setup: str
    claims: list[Claim] = field(default_factory=list)
    figures: list[Plot] = field(default_factory=list)
    additions: list[str] = field(default_factory=list)  # results that the paper does not claim

    def add_claim(self, claim: str, printed: str, reproduced: str, holds: Any) -> None:
        self.claims.append(Claim(claim, printed, reproduced, bool(holds)))

    def add_ratio_claim(self, claim: str, ratios: Any, spec: str, tolerance: float) -> None:
        holds = np.allclose(ratios, 1, atol=tolerance)
        self.add_claim(claim, "a ratio of 1", format_range(ratios, spec), holds)

    def add_plot(self, title: str, x: str, y: str, frame: pl.DataFrame, **scales: bool) -> None:
        self.figures.append(Plot(title, x, y, frame, **scales))


def unpivot_series(frame: pl.DataFrame, x: str, **names: str) -> pl.DataFrame:
    """The frame of a `Plot`. `names` maps columns of `frame` to series names."""
    return pl.concat(
        frame.select(x=x, series=pl.lit(name), y=pl.col(column).cast(pl.Float64))
        for column, name in names.items()
    )


def format_range(values: Iterable[float], spec: str) -> str:
    """The minimum and maximum of `values` as "1 to 2", or one value if they format alike."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(format(value, spec) for value in (ordered[0], ordered[-1])))


def build_claims_table(experiments: Iterable[Experiment]) -> pl.DataFrame:
    """A row per claim: paper, experiment, claim, printed, ours, holds."""
    return pl.DataFrame(
        {"paper": experiment.paper, "experiment": experiment.title, **asdict(claim)}
        for experiment in experiments
        for claim in experiment.claims
    )
