"""The investment section: the national estimate in one utility's minutes and dollars."""

from dataclasses import asdict
from functools import partial

import polars as pl

from fir.errors import FirError
from fir.formats import format_money, format_number, format_percent
from fir.indices import SAIFI, format_events
from fir.report.column_format import format_column
from fir.report.shared_columns import IDENTITY_COLUMNS
from fir.report.study import effect_words, words
from fir.report.table_definition import Column, Table
from fir.report.utilities import common
from fir.report.utilities.blocks import Listing, Paragraph, Row, Section
from fir.report.utilities.selection import Selection
from fir.report.utilities.study_text import StudyText
from fir.study.appraisal import appraise_proposal, find_sensitivities
from fir.utility.investment import Appraisal

_INPUTS = ["utility_years", "utility_classes", "results.runs"]
METHOD = [
    "The study's estimate, an average over many utilities, is applied to this one's mean SAIDI and "
    "SAIFI of its last five years, without doubtful filings. Much of an interruption's cost comes "
    "with its first minute, so a shorter outage saves along the slope of the rates, not in "
    "proportion. That slope changes at each surveyed length, and under the shortest it rests on "
    "the rate at 0 minutes, which the notes on the rates may mark as assumed. The cost is paid at "
    "the start, savings come at the end of each year, and the discount rate is real. The interval "
    "is that of the average effect, at the first source's rates: one utility's own effect may lie "
    "outside it.",
    "This speaks of reliability alone. It leaves out other benefits, such as lower operating "
    "costs, and so cannot say whether the investment is worth making as a whole.",
]
_SENSITIVITIES = {
    "lowest_rates": "at the lowest rates it may not pay",
    "highest_rates": "at the highest rates, {fall} would do",
    "major_events": "if outages in major events shortened too, {fall} would do",
    "reading_low": "the study's reading for {reading} allows less than it needs",
    "reading_high": "the study's reading for {reading} allows {fall}",
    "rollout": "its own, less precise, record allows {fall}",
}
_VERDICTS = {
    "yes": "By the study's estimate, reliability alone pays for its {cost}.",
    "no": "By the study's estimate, reliability alone does not pay for its {cost}.",
    "unsettled": "The study does not settle whether reliability alone pays for its {cost}.",
}


def build_investment_section(selection: Selection) -> Section:
    study = StudyText(selection.study.result) if selection.study else None
    savings, appraisal, problem = _load_savings(selection)
    rows = savings.iter_rows(named=True)
    paragraphs = (_build_answer(selection, row, study, appraisal) for row in rows if study)
    explain = partial(_explain_no_answer, selection, problem)
    sources = _INPUTS if selection.proposal else ["results.savings"]
    return Section(
        "investment",
        "Would the investment pay?",
        [common.build_answers(selection, "savings", paragraphs, explain)],
        [_build_savings_table(savings, sources), *_build_break_even_table(selection, appraisal)],
        method=METHOD,
        record=savings,
        exports=partial(_build_exports, selection, savings),
    )


def _load_savings(selection: Selection) -> tuple[pl.DataFrame, Appraisal | None, str]:
    """Return the savings, the appraisal of the proposal if any, and the reason if it failed."""
    stored, study, proposal = selection.read_result("savings"), selection.study, selection.proposal
    if not (study and proposal):
        return stored, None, ""
    rates = selection.rates  # outside the try block: an invalid file is an error
    try:
        appraisal = appraise_proposal(study, *selection.unit, proposal, rates)
    except FirError as error:
        return stored.clear(), None, str(error)
    if appraisal is None:
        return stored, None, "The study has no estimate to apply."
    if stored.is_empty() and selection.has_result("savings"):
        group = words.describe_group(study.result)
        return stored, None, f"The study is of {group}, and it is not among them."
    return pl.DataFrame([{"key": selection.keys[0], **asdict(appraisal)}]), appraisal, ""


def _explain_no_answer(selection: Selection, problem: str, filing: Row) -> str:
    if filing["last_year"] < selection.records.year:
        return "It no longer files, so it has no outages to come that can be priced."
    return problem or "Its last five years lack the figures that the study's estimate applies to."


