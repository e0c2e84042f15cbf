"""The commands that run a flow."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fir.errors import Command, format_command_line
from fir.study.settings import StudySettings, load_settings
from fir.warehouse.home import Home
from flows.cli import options
from flows.cli.model_flags import add_model_flags
from flows.cli.session import run_flow
from flows.cli.terminal import (
    console,
    print_heading,
    print_paragraph,
    print_simulated_notice,
    print_table,
)

if TYPE_CHECKING:
    from fir.study.runs import Study

EarlyOption = Annotated[
    bool, typer.Option("--early-release", help="Also load an early release, marked provisional.")
]
ReissuesOption = Annotated[
    bool, typer.Option("--reissues", help="Also ask whether past years have been issued again.")
]
GatesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--override-gate",
        metavar="NAME",
        help="Overrule a failed data check that you have looked into. May be repeated.",
    ),
]
DaskOption = Annotated[
    str, typer.Option(metavar="ADDRESS", help="Run the sweep on this Dask scheduler's cluster.")
]
PublishOption = Annotated[
    bool,
    typer.Option(
        "--publish", help="Make it the main study, which reports, scorecards and refreshes use."
    ),
]
add_study_flags = add_model_flags(StudySettings, "Study")


@add_study_flags
def run(
    overrides: dict[str, Any],
    source: options.SourceOption = "eia",
    root: options.HomeOption = options.DEFAULT_HOME,
    early_release: EarlyOption = False,
    reissues: ReissuesOption = False,
    override_gates: GatesOption = None,
    settings_file: options.SettingsOption = None,
    publish: PublishOption = False,
    dask: DaskOption = "",
) -> None:
    """Ingest, analyze and report; then print the findings and the report's path."""
    home = Home.for_source(root, source)
    settings = _resolve_settings(home, settings_file, overrides, publish)
    parameters = _build_ingest_parameters(source, early_release, reissues, override_gates)
    run_id, index_page = run_flow(
        "flows.refresh:run", home.root, settings=settings, publish=publish, dask=dask, **parameters
    )
    _print_findings(home, run_id)
    _print_report(home, index_page)


def ingest(
    source: options.SourceOption = "eia",
    root: options.HomeOption = options.DEFAULT_HOME,
    early_release: EarlyOption = False,
    reissues: ReissuesOption = False,
    override_gates: GatesOption = None,
) -> None:
    """Load EIA-861 workbooks into the warehouse."""
    home = Home.for_source(root, source)
    parameters = _build_ingest_parameters(source, early_release, reissues, override_gates)
    run_flow("flows.ingest:ingest", home.root, **parameters)
    print_simulated_notice(home)
    console.print(f"Warehouse: {home.warehouse}")


@add_study_flags
def analyze(
    overrides: dict[str, Any],
    root: options.HomeOption = options.DEFAULT_HOME,
    demo: options.DemoOption = False,
    settings_file: options.SettingsOption = None,
    publish: PublishOption = False,
    dask: DaskOption = "",
) -> None:
    """Run a study and store its results. Settings other than the main study's make a side study."""
    settings = _resolve_settings(Home.for_reading(root, demo), settings_file, overrides, publish)
    home = _get_loaded_home(root, demo)
    run_id = run_flow(
        "flows.analyze:analyze",
        home.root,
        settings=settings,
        publish=publish,
        build_report=False,
        demo=home.demo,
        dask=dask,
    )
    study = _print_findings(home, run_id)
    command = Command("report") if study.is_main else Command("report", run=study.name)
    console.print(f"\nStored as run {run_id}; `{format_command_line(command)}` builds its report.")


def report(
    state: Annotated[
        str | None, typer.Option(metavar="CODE", help="Make one state's own report, such as MI.")
    ] = None,
    run_id: options.RunOption = "",
    root: options.HomeOption = options.DEFAULT_HOME,
    demo: options.DemoOption = False,
) -> None:
    """Build the report of the main study, or of another stored run."""
    from flows.report_areas import NATION, find_state_name

    home = _get_loaded_home(root, demo)
    area = NATION if state is None else find_state_name(state)
    index_page = run_flow("flows.report:report", home.root, state=area, run=run_id, demo=home.demo)
    print_simulated_notice(home)
    _print_report(home, index_page)


def reproduce(root: options.HomeOption = options.DEFAULT_HOME) -> None:
    """Repeat both papers' experiments, and set our figures beside the printed ones."""
    all_claims, page = run_flow("flows.reproduce:reproduce", Home(root).root)
    for (paper,), claims in all_claims.group_by("paper", maintain_order=True):
        print_heading(f"{paper}: {claims['holds'].sum()} of {claims.height} claims hold")
        rows = [[*row, "yes" if holds else "NO"] for _, *row, holds in claims.iter_rows()]
        print_table(["Where", "Claim", "Printed", "Ours", "Holds"], rows)
    console.print(f"\nReport: {page}")


def _build_ingest_parameters(
    source: str, early_release: bool, reissues: bool, override_gates: list[str] | None
) -> dict[str, Any]:
    from fir.warehouse.checks import validate_gate_names

    validate_gate_names(override_gates or [])
    return {
        "source": options.resolve_source(source),
        "early_release": early_release,
        "reissues": reissues,
        "override_gates": override_gates or [],
    }


def _get_loaded_home(root: Path, demo: bool) -> Home:
    """The home to read. Raise if it has no warehouse, before the slow start of Prefect."""
    from fir.store import connect

    home = Home.for_reading(root, demo)
    with connect(home):
        return home


def _resolve_settings(
    home: Home, file: Path | None, overrides: dict[str, Any], publish: bool
) -> StudySettings:
    """The settings of `file` and `overrides`; with neither, nor `publish`, the main study's."""
    if file or overrides or publish or not home.warehouse.exists():
        return load_settings(file, **overrides)
    from fir.study.runs import get_main_settings

    return get_main_settings(home)


def _print_findings(home: Home, run_id: str) -> Study:
    from fir.report.study.study_findings import list_findings
    from fir.report.study.verdict import describe_verdict
    from fir.report.study.words import format_caption
    from fir.study.runs import load_study

    study = load_study(home, run_id)
    console.print()
    print_simulated_notice(home)
    print_paragraph(format_caption(study))
    if not study.is_main:
        print_paragraph("The main study and the latest report stay; --publish would replace them.")
    print_heading("Findings")
    for finding in list_findings(study):
        print_paragraph(finding, bullet="- ")
    print_heading("Verdict")
    print_paragraph(describe_verdict(study.result).text)
    return study


def _print_report(home: Home, index_page: Path) -> None:
    console.print(f"\nReport{' (simulated data)' if home.demo else ''}: {index_page}")
