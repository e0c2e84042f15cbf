"""Two runs side by side, as rows of a label and the two values."""

from fir.formats import MISSING, format_list, format_number
from fir.report.run_changes import format_setting
from fir.report.study import association, effect_words, titles, words
from fir.study.runs import Study

ComparedRow = tuple[str, str, str]


def compare_inputs(first: Study, second: Study) -> list[ComparedRow]:
    """The settings, the input files and the version, where they differ."""
    a, b = first.result, second.result
    rows = [
        (name, format_setting(x), format_setting(y))
        for name, (x, y) in a.settings.get_differences(b.settings).items()
    ]
    only_a, only_b = (
        [name for name, sha256 in result.inputs.items() if sha256 not in other.inputs.values()]
        for result, other in ((a, b), (b, a))
    )
    if only_a or only_b:
        rows.append(("Files that only it read", _format_names(only_a), _format_names(only_b)))
    if a.version != b.version:
        rows.append(("gridfir version", a.version, b.version))
    return rows


def compare_results(first: Study, second: Study) -> list[ComparedRow]:
    a, b = _summarize_run(first), _summarize_run(second)
    labels = sorted(a | b, key=lambda label: label.startswith("p, "))
    return [(label, a.get(label, MISSING), b.get(label, MISSING)) for label in labels]


def _format_names(names: list[str]) -> str:
    abbreviated = [*names[:3], f"{len(names) - 3} more"] if len(names) > 4 else names
    return format_list(abbreviated) if abbreviated else "none"


def _summarize_run(study: Study) -> dict[str, str]:
    result, question = study.result, study.result.question
    within, event = result.within_utility, result.event_study
    variations = association.summarize_variations(study)
    count_label, finding_count = titles.count_findings(variations, question)
    figures = {
        "Run": study.run_id + " (main)" * study.is_main + ", older than the data" * study.is_behind,
        "Outcome": question.outcome.label,
        "Treatment": words.format_step(question.treatment),
        "Group": words.describe_group(result),
        "Verdict": words.EFFECTS[result.effect],
        "Method": f"{result.method}, {result.estimator}, by {words.CLUSTERS[question.cluster][0]}",
        "Estimate": within and words.format_effect(within.estimate),
        "Interval": within
        and f"{effect_words.format_interval(within)} ({effect_words.format_level(result)})",
        "Its utility-years": within and format_number(within.rows),
        "Event study's average": event and words.format_effect(event.average),
        "Trend before adoption": event and words.format_p_clause(event.pretrend_p),
        count_label: len(variations) and f"{finding_count} of {len(variations)}",
        "Complete utility-years": f"{result.rows:,} ({result.first_year} to {result.last_year})",
        "Best mask by BIC": words.format_mask(result.masks["bic"], question),
    }
    for test in association.build_nulls_table(study).frame.drop_nulls("holds").to_dicts():
        p = words.format_p_clause(max(test["p2"], test["p3"])).removeprefix("p ").removeprefix("= ")
        figures[f"p, {test['label'].lower()}"] = f"{p}: {'link' if test['holds'] else 'no link'}"
    return {label: str(value or MISSING) for label, value in figures.items()}
