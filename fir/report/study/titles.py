"""Chart titles that state the finding in each chart's data."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from fir.formats import format_count, format_list, format_percent
from fir.report.study import words
from fir.study.question import Question
from fir.study.result import RegimeFigures, Result


def format_sweep_title(variations: pl.DataFrame, question: Question) -> str:
    counts = _count_verdicts(variations)
    names = {"benefit": "a benefit", "harm": "harm", "fall": "a fall", "rise": "a rise"}
    first = "fall" if question.outcome.better == "unknown" else "benefit"
    total = format_count(variations.height, "variation")
    text = f"{names.pop(first).capitalize()} shows in {counts[first] or 'none'} of the {total}"
    text += "".join(
        f", and {name} in {counts[code]}" for code, name in names.items() if counts[code]
    )
    inconclusive = counts["inconclusive"]
    return text + (
        f"; {format_count(inconclusive, 'is', 'are')} inconclusive" if inconclusive else ""
    )


def count_findings(variations: pl.DataFrame, question: Question) -> tuple[str, int]:
    """The label and count of variations with a benefit or, if `better` is unknown, a change."""
    counts = _count_verdicts(variations)
    if question.outcome.better == "unknown":
        clear = ("benefit", "harm", "fall", "rise")
        return "Variations with a clear change", sum(counts[name] for name in clear)
    return "Variations with a benefit", counts["benefit"]


def _count_verdicts(variations: pl.DataFrame) -> dict[str, int]:
    return {code: variations.filter(effect=label).height for code, label in words.EFFECTS.items()}


def format_nulls_title(table: pl.DataFrame, question: Question) -> str:
    rejected_count, test_count = int(table["holds"].sum()), table["holds"].count()
    link = f"link between {words.format_label(question.treatment)} and {question.outcome.short}"
    if not test_count:
        return f"The group is too small to test for a {link}"
    text = f"The {link} holds in {rejected_count or 'none'} of {format_count(test_count, 'test')}"
    return text + (" that could be made" if test_count < table.height else "")


def format_null_title(row: Mapping[str, Any]) -> str:
    """`row` is a row of the table of nulls."""
    if row["holds"] is None:
        return f"{row['label']}: not tested, as too few rows can move"
    finding = "holds" if row["holds"] else "does not hold"
    p2, p3 = words.format_p_clause(row["p2"]), words.format_p_clause(row["p3"])
    both = f"{p2} both times" if p2 == p3 else f"{p2} and {p3}"
    return f"{row['label']}: the link {finding} ({both})"


def format_rules_title(table: pl.DataFrame, question: Question) -> str:
    level = pl.col("level")
    reported = level.min() if question.outcome.better == "higher" else level.max()
    rows = table.filter(~pl.col("too_few"), level == reported)
    if rows.height < 2:
        return "The cells of the rule table hold too few years to compare"
    minimum, maximum = map(format_percent, rows["probability"].sort()[[0, -1]])
    outcome = rows["outcome"][0]
    return f"The chance of a {outcome} year runs from {minimum} to {maximum} between cells"


def format_masks_title(result: Result) -> str:
    entropy, mse = (len(result.masks[criterion]) for criterion in ("entropy", "mse"))
    return (
        f"Entropy is lowest with {format_count(entropy, 'input')}, "
        f"{'and so is' if entropy == mse else 'but'} the error on unseen years"
        + ("" if entropy == mse else f" with {mse}")
    )


def format_factors_title(table: pl.DataFrame) -> str:
    major = [name.replace(" ", " with ") for name in table.filter("major")["factor"]]
    if not major:
        return "No input is a major factor"
    return f"The major {'factors are' if len(major) > 1 else 'factor is'} {format_list(major)}"


def format_regime_title(figures: RegimeFigures) -> str:
    if figures.name == "ceiling":
        return "Noise hides any structure at this resolution"
    has_enough_rows = figures.rows >= (figures.rows_needed or 0)
    rows = "and the rows suffice" if has_enough_rows else "but the rows are too few"
    return f"The classes can be told apart, {rows} for entropy to pick the inputs alone"
