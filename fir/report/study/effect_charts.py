"""Vega-Lite specifications of estimates with intervals. The frames hold relative changes."""

from typing import Any

import polars as pl

from fir.charts.specs import encode_quantitative, make_layer
from fir.charts.theme import BLUE, GRAY, TEXT_COLOR
from fir.report.study.study_charts import CHANGE_AXIS, ESTIMATE_TOOLTIPS, Spec
from fir.report.study.words import format_direction
from fir.study.question import StudyVariable

_POINT = {"size": 80, "opacity": 1}


def build_lag_spec(effects: pl.DataFrame, outcome: StudyVariable) -> Spec:
    models = ["As in the verdict", "Recording held fixed"]
    rows = effects.with_columns(model=pl.col("controls").replace_strict([False, True], models))
    encoding = {
        "x": {"field": "lag", "type": "ordinal", "title": "Years later", "axis": {"labelAngle": 0}},
        "xOffset": {"field": "model", "scale": {"paddingOuter": 1}},
        "color": _encode_color("model", models, [BLUE, GRAY]),
        "tooltip": [{"field": "lag", "title": "Years later"}, *ESTIMATE_TOOLTIPS],
    }
    return _build_interval_spec(rows, encoding, outcome)


def build_event_study_spec(years: pl.DataFrame, outcome: StudyVariable) -> Spec:
    periods = ["Before adoption", "From adoption on"]
    baseline = pl.DataFrame({"event_year": [-1], "estimate": [0.0], "low": [0.0], "high": [0.0]})
    rows = pl.concat([years, baseline], how="diagonal_relaxed").with_columns(
        period=(pl.col("event_year") >= 0).replace_strict([False, True], periods)
    )
    title, year_tooltip = "Years since adoption", {"field": "event_year", "title": "Year"}
    encoding = {
        "x": {"field": "event_year", "type": "ordinal", "title": title, "axis": {"labelAngle": 0}},
        "color": _encode_color("period", periods, [GRAY, BLUE]),
        "tooltip": [year_tooltip, *ESTIMATE_TOOLTIPS, {"field": "adopters"}],
    }
    return _build_interval_spec(rows, encoding, outcome)


def build_subgroup_spec(
    groups: pl.DataFrame, outcome: StudyVariable, large_changes: list[float]
) -> Spec:
    """A row for each `subgroup`, grouped under a row for each `heading`."""
    lines: list[dict[str, Any]] = []
    for (heading,), rows in groups.group_by("heading", maintain_order=True):
        lines += [{"title": heading}, *rows.drop("heading").to_dicts()]
    frame = pl.DataFrame(lines, infer_schema_length=None).with_row_index("line")
    y = {"field": "line", "type": "ordinal", "axis": None}
    tooltips = [{"field": "subgroup", "title": "Group"}, *ESTIMATE_TOOLTIPS]
    name_style = {"align": "right", "x": -8, "fontSize": 12, "color": TEXT_COLOR}
    heading_style = {"align": "left", "x": -150, "dy": 3, "fontSize": 12, "fontWeight": 600}

    def encode_x(field: str) -> Spec:
        # The title omits "(lower is better)", which would overflow a phone.
        return _encode_change(field, outcome) | {"title": f"Change in {outcome.short}"}

    def build_interval(low: str, high: str, **style: Any) -> Spec:
        return make_layer("rule", style, x=encode_x(low), x2={"field": high}, y=y)

    def build_reference_line(position: float, **style: Any) -> Spec:
        """A vertical line made of ticks, so that it skips the headings."""
        transform = [{"filter": "datum.subgroup"}, {"calculate": str(position), "as": "at"}]
        style = {"orient": "vertical", "size": 22, "opacity": 1, **style}
        return {"transform": transform} | make_layer("tick", style, x=encode_x("at"), y=y)

    def build_labels(field: str, style: Spec) -> Spec:
        transform = [{"filter": f"datum.{field}"}]
        return {"transform": transform} | make_layer("text", style, y=y, text={"field": field})

    layers = [
        build_labels("title", heading_style),
        build_labels("subgroup", name_style),
        build_reference_line(0, color=TEXT_COLOR),
        *(build_reference_line(change, color=GRAY, size=10) for change in large_changes),
        build_interval("low_adjusted", "high_adjusted", color=GRAY),
        build_interval("low", "high", color=BLUE, strokeWidth=3),
        make_layer("circle", _POINT, x=encode_x("estimate"), y=y, tooltip=tooltips),
    ]
    return {"data": frame, "height": 22 * frame.height, "layer": layers}


def _build_interval_spec(rows: pl.DataFrame, encoding: Spec, outcome: StudyVariable) -> Spec:
    zero, low, estimate = (_encode_change(name, outcome) for name in ("zero", "low", "estimate"))
    layers = [
        {"data": {"values": [{"zero": 0}]}} | make_layer("rule", {"color": TEXT_COLOR}, y=zero),
        make_layer("rule", {"strokeWidth": 2}, **encoding, y=low, y2={"field": "high"}),
        make_layer("circle", _POINT, **encoding, y=estimate),
    ]
    return {"data": rows, "height": 240, "layer": layers}


def _encode_change(field: str, outcome: StudyVariable) -> Spec:
    title = f"Change in {outcome.short}{format_direction(outcome)}"
    return encode_quantitative(field, title=title, axis=CHANGE_AXIS)


def _encode_color(field: str, domain: list[str], colors: list[str]) -> Spec:
    return {"field": field, "title": None, "scale": {"domain": domain, "range": colors}}
