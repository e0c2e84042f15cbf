"""The flow `case`: one utility's exhibit."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from fir.report.utilities.exhibit.exhibit_file import write_exhibit
from fir.report.utilities.lookup import open_selection
from fir.study.settings import MAIN_RUN_NAME
from fir.utility.proposal import Proposal
from fir.warehouse.home import Home
from flows import artifacts
from flows.environment import get_home_root
from flows.runtime import flow, log_info, set_run_name


@flow("case")
def case(
    utility: str,
    cost: str = "",
    life: int = 20,
    discount_rate: str = "7%",
    format: Literal["Word", "HTML"] = "Word",
    peers: str = "",
    year: int = 0,
    rates: str = "",
    run: str = MAIN_RUN_NAME,
    demo: bool = False,
) -> Path:
    """Write an exhibit on one utility for a rate case: a summary, figures, tables and sources.

    Args:
        utility: The name on the bill or EIA's id. Add the state if it serves several: 14354-OR.
        cost: What the investment costs, such as $300 million. Leave empty to see its worth alone.
        life: The years over which the investment gives its benefit.
        discount_rate: The real discount rate.
        format: A Word file, or one HTML file.
        peers: Peers of your choosing: names or ids, separated by commas.
        year: The year to judge. 0 stands for that of its last filing.
        rates: The path of a file with your own costs of an interruption.
        run: A run of the study. main stands for the home's main study.
        demo: Use the simulated data, though there is real data too.
    """
    home = Home.for_reading(get_home_root(), demo)
    with open_selection(
        home,
        utility,
        peers=[peers] if peers.strip() else [],
        year=year or None,
        run=None if run == MAIN_RUN_NAME else run,
        proposal=Proposal.from_text(cost, life, discount_rate, rates),
    ) as selection:
        set_run_name(f"Case: {selection.name}", home)
        stem = f"{selection.keys[0]}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"
        path = home.reports / "cases" / f"{stem}.{'docx' if format == 'Word' else 'html'}"
        write_exhibit(selection, path)
        address = artifacts.publish_link(path, f"Exhibit: {selection.name}", home, key="case")
    log_info(f"The exhibit is at {address}")
    return path
