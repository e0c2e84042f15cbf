"""Compare two groups of a rule table from its stored cases, without refitting."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fir import charts
from fir.arrays import FloatArray, IntArray
from fir.errors import FirError
from fir.io.frames import validate_names
from fir.panel.text_format import format_frame

if TYPE_CHECKING:
    import altair as alt

MIN_ROWS = 30
MIN_ENTITIES = 10

Condition = Mapping[str, str | float]


@dataclass(frozen=True)
class Group:
    """The counts of the rows and entities that meet `condition`."""

    condition: dict[str, str]
    rows: int
    entities: int

    @property
    def too_few(self) -> bool:
        return self.rows < MIN_ROWS or self.entities < MIN_ENTITIES

    def __str__(self) -> str:
        condition = ", ".join(f"{name} {label}" for name, label in self.condition.items())
        return f"{condition} ({self.rows:,} rows, {self.entities:,} entities)"


@dataclass(frozen=True, repr=False)
class Counterfactual:
    """The difference in the output's class shares between two groups. Not a causal effect.

    `table` has a row per class: level, outcome, before, after, change, and the change's 95%
    interval, low to high. The numbers are null if a group is too small.
    """

    before: Group
    after: Group
    table: pl.DataFrame

    @property
    def too_few(self) -> bool:
        return self.before.too_few or self.after.too_few

    def plot(self) -> "alt.LayerChart":
        """Return a chart of each class's share in the two groups."""
        return charts.counterfactual_bars(self.table)

    def __repr__(self) -> str:
        groups = f"Before: {self.before}\nAfter:  {self.after}\n"
        if self.too_few:
            return f"{groups}Too few: each group needs {MIN_ROWS} rows and {MIN_ENTITIES} entities."
        caveat = "This compares two groups; it does not show what a change would cause."
        return f"{groups}{format_frame(self.table.drop('level'))}\n{caveat}"


def compare(
    cases: pl.DataFrame,
    before: Condition,
    after: Condition,
    given: Condition | None = None,
    *,
    draws: int = 2000,
    seed: int = 0,
) -> Counterfactual:
    """Compare the output's classes in two groups of `cases`, a result of `Model.cases`.

    Args:
        before, after: Each group's class labels, by input or by variable for all its lags.
        given: A condition of the same form that restricts both groups.
        draws, seed: The number of resamples in the cluster bootstrap, and its seed.

    Returns:
        The class shares of both groups, and their differences with 95% intervals.
    """
    outcomes = cases.select("level", "outcome").unique().sort("level")
    distinct_clusters, clusters = np.unique(cases["cluster"].to_numpy(), return_inverse=True)
    levels = np.searchsorted(outcomes["level"].to_numpy(), cases["level"].to_numpy())
    counts = np.zeros((len(distinct_clusters), 2, outcomes.height), np.int64)
    shared_condition, groups = _expand_condition(cases, given or {}), []
    for index, group_condition in enumerate((before, after)):
        condition = shared_condition | _expand_condition(cases, group_condition)
        matches = (pl.col(name).cast(pl.String) == label for name, label in condition.items())
        weights = cases.select(pl.col("count") * pl.all_horizontal(True, *matches)).to_series()
        np.add.at(counts[:, index], (clusters, levels), weights.to_numpy())
        sizes = counts[:, index].sum(axis=1)
        groups.append(Group(condition, int(sizes.sum()), int(np.count_nonzero(sizes))))
    if groups[0].condition == groups[1].condition:
        raise FirError("The two groups are the same. Give an input a different class in each.")
    values = np.full((5, outcomes.height), np.nan)
    if not any(group.too_few for group in groups):
        shares = _compute_shares(counts.sum(axis=0))
        values = np.array([*shares, shares[1] - shares[0], *_bootstrap_change(counts, draws, seed)])
    names = ["before", "after", "change", "low", "high"]
    table = outcomes.hstack(pl.DataFrame(dict(zip(names, values, strict=True)), nan_to_null=True))
    return Counterfactual(groups[0], groups[1], table)


def _expand_condition(cases: pl.DataFrame, condition: Condition) -> dict[str, str]:
    """Validate `condition`, and replace each variable in it with its lags."""
    inputs = [name for name in cases.columns if "@" in name]
    expanded: dict[str, str] = {}
    for key, label in condition.items():
        names = [name for name in inputs if key in (name, name.rpartition("@")[0])]
        validate_names(names or [key], inputs, "input of the mask named")
        column = cases[names[0]]
        labels = column.dtype.categories if isinstance(column.dtype, pl.Enum) else column.unique()
        validate_names(
            [str(label)], labels.cast(pl.String).sort().to_list(), f"class of {key} named"
        )
        expanded |= dict.fromkeys(names, str(label))
    return expanded


def _compute_shares(counts: NDArray) -> FloatArray:
    return counts / counts.sum(axis=-1, keepdims=True)


def _bootstrap_change(counts: IntArray, draws: int, seed: int) -> FloatArray:
    """The 95% interval (2, q) of the change, by resampling the clusters of `counts` (c, 2, q)."""
    # Clusters with equal counts are interchangeable, so draw only how often each pattern occurs.
    patterns, repeats = np.unique(counts.reshape(len(counts), -1), axis=0, return_counts=True)
    weights = np.random.default_rng(seed).multinomial(len(counts), repeats / len(counts), draws)
    totals = (weights.astype(float) @ patterns).reshape(draws, 2, -1)
    shares = _compute_shares(totals[totals.sum(axis=2).all(axis=1)])
    return np.quantile(shares[:, 1] - shares[:, 0], [0.025, 0.975], axis=0)
