"""The parts of an `Effect`. Every figure is in the outcome's own units, or Poisson's log points."""

from dataclasses import asdict, dataclass

import polars as pl

from fir.panel.effects.inference import Estimate


@dataclass(frozen=True)
class EventPeriod(Estimate):
    """Adopters against those yet to adopt, `period` periods after adoption (0) or before it.

    `implied` is what the main estimate predicts for this comparison, given the adopters' doses.
    """

    period: int
    adopters: int
    implied: float


@dataclass(frozen=True)
class EventStudy(Estimate):
    """The average over the periods `first` to `last` after adoption, and each period's estimate.

    `pretrend_p` tests that all periods before adoption are zero; None if it cannot be tested.
    """

    first: int
    last: int
    pretrend_p: float | None
    adopters: int
    periods: tuple[EventPeriod, ...]

    @property
    def check(self) -> EventPeriod:
        """The period that the main estimate is compared with: that of its lag, or the next."""
        return next(period for period in self.periods if period.period == self.first)

    def table(self) -> pl.DataFrame:
        rows = [asdict(period) for period in self.periods]
        return pl.DataFrame(rows).select("period", "adopters", "estimate", "low", "high", "p_value")


@dataclass(frozen=True)
class PathPoint(Estimate):
    """The effect `lag` periods after a lasting change, from the changes of `changed` entities."""

    lag: int
    changed: int


@dataclass(frozen=True)
class EffectPath:
    """The effect at each lag that the data identify."""

    points: tuple[PathPoint, ...]

    def table(self) -> pl.DataFrame:
        rows = [asdict(point) for point in self.points]
        return pl.DataFrame(rows).select("lag", "changed", "estimate", "low", "high", "p_value")


@dataclass(frozen=True)
class InfluentialRows:
    """The most extreme row of each entity that decides the estimate, and that `without` them."""

    rows: pl.DataFrame
    column: str  # the one in which they are extreme
    without: Estimate


@dataclass(frozen=True)
class HiddenTrend:
    """Had adopters drifted from the others by d a period anyway, the estimate errs by `bias` x d.

    `before` is the drift that they show before adoption, against those that never adopt.
    """

    bias: float
    before: Estimate | None


@dataclass(frozen=True)
class Subgroup(Estimate):
    """The effect in one group. `changed` counts its entities whose treatment changed."""

    name: str
    entities: int
    changed: int


@dataclass(frozen=True)
class Subgroups:
    """The effect in each group, and the p of a test that all have the same."""

    groups: tuple[Subgroup, ...]
    p_value: float | None

    def table(self) -> pl.DataFrame:
        columns = ["name", "entities", "changed", "estimate", "low", "high", "p_value"]
        rows = [[getattr(group, column) for column in columns] for group in self.groups]
        types = [str, int, int, float, float, float, float]
        return pl.DataFrame(rows, dict(zip(columns, types, strict=True)), orient="row")


@dataclass(frozen=True)
class Placebo:
    """How the estimate and its interval fare on treatments that cannot have had an effect.

    `spread` is the SD of the false estimates and `coverage` the share of intervals that hold zero.
    `too_narrow` says that chance does not explain the misses. `widening` is the factor, 1 or more,
    by which the intervals would have to grow to cover as often as they claim.
    """

    draws: int
    spread: float
    coverage: float
    too_narrow: bool
    widening: float
