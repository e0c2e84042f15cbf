"""The `fir` command. Each command imports its slow dependencies inside its function."""

import sys
from functools import partial
from typing import Annotated, Any

import typer

from fir.errors import Command, FirError, Option, format_command_line
from flows.cli.case_command import case
from flows.cli.flow_commands import analyze, ingest, report, reproduce, run
from flows.cli.hints import format_cli_reference
from flows.cli.select_command import select
from flows.cli.serve_command import serve
from flows.cli.status_command import status
from flows.cli.study_commands import compare, whatif
from flows.cli.terminal import error_console
from flows.cli.utility_command import utility

app = typer.Typer(
    help="U.S. electric reliability from EIA-861, and Fuzzy Inductive Reasoning for any panel.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_OPERATOR_COMMANDS = run, ingest, analyze, report, serve, status
for command in (*_OPERATOR_COMMANDS, utility, case, whatif, compare, select, reproduce):
    app.command()(command)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"gridfir {version('gridfir')}")
        raise typer.Exit


_VERSION = typer.Option(
    "--version", callback=_print_version, is_eager=True, help="Show the version."
)


@app.callback()
def _parse_global_options(version: Annotated[bool, _VERSION] = False) -> None:
    pass


def format_command_reference(command_name: str, reference: Option | Command) -> str | None:
    """`reference` for the user of `fir <command_name>`; None for a flag that the command lacks."""
    group: Any = typer.main.get_command(app)
    if isinstance(reference, Option) and (command := group.commands.get(command_name)):
        flag = format_command_line(Option(reference.name))
        if not any(flag in parameter.opts for parameter in command.params):
            return None
    return format_cli_reference(reference)


def main() -> None:
    """Run the command line. An error that the user can correct is printed, with exit status 1."""
    try:
        app(prog_name="fir")
    except (FirError, OSError) as error:
        if isinstance(error, FirError):
            error.format_reference = partial(format_command_reference, sys.argv[1])
        error_console.print(f"Error: {error}", style="red")
        sys.exit(1)
