"""The flow `what-if`."""

from fir.report.study import whatif_text as presentation
from fir.report.study import words
from fir.report.study.verdict import describe_verdict
from fir.report.table_definition import Table
from fir.report.utilities.investment_answer import describe_investment
from fir.study import level_comparison as library
from fir.study.group_comparison import GroupComparison
from fir.study.runs import load_study
from fir.study.settings import MAIN_RUN_NAME
from fir.utility.proposal import Proposal
from fir.warehouse.home import Home
from flows.artifacts import escape_markdown, format_markdown_table, publish_markdown
from flows.environment import get_home_root
from flows.runtime import flow, log_info, set_run_name, task

DEFAULT_QUESTION = GroupComparison()

compare_groups = task("Read the rule table")(library.compare_groups)


@flow("what-if")
def whatif(
    question: GroupComparison = DEFAULT_QUESTION,
    run: str = MAIN_RUN_NAME,
    demo: bool = False,
    utility: str = "",
    cost: str = "",
) -> str:
    """Compare groups of utilities at two levels of a study's treatment, such as smart meters.

    Args:
        question: Which two levels to compare, and among which utilities.
        run: A run of the study. main stands for the home's main study.
        demo: Use the simulated data, though there is real data too.
        utility: A name or an id. If given, the answer is what the estimate is worth there.
        cost: What that utility's investment costs, such as $300 million.
    """
    home = Home.for_reading(get_home_root(), demo)
    study = load_study(home, run)
    study_question = study.result.question
    levels = f"{question.treatment_from} against {question.treatment_to}"
    subject = utility.strip() or f"{levels} {study_question.treatment.short}"
    set_run_name(f"What if: {subject}", home)
    if utility.strip():
        heading = "At one utility"
        parts = describe_investment(home, utility, None, Proposal.from_text(cost), run)
    else:
        heading, comparisons = "Two groups compared", compare_groups(study, question)
        table = presentation.build_comparison_table(study_question, comparisons)
        parts = [presentation.describe_comparisons(study_question, comparisons), table]
    text = " ".join(part for part in parts if isinstance(part, str))
    log_info(text)
    caption = f"{words.format_caption(study)} {words.format_stale_warning(study)}"
    verdict_section = "## The study's verdict", escape_markdown(describe_verdict(study.result).text)
    answer_section = f"## {heading}", *map(_format_markdown, parts)
    publish_markdown("what-if", home, escape_markdown(caption), *verdict_section, *answer_section)
    return text


def _format_markdown(part: str | Table) -> str:
    if isinstance(part, str):
        return escape_markdown(part)
    rows = list(part.format_rows())
    return format_markdown_table(presentation.list_headers(part), rows) if rows else ""
