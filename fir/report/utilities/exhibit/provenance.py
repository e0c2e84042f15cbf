"""The source rows, files, settings and commands that reproduce an exhibit."""

import json
from collections.abc import Iterator, Sequence
from hashlib import sha256
from importlib.metadata import version
from itertools import groupby

import polars as pl

from fir.errors import Command, format_command_line
from fir.formats import format_list
from fir.report.column_format import format_column
from fir.report.shared_columns import SHEET, WORKBOOK
from fir.report.study import words
from fir.report.table_definition import Column, Table
from fir.report.utilities.selection import Selection
from fir.study.settings import StudySettings

CHECKSUM_DIGITS = 16
_SHARED_TABLES = ("peer_quartiles", "runs", "subgroup_effects")  # tables with no utility_id
_RAW_TABLES = ("reliability", "meters", "sales", "circuits", "counties")


def format_version(selection: Selection) -> str:
    run = f", run {selection.study.run_id}" if selection.study else ""
    return f"gridfir {version('gridfir')}{run}"


def describe_sources(selection: Selection, tables: Sequence[str]) -> str:
    """Name the rows of `tables` that a figure or table is drawn from."""
    utility_id, state = selection.unit
    run_id = selection.study and selection.study.run_id
    by_condition: dict[str, list[str]] = {}
    for name in tables:
        is_per_utility = name.removeprefix("results.") not in _SHARED_TABLES
        conditions = [f"utility_id = {utility_id} and state = '{state}'"] * is_per_utility
        conditions += [f"run_id = '{run_id}'"] * name.startswith("results.")
        by_condition.setdefault(" and ".join(conditions), []).append(name)
    parts = [
        format_list(names) + (where and f" where {where}") for where, names in by_condition.items()
    ]
    sentence = f"Source rows: {'; '.join(parts)}. " if parts else "Source rows: utility_years. "
    return f"{sentence}Its filings are listed in Table A1."


def describe_reproduction(selection: Selection) -> Iterator[tuple[str, str]]:
    """Yield the text and style of each paragraph of the reproduction steps."""
    study, is_demo = selection.study, selection.records.simulated
    files = "" if is_demo else "Put the workbooks of Table A1 into a folder named eia861. "
    yield f"{selection.records.source} {files}With gridfir {version('gridfir')}, run:", "plain"
    settings = study.result.settings.model_dump(mode="json") if study else {}
    default = StudySettings().model_dump(mode="json")
    changed = {name: value for name, value in settings.items() if value != default[name]}
    options = {"settings": "study.toml", "publish": True} if changed else {}
    run = Command("run" if study else "ingest", source="demo" if is_demo else "eia861", **options)
    yield "\n".join(map(format_command_line, [run, _build_case_command(selection)])), "code"
    if changed:
        yield "The file study.toml holds the settings that differ from the defaults:", "plain"
        yield (
            "\n".join(f"{name} = {_format_toml(value)}" for name, value in changed.items()),
            "code",
        )
    if study:
        yield (
            f"{words.format_caption(study)} Its seed is {settings['seed']}, so the same files give "
            "the same numbers, under a new run id.",
            "plain",
        )
    if user_files := list(_describe_user_files(selection)):
        yield f"It also takes the author's own {format_list(user_files)}.", "plain"
    yield (
        "“Source rows” name tables of warehouse.duckdb, which the first command makes and DuckDB "
        "opens. Expected values, ranks and intervals rest on all utilities' filings, and so on the "
        "whole of each workbook.",
        "plain",
    )


def _build_case_command(selection: Selection) -> Command:
    options = {"year": selection.current["year"][0]}
    if proposal := selection.proposal:
        options["cost"] = proposal.cost and f"{proposal.cost:.15g}"
        options |= {"life": proposal.life, "discount_rate": f"{proposal.discount_rate:.15g}"}
        options["rates"] = proposal.rates and proposal.rates.name
    options |= {"peers": ",".join(selection.chosen_peers[1:]), "out": "exhibit.docx"}
    return Command("case", selection.keys[0], **{k: v for k, v in options.items() if v})


def _format_toml(value: object) -> str:
    if isinstance(value, dict):
        pairs = (
            f"{name} = {_format_toml(item)}" for name, item in value.items() if item is not None
        )
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_format_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)


def _describe_user_files(selection: Selection) -> Iterator[str]:
    result = selection.study.result if selection.study else None
    checksums = {name: result.inputs[name] for name in result.settings.files} if result else {}
    if path := selection.rates_path:
        checksums[path.name] = sha256(path.read_bytes()).hexdigest()
    return (f"{name} (SHA-256 {digest[:CHECKSUM_DIGITS]})" for name, digest in checksums.items())


def build_source_tables(selection: Selection) -> Iterator[tuple[Table, str]]:
    yield _build_workbook_table(selection), "Rows are numbered as Excel shows them."
    rates = selection.rates
    columns = [
        Column("source", "Source"),
        Column("customer_class", "Class"),
        Column("curve", "Dollars a customer, by length"),
    ]
    minutes = pl.col("minutes").cast(pl.String).str.strip_suffix(".0")
    point = pl.format("{} min ${}", minutes, format_column(rates["usd"], "2f"))
    curves = (
        rates.with_columns(curve=point)
        .group_by("source", "customer_class", maintain_order=True)
        .agg(pl.col("curve").str.join("; "))
    )
    title = f"The cost of one interruption, in {rates['dollar_year'][0]} dollars"
    yield Table(title, curves, columns), "The first source gives the main figures."


def _build_workbook_table(selection: Selection) -> Table:
    utility_id, state = selection.unit
    raw_rows = " union all ".join(
        f"select workbook_id, sheet, sheet_row from raw.{name} "
        f"where utility_id = {utility_id} and state = '{state}'"
        for name in _RAW_TABLES
    )
    rows = selection.db.sql(f"""
        with filed as (
            {raw_rows} union all
            select workbook_id, sheet, sheet_row from raw.mergers where utility_id = {utility_id}
        )
        select name, sheet, list(sheet_row order by sheet_row), left(sha256, {CHECKSUM_DIGITS})
        from workbooks left join filed using (workbook_id)
        where release = 'final'
        group by kind, year, name, sheet, sha256
        order by kind, year, sheet
    """).fetchall()
    frame = pl.DataFrame(
        [(name, sheet, sheet and _format_ranges(ids), digest) for name, sheet, ids, digest in rows],
        dict.fromkeys(["workbook", "sheet", "rows", "sha256"], pl.String),
        orient="row",
    )
    columns = [WORKBOOK, SHEET, Column("rows", "Its rows"), Column("sha256", "SHA-256 starts with")]
    return Table("EIA's workbooks, and this utility's rows in them", frame, columns)


def _format_ranges(rows: Sequence[int]) -> str:
    """[4, 5, 6, 9] is '4-6, 9'."""
    runs = ([n for _, n in run] for _, run in groupby(enumerate(rows), lambda p: p[1] - p[0]))
    return ", ".join(f"{run[0]}\N{EN DASH}{run[-1]}" if run[1:] else str(run[0]) for run in runs)
