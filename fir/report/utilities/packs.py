"""Serialize scorecards for static/scorecard.js, which fills one template with a utility's rows.

Each block has a slot in the template, or one per view. A pack stores every block's rows for
PACK_SIZE utilities, by column for better compression. Form feeds separate blocks. A block's lines
are its name, its utilities, then its columns. Within a column, vertical tabs separate utilities and
tabs separate cells; DITTO repeats the previous utility's cells.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, count, starmap

import polars as pl
import polars.selectors as cs

from fir.report.column_format import format_column
from fir.report.markup import compress_text
from fir.report.table_definition import Table
from fir.report.utilities.blocks import Block, Listing, Section, Text
from fir.report.utilities.selection import Selection

NumberedBlocks = list[tuple[int, Block]]
PACK_SIZE = 100  # utilities in one script
DITTO = "\b"
_ID_COLUMNS = cs.by_name("key", "view", require_all=False)


def number_blocks(
    sections: Sequence[Section],
) -> list[tuple[Section, NumberedBlocks, NumberedBlocks]]:
    """Pair each section with its answer and detail blocks, numbered consecutively."""
    numbers = count()

    def assign_numbers(blocks: Sequence[Block]) -> NumberedBlocks:
        return [(next(numbers), block) for block in blocks]

    return [
        (section, assign_numbers(section.answer), assign_numbers(section.detail))
        for section in sections
    ]


def serialize_packs(
    selection: Selection, sections: Sequence[Section], first: int = 0
) -> Iterator[str]:
    """Yield packs from number `first` as scripts, since a file:// page cannot use fetch."""
    index = pl.int_range(pl.len())
    positions = selection.current.select(
        "key", pack=first + index // PACK_SIZE, position=index % PACK_SIZE
    )
    header = selection.current.select("key", id="key", year="year", name=_sanitize("utility_name"))
    blocks = (pair for _, answer, detail in number_blocks(sections) for pair in (*answer, *detail))
    frames = chain([("who", header)], chain.from_iterable(starmap(_serialize_block, blocks)))
    texts: defaultdict[int, list[str]] = defaultdict(list)
    for name, frame in frames:  # lazily: serializing all frames at once doubles the memory
        for number, text in _group_by_pack(name, frame, positions).iter_rows():
            texts[number].append(text)
    for number in sorted(texts):
        content = compress_text("\f".join(texts.pop(number)))
        yield f'receivePack({number}, "{content}");\n'


def _serialize_block(number: int, block: Block) -> Iterator[tuple[str, pl.DataFrame]]:
    """Yield each name and frame of cells of `block`, with its `key` and `view` columns."""
    frame, name = block.frame, str(number)
    if isinstance(block, Text):
        cells = map(_sanitize, ("lead", "text", "link", "link_text"))
        yield name, frame.select(_ID_COLUMNS, *cells)
    elif isinstance(block, Listing):
        yield name, _format_cells(block.table)
    else:
        rows = frame.sort("year").select(_ID_COLUMNS, ~_ID_COLUMNS)
        rows = rows.with_columns(cs.ends_with("_low", "_high").round_sig_figs(3))  # only plotted
        for panel in block.panels:
            digits = {"1f": 1, "dollars": 0}.get(panel.format, 2)
            rows = rows.with_columns(pl.col(panel.field, f"{panel.field}_mid").round(digits))
        yield "\t".join([name, *rows.select(~_ID_COLUMNS).columns]), rows
        if block.headline:
            yield f"{name}h", _format_cells(block.headline)


def _format_cells(table: Table) -> pl.DataFrame:
    """Format the cells of `table`. Each row starts with its link, or * if it is marked."""
    frame, link = table.frame, table.columns[0].link
    marker = pl.when("marked").then(pl.lit("*")) if "marked" in frame else pl.lit("")
    cells = {str(i): format_column(frame[c.name], c.format) for i, c in enumerate(table.columns)}
    text_columns = [str(i) for i, column in enumerate(table.columns) if column.format == "text"]
    rows = frame.select(_ID_COLUMNS, start=pl.col(link) if link else marker, **cells)
    return rows.with_columns(map(_sanitize, text_columns))


def _group_by_pack(name: str, frame: pl.DataFrame, positions: pl.DataFrame) -> pl.DataFrame:
    id_columns = ["view", "position"] if "view" in frame else ["position"]
    cells = frame.select(~_ID_COLUMNS).columns
    runs = (
        frame.lazy()
        .group_by(frame.select(_ID_COLUMNS).columns)
        .agg(cells)
        .join(positions.lazy(), on="key")
        .sort("pack", *id_columns)
    )
    run, pack = pl.col(cells), pl.col("pack")
    is_new = (run != run.shift()) | (pack != pack.shift())
    text = pl.when(is_new.fill_null(True)).then(run).cast(pl.List(pl.String))
    lines = runs.select(
        "pack",
        pl.concat_str(id_columns[::-1], separator=" ").alias("row_id"),
        text.list.eval(pl.element().fill_null("")).list.join("\t").fill_null(DITTO),
    )
    joined = lines.group_by("pack").agg(pl.all().str.join("\v"))
    return joined.select(
        "pack", text=pl.concat_str(pl.lit(name), "row_id", *cells, separator="\n")
    ).collect()


def _sanitize(column: str) -> pl.Expr:
    """Replace the control characters in `column`, which are the pack format's delimiters."""
    return pl.col(column).str.replace_all(r"[\x00-\x1f]", " ")
