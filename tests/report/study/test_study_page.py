"""Check the study page's sentences, titles and symbols against the stored numbers.

Expected values are computed here from the stored result and tables, without `fir.report`.
"""

import html
import json
import math
import re
from dataclasses import replace

import polars as pl
import pytest
from hypothesis import HealthCheck, Phase, assume, example, given, settings
from hypothesis import strategies as st

from fir.errors import FirError
from fir.report.context import Report
from fir.report.report_queries import read_provenance
from fir.report.run_changes import list_run_changes
from fir.report.study import compare, words
from fir.report.study.forecast_section import format_backtest_title
from fir.report.study.study_writer import write_study
from fir.report.study.verdict import describe_verdict
from fir.store import connect
from fir.study import analyze
from fir.study.effect_results import EventYear, judge_effect
from fir.study.runs import load_study
from fir.study.settings import StudySettings
from fir.study.user_files import FileMatch

MINUS = "\N{MINUS SIGN}"
HEADLINE_PHRASES = {
    "benefit": "followed by a fall in",
    "harm": "followed by a rise in",
    "no_large_benefit": "followed by no large fall in",
    "inconclusive": "cannot tell whether",
}
EVENT_PHRASES = {
    "no_med": "without major events",
    "all": "with major events",
    "no_los": "loss of supply",
}
GROUP_PHRASES = {
    "cooperative": "cooperative utilities",
    "under_100k": "under 100,000 customers",
    "region = South, Midwest": "in the South and Midwest",
    "year >= 2015": "from 2015",
    "ieee": "IEEE",
}
SETTINGS = st.fixed_dictionaries(
    {
        "outcome": st.sampled_from(["caidi_no_med", "caidi_all", "saidi_no_los", "saifi_all"]),
        "treatment": st.sampled_from(["ami_share", "auto_recorded", "customers"]),
        "standard": st.sampled_from(["any", "ieee"]),
        "subset": st.sampled_from(["all", "cooperative", "under_100k"]),
        "group": st.sampled_from([[], ["region = South, Midwest"], ["year >= 2015"]]),
        "controls": st.sampled_from([[], ["ownership"]]),
        "leave_out_flagged": st.booleans(),
        "max_lag": st.integers(1, 2),
        "same_year": st.booleans(),
        "effect_lag": st.integers(0, 3),
        "output_classes": st.integers(2, 4),
        "history_classes": st.integers(2, 3),
        "alpha": st.sampled_from([0.05, 0.2]),
        "large_benefit": st.sampled_from([0.05, 0.3]),
    }
)


def format_percent(log_points):
    return f"{100 * math.expm1(log_points):+,.1f}%".replace("-", MINUS).replace("+0.0", "0.0")


def render_study(study, output_directory):
    """The text of the study page, its sweep chart's rows, and results.json."""
    with connect(study.home) as db:
        write_study(Report(output_directory, db, study, None, None))
    page = (output_directory / "study.html").read_text()
    specs = map(json.loads, re.findall(r'application/json">(.*?)</script>', page))
    rows = [row for spec in specs for row in spec["data"]["values"] if "marks" in row]
    text = re.sub(r"(?s)<script.*?</script>|<[^>]+>", " ", page[page.index("<main") :])
    results = json.loads((output_directory / "results.json").read_text())
    return " ".join(html.unescape(text).split()), rows, results


def get_symbol(p_values, alpha):
    available = [p for p in p_values if p is not None]
    return "\N{EN DASH}" if not available else "●" if max(available) <= alpha else "○"


def check_headline(result, headline):
    study_settings = result.settings
    assert [effect for effect, phrase in HEADLINE_PHRASES.items() if phrase in headline] == [
        result.effect
    ]
    index, _, events = study_settings.outcome.partition("_")
    assert index.upper() in headline
    assert [key for key, phrase in EVENT_PHRASES.items() if phrase in headline] == [events]
    limits = {
        study_settings.subset,
        study_settings.standard,
        *study_settings.group,
        "ieee" * (events == "no_los"),
    } & GROUP_PHRASES.keys()
    assert {key for key, phrase in GROUP_PHRASES.items() if phrase in headline} == limits
    assert headline.startswith("Among") == bool(limits)
    assert ("doubtful" in headline) == study_settings.leave_out_flagged
    assert ("smart meters" in headline) == (study_settings.treatment == "ami_share")


