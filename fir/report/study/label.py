"""The label that identifies a run on pages and in exports."""

from typing import NamedTuple

from fir.report.study import words
from fir.study.runs import Study


class RunLabel(NamedTuple):
    run_id: str
    question: str  # "Did smart meters shorten outages?"
    group: str  # "All utilities"
    side_study: str  # its name; empty for a run of the home's main study
    is_stale: bool  # whether data was loaded after it was run


def build_run_label(study: Study) -> RunLabel:
    return RunLabel(
        study.run_id,
        words.format_question(study.result.question),
        words.capitalize_first(words.describe_group(study.result)),
        study.name if study.role == "side" else "",
        study.is_behind,
    )
