"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_HOME = Path("fir-data")

HomeOption = Annotated[
    Path,
    typer.Option("--home", envvar="FIR_HOME", metavar="DIR", help="The folder for all state."),
]
DemoOption = Annotated[
    bool, typer.Option("--demo", help="Use the simulated data, though the home holds real data.")
]
RunOption = Annotated[
    str,
    typer.Option(
        "--run", metavar="NAME_OR_ID", help="A run that `fir status` lists; else the main study."
    ),
]
SourceOption = Annotated[
    str,
    typer.Option(
        "--source",
        metavar="SOURCE",
        help="eia, demo (simulated), a folder, a zip, one workbook, or a mirror's URL.",
    ),
]
SettingsOption = Annotated[
    Path | None, typer.Option("--settings", metavar="FILE", help="A TOML file of study settings.")
]
NameArgument = Annotated[
    list[str],
    typer.Argument(
        metavar="NAME_OR_ID",
        help="The name on the bill or a part of it, an EIA id, or an id and a state (14354-OR).",
    ),
]
StateOption = Annotated[
    str | None, typer.Option(help="Look only in this state, given by its code or name.")
]
PeersOption = Annotated[
    list[str] | None,
    typer.Option(
        "--peers", "--peer", help="Peers of your choosing: names or ids, separated by commas."
    ),
]
YearOption = Annotated[int | None, typer.Option(help="The year to judge; else its last filing's.")]
CostOption = Annotated[
    str, typer.Option(metavar="DOLLARS", help="The investment's cost: 300000000 or 300M.")
]
LifeOption = Annotated[
    int | None, typer.Option(metavar="YEARS", help="The investment's life; else 20 years.")
]
DiscountOption = Annotated[
    str, typer.Option(metavar="RATE", help="The real discount rate, as 0.05 or 5%; else 7%.")
]
RatesOption = Annotated[
    str,
    typer.Option(metavar="FILE", help="Your own costs of an interruption, by class and length."),
]


def resolve_source(source: str) -> str:
    """Make a local `source` absolute, since a deployment's run has another working directory."""
    if source in ("eia", "demo") or "://" in source or not source.strip():
        return source
    return str(Path(source).expanduser().absolute())