def _build_answer(
    selection: Selection, row: Row, study: StudyText, appraisal: Appraisal | None
) -> Paragraph:
    low, high = row["present_value_low"], row["present_value_high"]
    if row["share_to"] <= row["share_from"]:
        return Paragraph(row["key"], "There is no change left to value.", "No answer.")
    change = study.describe_change(row["made"], row["share_from"], row["share_to"])
    verb, noun = ("saves", "saving") if row["minutes"] >= 0 else ("adds", "loss")
    events = format_events(row["outcome"].partition("_")[2])
    sentences = [
        f"At the study's estimate, {change} {verb} {format_number(abs(row['minutes']), 1)} minutes "
        f"of SAIDI {events}, a {noun} of {format_money(abs(row['usd']))} a year.",
        f"The {study.level} interval runs from {_format_bound(row, '_low')} to "
        f"{_format_bound(row, '_high')}.",
        f"Over {row['life']} years at {_format_rate(row)} that is worth "
        f"{format_money(row['present_value'])} ({format_money(low)} to {format_money(high)}), in "
        f"{row['dollar_year']} dollars.",
    ]
    if appraisal and appraisal.cost:
        lead = _VERDICTS[row["pays"]].format(cost=f"cost of {format_money(appraisal.cost)}")
        sentences.append(_describe_break_even(row))
        if caveats := _describe_sensitivities(selection, study, appraisal):
            lead = f"{lead[:-1]}, though that is open to doubt."
            sentences.append(f"Yet {'; '.join(caveats)}.")
    elif high <= 0:
        lead = "On reliability alone, the evidence shows a loss."
    elif low > 0:
        lead = f"On reliability alone, it pays if it costs under {format_money(low)}."
    else:
        lead = f"On reliability alone, it may be worth nothing, and at best {format_money(high)}."
    if row["beyond_surveys"]:
        sentences.append("Its outages are of a length beyond the surveys.")
    if study.caution:
        sentences.append(study.caution)
    return Paragraph(row["key"], " ".join(sentences), lead)


def _format_bound(row: Row, suffix: str) -> str:
    minutes, usd = row[f"minutes{suffix}"], row[f"usd{suffix}"]
    kind = "saved" if minutes >= 0 else "lost"
    return f"{format_number(abs(minutes), 1)} minutes and {format_money(abs(usd))} {kind}"


def _format_rate(row: Row) -> str:
    return f"{100 * row['discount_rate']:g}%"


def _describe_break_even(row: Row) -> str:
    largest = row["largest_fall"]
    allowed = f"at most {format_percent(largest, 1)}" if largest > 0 else "no fall"
    if row["outcome"].startswith(SAIFI.name):
        allowed = f"{allowed} in their number, and says nothing of their length"
    if row["break_even"] is None:
        return f"Not even outages of no length would break even; the study allows {allowed}."
    return (
        f"To break even, outages would have to be {format_percent(row['break_even'], 1)} shorter; "
        f"the study allows {allowed}."
    )


def _describe_sensitivities(
    selection: Selection, study: StudyText, appraisal: Appraisal
) -> list[str]:
    lows = selection.read_result("rollouts").filter(outcome=study.outcome)["low"]
    sensitivities = find_sensitivities(appraisal, study.result, next(iter(lows), None))
    return [
        _SENSITIVITIES[kind].format(
            fall=format_percent(fall, int(kind != "rollout")),
            reading=effect_words.READINGS.get(reading),
        )
        for kind, fall, reading in sensitivities
    ]


def _build_savings_table(savings: pl.DataFrame, sources: list[str]) -> Listing:
    baseline = format_column(savings["saidi_minutes"], "1f")
    lines = [
        ("minutes", "1f", pl.format("Minutes saved a year, of {}", baseline)),
        ("usd", "dollars", pl.lit("Dollars saved a year")),
        ("present_value", "dollars", pl.format("Present value over {} years", "life")),
    ]
    rows = pl.concat(
        savings.select("key", label=label).with_columns(
            format_column(savings[name + suffix].round_sig_figs(3), kind).alias(f"value{suffix}")
            for suffix in ("", "_low", "_high")
        )
        for name, kind, label in lines
    )
    columns = [
        Column("label", "Saving"),
        Column("value", "Estimate", "id"),
        *common.build_interval_columns("id", "Interval", "value_"),
    ]
    table = Table("What the study's estimate is worth at this utility", rows, columns)
    return Listing(table, sources, in_terminal=True)


