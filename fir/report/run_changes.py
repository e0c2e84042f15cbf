"""How a run differs from the last one of the same question, and from the default study."""

from pathlib import PurePath
from typing import Any

import polars as pl

from fir.formats import format_count, format_list, format_text
from fir.report.report_queries import Provenance
from fir.report.study import words
from fir.report.study.verdict import describe_verdict
from fir.study.declarations import Declaration
from fir.study.result import Result
from fir.study.runs import Study
from fir.study.settings import StudySettings

type Checksums = dict[str, str]  # SHA-256 by file name


def list_run_changes(study: Study, previous: Study | None, provenance: Provenance) -> list[str]:
    """List the differences from `previous`, which is a run of the same question."""
    if previous is None:
        return ["This is the first run of this question, so there is nothing to compare it with."]
    new, old = study.result, previous.result
    sentences = _list_data_changes(new.inputs, old.inputs, provenance)
    if settings := _format_differences(new.settings, old.settings):
        sentences.append(f"The study's settings changed: {settings}.")
    if new.version != old.version:
        sentences.append(f"gridfir went from version {old.version} to {new.version}.")
    if new.method != old.method:
        sentences.append(f"The method of estimation went from {old.method} to {new.method}.")
    return [*sentences, _describe_verdict_change(new, old)]


def format_non_default_settings(settings: StudySettings) -> str:
    """List the settings that differ from the defaults; empty if none do."""
    return _format_differences(settings, StudySettings())


def format_setting(value: Any) -> str:
    """Format a setting's value. A variable is its name and its non-default fields."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "; ".join(map(_format_variable, value))
    if isinstance(value, list):
        is_nested = any(isinstance(item, list) or "," in str(item) for item in value)
        return ("; " if is_nested else ", ").join(map(format_setting, value)) or "none"
    return f"{value:.4g}" if isinstance(value, float) else format_text(value) or "none"


def _format_variable(variable: dict[str, Any]) -> str:
    fields = Declaration(**variable).model_dump(exclude_defaults=True, exclude={"name"})
    details = ", ".join(f"{key} {format_setting(value)}" for key, value in fields.items())
    return f"{variable['name']} ({details})" if details else variable["name"]


def _list_data_changes(new: Checksums, old: Checksums, provenance: Provenance) -> list[str]:
    new_files = {name: checksum for name, checksum in new.items() if checksum not in old.values()}
    if not new_files:
        return ["The data is the same as in the previous run."]
    years = dict(provenance.workbooks.select("name", "year").iter_rows())
    stems = {PurePath(name).stem.casefold() for name in old}
    revised = provenance.revisions.filter(pl.col("old_sha256").is_in(list(old.values())))
    new_years, sentences = set(), []
    for name, checksum in new_files.items():
        file = PurePath(name)
        if name in years and not any(str(years[name]) in stem for stem in stems):
            new_years.add(years[name])
        elif revision_count := revised.filter(new_sha256=checksum).height:
            revisions = format_count(revision_count, "revision")
            sentences.append(f"{file.name} was re-issued, with {revisions}.")
        elif file.stem.casefold() in stems:
            sentences.append(f"{file.name} was replaced by another issue.")
        else:
            sentences.append(f"{file.name} was added.")
    if new_years:
        sentences.insert(0, f"New data: {format_list(sorted(new_years))}.")
    return sentences


def _describe_verdict_change(new: Result, old: Result) -> str:
    if new.effect != old.effect:
        sentence = f"The verdict changed. It was: \u201c{describe_verdict(old).headline}.\u201d"
    elif new.association != old.association:
        sentence = "The verdict on the effect stands, but the one on association changed."
    else:
        sentence = "The verdict stands."
    if new.within_utility and old.within_utility:
        old_effect = words.format_effect(old.within_utility.estimate)
        new_effect = words.format_effect(new.within_utility.estimate)
        if old_effect != new_effect:
            sentence += f" The estimated effect moved from {old_effect} to {new_effect}."
    return sentence


def _format_differences(settings: StudySettings, baseline: StudySettings) -> str:
    differences = settings.get_differences(baseline).items()
    return "; ".join(f"{name} = {format_setting(value)}" for name, (value, _) in differences)