def check_effect(result, text):
    within, event, alpha = result.within_utility, result.event_study, result.settings.alpha
    assert ("remains possible" in text) == bool(within)
    if within:
        assert f"changes by {format_percent(within.estimate)}".replace(f"{MINUS}0.0", "0.0") in text
        assert (
            f"{format_percent(within.high)} remains possible ({100 - 100 * alpha:g}% interval)"
            in text
        )
    if "or more does not fit the data" in text:
        assert math.expm1(within.low) > -result.settings.large_benefit
    if "the event study confirms it" in text:
        year = next(year for year in event.years if year.event_year == event.first_year)
        assert year.low * year.high > 0 < year.estimate * within.estimate
    assert ("already on a different path" in text) == bool(event and event.pretrend_p <= alpha)
    if event:
        title = (
            rf"differs by {re.escape(format_percent(event.average))}(, which chance could explain)?"
        )
        assert bool(re.search(title, text)[1]) == (event.low <= 0 <= event.high)


def check_association(study, text, verdict_text):
    result = study.result
    tests = study.table("evidence").filter(
        variable=result.settings.treatment, statistic="largest_drop"
    )
    symbols = "".join(
        get_symbol(tests.filter(null=n)["p_value"], result.settings.alpha) for n in result.nulls
    )
    phrases = re.findall(r"wapped[a-z ]*: (the link holds|the link does not|not tested)", text)
    symbol_by_phrase = {
        "the link holds": "●",
        "the link does not": "○",
        "not tested": "\N{EN DASH}",
    }
    assert "".join(map(symbol_by_phrase.get, phrases)) == symbols[1:]
    test_count = len(symbols) - symbols.count("\N{EN DASH}")
    assert f"holds in {symbols.count('●') or 'none'} of {test_count} test" in text
    assert ("No test finds a firm link" in verdict_text) == ("●" not in symbols)
    assert ("holds even among" in verdict_text) == symbols.endswith("●")
    has_one_ownership = result.settings.subset == "cooperative"
    assert len(symbols) == 4 - has_one_ownership
    return symbols


def check_sweep(study, text, chart_rows, study_symbols):
    result, rows = study.result, study.table("sweep").partition_by("variation")
    if not chart_rows:
        assert study.table("sweep")["estimate"].count() == 0
        return
    for pair, row in zip(rows, chart_rows, strict=True):
        symbols = (get_symbol(pair[f"p_{null}"], result.settings.alpha) for null in result.nulls)
        assert row["marks"] == "".join(symbols)
        assert row["effect"].lower().replace(" ", "_") == pair["effect"][0]
        assert ("IEEE" in row["name"]) == (pair["standard"][0] == "ieee")
        if "this study" in row["name"]:
            assert (row["marks"], pair["effect"][0]) == (study_symbols, result.effect)
    assert sum("this study" in row["name"] for row in chart_rows) == 1
    benefits = sum(pair["effect"][0] == "benefit" for pair in rows)
    assert f"A benefit shows in {benefits or 'none'} of the {len(rows)} variation" in text


def check_rules(study, text):
    result, cases = study.result, study.table("cases")
    assert f"the same {cases['count'].sum():,} utility-years" in text
    entropy = study.table("masks").sort(pl.col("entropy").round(10), "size")["size"][0]
    assert f"Entropy is lowest with {entropy} input" in text
    readable = study.table("rules").filter(outcome="poor", too_few=False)["probability"]
    if len(readable) > 1:
        assert f"runs from {readable.min():.0%} to {readable.max():.0%} between cells" in text
    else:
        assert "too few years to compare" in text
    indices = [i for i, name in enumerate(result.rule_mask) if result.settings.treatment in name]
    labels = study.table("classes").filter(variable=result.settings.treatment)["label"]
    shares = []
    for label in labels[0], labels[-1]:
        group = cases.filter(pl.col("classes").list.get(index) == label for index in indices)
        shares.append(group.filter(outcome="poor")["count"].sum() / max(group["count"].sum(), 1))
    if title := re.search(r"Poor years are ([\d.]+) points (rarer|more common)", text):
        assert float(title[1]) == pytest.approx(100 * abs(shares[1] - shares[0]), abs=0.051)
        assert (title[2] == "rarer") == (shares[1] < shares[0])
        assert re.search(rf"all utilities studied, poor \w+ followed in {shares[0]:.1%}", text)


@pytest.fixture(scope="module")
def home(studied_demo, copy_home):
    return copy_home(studied_demo)


@pytest.mark.slow
@settings(
    max_examples=8, phases=[Phase.explicit, Phase.generate], suppress_health_check=list(HealthCheck)
)
@given(options=SETTINGS)
@example(options={"outcome": "caidi_no_med", "max_lag": 2})
def test_page_text_matches_the_numbers_under_any_settings(home, tmp_path, monkeypatch, options):
    monkeypatch.delitem(analyze.ANALYSES, "Assess each utility", raising=False)
    sweep = {"outcomes": [options["outcome"]], "draws": 99}
    try:
        study = load_study(
            home, analyze.analyze(home, StudySettings(**options, draws=99, sweep=sweep))
        )
    except FirError as error:
        assume("too few to study" not in str(error))
        raise
    text, chart_rows, results = render_study(study, tmp_path)
    result, verdict_text = study.result, results["verdict"]
    assert verdict_text["headline"] in text
    check_headline(result, verdict_text["headline"])
    check_effect(result, text)
    check_sweep(study, text, chart_rows, check_association(study, text, verdict_text["text"]))
    check_rules(study, text)
    assert result.funnel[-1].rows == result.rows
    assert not re.search(r"\b(None|nan|null)\b%|\bnan\b|[,:] [.,]|\.\.", text)
    assert ("smart meters" in text.lower()) == (result.settings.treatment == "ami_share")


