"""Vega-Lite specifications of the library's tidy frames. Their "data" is a Polars frame.

Reports render them directly, since Altair is slow to import; `fir.charts` wraps them.
"""

from typing import Any

import polars as pl

from fir.charts.theme import BLUE, GRAY, ORANGE, TEXT_COLOR
from fir.core.criteria import find_minimum

Spec = dict[str, Any]

MAX_RULES = 60  # a heat map of more cells is illegible

_SCORE_TITLES = {
    "entropy": "Entropy left (bits)",
    "bic": "BIC (bits)",
    "mse": "Held-out MSE",
    "log_loss": "Held-out log loss (bits)",
    "miller_madow": "Miller-Madow entropy (bits)",
    "miller_madow_paper": "The paper's corrected entropy (bits)",
}


def encode_quantitative(field: str, **options: Any) -> Spec:
    return {"field": field, "type": "quantitative", **options}


def encode_nominal(field: str, **options: Any) -> Spec:
    return {"field": field, "type": "nominal", **options}


def make_layer(mark: str, style: Spec, **encoding: Any) -> Spec:
    return {"mark": {"type": mark, **style}, "encoding": encoding}


def build_score_by_size(by_size: pl.DataFrame, criterion: str, title: str | None = None) -> Spec:
    title = title or _SCORE_TITLES[criterion]
    best = by_size.filter(criterion=criterion).sort("size")
    data = best.select(
        "size",
        score=criterion,
        mask=pl.col("mask").list.join(", "),
        least=pl.int_range(pl.len()) == find_minimum(best[criterion]),
    )
    # BIC's penalty grows exponentially with size; a linear scale would flatten the small masks.
    is_steep = criterion == "bic" and best["bic"][-1] > 10 * best["bic"][0]
    scale = {"type": "log"} if is_steep else {"zero": False}
    color = {"condition": {"test": "datum.least", "value": ORANGE}, "value": BLUE}
    label = make_layer("text", {"dy": -13, "color": TEXT_COLOR, "text": "least"})
    return {
        "data": data,
        "height": 220,
        "encoding": {
            "x": encode_nominal("size", title="Inputs in the mask", axis={"labelAngle": 0}),
            "y": encode_quantitative("score", title=title, scale=scale, axis={"tickCount": 5}),
            "tooltip": [
                encode_nominal("mask", title="Best mask"),
                encode_quantitative("score", title=title, format=".4~g"),
            ],
        },
        "layer": [
            make_layer("line", {}),
            make_layer("point", {"filled": True, "size": 70, "opacity": 1}, color=color),
            label | {"transform": [{"filter": "datum.least"}]},
        ],
    }


def build_null_histogram(
    bins: pl.DataFrame, statistic: float, domain: tuple[float, float] | None = None
) -> Spec:
    title = "Fall in entropy (bits)"
    scale = {"domain": list(domain)} if domain else {"zero": True}
    bars = make_layer(
        "rect",
        {"color": GRAY},
        x=encode_quantitative("low", title=title, scale=scale, axis={"tickCount": 5}),
        x2={"field": "high"},
        y=encode_quantitative("count", title="Shuffles", axis={"tickCount": 4}),
        y2={"datum": 0},
        tooltip=[
            encode_quantitative("low", title="From", format=".4f"),
            encode_quantitative("high", title="To", format=".4f"),
            encode_quantitative("count", title="Shuffles", format=","),
        ],
    )
    observed = {"data": {"values": [{"drop": statistic}]}}
    x, tooltip = (
        encode_quantitative("drop", title=title),
        encode_quantitative("drop", title="Observed", format=".4f"),
    )
    label_style = {"text": "observed", "color": TEXT_COLOR, "dy": -7}
    return {
        "data": bins.select("low", "high", "count"),
        "height": 170,
        "layer": [
            bars,
            observed
            | make_layer("rule", {"color": ORANGE, "strokeWidth": 2}, x=x, tooltip=[tooltip]),
            observed | make_layer("text", label_style, x=x, y={"value": 0}),
        ],
    }


