"""Write the study's page and results.json."""

import json
from typing import Any

from fir.errors import Command, format_command_line
from fir.report.context import Report
from fir.report.run_changes import format_non_default_settings, list_run_changes
from fir.report.study import association, effect_words, study_charts, study_tables, titles, words
from fir.report.study.study_findings import describe_files, list_findings
from fir.report.study.study_page import StudyPage
from fir.report.study.verdict import describe_verdict
from fir.report.study.whatif_text import describe_comparisons
from fir.report.table_definition import Table
from fir.study.declarations import AMI

_COMMANDS = {name: format_command_line(Command(name)) for name in ("analyze", "report")}
_UNITS = {
    "spread, smallest_detectable, low_adjusted, high_adjusted": "log points",
    "mean_estimate, mean_low, mean_high": "log points",
    "hidden_trend": "log points a year",
    "estimate, low, high, average, event_average": "log points: 0.01 is a rise of about 1%; but "
    "in counterfactual, low and high are differences of two shares",
    "entropy, entropy_drop": "bits",
    "before, after, change, movable, coverage": "shares, from 0 to 1",
}


def write_study(report: Report) -> list[Table]:
    if report.run is None:
        report.write_page("no_study.html", "study.html", commands=_COMMANDS)
        return []
    page = StudyPage(report.run)
    report.write_page(
        "study.html",
        study=page,
        files=describe_files(report.run.result),
        effect_words=effect_words,
        titles=titles,
        selections=study_tables.build_selections_table(report.run),
        comparison_text=describe_comparisons(page.question, page.comparisons),
        max_sweep_rows=study_charts.MAX_SWEEP_ROWS,
        **build_summary_context(report),
    )
    results = json.dumps(build_results_json(page), indent=2, allow_nan=False)
    report.write_text("results.json", results + "\n")
    return list(page.tables.values())


def build_summary_context(report: Report) -> dict[str, Any]:
    """The template variables of front_study.html, the study's section of the summary page."""
    run = report.run
    return {
        "words": words,
        "commands": _COMMANDS,
        "heading": run and words.format_question(run.result.question),
        "is_ami_study": not run or run.result.settings.treatment == AMI,
        "verdict": run and describe_verdict(run.result),
        "investor_owned": run and effect_words.describe_investor_owned(run),
        "departures": run and format_non_default_settings(run.result.settings),
        "changes": run and list_run_changes(run, report.previous, report.provenance),
    }


def build_results_json(page: StudyPage) -> dict[str, Any]:
    """results.json: the typed result, its short tables and its sentences."""
    study, result = page.study, page.result
    text = describe_verdict(result)
    stored = result.model_dump(mode="json")
    if result.counterfactual:
        stored["counterfactual"]["classes"] = study.table("counterfactual").to_dicts()
    tests, names = association.get_treatment_tests(study), page.tables["sweep"].frame["name"]
    claims = page.tables.get("published-claim")
    return {
        "run": study.run_id,
        "name": study.name,
        "side_study": study.role == "side",
        "older_than_data": study.is_behind,
        "asked": words.format_question(result.question),
        "group": words.describe_group(result),
        "verdict": stored.pop("verdict") | {"headline": text.headline, "text": text.text},
        "findings": list_findings(study),
        "units_of_measure": _UNITS,
        "seed": result.settings.seed,
        **stored,
        "evidence": tests.filter(history_classes=result.settings.history_classes).to_dicts(),
        "sweep": study.table("sweep").with_columns(names).to_dicts(),
        "published_claim": claims.frame.to_dicts() if claims else [],
        **{
            name: study.table(name).to_dicts()
            for name in ("lag_effects", "subgroup_effects", "excess_risk")
        },
    }
