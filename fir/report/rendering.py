"""Render Jinja templates."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import polars as pl
import polars.selectors as cs

from fir import formats
from fir.charts.theme import CONFIG
from fir.errors import FirError, Location
from fir.indices import EVENTS, INDICES
from fir.report import glossary, markup, table_definition
from fir.report.assets import read_asset
from fir.report.measures import DEFAULT, STANDARDS, VIEWS, WITH_EVENTS


def render_template(template: str, **context: Any) -> str:
    return _get_environment().get_template(template).render(context)


def write_standalone_page(template: str, path: Path, **context: Any) -> Path:
    """Write one file, with its styles, scripts and the chart library inlined."""
    page = render_template(template, standalone=True, **context)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        message = f"Cannot write {path}: {error.strerror}. Choose another path."
        raise FirError(message, location=Location(str(path))) from error
    return path


def apply_chart_theme(chart: dict[str, Any]) -> dict[str, Any]:
    """Apply the theme to a Vega-Lite specification and drop its title, which is the caption."""
    spec = {"config": CONFIG} | chart
    spec.pop("title", None)
    is_faceted = {"row", "column", "facet"} & spec.get("encoding", {}).keys()
    is_single_view = {"mark", "layer"} & spec.keys() and not is_faceted
    if is_single_view and not isinstance(spec.get("width"), dict):
        spec |= {"width": "container", "autosize": {"type": "fit-x", "contains": "padding"}}
    return spec


def to_inline_data(frame: pl.DataFrame) -> dict[str, Any]:
    """Convert `frame` to Vega-Lite inline data, so that a specification can contain frames."""
    return {"values": frame.with_columns(cs.float().fill_nan(None).round_sig_figs(6)).to_dicts()}


@cache
def _get_environment() -> jinja2.Environment:
    env = jinja2.Environment(
        loader=jinja2.PackageLoader("fir.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=jinja2.FileSystemBytecodeCache(),
    )
    env.globals |= {"asset": read_asset, "standalone": False, "root": "", "simulated": False}
    env.globals |= {"zip": zip, "EVENTS": EVENTS, "INDICES": INDICES, "STANDARDS": STANDARDS}
    env.globals |= {"DEFAULT": DEFAULT, "WITH_EVENTS": WITH_EVENTS, "VIEWS": VIEWS}
    env.filters |= {
        "chart_spec": apply_chart_theme,
        "change": formats.format_change,
        "groups": table_definition.list_column_groups,
        "counted": formats.format_count,
        "listing": formats.format_list,
        "money": formats.format_money,
        "head": markup.render_header,
        "packed": markup.compress_text,
        "body": markup.render_body,
        "number": formats.format_number,
        "ordinal": formats.format_ordinal,
        "percent": formats.format_percent,
        "unexplained": glossary.find_undefined_terms,
    }
    env.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "default": to_inline_data}
    return env
