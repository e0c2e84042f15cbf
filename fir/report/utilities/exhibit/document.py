"""The exhibit as a list of headings, paragraphs, and numbered figures and tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import polars as pl

from fir.formats import format_list
from fir.report import glossary
from fir.report.measures import DEFAULT, WITH_EVENTS
from fir.report.shared_columns import YEAR
from fir.report.table_definition import Column, Table
from fir.report.utilities.blocks import Block, Listing, Panels, Section, Text, filter_blocks
from fir.report.utilities.exhibit import provenance
from fir.report.utilities.scorecards import build_scorecard
from fir.report.utilities.selection import Selection

LIMITS = (
    "Utilities report these figures themselves, under standards that differ. Every comparison is "
    "observational, and speaks of reliability alone. Each section states its method and limits, "
    "and Appendix A how to reproduce every number."
)


class Heading(NamedTuple):
    text: str
    level: int = 1
    on_new_page: bool = False


class Prose(NamedTuple):
    text: str
    lead: str = ""
    style: str = "plain"  # a blocks.Style, "method" or "code"


class NumberedTable(NamedTuple):
    label: str  # "Table 3"
    table: Table
    source: str


class NumberedFigure(NamedTuple):
    label: str
    figure: Panels
    source: str


Item = Heading | Prose | NumberedTable | NumberedFigure


@dataclass(frozen=True)
class Document:
    title: str
    footer: str
    items: Sequence[Item]


def build_exhibit(selection: Selection) -> Document:
    identity, standing, *questions, peers, history = build_scorecard(selection)
    builder = _ItemBuilder(selection)
    summary = [
        *(Prose(notice, style="warning") for notice in selection.notices),
        *builder.convert_blocks(identity.answer),
        Heading("Summary"),
        *builder.convert_blocks(standing.answer[:1]),
        builder.build_headline(standing),
    ]
    ranks = replace(
        peers,
        title="Its record, and its rank among peers",
        answer=[*standing.answer[1:], *peers.answer, *history.detail, *history.answer],
        method=[*peers.method, *history.method, *identity.method],
    )
    chapters = list(builder.build_chapter(1, ranks))
    for number, section in enumerate(questions, start=2):
        chapters += builder.build_chapter(number, section)
        summary.append(Heading(f"{section.title} (Section {number})", 2))
        summary += builder.convert_blocks(section.answer)
    items = [*summary, Prose(LIMITS, "Limits.", "note"), *chapters, *builder.build_appendices()]
    name, state = selection.current["utility_name", "state_name"].row(0)
    footer = "Simulated data. " * selection.records.simulated + provenance.format_version(selection)
    items += list(_build_glossary(items))
    return Document(f"{name}: electric reliability in {state}", footer, items)


@dataclass
class _ItemBuilder:
    """Converts blocks to items, numbering the figures and tables."""

    selection: Selection
    table_count: int = 0
    figures: list[NumberedFigure] = field(default_factory=list)

    def build_chapter(self, number: int, section: Section) -> Iterator[Item]:
        yield Heading(f"{number}. {section.title}", on_new_page=number == 1)
        yield from self.convert_blocks([*section.answer, *section.detail])
        yield Heading("Method and limits", 2)
        yield from (Prose(text, style="method") for text in section.method)

    def convert_blocks(self, blocks: Sequence[Block]) -> Iterator[Item]:
        for block in self._expand_views(blocks):
            if isinstance(block, Text):
                for lead, text in block.frame["lead", "text"].iter_rows():
                    yield Prose(text, lead, block.style)
            elif isinstance(block, Listing):
                yield self.number_table(block.table, block.sources)
            else:
                number = len(self.figures) + 1
                source = provenance.describe_sources(self.selection, block.sources)
                note = f"{source} Table B{number} gives every point."
                self.figures.append(NumberedFigure(f"Figure {number}", block, note))
                yield self.figures[-1]

    def _expand_views(self, blocks: Sequence[Block]) -> Iterator[Block]:
        """Filter `blocks` to both views, since a static document has no view selector."""
        for block in blocks:
            for view in (DEFAULT, WITH_EVENTS) if "view" in block.frame else (DEFAULT,):
                if view == DEFAULT or not isinstance(block, Text) or block.style == "lede":
                    yield from filter_blocks([block], self.selection, view)

    def number_table(self, table: Table, sources: Sequence[str]) -> NumberedTable:
        self.table_count += 1
        source = provenance.describe_sources(self.selection, sources)
        return NumberedTable(f"Table {self.table_count}", table, source)

    def build_headline(self, standing: Section) -> Item:
        """The table of the year's three indices, without and with major events."""
        year = self.selection.current["year"][0]
        frames = []
        columns: list[Column] = []
        for view in (DEFAULT, WITH_EVENTS):
            for figure in filter_blocks(standing.answer, self.selection, view):
                if isinstance(figure, Panels) and figure.headline:
                    first, *rest = figure.headline.columns
                    frames.append(figure.headline.frame.select(pl.all().name.suffix(view.key)))
                    columns = columns or [first._replace(name=first.name + view.key)]
                    columns += [c._replace(name=c.name + view.key, group=view.label) for c in rest]
        if not frames:
            return Prose("It has filed no indices.")
        table = Table(f"Its indices in {year}", pl.concat(frames, how="horizontal"), columns)
        return self.number_table(table, ["utility_trends"])

    def build_appendices(self) -> Iterator[Item]:
        yield Heading("Appendix A. How to reproduce this exhibit")
        for text, style in provenance.describe_reproduction(self.selection):
            yield Prose(text, style=style)
        for number, (table, source) in enumerate(provenance.build_source_tables(self.selection), 1):
            yield NumberedTable(f"Table A{number}", table, source)
        if self.figures:
            yield Heading("Appendix B. The points of each figure")
        for number, (label, figure, _) in enumerate(self.figures, start=1):
            source = provenance.describe_sources(self.selection, figure.sources)
            yield NumberedTable(f"Table B{number}", _tabulate_figure(label, figure), source)


def _tabulate_figure(label: str, figure: Panels) -> Table:
    is_expected = figure.legend["mid"] == "Expected"
    labels = {"": "Filed", "_mid": "Expected" if is_expected else "Median"}
    labels |= {"_low": "From", "_high": "To"} if is_expected else {"_low": "Q1", "_high": "Q3"}
    columns = [
        Column(panel.field + suffix, name, panel.format, panel.title)
        for panel in figure.panels
        for suffix, name in labels.items()
    ]
    return Table(f"{label}: {figure.title}", figure.frame.sort("year"), [YEAR, *columns])


def _build_glossary(items: Sequence[Item]) -> Iterator[Item]:
    texts = [item.text for item in items if isinstance(item, Prose)]
    for item in items:
        if isinstance(item, NumberedTable):
            texts.append(format_list([column.label for column in item.table.columns]))
    yield Heading("Appendix C. Terms")
    for term, meaning in glossary.find_undefined_terms(" ".join(texts).replace("<", " ")).items():
        yield Prose(meaning, f"{term}:", "method")
