"""Compare a run of the paper's question with Section V of Shukla and Nutaro."""

import polars as pl

from fir.formats import format_signed
from fir.report.study import words
from fir.report.table_definition import Column, Table
from fir.study.result import PaperFigures, Result
from fir.study.runs import Study

ClaimRow = tuple[str, str, str, str]

_COLUMNS = [
    Column("quantity", "Quantity", meaning="What is compared."),
    Column("printed", "The paper", meaning="The figure as Shukla and Nutaro print it."),
    Column("ours", "Here", meaning="The same figure in this run."),
    Column("reason", "Why they differ", meaning="What is known of the difference."),
]


def build_claim_table(study: Study) -> Table:
    """No rows unless the run is of real data, with the paper's rows and classes."""
    rows: list[ClaimRow] = []
    if paper := study.result.paper:
        rows += _compare_sample(study.result, paper) + _compare_masks(study, paper)
        rows += _compare_tests(study) + _compare_rules(study)
    frame = pl.DataFrame(rows, {column.name: str for column in _COLUMNS}, orient="row")
    return Table("The published claim, re-tested", frame, _COLUMNS, "published-claim")


def _compare_sample(result: Result, paper: PaperFigures) -> list[ClaimRow]:
    regime = result.regime
    return [
        (
            "Rows",
            "9,132",
            f"{result.rows:,}",
            f"Only {paper.rows_with_three_lags:,} filings here are late enough to have three "
            "lags, and we keep those with every value. The paper does not say how it treats gaps.",
        ),
        (
            "Utilities, counted once in each state",
            "about 1,300",
            f"{result.units:,}",
            f"{paper.units_ever:,} filed at some time; we count those with a complete row.",
        ),
        ("Rows a cell (lambda)", "1.57", f"{regime.lambda_:.2f}", "It follows from the rows."),
        (
            "Empty cells",
            "21%",
            f"{regime.empty_actual:.0%}",
            "The paper's share assumes that rows fall into cells at random, which here gives "
            f"{regime.empty_expected:.0%}. Ours is counted: a variable's lags move together.",
        ),
    ]


def _compare_masks(study: Study, paper: PaperFigures) -> list[ClaimRow]:
    mask, question = list(study.result.rule_mask), study.result.question
    same_size = study.table("masks").filter(size=len(mask)).sort("entropy", maintain_order=True)
    ranked = same_size["mask"].to_list()
    rmse_reason = (
        "The paper calls these R\N{SUPERSCRIPT TWO}. In minutes a few extreme filings make most "
        "of the error, so it turns on which rows are held out; the paper does not say."
    )
    two_lags, all_inputs = paper.two_lags_rmse_minutes, paper.all_inputs_rmse_minutes
    return [
        (
            "Best mask of four inputs by entropy",
            words.format_mask(mask, question),
            words.format_mask(ranked[0], question),
            f"The paper's mask is number {ranked.index(mask) + 1} of {len(ranked)} here. It states "
            "neither a size cap nor its class edges; without a cap, entropy never prefers fewer "
            "inputs.",
        ),
        ("Held-out RMSE of R1 R2, minutes", "102.4", f"{two_lags:.1f}", rmse_reason),
        ("Held-out RMSE of all nine inputs", "183.8", f"{all_inputs:.1f}", rmse_reason),
    ]


def _compare_tests(study: Study) -> list[ClaimRow]:
    laxest, *_, strictest = study.table("evidence").filter(statistic="rule_mask").to_dicts()
    return [
        (
            "A2 A3 given R1 S1, shuffled within years",
            "p = 0.003",
            words.format_p_clause(laxest["p_value"]),
            f"0.003 is the least that the paper's 300 draws can give; we make {laxest['draws']:,}.",
        ),
        (
            "The same, swapping histories within ownership and state",
            "not tested",
            words.format_p_clause(strictest["p_value"]),
            "The paper's shuffle counts each year of a utility as fresh evidence, and ignores "
            "which utilities adopt.",
        ),
    ]


def _compare_rules(study: Study) -> list[ClaimRow]:
    printed = {"poor": "0.410 to 0.389", "good": "0.171 to 0.197"}
    return [
        (
            f"P({row['outcome']}) from low to high AMI, after a year of CAIDI above the median, "
            "on low revenue",
            printed[row["outcome"]],
            f"{row['before']:.3f} to {row['after']:.3f}",
            f"The change here has a 95% interval of {format_signed(100 * row['low'], 1)} to "
            f"{format_signed(100 * row['high'], 1)} points; the paper gives none. "
            "Why the levels differ is not known, as it states no class edges.",
        )
        for row in study.table("counterfactual").drop_nulls().reverse().to_dicts()
        if row["outcome"] in printed
    ]
