"""The target section: next year's forecast, baseline, dead band and miss probabilities."""

from functools import partial

import polars as pl

from fir.formats import format_list, format_percent
from fir.indices import format_measure
from fir.report.shared_columns import IDENTITY_COLUMNS, YEAR
from fir.report.table_definition import Column, Table
from fir.report.utilities import common
from fir.report.utilities.blocks import Listing, Paragraph, Row, Section
from fir.report.utilities.common import INDEX_LABEL, format_index
from fir.report.utilities.selection import Selection
from fir.utility.utility_filings import OUTCOMES

# Each target's label, and the column with its miss probability.
TARGETS = {
    "baseline": ("Baseline", "miss_baseline"),
    "sd_high": ("Baseline + 1 standard deviation", "miss_sd_high"),
    "band_high": ("Top of the dead band", "miss_band"),
    "peer_q1": ("Peers' best quarter", "miss_peer_q1"),
    "peer_median": ("Peers' median", "miss_peer_median"),
    "peer_q3": ("Peers' worst quarter", "miss_peer_q3"),
}
METHOD = [
    "For the forecast, its history is smoothed into a level and a spread, and the 100 most alike "
    "earlier cases among all utilities show where the next year fell. Their median is the "
    "forecast, and the share of them above a target is the chance of a miss. Each index is "
    "forecast by itself.",
    "The baseline is the mean of its last five years, of which it needs three, without doubtful "
    "filings. The dead band is the range in which next year should fall if nothing changes, so "
    "that a penalty or a reward outside it is seldom luck. Peers have the same ownership and size, "
    "and their quartiles are of their own baselines. A target drawn from its own past asks it to "
    "hold its level, whether that level is good or bad.",
]


def build_target_section(selection: Selection) -> Section:
    condition = f"year > {selection.records.year - 1}"
    current = selection.current.filter(pl.col("last_year") == selection.records.year)
    forecasts = selection.read_result("forecasts", condition).join(current, on="key", how="semi")
    keys = ["key", "utility_id", "state", "year", "outcome"]
    forecasts = forecasts[*keys, "forecast", "low", "high"]
    targets = selection.read_result("targets").join(current, on="key", how="semi")
    outlook = forecasts.join(
        targets, on=keys, how="full", coalesce=True, maintain_order="left_right"
    )
    has_no_baseline = pl.col("baseline").is_null()
    ordered = common.format_outcome_rows(outlook).sort(has_no_baseline, maintain_order=True)
    primary = outlook.join(ordered.unique("key", keep="first"), on=["key", "outcome"], how="semi")
    paragraphs = map(_build_answer, primary.iter_rows(named=True))
    explain = partial(_explain_no_answer, selection)
    return Section(
        "target",
        "What is a fair target?",
        [common.build_answers(selection, "forecasts", paragraphs, explain)],
        [_build_forecast_table(outlook), _build_target_table(targets)],
        method=[*METHOD, *_describe_backtest(selection)],
        lists={"indices": outlook},
        exports=partial(_build_exports, selection, outlook),
    )


def _explain_no_answer(selection: Selection, filing: Row) -> str:
    if filing["last_year"] < selection.records.year:
        return "It no longer files, so it gets no forecast."
    return "The study found too few recent figures for a forecast."


def _format_probability(share: float) -> str:
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else format_percent(share)


def _format_percent(probability: pl.Expr) -> pl.Expr:
    """Format as a whole percentage, never as 0 or 100."""
    rounded = (100 * probability).round().cast(pl.Int32).cast(pl.String)
    return rounded.replace({"0": "<1", "100": ">99"})


