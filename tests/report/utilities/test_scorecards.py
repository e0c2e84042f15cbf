"""Every utility's answers agree with its numbers."""

import re

import polars as pl
import pytest

from fir.report.report_builder import build_report
from fir.report.utilities import packs, scorecard_pages
from fir.report.utilities.blocks import Text
from fir.report.utilities.lookup import open_directory, open_selection
from fir.report.utilities.scorecards import build_scorecard
from fir.report.utilities.sections.investment_section import build_investment_section
from fir.report.utilities.selection import Selection
from fir.study.runs import find_main_study
from fir.utility.proposal import Proposal


@pytest.fixture(scope="module", params=["studied_demo", "studied_real"])
def sections(request):
    home = request.getfixturevalue(request.param)
    with open_directory(home) as directory:
        keys = directory.latest_filings["key"].to_list()
        scorecard_sections = build_scorecard(
            Selection(directory, find_main_study(home), keys, in_report=keys)
        )
    return keys, {section.name: section for section in scorecard_sections}


def get_answers(sections, name):
    return sections[1][name].answer[0].frame


def test_every_utility_has_one_well_formed_answer_per_question(sections):
    keys, by_name = sections
    for name in ("rollout", "benchmark", "cost", "investment", "target"):
        assert sorted(get_answers(sections, name)["key"]) == sorted(keys)
    texts = pl.concat(
        block.frame.select(answer=pl.format("{} {}", "lead", "text"))
        for section in by_name.values()
        for block in section.answer
        if isinstance(block, Text)
    )["answer"]
    defects = (
        r"\b(None|nan|inf|null)\b|[{}]|  |\.\.| \u2013[ .,%]|\bof 1\b[^,.]|(?i:see (foot)?note)"
    )
    assert texts.filter(texts.str.contains(defects)).head().to_list() == []


def test_rollout_answer_follows_its_interval(sections):
    gaps = sections[1]["rollout"].lists["gaps"].filter(outcome="caidi_no_med")
    rows = gaps.join(get_answers(sections, "rollout"), on="key")
    lead = rows["lead"].str
    assert lead.contains("higher").equals(rows["low"] > 0, check_names=False)
    assert lead.contains("lower").equals(rows["high"] < 0, check_names=False)
    assert 0 < lead.contains("does not settle").sum() < rows.height


def test_benchmark_answer_follows_its_interval(sections):
    indices = sections[1]["benchmark"].lists["indices"].filter(outcome="saidi_no_med")
    rows = indices.drop_nulls("actual").join(get_answers(sections, "benchmark"), on="key")
    phrases = rows["lead"].str.extract(r"it was (\w+)")
    assert (phrases == "worse").equals(rows["actual"] > rows["high"], check_names=False)
    assert (phrases == "better").equals(rows["actual"] < rows["low"], check_names=False)
    assert set(phrases) == {"worse", "better", "within"}


def test_inactive_filers_get_no_target(sections):
    inactive = sections[1]["identity"].record.filter(~pl.col("still_files"))
    phrases = get_answers(sections, "target").join(inactive, on="key", how="semi")["text"]
    assert set(phrases) == {"It no longer files, so it gets no forecast."}


def test_the_verdict_on_a_cost_follows_the_interval(studied_demo):
    savings_rows = (
        find_main_study(studied_demo).table("savings").filter(pl.col("present_value_low") > 0)
    )
    row = savings_rows.row(0, named=True)
    low, high = row["present_value_low"], row["present_value_high"]
    verdicts = {0.99 * low: "alone pays", (low + high) / 2: "not settle", 1.01 * high: "not pay"}
    for cost, verdict in verdicts.items():
        key = f"{row['utility_id']}-{row['state']}"
        with open_selection(studied_demo, key, proposal=Proposal(cost)) as selection:
            lead = build_investment_section(selection).answer[0].frame["lead"].item()
        assert re.search(f"{verdict}.* cost of", lead)
        # This close to a bound of the interval, other rates reverse the verdict.
        assert ("open to doubt" in lead) == (verdict != "not settle")


def test_report_is_independent_of_batch_size(small_home, copy_home, monkeypatch):
    monkeypatch.setattr(packs, "PACK_SIZE", 10)
    sites = []
    for batch in (10, 1000):
        monkeypatch.setattr(scorecard_pages, "BATCH_SIZE", batch)
        sites.append(build_report(copy_home(small_home)).parent)
    for name in ("utility.html", "exports/peers.csv", "scorecards/0.js", "scorecards/2.js"):
        assert (sites[0] / name).read_bytes() == (sites[1] / name).read_bytes(), name
