"""The content blocks of a scorecard section.

Each block's frame has a `key` column, so one block covers many utilities. An optional `view` column
restricts a row to one view. Titles and labels may contain the placeholders {year}, the scorecard's
year, and {view}, the view's events and standard.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import polars as pl

from fir.indices import Index
from fir.report.measures import DEFAULT, View
from fir.report.table_definition import Table
from fir.report.utilities.selection import Selection

Row = dict[str, Any]
Style = Literal["plain", "lede", "facts", "warning", "note"]


class Paragraph(NamedTuple):
    key: str
    text: str
    lead: str = ""  # a short answer, in bold before `text`
    link: str = ""  # a URL within the report, rendered after `text` as `link_text`
    link_text: str = ""
    view: str | None = None


@dataclass(frozen=True)
class Text:
    frame: pl.DataFrame  # one row per Paragraph
    style: Style = "plain"

    @classmethod
    def build(
        cls, paragraphs: Iterable[Paragraph | None], style: Style = "plain", by_view: bool = False
    ) -> Text:
        columns = list(zip(*filter(None, paragraphs), strict=True))
        frame = pl.DataFrame(columns, dict.fromkeys(Paragraph._fields, pl.String), orient="col")
        return cls(frame if by_view else frame.drop("view"), style)


@dataclass(frozen=True)
class Listing:
    """A table. An optional Boolean column `marked` highlights rows."""

    table: Table
    sources: Sequence[str] = ()  # the warehouse tables that its rows come from
    # Whether the terminal prints it, or the columns to print there, with short labels.
    in_terminal: bool | dict[str, str] = False

    @property
    def frame(self) -> pl.DataFrame:
        return self.table.frame


class ChartPanel(NamedTuple):
    title: str
    field: str  # its column; the reference columns add _mid, _low and _high
    format: str
    unit: str

    @classmethod
    def from_index(cls, index: Index, title: str = "", field: str = "") -> ChartPanel:
        return cls(title or index.title, field or index.name, index.format, index.unit)


@dataclass(frozen=True)
class Panels:
    """Charts side by side, over the years of `frame`."""

    title: str
    frame: pl.DataFrame
    panels: Sequence[ChartPanel]
    legend: dict[str, str]  # labels by CSS class: own, mid, band, noted or adopted
    sources: Sequence[str] = ()
    headline: Table | None = None  # one row per panel: its title, value and trends


Block = Text | Listing | Panels


@dataclass(frozen=True)
class Section:
    name: str  # its key in the JSON, and its anchor on the page
    title: str
    answer: Sequence[Block]
    detail: Sequence[Block] = ()  # collapsed on the page
    detail_title: str = "The figures, and how they are made"
    method: Sequence[str] = ()  # paragraphs on method and limits, the same for all utilities
    # The JSON content, as frames with `key`: one object per utility, and lists of objects.
    record: pl.DataFrame | None = None
    lists: dict[str, pl.DataFrame] = field(default_factory=dict)
    exports: Callable[[], list[Table]] = list


def filter_blocks(
    blocks: Iterable[Block], selection: Selection, view: View = DEFAULT
) -> list[Block]:
    """Filter `blocks` to the one selected utility and `view`, and fill in their placeholders."""
    key, year = selection.current["key", "year"].row(0)

    def filter_rows(frame: pl.DataFrame) -> pl.DataFrame:
        return frame.filter(key=key, **({"view": view.key} if "view" in frame else {}))

    def fill(text: str) -> str:
        return text.replace("{year}", str(year)).replace("{view}", view.phrase)

    def filter_table(table: Table) -> Table:
        columns = [c._replace(label=fill(c.label), group=fill(c.group)) for c in table.columns]
        frame = filter_rows(table.frame)
        return replace(table, title=fill(table.title), frame=frame, columns=columns)

    def filter_block(block: Block) -> Block:
        if isinstance(block, Listing):
            return replace(block, table=filter_table(block.table))
        if isinstance(block, Text):
            return replace(block, frame=filter_rows(block.frame))
        headline = block.headline and filter_table(block.headline)
        frame = filter_rows(block.frame)
        return replace(block, title=fill(block.title), frame=frame, headline=headline)

    return [block for block in map(filter_block, blocks) if block.frame.height]