def build_rule_heat_map(rules: pl.DataFrame) -> Spec:
    inputs = rules.columns[rules.columns.index("cell") + 1 : rules.columns.index("rows")]
    largest = rules.unique("cell").sort("rows", "cell", descending=[True, False]).head(MAX_RULES)
    asterisk = pl.when("too_few").then(pl.lit(" *")).otherwise(pl.lit(""))
    data = (
        rules.join(largest, on="cell", how="semi")
        .sort("cell", "level")
        .select(
            "outcome", "rows", "entities", "count", "probability", "too_few",
            rule=pl.concat_str([pl.col(name) for name in inputs], separator=" · ") + asterisk,
            text=pl.format("{}% ({})", (pl.col("probability") * 100).round().cast(int), "count"),
        )
    )  # fmt: skip
    heading = {"title": " · ".join(inputs), "titleAngle": 0, "titleAlign": "right"}
    heading_position = {"titleX": -6, "titleY": -24, "titleLimit": 0, "labelLimit": 0}
    top_axis = {"orient": "top", "labelAngle": 0, "domain": False, "ticks": False}
    fill = encode_quantitative("probability", scale={"domain": [0, 1]}, legend=None)
    sparse_fill = {"condition": {"test": "datum.too_few", "value": "#fafafa"}}
    # Tile colors do not change in the dark theme, so text colors are fixed too.
    text_conditions = [
        {"test": "datum.too_few", "value": "dimgray"},
        {"test": "datum.probability > 0.6", "value": "white"},
    ]
    text_color = {"condition": text_conditions, "value": "black"}
    is_narrow = "bandwidth('x') < 64"  # if so, the count wraps below the share
    label = {
        "fontSize": 11,
        "lineHeight": 11,
        "lineBreak": {"expr": f"{is_narrow} ? ' ' : '|'"},
        "dy": {"expr": f"{is_narrow} ? -5 : 0"},
    }
    return {
        "data": data,
        "height": 26 * largest.height,
        "encoding": {
            "x": encode_nominal("outcome", sort=None, title=None, axis=top_axis),
            "y": encode_nominal("rule", sort=None, axis=heading | heading_position),
            "tooltip": [
                encode_nominal("rule", title=" · ".join(inputs)),
                encode_nominal("outcome", title="Outcome"),
                encode_quantitative("probability", title="Share", format=".1%"),
                encode_quantitative("count", title="Rows with it", format=","),
                encode_quantitative("rows", title="Rows in the cell", format=","),
                encode_quantitative("entities", title="Entities", format=","),
            ],
        },
        "layer": [
            make_layer("rect", {"stroke": "#ffffff"}, color=fill | sparse_fill),
            make_layer("text", label, text=encode_nominal("text"), color=text_color),
        ],
    }


def build_counterfactual_bars(table: pl.DataFrame, before: str, after: str) -> Spec:
    data = pl.concat(
        table.select("outcome", "change", "low", "high", group=pl.lit(name), share=column)
        for column, name in (("before", before), ("after", after))
    )
    colors = {"domain": [before, after], "range": [GRAY, BLUE]}
    legend = {"title": None, "columns": 1 if len(before + after) > 36 else 2}  # fits a phone
    share_axis = {"format": "%", "tickCount": 5}
    return {
        "data": data,
        "height": 240,
        "encoding": {
            "x": encode_nominal("outcome", sort=None, title=None, axis={"labelAngle": 0}),
            "xOffset": encode_nominal("group", sort=None),
            "y": encode_quantitative("share", title="Share of the group's rows", axis=share_axis),
            "tooltip": [
                encode_nominal("group", title="Group"),
                encode_quantitative("share", title="Share", format=".1%"),
                encode_quantitative("change", title="Difference", format="+.1%"),
                encode_quantitative("low", title="95% interval from", format="+.1%"),
                encode_quantitative("high", title="95% interval to", format="+.1%"),
            ],
        },
        "layer": [
            make_layer("bar", {}, color=encode_nominal("group", scale=colors, legend=legend)),
            make_layer("text", {"dy": -8}, text=encode_quantitative("share", format=".0%")),
        ],
    }
