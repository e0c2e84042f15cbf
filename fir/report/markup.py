"""Render tables as HTML, vectorized by column: the state pages alone have 80,000 cells.

The optional end tags of cells are omitted, which saves a megabyte in a report.
"""

import base64
import gzip
from collections.abc import Sequence
from functools import cache
from typing import Any

import polars as pl
from markupsafe import Markup

from fir.report.column_format import format_column
from fir.report.table_definition import Column, Table, list_column_groups

ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&#34;"}


def render_header(columns: Sequence[Column], sortable: bool = False) -> Markup:
    return _render_header(tuple(columns), bool(sortable))


@cache
def _render_header(columns: tuple[Column, ...], sortable: bool) -> Markup:
    group_cell = Markup('<th colspan="{1}" scope="colgroup"><span>{0}</span>')
    empty_cell = Markup('<td colspan="{1}">')
    groups = list_column_groups(columns)
    spans = [(group_cell if name else empty_cell).format(name, size) for name, size in groups]
    label = Markup(' data-name="{0.name}"><button>{0.label}</button>' if sortable else ">{0.label}")
    cells = [
        Markup('<th scope="col"' + ' class="left"' * (c.format == "text")) + label.format(c)
        for c in columns
    ]
    group_row = ['<tr class="groups">', *spans] if len(spans) > 1 else []
    return Markup("".join(["<thead>", *group_row, "<tr>", *cells, "</thead>"]))


def render_body(table: Table, root: str = "", highlighted: str | None = None) -> Markup:
    """Render the rows, with `root` before each link. `highlighted` is one row's first cell."""
    return Markup("\n".join(_render_rows(table, root, highlighted)))


def render_rows_by_group(table: Table, by: Sequence[str], root: str = "") -> dict[Any, Markup]:
    rows = table.frame.select(*by, html=_render_rows(table, root, None)).group_by(by)
    joined = rows.agg(pl.col("html").str.join("\n"))
    return {tuple(key): Markup(html) for *key, html in joined.iter_rows()}


def compress_text(text: str) -> str:
    """Encode `text` as Base64 of gzip, for `decompress` in report.js."""
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def _render_rows(table: Table, root: str, highlighted: str | None) -> pl.Series:
    frame, (heading, *other_columns) = table.frame, table.columns
    is_highlighted = format_column(frame[heading.name], heading.format).eq_missing(highlighted)
    parts = [
        pl.when(is_highlighted).then(pl.lit('<tr class="marked">')).otherwise(pl.lit("<tr>")),
        pl.lit('<th scope="row">'),
        *_render_cell(frame, heading, root),
    ]
    for column in other_columns:
        start_tag = '<td class="left">' if column.format == "text" else "<td>"
        parts += [pl.lit(start_tag), *_render_cell(frame, column, root)]
    return frame.select(pl.concat_str(parts, ignore_nulls=True)).to_series()


def _render_cell(frame: pl.DataFrame, column: Column, root: str) -> list[pl.Expr]:
    text = pl.lit(format_column(frame[column.name], column.format))
    if column.format in ("text", "id", "p"):
        text = _escape_html(text)
    if column.link:
        url = root + _escape_html(pl.col(column.link))
        text = pl.coalesce(pl.format('<a href="{}">{}</a>', url, text), text)
    if column.annotation:
        return [text, pl.format(" <small>{}</small>", _escape_html(pl.col(column.annotation)))]
    return [text]


def _escape_html(text: pl.Expr) -> pl.Expr:
    return text.cast(pl.String).str.replace_many(ESCAPES)
