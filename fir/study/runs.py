"""Load stored studies, and decide which is the home's main study."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from fir.io.atomic import write_atomically
from fir.store import connect
from fir.stored_runs import Role, StoredRun, find_main_run, list_runs, load_run
from fir.study.result import Result
from fir.study.settings import StudySettings
from fir.study.study_data import compute_input_checksums
from fir.warehouse.home import Home
from fir.warehouse.transaction import translate_write_errors

VERSION = version("gridfir")
_DEFAULT = StudySettings()
_NAMED_BY_VALUE = ("outcome", "treatment", "standard", "subset", "group")


@dataclass(frozen=True, eq=False)
class Study(StoredRun):
    """A stored run, with its typed result."""

    @cached_property
    def result(self) -> Result:
        return Result.model_validate(self.summary)


def load_study(home: Home, run: str | None = None) -> Study:
    """The run of that id, the newest of that name or, by default, the main study."""
    return Study(**vars(load_run(home, run)))


def find_main_study(home: Home) -> Study | None:
    run = find_main_run(home) if home.warehouse.exists() else None
    return Study(**vars(run)) if run else None


def find_previous_study(study: Study) -> Study | None:
    """The latest earlier run of the same question."""
    runs = list_runs(study.home)
    earlier = runs.head(runs["run_id"].to_list().index(study.run_id)).reverse()
    for run_id, settings in earlier.select("run_id", "settings").iter_rows():
        if StudySettings(**json.loads(settings)).has_same_question(study.result.settings):
            return load_study(study.home, run_id)
    return None


def strip_file_paths(settings: StudySettings) -> StudySettings:
    """The settings as stored: file names only, so that a shared report reveals no local path."""
    return settings.map_files(lambda file: Path(file).name)


def archive_user_files(home: Home, settings: StudySettings, checksums: dict[str, str]) -> None:
    """Copy the user's files into the home, so that the run can be repeated."""
    with translate_write_errors(home):
        for file in map(Path, settings.files):
            if not (copy := _get_archive_path(home, file.name, checksums)).exists():
                write_atomically(copy, file.read_bytes())


def _get_archive_path(home: Home, name: str, checksums: dict[str, str]) -> Path:
    return home.directory / "inputs" / checksums[name] / name


def get_rerun_settings(study: Study) -> StudySettings:
    """The study's settings, with paths to the home's copies of its files."""
    settings, checksums = study.result.settings, study.result.inputs
    return settings.map_files(lambda name: str(_get_archive_path(study.home, name, checksums)))


def get_main_settings(home: Home) -> StudySettings:
    """The settings that repeat the main study."""
    main = find_main_study(home)
    return _DEFAULT if main is None or main.role == "default" else get_rerun_settings(main)


def choose_refresh_settings(home: Home, settings: StudySettings) -> tuple[StudySettings, Role]:
    """A refresh runs `settings` unless default; else a published study; else the default."""
    if settings != _DEFAULT:
        return settings, "served"
    main = find_main_study(home)
    if main and main.role == "published":
        return get_rerun_settings(main), "published"
    return _DEFAULT, "default"


def determine_role(home: Home, settings: StudySettings) -> Role:
    """An unpublished run is the main study only if it repeats the main study."""
    main = find_main_study(home)
    if main and strip_file_paths(settings) == main.result.settings:
        return main.role
    if main is None:
        return "default" if settings.has_same_question(_DEFAULT) and not settings.name else "side"
    return "default" if main.role == "default" and settings == _DEFAULT else "side"


def build_run_name(settings: StudySettings, role: Role = "side") -> str:
    """`settings.name`, or a name built from the non-default settings."""
    if settings.name:
        return settings.name
    differing = strip_file_paths(settings).get_differences(_DEFAULT)
    if role != "side" or not settings.has_same_question(_DEFAULT):
        differing = {k: v for k, v in differing.items() if not re.match("draws|seed|sweep", k)}
    words = [
        f"{'' if key in _NAMED_BY_VALUE else key} {'' if value is True else value}"
        for key, (value, _) in differing.items()
        if key != "variables" or len(differing) == 1
    ]
    text = " ".join(words).replace("!=", "not").replace(">", "over").replace("<", "under")
    return "-".join(re.findall(r"[\w.]+", text))[:60] or "default"


def find_up_to_date_run(home: Home, settings: StudySettings) -> str | None:
    """The main study's run id, if its version, settings and inputs are all unchanged."""
    if (main := find_main_study(home)) is None:
        return None
    with connect(home) as db:
        current = (VERSION, strip_file_paths(settings), compute_input_checksums(db, settings))
    stored = (main.result.version, main.result.settings, main.result.inputs)
    return main.run_id if stored == current else None
