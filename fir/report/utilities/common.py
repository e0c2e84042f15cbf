"""Phrases, columns and pivots that several sections share."""

from collections.abc import Callable, Iterable, Sequence
from itertools import cycle
from typing import Any

import polars as pl
import polars.selectors as cs

from fir.errors import Command, format_python_reference
from fir.formats import format_number
from fir.indices import INDICES, SAIFI, format_measure
from fir.report.column_format import format_column
from fir.report.measures import View
from fir.report.table_definition import Column
from fir.report.utilities.blocks import Paragraph, Row, Text
from fir.report.utilities.selection import Selection
from fir.utility.utility_filings import OUTCOMES, select_index

INDEX_LABEL = Column("index", "Index")  # added by `format_outcome_rows`
INDEX_COLUMNS = [Column(index.name, index.name.upper(), index.format) for index in INDICES]
FLAGGED_NAME = pl.concat_str(
    "utility_name", pl.when("doubtful").then(pl.lit(" (doubtful)")), ignore_nulls=True
)
_ANALYZE = format_python_reference(Command("analyze"))


def select_indices(view: View) -> dict[str, pl.Expr]:
    return {index.name: select_index(view.get_column(index)) for index in INDICES}


def build_interval_columns(kind: str, group: str, prefix: str = "") -> list[Column]:
    return [Column(f"{prefix}low", "From", kind, group), Column(f"{prefix}high", "To", kind, group)]


def format_index(outcome: str, value: float, with_unit: bool = True) -> str:
    if "saifi" in outcome:
        return format_number(value, 2, suffix=" outages" * with_unit)
    return format_number(value, int(value < 10), suffix=" minutes" * with_unit)


def format_years(row: Row) -> str:
    first, last = row["first_year"], row["last_year"]
    return str(first) if first == last else f"{first} to {last}"


def format_outcome_rows(rows: pl.DataFrame, *values: str) -> pl.DataFrame:
    """Sort `rows` by outcome, label them in `index`, and format the columns `values` as text."""
    position = pl.col("outcome").replace_strict(OUTCOMES, range(len(OUTCOMES)), default=None)
    rows = rows.sort(position, maintain_order=True)
    is_frequency = pl.col("outcome").str.starts_with(SAIFI.name)
    return rows.with_columns(
        pl.when(is_frequency)
        .then(format_column(rows[name], SAIFI.format))
        .otherwise(format_column(rows[name], "1f"))
        .alias(name)
        for name in values
    ).with_columns(index=pl.col("outcome").replace({o: format_measure(o) for o in OUTCOMES}))


def pivot_columns(
    rows: pl.DataFrame, on: str, by: list[str], columns: dict[str, tuple[str, str]]
) -> pl.DataFrame:
    """Pivot to one row per `by`. `columns` maps each new column to (value of `on`, source)."""
    wide = rows.select(by).unique(maintain_order=True)
    for value in dict.fromkeys(value for value, _ in columns.values()):
        sources = {name: column for name, (v, column) in columns.items() if v == value}
        part = rows.filter(pl.col(on) == value).select(*by, **sources)
        wide = wide.join(part, on=by, how="left", maintain_order="left")
    return wide


def pivot_outcomes(
    selection: Selection, rows: pl.DataFrame, keep: str, figures: Sequence[Column]
) -> tuple[pl.DataFrame, list[Column]]:
    """Pivot `rows` for an export: one row per utility and `keep`, with `figures` per outcome.

    Values are rounded to three significant digits. A figure without a format takes its index's.
    """
    sources, columns = {}, []
    for outcome, index in zip(OUTCOMES, cycle(INDICES)):
        label = format_measure(outcome)
        for figure in figures:
            sources[name := f"{outcome}_{figure.name}"] = (outcome, figure.name)
            column = figure._replace(name=name, group=label, meaning=f"{label}: {figure.meaning}")
            column = column._replace(format=figure.format or index.format)
            columns.append(column if figure.format else column._replace(unit=index.unit))
    rounded = rows.with_columns(cs.float().round_sig_figs(3))
    wide = pivot_columns(rounded, "outcome", ["key", "utility_id", "state", keep], sources)
    return selection.join_names(wide), columns


def index_rows(frame: pl.DataFrame, column: str) -> dict[str, dict[Any, Row]]:
    """Index the rows of `frame` by `key`, then by their value of `column`."""
    rows: dict[str, dict[Any, Row]] = {}
    for row in frame.iter_rows(named=True):
        rows.setdefault(row["key"], {})[row[column]] = row
    return rows


def format_rank(rank: str, total: str) -> pl.Expr:
    """Format as '3 of 58'; null for a group of one."""
    return pl.when(pl.col(total) > 1).then(pl.format("{} of {}", rank, total))


def build_answers(
    selection: Selection, table: str, paragraphs: Iterable[Paragraph], explain: Callable[[Row], str]
) -> Text:
    """Complete `paragraphs`, drawn from the results `table`, with a reason for each one missing."""
    paragraphs = list(paragraphs)
    unanswered = selection.current.filter(~pl.col("key").is_in([p.key for p in paragraphs]))
    reason = _explain_missing_table(selection, table) if unanswered.height else ""
    for row in unanswered.iter_rows(named=True):
        paragraphs.append(Paragraph(row["key"], reason or explain(row), "No answer."))
    return Text.build(paragraphs)


def _explain_missing_table(selection: Selection, table: str) -> str:
    if selection.study is None:
        return f"No study is stored yet. {_ANALYZE} runs one."
    if selection.has_result(table):
        return ""
    hints = selection.ingest_hints if table in ("benchmarks", "outage_costs") else []
    reason = "The stored study is older than this question, or had too few filings for it."
    return " ".join([reason, *hints, f"{_ANALYZE} runs a new one."])
