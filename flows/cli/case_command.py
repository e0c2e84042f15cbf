"""`fir case`. It reads stored results, so it needs no flow and no server."""

from pathlib import Path
from typing import Annotated

import typer

from fir.warehouse.home import Home
from flows.cli import options
from flows.cli.terminal import console, print_simulated_notice


def case(
    name: options.NameArgument,
    out: Annotated[
        Path,
        typer.Option(metavar="FILE", dir_okay=False, help="The exhibit's file: .docx or .html."),
    ],
    cost: options.CostOption = "",
    life: options.LifeOption = None,
    discount_rate: options.DiscountOption = "",
    rates: options.RatesOption = "",
    state: options.StateOption = None,
    year: options.YearOption = None,
    peers: options.PeersOption = None,
    run: options.RunOption = "",
    root: options.HomeOption = options.DEFAULT_HOME,
    demo: options.DemoOption = False,
) -> None:
    """Write an exhibit on one utility for a rate case, in Word or as one HTML file."""
    from fir.report.utilities.exhibit.exhibit_file import write_exhibit
    from fir.report.utilities.lookup import open_selection
    from fir.utility.proposal import Proposal

    home, proposal = (
        Home.for_reading(root, demo),
        Proposal.from_text(cost, life, discount_rate, rates),
    )
    with open_selection(
        home, " ".join(name), state, peers=peers or [], year=year, run=run, proposal=proposal
    ) as selection:
        write_exhibit(selection, out)
        print_simulated_notice(home)
        console.print(f"Exhibit on {selection.name} ({selection.keys[0]}): {out.resolve()}")
