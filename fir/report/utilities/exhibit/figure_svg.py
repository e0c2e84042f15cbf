"""Render an exhibit's figure as SVG. Axes are not clipped, since print has no tooltips."""

import polars as pl
import vl_convert

from fir.charts.theme import BLUE, CONFIG, GRAY, GREEN, ORANGE
from fir.report.utilities.blocks import Panels

WIDTH = 640
_STYLES = {
    "own": "Blue",
    "mid": "Grey line",
    "band": "Shaded",
    "noted": "Ring",
    "adopted": "Dashed",
}
_MARKER_COLUMNS = {"noted": "note", "adopted": "adopted"}


def describe_legend(figure: Panels) -> str:
    """The legend as sentences, omitting markers that `figure` does not contain."""
    return " ".join(
        f"{_STYLES[series]}: {label[0].lower()}{label[1:]}."
        for series, label in figure.legend.items()
        if series not in _MARKER_COLUMNS or figure.frame[_MARKER_COLUMNS[series]].count()
    )


def render_svg(figure: Panels) -> str:
    markers = [name for name in _MARKER_COLUMNS.values() if name in figure.frame]
    rows = pl.concat(
        figure.frame.select(
            "year",
            *markers,
            panel=pl.lit(f"{panel.title}|{panel.unit.replace('share', 'percent')}"),
            **{
                name: pl.col(panel.field + suffix).cast(pl.Float64)
                * (100 if panel.format == "percent" else 1)
                for name, suffix in {
                    "own": "",
                    "mid": "_mid",
                    "low": "_low",
                    "high": "_high",
                }.items()
            },
        ).sort("year")
        for panel in figure.panels
    )

    def build_layer(
        mark: dict[str, object], condition: str = "", **fields: str
    ) -> dict[str, object]:
        encoding = {
            channel: {"field": name} | ({"type": "quantitative"} if channel == "y" else {})
            for channel, name in fields.items()
        }
        filters = [{"filter": f"datum.{condition}"}] if condition else []
        return {"mark": mark, "encoding": encoding, "transform": filters}

    year = {"field": "year", "type": "quantitative", "axis": {"format": "d", "tickMinStep": 1}}
    order = rows["panel"].unique(maintain_order=True).to_list()
    label_style = {"labelFontSize": 10, "title": None}
    spec = {
        "data": {"values": rows.to_dicts()},
        "facet": {"column": {"field": "panel", "sort": order, "title": None}},
        "resolve": {"scale": {"y": "independent"}},
        "spacing": 14,
        "spec": {
            "width": WIDTH // 3 - 45,
            "height": 115,
            "encoding": {"x": year | {"scale": {"zero": False, "nice": False, "padding": 6}}},
            "layer": [
                build_layer({"type": "area", "color": GRAY, "opacity": 0.22}, y="low", y2="high"),
                build_layer({"type": "rule", "color": GREEN, "strokeDash": [4, 3]}, "adopted"),
                build_layer({"type": "line", "color": GRAY, "strokeWidth": 1.5}, y="mid"),
                build_layer({"type": "line", "color": BLUE, "point": {"size": 16}}, y="own"),
                build_layer({"type": "point", "color": ORANGE, "size": 80}, "note", y="own"),
            ],
        },
        "config": CONFIG
        | {
            "aria": False,
            "font": "Liberation Sans, Arial, sans-serif",
            "axis": CONFIG["axis"] | label_style | {"tickCount": 4},
            "header": CONFIG["header"]
            | {"labelFontSize": 11, "labelExpr": "split(datum.value, '|')"},
        },
    }
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