INTERVAL_ENDS = st.lists(st.integers(-300, 300).filter(bool), min_size=2, max_size=2, unique=True)


@settings(max_examples=200)
@given(within=INTERVAL_ENDS, event=INTERVAL_ENDS, pretrend_p=st.sampled_from([0.01, 0.05, 0.6]))
def test_verdict_text_matches_any_estimates(result, within, event, pretrend_p):
    (low, high), (first, last) = (sorted(end / 1000 for end in ends) for ends in (within, event))
    estimate = result.within_utility.model_copy(
        update={"estimate": (low + high) / 2, "low": low, "high": high}
    )
    center = (first + last) / 2
    year = EventYear(
        estimate=center, low=first, high=last, event_year=2, adopters=9, implied=center
    )
    years = result.event_study.model_copy(update={"years": (year,), "pretrend_p": pretrend_p})
    changed = {"within_utility": estimate, "event_study": years}
    effect, _ = judge_effect(result.model_copy(update=changed), result.settings, "lower")
    changed["effect"] = effect
    verdict_text = describe_verdict(result.model_copy(update=changed))
    check_headline(result.model_copy(update=changed), verdict_text.headline)
    assert ("by a fall" in verdict_text.headline) == (high < 0 > first + last and pretrend_p > 0.05)
    assert ("by a rise" in verdict_text.headline) == (low > 0 < first + last and pretrend_p > 0.05)
    assert ("confirms it" in verdict_text.reason) == (
        effect in ("benefit", "harm") and first * last > 0
    )
    assert ("different path" in verdict_text.reason) == (pretrend_p <= 0.05)
    assert f"from {format_percent(low)} to {format_percent(high)}" in verdict_text.detail


@pytest.fixture(scope="module")
def result(studied_demo):
    return load_study(studied_demo).result


def test_only_a_study_of_all_utilities_is_nationwide(result):
    real = result.model_copy(update={"simulated": False})
    partial = real.question.model_copy(update={"coverage": 0.3})
    assert words.describe_scope(real) == "Nationwide"
    file = FileMatch(
        name="a.csv", keyed_by=["state"], variables=["x"], rows=1, matched=1, filings=9
    )
    covered = real.model_copy(update={"question": partial, "files": (file,)})
    assert words.describe_scope(covered) == "Among utilities covered by a.csv"


def test_backtest_title_counts_only_significant_differences():
    rows = [(25.0, None, None, None), (30, -5, -6, -4), (26, -1, -2, 0.5), (20, 5, 4, 6)]
    methods = pl.DataFrame(rows, ["mae", "difference", "low", "high"], orient="row")
    assert format_backtest_title(methods).endswith("beats 1 of the 3 simpler ones; it loses to 1")


def build_earlier_run(study):
    """A copy of the run without 2024, with one workbook replaced and an inconclusive verdict."""
    summary = json.loads(json.dumps(study.summary))
    inputs = {name: sha for name, sha in summary["inputs"].items() if "2024" not in name}
    summary |= {"inputs": inputs | {"Reliability_2023.xlsx": "another"}, "effect": "inconclusive"}
    summary["within_utility"]["estimate"] = 0.02
    summary["settings"]["seed"] = 1
    return replace(study, summary=summary)


def test_changes_name_the_data_the_settings_and_the_verdict(studied_demo):
    study = load_study(studied_demo)
    with connect(studied_demo) as db:
        new, replaced, seed, verdict_text = list_run_changes(
            study, build_earlier_run(study), read_provenance(db)
        )
    assert (new, seed) == ("New data: 2024.", "The study's settings changed: seed = 0.")
    assert replaced == "Reliability_2023.xlsx was replaced by another issue."
    assert re.match(
        r"The verdict changed. It was: .*cannot tell.* moved from \+2.0% to", verdict_text
    )


def test_run_comparison_lists_inputs_and_results(studied_demo):
    study = load_study(studied_demo)
    pair = build_earlier_run(study), study
    seed, files = compare.compare_inputs(*pair)
    assert (seed, files[1]) == (("seed", "1", "0"), "Reliability_2023.xlsx")
    results = {label: values for label, *values in compare.compare_results(*pair)}
    assert results["Verdict"] == ["Inconclusive", "Benefit"]
    assert results["Estimate"] == ["+2.0%", format_percent(study.result.within_utility.estimate)]
