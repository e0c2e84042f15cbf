"""A stored run's tables for display: effects as relative changes, and masks as letters."""

import polars as pl

from fir.report.study import words
from fir.report.table_definition import Column, Table
from fir.study.level_comparison import load_rule_frame
from fir.study.result import Result
from fir.study.runs import Study

CRITERIA = {"bic": "BIC (recommended)", "mse": "Held-out MSE", "entropy": "Entropy"}
MAX_EXPORTED_MASKS = 2_047  # the warehouse stores all masks

ESTIMATE_COLUMNS = [
    Column("estimate", "Estimate", "change1", meaning="The change in the outcome."),
    Column("low", "From", "change1", "Interval", meaning="The low end of its interval."),
    Column("high", "To", "change1", "Interval", meaning="The high end of its interval."),
]
_MASK = Column("mask", "Mask", meaning="Its inputs: each a variable's letter and a lag in years.")
_SCORE_COLUMNS = [
    Column("size", "Inputs", "count", meaning="The number of inputs in the mask."),
    Column("cells", "Cells", "count", meaning="The combinations of their classes.", unit="cells"),
    Column("entropy", "Entropy, bits", "3f", meaning="The uncertainty left.", unit="bits"),
    Column("bic", "BIC, bits", "3f", meaning="Entropy plus a charge for each cell.", unit="bits"),
]


def _describe_error_scale(result: Result) -> tuple[str, str]:
    """The scale of the held-out error, and its unit."""
    if result.question.outcome.has_zeros:
        return "the outcome", "the outcome's unit squared"
    return "the log of the outcome", "log points squared"


def _list_score_columns(result: Result) -> list[Column]:
    scale, unit = _describe_error_scale(result)
    meaning = f"The mean squared error in {scale}, on years not seen."
    return [*_SCORE_COLUMNS, Column("mse", "Held-out MSE", "4f", meaning=meaning, unit=unit)]


def to_relative_change(frame: pl.DataFrame, *others: str) -> pl.DataFrame:
    """Convert the interval's columns and `others` from log points."""
    return frame.with_columns(pl.col("estimate", "low", "high", *others).exp() - 1)


def abbreviate_masks(frame: pl.DataFrame, result: Result, *names: str) -> pl.DataFrame:
    """Write the masks in the columns `names` as letters."""
    inputs = [f"{name}@{lag}" for name in result.question.variables for lag in range(6)]
    letters = {name: words.format_mask([name], result.question) for name in inputs}
    return frame.with_columns(pl.col(names).list.eval(pl.element().replace(letters)).list.join(" "))


def build_selections_table(study: Study) -> Table:
    result = study.result
    best = pl.DataFrame(
        {"criterion": CRITERIA.values(), "mask": [list(result.masks[name]) for name in CRITERIA]}
    )
    rows = best.join(study.table("masks"), on="mask", maintain_order="left")
    columns = [Column("criterion", "Chosen by"), _MASK, *_list_score_columns(result)]
    return Table("The best masks", abbreviate_masks(rows, result, "mask"), columns)


def build_masks_table(study: Study) -> Table:
    best = study.table("masks").sort("bic", maintain_order=True).head(MAX_EXPORTED_MASKS)
    meaning = "The criteria by which it leads its size."
    winner = Column("best_of_size", "Best of its size by", meaning=meaning)
    return Table(
        f"The {best.height:,} best masks by BIC",
        abbreviate_masks(best, study.result, "mask"),
        [_MASK, *_list_score_columns(study.result), winner],
        "masks",
        words.describe_letters(study.result.question),
    )


