"""`fir status`: a home's workbooks, studies and flow runs."""

from collections import defaultdict

from fir.warehouse.home import Home
from flows.cli import options
from flows.cli.terminal import (
    console,
    print_heading,
    print_paragraph,
    print_simulated_notice,
    print_table,
)
from flows.history import RunHistory

MAX_RUN_COUNT = 5

HEADINGS = {  # short enough for 80 columns
    "Reliability": "Outages",
    "Advanced_Meters": "Meters",
    "Sales_Ult_Cust": "Sales",
    "Delivery_Companies": "Delivery",
    "Mergers": "Mergers",
    "Service_Territory": "Counties",
    "Distribution_Systems": "Circuits",
}


def status(
    root: options.HomeOption = options.DEFAULT_HOME, demo: options.DemoOption = False
) -> None:
    """Show the years held, their releases and checksums, and the last runs."""
    home = Home.for_reading(root, demo)
    if home.warehouse.exists():
        print_simulated_notice(home)
        _print_workbooks(home)
        _print_studies(home)
    else:
        console.print(
            f"{home.directory} holds no data yet. Try `fir run --source demo`, or `fir run`."
        )
    _print_flow_runs(home)
    if (latest := home.reports / "latest" / "index.html").exists():
        console.print(f"\nLatest report: {latest}")
    if not home.demo and Home(root, demo=True).warehouse.exists():
        console.print("The home also holds the demo: add --demo to see it.")


def _print_workbooks(home: Home) -> None:
    from fir.store import connect
    from fir.warehouse.inventory import describe_missing_files, read_loaded_files

    with connect(home) as db:
        workbooks, advice = read_loaded_files(db), describe_missing_files(db)
    checksums: dict[tuple[int, str], dict[str, str]] = defaultdict(dict)
    for workbook in workbooks:
        checksums[workbook.year, workbook.release][workbook.kind] = workbook.sha256[:8]
    loaded_kinds = {workbook.kind for workbook in workbooks}
    kinds = [kind for kind in HEADINGS if kind in loaded_kinds]
    kinds += sorted(loaded_kinds - HEADINGS.keys())
    rows = [
        [str(year), release, *(by_kind.get(kind, "") for kind in kinds)]
        for (year, release), by_kind in sorted(checksums.items())
    ]
    console.print(f"Workbooks in {home.warehouse}, by the start of their SHA-256", style="bold")
    print_table(["Year", "Release", *(HEADINGS.get(kind, kind) for kind in kinds)], rows, gap=0)
    for sentence in advice:
        print_paragraph(sentence)


def _print_studies(home: Home) -> None:
    """Print the main study, the most recent runs, and the newest run of each name."""
    from fir.stored_runs import list_runs

    runs = list_runs(home).reverse().sort("is_main", descending=True, maintain_order=True)
    if runs.is_empty():
        console.print("\nNo study is stored yet: run `fir analyze`.")
        return
    is_newest_of_name = runs["name"].is_first_distinct()
    rows = [
        [
            run["run_id"],
            run["name"],
            ("main" if run["is_main"] else "side" if run["role"] == "side" else "earlier main")
            + ", older than the data" * run["is_behind"],
            run["effect"].replace("_", " "),
        ]
        for index, run in enumerate(runs.to_dicts())
        if index < MAX_RUN_COUNT or is_newest_of_name[index]
    ]
    print_heading("Studies")
    print_table(["Run", "Name", "Study", "Verdict"], rows)


def _print_flow_runs(home: Home) -> None:
    runs = RunHistory(home.root).list_newest(MAX_RUN_COUNT)
    if not runs:
        return
    print_heading("Last runs")
    rows = [[run.started, run.name, run.state] for run in runs]
    print_table(["Started (UTC)", "Name", "State"], rows)
    if runs[0].error:
        console.print(f"The last one failed: {runs[0].error}")
