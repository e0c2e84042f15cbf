"""Vega-Lite specifications of the study's charts. The library's are in `fir.panel`."""

from typing import Any, NamedTuple

import polars as pl

from fir.charts.specs import Spec as Spec
from fir.charts.specs import encode_quantitative, make_layer
from fir.charts.theme import BLUE, GRAY, ORANGE, TEXT_COLOR
from fir.report.study.words import EFFECTS
from fir.study.result import RegimeFigures

MAX_SWEEP_ROWS = 60
CHANGE_AXIS = {"format": "+.0%", "tickCount": 6, "labelExpr": "datum.value ? datum.label : '0'"}
ESTIMATE_TOOLTIPS = [
    encode_quantitative(name, title=title, format="+.1%")
    for name, title in [("estimate", "Estimate"), ("low", "From"), ("high", "To")]
]
_ONE_ROW: Spec = {"values": [{}]}


class TitledChart(NamedTuple):
    chart: Any
    title: str  # states the chart's finding


def build_sweep_spec(variations: pl.DataFrame, large_changes: list[float], axis_title: str) -> Spec:
    """Each variation's estimate and interval, with its test symbols on the right."""
    rows = variations["name", "estimate", "low", "high", "effect", "marks"].head(MAX_SWEEP_ROWS)
    styles = zip(
        EFFECTS.values(),
        [BLUE, TEXT_COLOR, GRAY, ORANGE, TEXT_COLOR, TEXT_COLOR, TEXT_COLOR],
        ["diamond", "circle", "square", "cross", "triangle-left", "circle", "triangle-right"],
        strict=True,
    )
    effects, colors, shapes = zip(*(s for s in styles if s[0] in rows["effect"]), strict=True)
    # The name's second line starts after its first comma.
    lines = "split(replace(datum.value, ', ', '|'), '|')"
    names = {"labelExpr": lines, "labelLimit": 420, "labelOffset": -6}
    y = {"field": "name", "title": None, "sort": rows["name"].to_list(), "axis": names}
    x = {"title": axis_title, "axis": CHANGE_AXIS}
    # A one-row legend would overflow a phone.
    verdict = {"field": "effect", "legend": {"title": None, "columns": 1}}
    interval = {"y": y, "x": encode_quantitative("low", **x), "x2": {"field": "high"}}
    tooltips = [{"field": "name", "title": "Variation"}, *ESTIMATE_TOOLTIPS]
    dashed = {"color": GRAY, "strokeDash": [4, 3]}
    symbol_style = {"align": "left", "x": "width", "dx": 10, "color": TEXT_COLOR, "fontSize": 14}
    return {
        "data": rows,
        "height": 36 * rows.height,
        "layer": [
            make_layer("rule", {"color": TEXT_COLOR}, x={"datum": 0}) | {"data": _ONE_ROW},
            *(
                make_layer("rule", dashed, x={"datum": c}) | {"data": _ONE_ROW}
                for c in large_changes
            ),
            make_layer("rule", {"strokeWidth": 2, "color": GRAY}, **interval),
            make_layer(
                "point",
                {"size": 90, "opacity": 1, "filled": True},
                y=y,
                x=encode_quantitative("estimate", **x),
                color=verdict | {"scale": {"domain": effects, "range": colors}},
                shape=verdict | {"scale": {"domain": effects, "range": shapes}},
                tooltip=[*tooltips, {"field": "effect", "title": "Verdict"}],
            ),
            make_layer("text", symbol_style, y=y, text={"field": "marks"}),
        ],
    }


def build_backtest_spec(methods: pl.DataFrame) -> Spec:
    """FIR's row is the one whose `difference` is null."""
    color = {"condition": {"test": "datum.difference === null", "value": BLUE}, "value": GRAY}
    label = {"align": "left", "dx": 5, "color": TEXT_COLOR}
    return {
        "data": methods.select("method", "mae", "difference"),
        "height": 32 * methods.height,
        "encoding": {
            "y": {"field": "method", "title": None, "sort": methods["method"].to_list()},
            "x": encode_quantitative("mae", title="Average miss, minutes", axis={"tickCount": 5}),
        },
        "layer": [
            make_layer("bar", {"size": 20}, color=color),
            make_layer("text", label, text=encode_quantitative("mae", format=".1f")),
        ],
    }


def build_regime_spec(regime: RegimeFigures) -> Spec:
    """The paper's Table I as regions of the lambda-rho plane, with a point for this data."""
    sparsity, rho = regime.lambda_, regime.rho or 0
    dense = max((regime.rows_needed or 0) / regime.cells, 1)
    x_min, x_max, y_max = min(0.1, sparsity / 3), max(100, 3 * sparsity, 3 * dense), max(1.3, rho)
    areas = pl.DataFrame(
        [
            ("Collapse", x_min, 1, 0, 1),
            ("Resolved, sparse", 1, dense, 0, 1),
            ("Resolved, dense", dense, x_max, 0, 1),
            ("Ceiling", x_min, x_max, 1, y_max),
        ],
        {"regime": str, "lambda": float, "right": float, "bottom": float, "rho": float},
        orient="row",
    )
    point = {"data": {"values": [{"lambda": sparsity, "rho": rho}]}}
    fill = {"fill": GRAY, "fillOpacity": 0.18, "stroke": "#ffffff", "strokeWidth": 2}
    label = {
        "align": "left",
        "baseline": "top",
        "dx": 6,
        "dy": 6,
        "color": TEXT_COLOR,
        "lineBreak": " ",
    }
    tooltips = [encode_quantitative(name, format=".2f") for name in ("lambda", "rho")]
    return {
        "data": areas,
        "height": 190,
        "encoding": {
            "x": encode_quantitative(
                "lambda",
                title="Rows a cell (lambda)",
                scale={"type": "log", "nice": False},
                axis={"grid": False, "tickCount": 3, "format": "~g"},
            ),
            "y": encode_quantitative(
                "rho", title="Noise (rho)", scale={"nice": False}, axis={"grid": False}
            ),
        },
        "layer": [
            make_layer("rect", fill, x2={"field": "right"}, y2={"field": "bottom"}),
            make_layer("text", label, text={"field": "regime"}),
            make_layer("circle", {"size": 130, "color": ORANGE, "opacity": 1}, tooltip=tooltips)
            | point,
            make_layer(
                "text", {"align": "left", "dx": 10, "color": TEXT_COLOR, "text": "this data"}
            )
            | point,
        ],
    }
