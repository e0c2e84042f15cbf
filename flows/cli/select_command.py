"""`fir select`. It is one call to the library, so it needs no flow and no server."""

import csv
import json
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from fir.errors import FirError, Location, render_message
from flows.cli.hints import format_cli_reference
from flows.cli.terminal import console, error_console


def _make_option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Where the file is unclear")


def select(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A CSV, Excel or Parquet table.")],
    output: Annotated[str, typer.Option(metavar="COL", help="The column to explain.")],
    inputs: Annotated[
        str,
        typer.Option(
            metavar="A,B", help="Candidate columns. By default all, with the output's own past."
        ),
    ] = "",
    entity: Annotated[
        str, typer.Option(metavar="COL", help="The column, or columns, that tell series apart.")
    ] = "",
    time: Annotated[
        str,
        typer.Option(metavar="COL", help="Years, quarters, months or dates. Found if evident."),
    ] = "",
    lags: Annotated[
        str,
        typer.Option(
            metavar="1-3",
            help="As 1-3 or 0,1,12. Default: 1-3 with --time; else 0, or 0-3 if one is found.",
        ),
    ] = "",
    classes: Annotated[
        int, typer.Option(min=2, help="Quantile classes of each numeric column.")
    ] = 3,
    max_size: Annotated[int | None, typer.Option(min=1, help="The most inputs in a mask.")] = None,
    log_mse: Annotated[
        bool, typer.Option("--log-mse", help="Take errors on the log of the output.")
    ] = False,
    draws: Annotated[
        int | None,
        typer.Option(
            min=19, help="Shuffles in each test. By default 999, or more for many inputs."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the shuffles and folds.")] = 0,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page with the charts.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    header: Annotated[str, _make_option("1-2", "The header's row or rows.")] = "",
    separator: Annotated[str, _make_option(";", "What stands between values; \\t is a tab.")] = "",
    decimal: Annotated[str, _make_option(",", "The decimal mark.")] = "",
    date_format: Annotated[str, _make_option("%d/%m/%Y", "How dates are written.")] = "",
) -> None:
    """Find which inputs, at which lags, explain a column of any table."""
    from fir.io.frames import replace_control_characters
    from fir.io.table_reader import Dialect, read_table
    from fir.panel.model_fitting import fit

    if report and report.suffix.lower() not in (".html", ".htm"):
        raise FirError(f"--report must end in .html, but is {report}.")
    input_columns, entity_columns = _parse_names(inputs), _parse_names(entity)
    lag_values = _parse_ranges(lags, "--lags")
    keys = [*entity_columns, time] if time else entity_columns
    separator = separator.replace("\\t", "\t")
    if len(separator.encode()) > 1 or decimal not in ("", ".", ","):
        raise FirError("--separator must be one character, and --decimal a point or a comma.")
    header_rows = [row for row in _parse_ranges(header, "--header") or () if row]
    dialect = Dialect(separator or None, decimal or None, header_rows, date_format or None)
    columns = [output, *keys, *input_columns]
    table = read_table(file, columns, all_columns=not input_columns, keys=keys, dialect=dialect)
    try:
        model = fit(
            table.frame,
            output,
            input_columns or None,
            entity=entity_columns,
            time=time or None,
            lags=lag_values,
            classes=classes,
            max_size=max_size,
            log_mse=log_mse,
            draws=draws,
            seed=seed,
        )
    except FirError as error:
        message, location = t"{file}: {error.message}", error.location or Location(str(file))
        raise FirError(message, *error.hints, location=location) from None
    for note in table.notes:
        error_console.print(render_message(note, format_cli_reference))
    if as_json:
        print(json.dumps(model.to_dict(), indent=2))
    else:
        console.print(replace_control_characters(str(model)))
    if report:
        from fir.report.selection_page import write_selection

        error_console.print(f"Report: {write_selection(model, report, file.name, table.notes)}")


def _parse_names(text: str) -> list[str]:
    """Parse `text` as one CSV row of names."""
    cells = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))
    return [name.strip() for name in cells if name.strip()]


def _parse_ranges(text: str, flag: str) -> list[int] | None:
    numbers: list[int] = []
    for part in _parse_names(text):
        match = re.fullmatch(r"(\d{1,6})(?:\s*-\s*(\d{1,6}))?", part)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise FirError(f"Write {flag} like 1-3 or 0,1,12, not {text!r}.")
        numbers += range(int(match[1]), int(match[2] or match[1]) + 1)
    return numbers or None
