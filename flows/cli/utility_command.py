"""`fir utility`: one utility's scorecard."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from fir.warehouse.home import Home
from flows.cli import options
from flows.cli.terminal import console, error_console


def utility(
    name: options.NameArgument,
    state: options.StateOption = None,
    year: options.YearOption = None,
    peers: options.PeersOption = None,
    events: Annotated[
        Literal["no_med", "all", "no_los"],
        typer.Option(
            case_sensitive=False,
            help="Rank without major event days, with them, or with loss of supply removed.",
        ),
    ] = "no_med",
    standard: Annotated[
        Literal["any", "ieee"],
        typer.Option(case_sensitive=False, help="Rank under any standard, or IEEE 1366 only."),
    ] = "any",
    cost: options.CostOption = "",
    life: options.LifeOption = None,
    discount_rate: options.DiscountOption = "",
    rates: options.RatesOption = "",
    as_json: Annotated[
        bool, typer.Option("--json", help="Print every number as JSON, by section.")
    ] = False,
    page: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.html", dir_okay=False, help="Also write the scorecard as one page."
        ),
    ] = None,
    add_name: Annotated[
        str, typer.Option(metavar="TEXT", help="From now on, also find it by this name.")
    ] = "",
    run: options.RunOption = "",
    root: options.HomeOption = options.DEFAULT_HOME,
    demo: options.DemoOption = False,
) -> None:
    """Judge one utility: its ranks, roll-out, benchmark, outage costs and targets.

    A county, such as "Wayne County MI", lists the utilities that serve it.
    """
    from fir.report.measures import get_view
    from fir.report.utilities import lookup, scorecard_terminal, scorecards
    from fir.utility.proposal import Proposal
    from fir.warehouse.geography import find_state

    home, query, view = Home.for_reading(root, demo), " ".join(name), get_view(standard, events)
    if add_name:
        console.print(lookup.add_utility_name(home, query, state, add_name))
        return
    has_proposal = cost or discount_rate or rates or life is not None
    proposal = Proposal.from_text(cost, life, discount_rate, rates) if has_proposal else None
    with lookup.open_directory(home) as directory:
        state_code = find_state(directory.db, state) if state else None
        match_type, entries = directory.match(query, state_code)
        requires_one_utility = peers or page or as_json or year or proposal
        is_list = match_type == "county" or (match_type == "sure" and len(entries) > 1)
        if is_list and not requires_one_utility:
            console.print(
                scorecard_terminal.render_utility_list(directory, entries, view), soft_wrap=False
            )
            return
        keys = directory.find(query, state_code)
        selection = lookup.select_utility(
            home, directory, keys, peers=peers or [], year=year, run=run, proposal=proposal
        )
        if page:
            from fir.report.utilities.scorecard_pages import write_scorecard

            write_scorecard(selection, view, page)
        if as_json:
            print(
                json.dumps(
                    scorecards.serialize_scorecard(selection, view), indent=2, allow_nan=False
                )
            )
        else:
            console.print(scorecard_terminal.render_scorecard(selection, view), soft_wrap=False)
    if page:
        (error_console if as_json else console).print(f"\nPage: {page.resolve()}")
