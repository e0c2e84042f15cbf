"""A scorecard is a list of sections. The page, the terminal, the JSON and the exhibit show them."""

from typing import Any

import polars as pl
import polars.selectors as cs

from fir.report.measures import View
from fir.report.utilities.blocks import Section, Text, filter_blocks
from fir.report.utilities.sections.benchmark_section import build_benchmark_section
from fir.report.utilities.sections.cost_section import build_cost_section
from fir.report.utilities.sections.history_section import build_history_section
from fir.report.utilities.sections.identity_section import build_identity_section
from fir.report.utilities.sections.investment_section import build_investment_section
from fir.report.utilities.sections.peers_section import build_peer_sections
from fir.report.utilities.sections.rollout_section import build_rollout_section
from fir.report.utilities.sections.target_section import build_target_section
from fir.report.utilities.selection import Selection


def build_scorecard(selection: Selection) -> list[Section]:
    standing, peers = build_peer_sections(selection)
    return [
        build_identity_section(selection),
        standing,
        build_rollout_section(selection),
        build_benchmark_section(selection),
        build_cost_section(selection),
        build_investment_section(selection),
        build_target_section(selection),
        peers,
        build_history_section(selection),
    ]


def serialize_scorecard(selection: Selection, view: View) -> dict[str, Any]:
    """One utility's scorecard as JSON data, by section. Each `answer` is worded for `view`."""
    key, utility_id, state, year = selection.current["key", "utility_id", "state", "year"].row(0)

    def to_records(frame: pl.DataFrame) -> list[dict[str, Any]]:
        rows = frame.filter(key=key).drop("key", "utility_id", "state", strict=False)
        return rows.with_columns(pl.when(cs.float().is_finite()).then(cs.float())).to_dicts()

    def serialize_section(section: Section) -> dict[str, Any]:
        blocks = filter_blocks(section.answer, selection, view)
        texts = [block.frame for block in blocks if isinstance(block, Text)]
        parts = [part for frame in texts for row in frame["lead", "text"].rows() for part in row]
        record = to_records(section.record) if section.record is not None else []
        lists = {name: to_records(frame) for name, frame in section.lists.items()}
        return {"answer": " ".join(filter(None, parts)), **(record[0] if record else {}), **lists}

    study = selection.study
    return {
        "utility_id": utility_id,
        "state": state,
        "year": year,
        "simulated": selection.records.simulated,
        "run_id": study and study.run_id,
        **{section.name: serialize_section(section) for section in build_scorecard(selection)},
    }
