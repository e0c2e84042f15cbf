"""The theme of every chart. Blue, orange and gray are distinguishable with color blindness."""

from typing import Any

TEXT_COLOR = "#1b2430"
LABEL_COLOR = "#5b6573"
GRID_COLOR = "#e9ecf0"
BLUE = "#0b5c97"
ORANGE = "#d9730d"
GRAY = "#8a94a0"
SKY = "#56b4e9"
GREEN = "#00876c"
PLUM = "#a8558f"

_LABEL_STYLE = {
    "labelColor": LABEL_COLOR,
    "titleColor": LABEL_COLOR,
    "labelFontSize": 12,
    "titleFontSize": 12,
    "titleFontWeight": 400,
}

CONFIG: dict[str, Any] = {
    "font": "Inter, system-ui, sans-serif",
    "view": {"stroke": None, "continuousWidth": 480, "continuousHeight": 260},
    "title": {"color": TEXT_COLOR, "anchor": "start", "fontSize": 15, "fontWeight": 600},
    "axis": _LABEL_STYLE
    | {"gridColor": GRID_COLOR, "domainColor": GRAY, "tickColor": GRAY, "titlePadding": 8},
    "axisX": {"grid": False},
    "axisY": {"domain": False, "ticks": False, "labelPadding": 6},
    "legend": _LABEL_STYLE | {"orient": "top", "labelColor": TEXT_COLOR, "labelLimit": 260},
    "header": _LABEL_STYLE | {"labelColor": TEXT_COLOR},
    "mark": {"color": BLUE},
    "text": {"color": TEXT_COLOR},
    "range": {
        "category": [BLUE, ORANGE, GRAY, GREEN, SKY, PLUM],
        "heatmap": ["#f3f7fb", BLUE],
        "ramp": ["#f3f7fb", BLUE],
    },
}
