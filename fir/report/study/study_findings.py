"""A study's findings in a few sentences, for the terminal, the UI and results.json."""

from collections import Counter

from fir.formats import format_count, format_list
from fir.report.study import association, effect_words, titles, words
from fir.report.study.forecast_section import ForecastSection
from fir.report.study.whatif_text import describe_comparisons
from fir.study.group_comparison import GroupComparison
from fir.study.level_comparison import compare_groups
from fir.study.result import Result
from fir.study.runs import Study


def list_findings(study: Study) -> list[str]:
    result = study.result
    comparisons = compare_groups(study, GroupComparison()) if result.counterfactual else []
    sentences = [
        words.format_stale_warning(study),
        *describe_files(result),
        effect_words.describe_estimation(result),
        effect_words.describe_investor_owned(study),
        effect_words.describe_power(result),
        _describe_sample(result),
        _describe_masks(result),
        _describe_association(study),
        describe_comparisons(result.question, comparisons) if comparisons else "",
        _describe_sweep(study),
        ForecastSection(study).summary * (study.role != "side"),
    ]
    return list(filter(None, sentences))


def describe_files(result: Result) -> list[str]:
    """Describe how each of the user's files matched the filings."""
    sentences = []
    for file in result.files:
        variables = [result.question.variables.get(name) for name in file.variables]
        shared = [v.label for v in variables if v and v.level == "state"]
        sentences.append(
            f"{file.name}, keyed by {format_list(file.keyed_by)}: {file.matched:,} of "
            f"{format_count(file.rows, 'row')} matched, and reached {file.filings:,} of "
            f"{format_count(result.funnel[0].rows, 'filing')}."
            + " The report's unmatched-rows.csv lists the rest." * (file.matched < file.rows)
            + " A utility gets the mean of its counties that have a value."
            * ("county" in file.keyed_by)
            + (
                f" Whole states share {format_list(shared)}, and are tested as one."
                if shared
                else ""
            )
        )
    return sentences


def _describe_sample(result: Result) -> str:
    regime = result.regime
    rho = "" if regime.rho is None else f"rho {regime.rho:.2f}, "
    return (
        f"{result.rows:,} complete utility-years of "
        f"{format_count(result.utilities, 'utility', 'utilities')}, {result.first_year} to "
        f"{result.last_year}. Regime: {regime.name.replace('_', ', ')} ({rho}lambda "
        f"{regime.lambda_:.2f}, {regime.cells:,} cells, {regime.empty_actual:.0%} empty)."
    )


def _describe_masks(result: Result) -> str:
    best = {name: words.format_mask(mask, result.question) for name, mask in result.masks.items()}
    return (
        f"Best masks: {best['bic']} by BIC (recommended), {best['mse']} by held-out MSE, "
        f"{best['entropy']} by entropy. {words.describe_letters(result.question)}"
    )


def _describe_association(study: Study) -> str:
    tests = association.build_nulls_table(study).frame
    ends = dict.fromkeys(titles.format_null_title(tests.row(i, named=True)) for i in (0, -1))
    return ". ".join([titles.format_nulls_title(tests, study.result.question), *ends]) + "."


def _describe_sweep(study: Study) -> str:
    effects = Counter(association.summarize_variations(study)["effect"])
    counts = ", ".join(f"{total} {effect.lower()}" for effect, total in effects.most_common())
    total = format_count(effects.total(), "variation")
    return f"The verdict's rule on {total} of the study: {counts}." if effects else ""
