"""The reproduction page: one table of the papers' claims, and each experiment's charts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from fir.papers.claims import Experiment, Plot, build_claims_table
from fir.report.rendering import write_standalone_page
from fir.report.table_definition import Column, Table

_COLUMNS = [
    Column("location", "Where", link="link"),
    Column("claim", "Claim"),
    Column("printed", "Printed"),
    Column("ours", "Ours"),
    Column("verdict", "Holds"),
]


def write_reproduction(experiments: Sequence[Experiment], path: Path) -> Path:
    papers = list(dict.fromkeys(experiment.paper for experiment in experiments))
    anchors = {f"{e.paper}, {e.title}": f"#experiment-{i}" for i, e in enumerate(experiments, 1)}
    location = pl.format("{}, {}", "paper", "experiment")
    claims = build_claims_table(experiments).with_columns(
        location=location,
        link=location.replace_strict(anchors),
        verdict=pl.when("holds").then(pl.lit("yes")).otherwise(pl.lit("✗ no")),
    )
    return write_standalone_page(
        "reproduce.html",
        path,
        claims=Table("The papers' claims", claims, _COLUMNS),
        papers={paper: claims.filter(paper=paper)["holds"] for paper in papers},
        experiments=experiments,
        build_chart=build_chart,
    )


def build_chart(plot: Plot) -> dict[str, Any]:
    names = plot.frame["series"].unique(maintain_order=True).to_list()
    legend = {"title": None, "columns": 2} if len(names) > 1 else None
    series = {"field": "series", "type": "nominal", "scale": {"domain": names}, "legend": legend}
    y = {
        "type": "quantitative",
        "title": plot.y,
        "scale": {"type": "log" if plot.log_y else "linear"},
        "axis": {"tickCount": 3 if plot.log_y else 5},
    }
    tooltip = [
        {"field": "series", "title": "Series"},
        {"field": "x", "title": plot.x},
        {"field": "y", "type": "quantitative", "title": plot.y, "format": ".4~g"},
    ]
    encoding: dict[str, Any] = {"color": series, "tooltip": tooltip}
    if plot.frame["x"].dtype == pl.String:
        # Horizontal bars leave room for their labels on a phone.
        encoding |= {
            "y": {"field": "x", "type": "nominal", "title": plot.x, "sort": None},
            "x": y | {"field": "y"},
            "yOffset": {"field": "series", "sort": names},
        }
        height = max(100, (12 + 6 * len(names)) * plot.frame["x"].n_unique())
        return {"data": plot.frame, "mark": "bar", "encoding": encoding, "height": height}
    ticks = plot.frame["x"].unique().sort().to_list()
    encoding["x"] = {
        "field": "x",
        "type": "quantitative",
        "title": plot.x,
        "scale": {"type": "log" if plot.log_x else "linear", "nice": False, "padding": 8},
        "axis": {"values": ticks, "format": "~g", "labelOverlap": "greedy", "labelSeparation": 4},
    }
    line = {"y": y | {"field": "y"}}
    point = {"type": "point", "filled": True, "size": 55, "opacity": 1}
    layers = [
        {"mark": "line", "encoding": line},
        {"mark": point, "encoding": line | {"shape": series}},
    ]
    if "low" in plot.frame.columns:
        band = {"y": y | {"field": "low"}, "y2": {"field": "high"}}
        layers.append({"mark": {"type": "area", "opacity": 0.2}, "encoding": band})
    return {"data": plot.frame, "encoding": encoding, "layer": layers}
