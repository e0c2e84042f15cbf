"""Load a study's inputs: the filings, joined with the user's variables."""

import hashlib
import re
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import chain
from pathlib import Path

import polars as pl
from duckdb import DuckDBPyConnection

from fir.errors import Command, FirError, Location
from fir.formats import format_count
from fir.store import connect
from fir.study.declarations import AMI, MEASURES, REVENUE
from fir.study.exclusions import match_exclusions
from fir.study.group_filters import COMPARISONS, SUBSETS, GroupFilter, parse_condition
from fir.study.question import UNIT, StudyVariable, infer_treatment, infer_variable
from fir.study.settings import StudySettings
from fir.study.user_files import FILING_KEY, FileMatch, JoinedFile, join_file
from fir.utility.rates import read_rates
from fir.utility.utility_filings import UtilityFilings, load_filings
from fir.warehouse.geography import match_states
from fir.warehouse.home import Home

MAX_CATEGORIES = 60

_RESERVED_NAMES = {"county", "excluded", "sweep_excluded", "log_outcome", "dose", "treated"}
_WORKBOOKS = {"year": "Reliability", AMI: "Advanced_Meters", REVENUE: "Sales_Ult_Cust"}


@dataclass(frozen=True)
class StudyData:
    """`rows` is `utility_years` with `region`, the variables, `excluded` and `sweep_excluded`."""

    rows: pl.DataFrame
    variables: dict[str, StudyVariable]
    groups: dict[str, pl.Series]  # a row mask for each condition
    files: tuple[FileMatch, ...]
    unmatched: pl.DataFrame
    inputs: dict[str, str]  # checksums by file name
    simulated: bool
    utility_filings: UtilityFilings
    rates: pl.DataFrame  # outage cost rates


def load_data(home: Home, settings: StudySettings) -> StudyData:
    """Load and validate the data for the study and its sweep."""
    with connect(home) as db:
        inputs = compute_input_checksums(db, settings)
        rows = db.sql(
            "select filed.*, region from utility_years as filed join states using (state) "
            "order by utility_id, state, year"
        ).pl()
        _validate_years(rows, settings)
        filings, rates = load_filings(db), read_rates(settings.cost_rates or None)
        files = _join_files(db, rows, settings)
        for file in files:
            rows = rows.join(file.values, on=FILING_KEY, how="left", maintain_order="left")
        rows = rows.with_columns(pl.col(pl.Decimal).cast(pl.Float64))
        conditions = _parse_conditions(settings)
        groups = {text: _evaluate_condition(db, rows, c) for text, c in conditions.items()}
    names = list(dict.fromkeys([*settings.letters, *settings.sweep.outcomes]))
    rows = rows.with_columns(_cast_variable(rows, name, settings) for name in names).with_columns(
        excluded=match_exclusions(rows, settings.exclusions),
        sweep_excluded=match_exclusions(rows, settings.sweep.exclusions),
    )
    matches = tuple(file.match for file in files)
    variables = {name: _build_variable(rows, name, settings, matches) for name in names}
    _validate_outcome(rows, settings.outcome)
    unmatched = pl.concat([pl.DataFrame(), *(file.unmatched for file in files)], how="diagonal")
    return StudyData(rows, variables, groups, matches, unmatched, inputs, home.demo, filings, rates)


def compute_input_checksums(db: DuckDBPyConnection, settings: StudySettings) -> dict[str, str]:
    """The SHA-256 of each final workbook and each of the user's files, by name."""
    query = "select name, sha256 from workbooks where release = 'final' order by year, kind"
    checksums = dict(db.sql(query).fetchall())
    for file in map(Path, settings.files):
        try:
            with file.open("rb") as content:
                checksums[file.name] = hashlib.file_digest(content, "sha256").hexdigest()
        except OSError as error:
            raise FirError(
                f"{file} cannot be read: {error.strerror}. Correct its path in the settings; "
                "a form needs the absolute path on the server.",
                location=Location(str(file)),
            ) from error
    return checksums


def _validate_years(rows: pl.DataFrame, settings: StudySettings) -> None:
    """Require two years with all their lags: one to train on and one to hold out."""
    for column, workbook in _WORKBOOKS.items():
        if column != "year" and column not in settings.letters:
            continue
        years = set(rows["year"].filter(rows[column].is_not_null()).unique())
        lags = range(settings.max_lag + 1) if column == "year" else settings.get_lags(column)
        if sum(all(year - lag in years for lag in lags) for year in rows["year"].unique()) < 2:
            raise FirError(
                f"The study needs {settings.max_lag + 2} years in a row of the {workbook} "
                f"workbooks (final releases), but has {workbook} for "
                f"{', '.join(map(str, sorted(years))) or 'no year'}. "
                "Ingest more years.",
                t"To use simulated data instead, run {Command('run', source='demo')}.",
            )


def _join_files(
    db: DuckDBPyConnection, rows: pl.DataFrame, settings: StudySettings
) -> list[JoinedFile]:
    """Join each declared file. Undeclared names that the warehouse lacks are looked up in them."""
    by_file: dict[str, dict[str, str]] = {}
    for variable in settings.variables:
        if variable.name in _RESERVED_NAMES or (variable.file and variable.name in rows.columns):
            raise FirError(
                f"The variable {variable.name} has the name of a built-in column. Rename it, "
                f'and set column = "{variable.name}".'
            )
        if variable.file:
            by_file.setdefault(variable.file, {})[variable.name] = variable.column or variable.name
    referenced = [*settings.letters, *(c.column for c in _parse_conditions(settings).values())]
    resolved = {*rows.columns, *_RESERVED_NAMES}.union(*by_file.values())
    joined_files = []
    for file, columns in by_file.items():
        unresolved = [name for name in referenced if resolved.isdisjoint([name, name.lower()])]
        joined_files.append(join_file(db, rows, file, columns, unresolved))
        resolved.update(joined_files[-1].match.variables)
    return joined_files


