"""The what-if answer for one utility: its scorecard's roll-out and investment sections."""

from fir.report.table_definition import Table
from fir.report.utilities.blocks import Listing, Text, filter_blocks
from fir.report.utilities.lookup import open_selection
from fir.report.utilities.sections.investment_section import build_investment_section
from fir.report.utilities.sections.rollout_section import build_rollout_section
from fir.utility.proposal import Proposal
from fir.warehouse.home import Home


def describe_investment(
    home: Home, name: str, state: str | None, proposal: Proposal, run: str | None = None
) -> list[str | Table]:
    """Return paragraphs and tables in display order."""
    with open_selection(home, name, state, run=run, proposal=proposal) as selection:
        section = build_investment_section(selection)
        blocks = [*build_rollout_section(selection).answer, *section.answer, *section.detail]
        parts: list[str | Table] = [f"{selection.name} ({selection.keys[0]})"]
    for block in filter_blocks(blocks, selection):
        if isinstance(block, Text):
            parts += [f"{lead} {text}" for lead, text in block.frame["lead", "text"].iter_rows()]
        elif isinstance(block, Listing):
            parts.append(block.table)
    return [*parts, section.method[-1]]
