"""Altair charts of the tidy frames that the library returns.

Altair is imported on first use: it is slow to import, and reports need only the submodules.
"""

# inspect.signature evaluates annotations, so the TYPE_CHECKING names are quoted.
# ruff: noqa: UP037

import json
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from fir.charts import specs
from fir.charts.theme import CONFIG

if TYPE_CHECKING:
    import altair as alt


def as_chart(spec: specs.Spec, width: int) -> "alt.LayerChart":
    """Return the layered Vega-Lite `spec` as a themed chart, `width` pixels wide."""
    import altair as alt

    inlined = json.loads(json.dumps(spec, default=lambda frame: {"values": frame.to_dicts()}))
    return alt.LayerChart.from_dict(inlined | {"width": width}, validate=False).configure(**CONFIG)


def score_by_size(
    by_size: pl.DataFrame, criterion: str, title: str | None = None
) -> "alt.LayerChart":
    """Return a chart of the best score by `criterion` at each mask size in `by_size`, which is
    `Model.by_size`. `title` labels the score axis."""
    return as_chart(specs.build_score_by_size(by_size, criterion, title), 320)


def scores_by_size(by_size: pl.DataFrame) -> "alt.HConcatChart":
    """Return charts of the entropy and the held-out error in `by_size`, side by side."""
    import altair as alt

    holdout_criterion = "mse" if "mse" in by_size["criterion"] else "log_loss"
    panels = [score_by_size(by_size, criterion) for criterion in ("entropy", holdout_criterion)]
    for panel in panels:
        panel.config = alt.Undefined
    return alt.hconcat(*panels).configure(**CONFIG)


def histogram(draws: ArrayLike, bins: int = 40) -> pl.DataFrame:
    """Return `draws` counted in `bins` equal bins: low, high, count."""
    counts, edges = np.histogram(np.asarray(draws), bins)
    return pl.DataFrame({"low": edges[:-1], "high": edges[1:], "count": counts})


def null_histogram(
    bins: pl.DataFrame, statistic: float, domain: tuple[float, float] | None = None
) -> "alt.LayerChart":
    """Return a chart of `bins`, a `histogram`, over the range `domain`, with `statistic` marked."""
    return as_chart(specs.build_null_histogram(bins, statistic, domain), 420)


def rule_heat_map(rules: pl.DataFrame) -> "alt.LayerChart":
    """Return a heat map of the 60 largest cells of the rule table `rules`.

    A cell with too few rows is unshaded and marked with an asterisk.
    """
    return as_chart(specs.build_rule_heat_map(rules), 110 * rules["outcome"].n_unique())


def counterfactual_bars(
    table: pl.DataFrame, before: str = "Before", after: str = "After"
) -> "alt.LayerChart":
    """Return a bar chart of a counterfactual's `table`, with groups named `before` and `after`."""
    return as_chart(specs.build_counterfactual_bars(table, before, after), 420)
