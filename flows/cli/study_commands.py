"""`fir compare` and `fir whatif`. They read stored results, so they need no flow or server."""

from dataclasses import replace
from typing import Annotated, Any

import typer

from fir.errors import FirError
from fir.study.group_comparison import GroupComparison
from fir.study.settings import validate_model
from fir.warehouse.home import Home
from flows.cli import options
from flows.cli.model_flags import add_model_flags
from flows.cli.terminal import (
    console,
    print_heading,
    print_paragraph,
    print_simulated_notice,
    print_table,
)

RunArgument = Annotated[str, typer.Argument(help="A run's name or id; main is the main study.")]


def compare(
    first: RunArgument,
    second: RunArgument = "main",
    root: options.HomeOption = options.DEFAULT_HOME,
    demo: options.DemoOption = False,
) -> None:
    """Show two runs side by side: the settings and data that differ, and the results."""
    from fir.report.study.compare import compare_inputs, compare_results
    from fir.report.study.verdict import describe_verdict
    from fir.study.runs import load_study

    home = Home.for_reading(root, demo)
    studies = load_study(home, first), load_study(home, second)
    have_same_name = studies[0].name == studies[1].name
    names = [study.run_id if have_same_name else study.name for study in studies]
    print_simulated_notice(home)
    if rows := compare_inputs(*studies):
        print_table(["What differs", *names], rows)
    else:
        console.print("The settings and the data are the same.")
    console.print()
    print_table(["Result", *names], compare_results(*studies))
    for name, study in zip(names, studies, strict=True):
        print_heading(name)
        print_paragraph(describe_verdict(study.result).text)


@add_model_flags(GroupComparison, "Groups")
def whatif(
    overrides: dict[str, Any],
    utility: Annotated[
        str, typer.Option(metavar="NAME_OR_ID", help="Give the estimate's worth at this utility.")
    ] = "",
    state: options.StateOption = None,
    cost: options.CostOption = "",
    life: options.LifeOption = None,
    discount_rate: options.DiscountOption = "",
    rates: options.RatesOption = "",
    run: options.RunOption = "",
    root: options.HomeOption = options.DEFAULT_HOME,
    demo: options.DemoOption = False,
) -> None:
    """Give the study's verdict, and compare groups of utilities at two levels of its treatment.

    With --utility, give what the estimate is worth there instead.
    """
    from fir.report.study import whatif_text as presentation
    from fir.report.study import words
    from fir.report.study.verdict import describe_verdict
    from fir.report.terminal_tables import render_table
    from fir.study import level_comparison as library
    from fir.study.runs import load_study

    home, groups = Home.for_reading(root, demo), validate_model(GroupComparison, overrides)
    study = load_study(home, run)
    if utility and overrides:
        raise FirError("--utility cannot be combined with the options that compare groups.")
    if not utility and (state or cost or discount_rate or rates or life is not None):
        raise FirError("--state, --cost and the cost's terms require --utility.")
    utility_parts = []
    if utility:
        from fir.report.utilities.investment_answer import describe_investment
        from fir.utility.proposal import Proposal

        proposal = Proposal.from_text(cost, life, discount_rate, rates)
        utility_parts = describe_investment(home, utility, state, proposal, run)
    comparisons = [] if utility else library.compare_groups(study, groups)
    question = study.result.question
    print_simulated_notice(home)
    print_paragraph(f"{words.format_caption(study)} {words.format_stale_warning(study)}".strip())
    print_heading("The study's verdict")
    print_paragraph(describe_verdict(study.result).text)
    for part in utility_parts:
        console.print()
        if isinstance(part, str):
            print_paragraph(part)
        else:
            console.print(render_table(part), soft_wrap=False)
    for comparison in comparisons:
        console.print()
        print_paragraph(presentation.describe_comparison(question, comparison))
        if not comparison.too_few:
            table = presentation.build_comparison_table(question, [comparison])
            console.print()
            console.print(render_table(replace(table, columns=table.columns[1:])), soft_wrap=False)
    if comparisons:
        console.print()
        print_paragraph(presentation.CAVEAT)
