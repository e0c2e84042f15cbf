"""Line charts of a value by year against a reference, in Vega-Lite, shared by all pages.

A page has only the rows, as CSV: the year, and for each field its value and the reference's
`_mid`, `_low` and `_high`. A year with a `note`, or with the field's `_note`, is circled.
"""

from collections.abc import Sequence
from typing import Any

import polars as pl
import polars.selectors as cs

from fir.charts.theme import BLUE, CONFIG, GRAY, LABEL_COLOR, ORANGE
from fir.indices import EVENTS, INDICES

Spec = dict[str, Any]
EVENT_LINES = (EVENTS["no_med"], EVENTS["all"])
MAX_MEDIAN_RATIO = 3  # the y axis ends at this multiple of the median


def format_csv(rows: pl.DataFrame) -> str:
    return format_csv_by_group(rows, [])[()]


def format_csv_by_group(rows: pl.DataFrame, by: Sequence[str]) -> dict[tuple[Any, ...], str]:
    fields = [name for name in rows.columns if name not in by]
    figure = cs.float()
    rows = rows.with_columns(
        pl.when(figure < 10).then(figure.round(3)).otherwise(figure.round(1))
    ).with_columns(cs.ends_with("_low", "_high").round_sig_figs(3))  # not in tooltips
    line = pl.concat_str(pl.col(fields).cast(pl.String).fill_null(""), separator=",")
    rows, text = rows.sort("year"), line.str.join("\n").alias("text")
    lines = rows.group_by(by).agg(text) if by else rows.select(text)
    return {tuple(key): f"{','.join(fields)}\n{text}" for *key, text in lines.iter_rows()}


def build_trend_specs() -> dict[str, Spec]:
    """Return the specifications by their `data-trend` names, such as 'state-caidi'."""
    series = {"nation": EVENT_LINES, "state": ("This state", "United States")}
    specs = {
        f"{subject}-{index.name}": build_trend_spec(
            index.name, names, f",.{index.format}", index.unit
        )
        for subject, names in series.items()
        for index in INDICES
    }
    return specs | {
        "coverage": build_trend_spec("coverage", ["Covered"], ".0%", "share of all customers"),
        "nation-ami_share": build_trend_spec(
            "ami_share", ["Smart meters"], ".0%", "share of meters"
        ),
        "state-ami_share": build_trend_spec("ami_share", series["state"], ".0%", "share of meters"),
    }


def build_trend_spec(field: str, names: Sequence[str], number_format: str, unit: str) -> Spec:
    """`names` label the line and its reference. An outlier is clipped to the top and labeled."""
    is_share = number_format.endswith("%")
    scale = {"domain": [0, 1]} if is_share else {"zero": True}
    axis = {"tickCount": 4, "domain": False, "ticks": False, "minExtent": 30} | (
        {"format": number_format} if is_share or "$" in number_format else {}
    )

    def encode_y(name: str) -> Spec:
        position = {"field": f"{name}_clipped", "type": "quantitative", "title": None}
        return {"y": position | {"scale": scale, "axis": axis}}

    def build_layer(mark: Spec, encoding: Spec, condition: str = "true") -> Spec:
        mark = mark | {"aria": mark["type"] == "circle"}  # the other layers would repeat the dots
        return {"mark": mark, "encoding": encoding, "transform": [{"filter": condition}]}

    y, is_outlier = encode_y("value"), "datum.value > datum.y_max"
    band = encode_y("low") | {"y2": {"field": "high_clipped"}}
    reference_color = ORANGE if names == EVENT_LINES else GRAY
    reference_line = {"type": "line", "color": reference_color, "strokeWidth": 1.5}
    triangle = {"type": "point", "shape": "triangle-up", "filled": True, "size": 90}
    circle = {"type": "point", "filled": False, "color": ORANGE, "size": 130, "opacity": 1}
    # Adjacent outliers' labels alternate in height, so that they do not overlap.
    label_offset = {"expr": "datum.outlier_count > 1 && datum.year % 2 ? -24 : -13"}
    label_mark = {"type": "text", "dy": label_offset, "color": BLUE, "fontSize": 10}
    label = {"text": {"field": "value", "format": ",.0f" if field != "saifi" else ".1f"}}
    tick_count = {"expr": "clamp(floor(span(domain('x'))), 1, 5)"}  # at most one tick a year
    titles = zip(("year", "value_text", "mid_text"), ("Year", *names), strict=False)
    tooltip = [{"field": name, "title": title} for name, title in titles]
    return {
        "width": "container",
        "height": 180,
        "title": {
            "text": unit,
            "fontSize": 12,
            "fontWeight": 400,
            "color": LABEL_COLOR,
            "offset": 6,
        },
        "autosize": {"type": "fit", "contains": "padding"},
        "padding": {"top": 6, "right": 8, "bottom": 0, "left": 0},
        "description": f"{' against '.join(names)}, by year, in {unit}",
        "config": CONFIG,
        "transform": _build_transforms(field, number_format, is_clipped=not is_share),
        "encoding": {
            "x": {
                "field": "year",
                "type": "quantitative",
                "title": None,
                "scale": {"zero": False, "nice": False, "padding": 8},
                "axis": {"format": "d", "tickCount": tick_count, "grid": False},
            }
        },
        "layer": [
            build_layer({"type": "area", "color": GRAY, "opacity": 0.18}, band, "datum.has_band"),
            build_layer(reference_line, encode_y("mid")),
            build_layer({"type": "line", "color": BLUE, "strokeWidth": 2.2}, y),
            build_layer({"type": "circle", "color": BLUE, "size": 26, "opacity": 1}, y),
            build_layer(triangle | {"color": BLUE, "opacity": 1}, y, is_outlier),
            build_layer(label_mark, y | label, is_outlier),
            build_layer(circle, y, f"datum.note || datum.{field}_note"),
            build_layer({"type": "rule", "strokeWidth": 22, "opacity": 0}, {"tooltip": tooltip}),
        ],
    }


def _build_transforms(field: str, number_format: str, is_clipped: bool) -> list[Spec]:
    sources = {"value": field} | {part: f"{field}_{part}" for part in ("mid", "low", "high")}
    limit = f"{MAX_MEDIAN_RATIO} * max(datum.value_median || 0, datum.mid_median || 0)"
    y_max = f"max({limit}, datum.mid_max || 0) || MAX_VALUE" if is_clipped else "1"
    aggregates = [
        {"op": "median", "field": "value", "as": "value_median"},
        {"op": "median", "field": "mid", "as": "mid_median"},
        {"op": "max", "field": "mid", "as": "mid_max"},
        {"op": "valid", "field": "low", "as": "has_band"},
    ]
    transforms: list[Spec] = [
        *({"calculate": f"toNumber(datum.{c})", "as": name} for name, c in sources.items()),
        {"calculate": "toNumber(datum.year)", "as": "year"},
        {"joinaggregate": aggregates},
        {"calculate": y_max, "as": "y_max"},
        {"calculate": "datum.value > datum.y_max ? 1 : 0", "as": "outlier"},
        {"window": [{"op": "sum", "field": "outlier", "as": "outlier_count"}], "frame": [-1, 1]},
    ]
    for name in sources:
        clipped = f"isValid(datum.{name}) ? min(datum.{name}, datum.y_max) : null"
        text = f"isValid(datum.{name}) ? format(datum.{name}, '{number_format}') : 'not reported'"
        transforms.append({"calculate": clipped, "as": f"{name}_clipped"})
        transforms.append({"calculate": text, "as": f"{name}_text"})
    return transforms