def build_rules_table(study: Study) -> Table:
    question = study.result.question
    inputs = [
        Column(name, words.format_mask([name], question), meaning=_describe_input(name))
        for name in study.result.rule_mask
    ]
    plural = words.CLUSTERS[question.cluster][1]
    columns = [
        *inputs,
        Column("rows", "Utility-years", "count", meaning="The filings in the cell."),
        Column("entities", plural.title(), "count", meaning=f"The {plural} that they are from."),
        Column("too_few", "Too few", meaning="Whether the cell is too small to read."),
        Column("outcome", question.outcome.short, meaning="The class of the outcome."),
        Column("count", "Count", "count", meaning="The cell's filings with that class."),
        Column("probability", "Share", "percent1", meaning="Their share of the cell."),
    ]
    return Table("The rule table", load_rule_frame(study, "rules"), columns, "rules")


def _describe_input(name: str) -> str:
    variable, _, lag = name.partition("@")
    return f"The class of {variable} {words.format_lag(int(lag)).replace('later', 'before')}."


def build_excess_risk_table(study: Study) -> Table:
    added, unit = "The MSE that it adds to the BIC mask's,", _describe_error_scale(study.result)[1]
    smallest_set = "In the smallest training set."
    columns = [
        _MASK,
        Column("lambda", "Training rows a cell", "1f", meaning=smallest_set, unit="rows"),
        Column("applies", "Theorem applies", meaning="Whether there is at least one row a cell."),
        Column("predicted", "Predicted", "4f", "Added MSE", "", f"{added} by Theorem 2.", unit),
        Column("observed", "Observed", "4f", "Added MSE", "", f"{added} on years not seen.", unit),
    ]
    rows = abbreviate_masks(study.table("excess_risk"), study.result, "mask")
    note = "The theorem needs at least one training row a cell."
    return Table("What needless inputs cost", rows, columns, "excess-risk", note)


def build_factors_table(study: Study) -> Table:
    def build_column(name: str, label: str, meaning: str, group: str = "") -> Column:
        return Column(name, label, "4f", group, meaning=meaning, unit="nats")

    noise, residual = "From noise, 95% range", "What neither noise nor one member gives."
    columns = [
        Column("factor", "Input or pair", meaning="Each a variable's letter and a lag in years."),
        build_column("information", "Information, nats", "The fall in entropy that it gives."),
        build_column("low", "From", "The low end of what noise in its place gives.", noise),
        build_column("high", "To", "The high end of what noise in its place gives.", noise),
        build_column("successive_drop", "Successive drop", residual),
        Column("confirmed", "Beats noise", meaning="Whether it lies above the range of noise."),
        Column("major", "Major", meaning="Whether it is a major factor."),
    ]
    rows = abbreviate_masks(study.table("major_factors"), study.result, "factor")
    return Table("Major factors", rows, columns, "major-factors")


def build_unmatched_table(study: Study) -> Table:
    keys = {"utility_id": "Utility", "state": "State", "county": "County", "year": "Year"}
    columns = [
        Column("file", "File", meaning="The user's file."),
        *(Column(key, label, meaning="As the file gives it.") for key, label in keys.items()),
        Column("unknown", "No filing has its", meaning="Empty if only the combination is unknown."),
    ]
    title = "Rows of the study's files that match no filing"
    return Table(title, study.table("unmatched_rows"), columns, "unmatched-rows")


def list_funnel_steps(result: Result) -> list[dict[str, str | int]]:
    """The filing count after each filter, then the count that each analysis uses."""
    question, steps = result.question, []
    for step in result.funnel:
        variable = question.variables.get(step.variable, question.outcome)
        text = {
            "filing": "Utility-years in the states and DC",
            "group": "In the chosen group, and not left out",
            "outcome": f"With {variable.short} for the year",
            "lags": "With a filing in each lagged year",
            "input": f"With {variable.short} at each of its lags",
        }[step.needs]
        steps.append((text, step.rows))
    steps.append(("Used for the masks and the tests of association", result.rows))
    if result.within_utility:
        steps.append(("Used for the estimate of the effect", result.within_utility.rows))
    return [{"step": text, "rows": rows} for text, rows in steps]