def _build_break_even_table(selection: Selection, appraisal: Appraisal | None) -> list[Listing]:
    """The table of each step from the inputs to the verdict, if the proposal has a cost."""
    if not (appraisal and appraisal.cost):
        return []
    row = asdict(appraisal)

    def format_fall(name: str) -> str:
        return "no fall would do" if row[name] is None else format_percent(row[name], 1)

    format_usd = partial(format_number, prefix="$")

    span, first_percent = common.format_years(row), appraisal.usd_per_percent
    lines = {
        f"Mean SAIDI of {span}, minutes": format_number(row["saidi_minutes"], 2),
        f"Mean SAIFI of {span}": format_number(row["saifi"], 4),
        "Their ratio, the length of an outage in minutes": format_number(row["caidi_minutes"], 2),
        "Dollars a year from the first 1% by which outages shorten": format_usd(first_percent),
        f"Present value of $1 a year for {row['life']} years at {_format_rate(row)}": (
            format_number(row["annuity"], 4)
        ),
        "Present value at the study's estimate": format_usd(appraisal.present_value),
        "Cost": format_usd(appraisal.cost),
        "Net present value": format_usd(appraisal.net_present_value),
        "Dollars a year that break even": format_usd(appraisal.break_even_usd),
        "Fall in outage length that breaks even": format_fall("break_even"),
        "The same at each class's highest rates": format_fall("break_even_low"),
        "The same at each class's lowest rates": format_fall("break_even_high"),
        "The same if outages in major events shortened too": format_fall("break_even_all"),
        "Fall at the study's estimate": format_percent(row["expected_fall"], 1),
        "Largest fall within its interval": format_percent(row["largest_fall"], 1),
    }
    rows = [(selection.keys[0], *line) for line in lines.items()]
    frame = pl.DataFrame(rows, ["key", "label", "value"], orient="row")
    columns = [Column("label", "Step"), Column("value", "Value", "id")]
    table = Table("What it would take to break even", frame, columns)
    return [Listing(table, _INPUTS, in_terminal=True)]


def _build_exports(selection: Selection, savings: pl.DataFrame) -> list[Table]:
    dollars = f"{savings.select(pl.first('dollar_year')).item()} dollars"
    bounds = {"": ("Estimate", "at the study's estimate"), "_low": ("Low", "at its worst end")}
    bounds["_high"] = ("High", "at its best end")
    outcome = "The index, without major events (_no_med) or with them (_all). It sets the unit."
    columns = [
        *IDENTITY_COLUMNS,
        Column("outcome", "Index", meaning=outcome),
        Column("made", "Made", meaning="Whether this values a roll-out made, or the rest of one."),
        Column("share_from", "From", "percent", meaning="The treatment's share before."),
        Column("share_to", "To", "percent", meaning="The treatment's share after."),
        *(
            Column(name + suffix, label, kind, measure, meaning=f"{measure} {phrase}.", unit=unit)
            for name, measure, kind, unit in [
                ("minutes", "SAIDI saved", "1f", "minutes a year"),
                ("usd", "Dollars saved", "dollars", f"{dollars} a year"),
                ("present_value", "Present value", "dollars", dollars),
            ]
            for suffix, (label, phrase) in bounds.items()
        ),
        Column("life", "Life", "count", meaning="The years of savings.", unit="years"),
        Column("discount_rate", "Discount rate", "percent1", meaning="The real discount rate."),
    ]
    rows = selection.join_names(savings).with_columns(pl.col(pl.Float64).round_sig_figs(3))
    title = "What the study's estimate is worth at each utility"
    return [Table(title, rows, columns, "savings", is_study_table=True)]