def _build_answer(row: Row) -> Paragraph:
    outcome, name = row["outcome"], format_measure(row["outcome"])

    def format_value(column: str) -> str:
        return format_index(outcome, row[column], False)

    forecast = row["forecast"] and (
        f"The forecast for {row['year']} is {format_index(outcome, row['forecast'])} "
        f"(80% interval {format_value('low')} to {format_value('high')})."
    )
    if row["baseline"] is None:
        return Paragraph(row["key"], forecast, f"The study gives no baseline for its {name}.")
    baseline = format_index(outcome, row["baseline"])
    lead = (
        f"For {name} in {row['year']}, its own record suggests {baseline}, "
        f"with a dead band of {format_value('band_low')} to {format_value('band_high')}."
    )
    sentences = [
        "With nothing changed, its chance of missing that baseline is "
        f"{_format_probability(row['miss_baseline'])}, and of ending above the band "
        f"{_format_probability(row['miss_band'])}.",
        row["peer_median"]
        and "Its peers' median baseline, which allows nothing for territory, is "
        f"{format_value('peer_median')}; its chance of missing that is "
        f"{_format_probability(row['miss_peer_median'])}.",
        forecast,
    ]
    return Paragraph(row["key"], " ".join(filter(None, sentences)), lead)


def _build_forecast_table(outlook: pl.DataFrame) -> Listing:
    columns = [
        INDEX_LABEL,
        YEAR,
        Column("forecast", "Forecast", "id"),
        *common.build_interval_columns("id", "80% interval"),
        Column("baseline", "Baseline", "id"),
        *common.build_interval_columns("id", "Dead band", "band_"),
    ]
    rows = common.format_outcome_rows(outlook, *(column.name for column in columns[2:]))
    table = Table("Its forecasts, baselines and dead bands", rows, columns)
    terminal_labels = {"index": "Index", "forecast": "Forecast", "baseline": "Baseline"}
    terminal_labels |= {"band_low": "Band from", "band_high": "To"}
    return Listing(table, ["results.forecasts", "results.targets"], terminal_labels)


def _build_target_table(targets: pl.DataFrame) -> Listing:
    rows = common.format_outcome_rows(targets, *TARGETS)
    rows = rows.with_columns(
        pl.format("{} ({}%)", name, _format_percent(pl.col(miss))).alias(name)
        for name, (_, miss) in TARGETS.items()
    )
    columns = [INDEX_LABEL, *(Column(name, label, "id") for name, (label, _) in TARGETS.items())]
    title = "Possible targets, each with the chance of missing it if nothing changes"
    return Listing(Table(title, rows, columns), ["results.targets"])


def _describe_backtest(selection: Selection) -> list[str]:
    outcome = OUTCOMES[0]
    condition = f"outcome = '{outcome}'"
    scores = {row["method"]: row for row in selection.read_result("backtest", condition).to_dicts()}
    sentences = []
    if (score := scores.get("fir")) and {"last_year", "three_year_median"} <= scores.keys():
        naive = format_index(outcome, scores["last_year"]["mae"], False)
        median = format_index(outcome, scores["three_year_median"]["mae"], False)
        sentences.append(
            f"In a backtest on {score['cases']:,} filings, forecasts of {format_measure(outcome)} "
            f"missed by {format_index(outcome, score['mae'])} on average, against "
            f"{naive} for repeating the year before and {median} for the median of three years. "
            f"The interval held {format_percent(score['coverage'])}."
        )
    labels = {miss.removeprefix("miss_"): label.lower() for label, miss in TARGETS.values()}
    misses = [
        f"{format_percent(row['observed'])} for the {labels[row['target']]} (given: "
        f"{format_percent(row['predicted'])})"
        for row in selection.read_result("target_backtest", condition).iter_rows(named=True)
        if row["target"] in ("baseline", "band", "peer_median")
    ]
    if misses:
        sentences.append(f"The share of past targets missed was {format_list(misses)}.")
    return [" ".join(sentences)] if sentences else []


def _build_exports(selection: Selection, outlook: pl.DataFrame) -> list[Table]:
    baseline = "the mean of its last five years. The dead band spans this and the interval."
    figures = [
        Column("forecast", "Forecast", "", meaning="its forecast."),
        Column("low", "Low", "", meaning="the low end of the forecast's 80% interval."),
        Column("high", "High", "", meaning="the high end of the forecast's 80% interval."),
        Column("baseline", "Baseline", "", meaning=baseline),
        Column("peer_median", "Peers' median", "", meaning="the median of its peers' baselines."),
    ]
    rows, columns = common.pivot_outcomes(selection, outlook, "year", figures)
    title = "Forecasts and targets for next year"
    return [Table(title, rows, [*IDENTITY_COLUMNS, YEAR, *columns], "forecasts")]