def _parse_conditions(settings: StudySettings) -> dict[str, GroupFilter]:
    subsets = chain(*(SUBSETS[name] for name in (settings.subset, *settings.sweep.subsets)))
    texts = [*subsets, *settings.group, *settings.sweep.groups]
    return {text: parse_condition(text) for text in texts}


def _get_column(rows: pl.DataFrame, name: str) -> pl.Series:
    if name in rows.columns and not rows[name].dtype.is_nested():
        return rows[name]
    suggestions = get_close_matches(name.lower(), [c for c in rows.columns if c != name], 1)
    ending = f"; did you mean {suggestions[0]}?" if suggestions else "."
    hint = "Name a column of utility_years, or declare it in variables with its file."
    raise FirError(f"There is no variable {name}{ending}", hint)


def _cast_variable(rows: pl.DataFrame, name: str, settings: StudySettings) -> pl.Series:
    values = _get_column(rows, name)
    if name in (*UNIT, "year"):
        raise FirError(
            f"{name} is a key, so it cannot be a variable. Every estimate adjusts for it."
        )
    if name not in MEASURES and values.null_count() == len(values):
        raise FirError(f"No filing has a value of {name}. Load its data, or remove the variable.")
    if values.dtype == pl.String or settings.get_declaration(name).kind == "category":
        if values.n_unique() > MAX_CATEGORIES:
            raise FirError(
                f"{name} is read as {values.n_unique():,} categories of text, and the limit is "
                f"{MAX_CATEGORIES}. If it is numeric, remove its non-numeric values."
            )
        return values.cast(pl.String)
    return values.cast(pl.Float64)


def _build_variable(
    rows: pl.DataFrame, name: str, settings: StudySettings, files: tuple[FileMatch, ...]
) -> StudyVariable:
    source = next((file for file in files if name in file.variables), None)
    file_name, keys = (source.name, source.keyed_by) if source else ("", ())
    declaration = settings.get_declaration(name).model_copy(update={"file": file_name})
    variable = infer_variable(rows, declaration, by_county="county" in keys)
    if name != settings.treatment:
        return variable
    if keys == ("year",):
        raise FirError(
            f"{file_name} gives {name} by year alone, so its effect cannot be separated from "
            "the year effects. Key it by state, county or utility_id too.",
            location=Location(file_name),
        )
    return infer_treatment(variable, rows, declaration, settings.adoption_share)


def _validate_outcome(rows: pl.DataFrame, name: str) -> None:
    if name in MEASURES:
        return
    requirement = f"The outcome {name} is studied in percent, so it must be numbers from 0 up"
    if rows[name].dtype == pl.String:
        raise FirError(f"{requirement}, but it holds text. Choose another outcome.")
    negative = rows.filter(pl.col(name) < 0)
    if not negative.is_empty():
        examples = [
            f"{value:g} for utility {utility_id} in {state}, {year}"
            for utility_id, state, year, value in negative.select(*FILING_KEY, name).head(3).rows()
        ]
        raise FirError(
            f"{requirement}, but it is negative in {format_count(negative.height, 'filing')}: "
            f"{'; '.join(examples)}. Leave a missing value blank, or choose another outcome."
        )


def _evaluate_condition(
    db: DuckDBPyConnection, rows: pl.DataFrame, condition: GroupFilter
) -> pl.Series:
    """The mask of the rows that satisfy `condition`; false for a missing value."""
    name = condition.column if condition.column in rows.columns else condition.column.lower()
    values, column = _get_column(rows, name), pl.col(name)
    if condition.operator in COMPARISONS:
        if not values.dtype.is_numeric():
            raise FirError(f"The group '{condition}': {name} is not numeric. Use = or !=.")
        # Use each unit's median, so that no unit changes groups and loses its lags.
        operand = column if name == "year" else column.median().over(UNIT)
        mask = rows.select(COMPARISONS[condition.operator](operand, float(condition.values[0])))
        return mask.to_series().fill_null(False)
    requested = pl.Series(condition.values)
    if name == "state":
        requested = match_states(db, requested).fill_null(requested)
    available = {_normalize_value(value): value for value in values.drop_nulls().unique().sort()}
    unknown = [value for value in requested if _normalize_value(value) not in available]
    if unknown and [str(condition)] not in SUBSETS.values():
        choices = f" Choose from {', '.join(map(str, available.values()))}."
        choices *= len(available) <= MAX_CATEGORIES
        raise FirError(f"The group '{condition}': no filing has {name} {unknown[0]}.{choices}")
    is_match = values.is_in(
        [available[k] for k in map(_normalize_value, requested) if k in available]
    )
    return (is_match if condition.operator == "=" else ~is_match).fill_null(False)


def _normalize_value(value: object) -> str:
    """Map equivalent spellings to one key: 'Investor-owned' and 'Investor Owned'; yes and 1.0."""
    text = re.sub(r"[\s_]|(?<=[a-z])-", "", str(value).casefold()).removesuffix(".0")
    return {"yes": "1", "true": "1", "no": "0", "false": "0"}.get(text, text)
