"""Scorecards as HTML: the utilities' part of a report, or one utility's page in one file."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from fir.errors import FirError
from fir.report.context import Report
from fir.report.markup import compress_text
from fir.report.measures import View
from fir.report.rendering import write_standalone_page
from fir.report.table_definition import Table
from fir.report.utilities import packs
from fir.report.utilities.blocks import Panels, Section
from fir.report.utilities.directory import Directory
from fir.report.utilities.list_page import write_list_page
from fir.report.utilities.scorecard_charts import build_chart_specs
from fir.report.utilities.scorecards import build_scorecard
from fir.report.utilities.selection import Selection

BATCH_SIZE = 15 * packs.PACK_SIZE  # utilities in memory at a time


def write_utility_pages(report: Report) -> list[Table]:
    directory = Directory(report.db, report.records)
    filings = directory.latest_filings
    filings = filings.filter(state=report.state) if report.state else filings
    # Peers share their charts' quartiles, so adjacent peers compress well.
    keys = filings.sort("ownership", "size", "state", "key")["key"].to_list()
    batches: defaultdict[str, list[Table]] = defaultdict(list)
    for start in range(0, len(keys), BATCH_SIZE):
        selection = Selection(
            directory, report.run, keys[start : start + BATCH_SIZE], in_report=keys
        )
        sections = build_scorecard(selection)
        first_pack = start // packs.PACK_SIZE
        for number, script in enumerate(
            packs.serialize_packs(selection, sections, first_pack), first_pack
        ):
            report.write_text(f"scorecards/{number}.js", script)
        for table in (table for section in sections for table in section.exports()):
            batches[table.name] += [table] * bool(table.frame.height)
    report.write_page(
        "utility.html",
        **_build_layout(sections),
        packs={key: index // packs.PACK_SIZE for index, key in enumerate(keys)},
        state_names=directory.states,
    )
    exports = [_concat_batches(tables, filings) for tables in batches.values() if tables]
    return [write_list_page(report, directory), *exports]


def _concat_batches(tables: Sequence[Table], filings: pl.DataFrame) -> Table:
    """Concatenate the batches of one export, in the order of `filings`."""
    rows = pl.concat((table.frame for table in tables), how="vertical_relaxed")
    rows = filings.select("key").join(rows, on="key", maintain_order="left")
    return replace(tables[0], frame=rows)


def write_scorecard(selection: Selection, view: View, path: Path) -> Path:
    """Write one self-contained page, with `view` selected initially."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise FirError(f"The page's file name must end in .html, but is '{path}'.")
    sections = build_scorecard(selection)
    return write_standalone_page(
        "scorecard_file.html",
        path,
        **_build_layout(sections),
        name=selection.name,
        key=selection.keys[0],
        pack=next(packs.serialize_packs(selection, sections)),
        initial_view=view,
        notices=selection.notices[selection.records.simulated :],
        source=selection.records.source,
        run_id=selection.study and selection.study.run_id,
        simulated=selection.records.simulated,
    )


def _build_layout(sections: Sequence[Section]) -> dict[str, Any]:
    numbered = packs.number_blocks(sections)
    charts: dict[str, Any] = {}
    for _, answer, detail in numbered:
        for number, block in (*answer, *detail):
            charts |= build_chart_specs(number, block) if isinstance(block, Panels) else {}
    return {"sections": numbered, "charts": compress_text(json.dumps(charts))}
