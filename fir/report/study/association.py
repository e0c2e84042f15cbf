"""Tables of the association tests and the sweep."""

import polars as pl

from fir.report.study import words
from fir.report.study.study_tables import ESTIMATE_COLUMNS, abbreviate_masks, to_relative_change
from fir.report.table_definition import Column, Table
from fir.study.runs import Study

HOLDS, FAILS, UNTESTED = "\N{BLACK CIRCLE}", "\N{WHITE CIRCLE}", "\N{EN DASH}"

_NULL_LABELS = {null: labels.name for null, labels in words.NULLS.items()}
_HISTORY_CLASSES_COLUMN = Column(
    "history_classes",
    "Classes of the past",
    "count",
    meaning="The number of classes into which the outcome's own past is split.",
)
_MOVABLE_COLUMN = Column(
    "movable", "Rows that can move", "percent", meaning="The share that has a partner to swap with."
)


def _is_rejected(p: pl.Expr, alpha: float) -> pl.Expr:
    """Whether all of a null's p-values are at most `alpha`; null if it has none."""
    return pl.when(p.count() > 0).then((p <= alpha).all())


def get_treatment_tests(study: Study) -> pl.DataFrame:
    """The rows of the table `evidence` that the verdict uses."""
    return study.table("evidence").filter(
        pl.col("null").is_in(study.result.nulls),
        variable=study.result.settings.treatment,
        statistic="largest_drop",
    )


def build_nulls_table(study: Study) -> Table:
    """The treatment's test under each null."""
    result, tests, p = study.result, get_treatment_tests(study), pl.col("p_value")
    rows = tests.group_by("null", maintain_order=True).agg(
        pl.col("movable", "draws").first(),
        pl.col("p_error").max(),
        *(p.filter(pl.col("history_classes") == n).first().alias(f"p{n}") for n in (2, 3)),
        holds=_is_rejected(p, result.settings.alpha),
    )
    columns = [
        Column("label", "Null"),
        Column("holds", "Link holds"),
        Column("p2", "2 classes", "p", "p, with the past in"),
        Column("p3", "3 classes", "p", "p, with the past in"),
        Column("p_error", "Monte Carlo error", "3f"),
        _MOVABLE_COLUMN,
    ]
    note = (
        f"A link holds if both p are {result.settings.alpha:g} or less. "
        "The error is the larger of their two."
    )
    if rows["holds"].has_nulls():
        note += " Where under half of the rows can move, there is no test."
    rows = rows.with_columns(label=pl.col("null").replace(_NULL_LABELS))
    return Table("The nulls", rows, columns, note=note)


def build_evidence_table(study: Study) -> Table:
    rows = abbreviate_masks(study.table("evidence"), study.result, "tested", "given").with_columns(
        pl.col("null").replace(_NULL_LABELS),
        pl.col("statistic").replace({"largest_drop": "the best one", "rule_mask": "together"}),
    )
    error = "The standard error of p."
    columns = [
        Column("null", "Null", meaning="The rule by which the tested inputs are rearranged."),
        Column("tested", "Inputs tested", meaning="Each a variable's letter and a lag in years."),
        Column("statistic", "Taken as", meaning="The best of them alone, or all together."),
        Column("given", "Given", meaning="The inputs that stay in place."),
        _HISTORY_CLASSES_COLUMN,
        Column("entropy_drop", "Entropy drop, bits", "4f", meaning="As observed.", unit="bits"),
        Column("p_value", "p", "p", meaning="The share of rearrangements that do as well."),
        Column("draws", "Draws", "count", meaning="The number of rearrangements."),
        Column("p_error", "Monte Carlo error", "4f", meaning=error, unit="probability"),
        _MOVABLE_COLUMN,
    ]
    note = "There is no p where under half of the rows can move."
    return Table("Tests of association", rows, columns, "evidence", note)


def build_sweep_table(study: Study) -> Table:
    result, rows = study.result, to_relative_change(study.table("sweep"), "event_average")
    names = [words.format_variation(row, result.question) for row in rows.to_dicts()]
    tests = [
        Column(
            f"p_{null}",
            words.NULLS[null].short,
            "p",
            "p under each null",
            meaning=f"The treatment's p under the null: {words.NULLS[null].name.lower()}.",
        )
        for null in result.nulls
    ]
    event = "Event study"
    columns = [
        Column("name", "Variation", meaning="The outcome, the standard, and other changes."),
        Column("effect", "Verdict", meaning="What the verdict's rule gives."),
        *ESTIMATE_COLUMNS,
        Column("event_average", "Average", "change1", event, meaning="The change after adoption."),
        Column("pretrend_p", "Pre-trend p", "p", event, meaning="The test for a trend before it."),
        _HISTORY_CLASSES_COLUMN,
        *tests,
    ]
    rows = rows.with_columns(
        pl.col("effect").replace(words.EFFECTS), name=pl.Series(names, dtype=pl.String)
    )
    return Table("The study under each variation", rows, columns, "sweep")


def summarize_variations(study: Study) -> pl.DataFrame:
    """A row for each variation. `marks` has a symbol for each null's test result."""
    result = study.result
    rejections = (_is_rejected(pl.col(f"p_{null}"), result.settings.alpha) for null in result.nulls)
    symbols = (r.replace_strict({True: HOLDS, False: FAILS}, default=UNTESTED) for r in rejections)
    variations = build_sweep_table(study).frame.group_by("variation", maintain_order=True)
    return variations.agg(
        pl.col("name", "is_study", "estimate", "low", "high", "effect").first(),
        marks=pl.concat_str(symbol.fill_null(UNTESTED) for symbol in symbols),
    )
