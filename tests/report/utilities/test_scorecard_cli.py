"""End-to-end tests of `fir utility`."""

import json
import re
import subprocess
import sys

import polars as pl
import pytest

from fir.errors import FirError, format_command_line
from fir.store import connect

SECTIONS = ["identity", "standing", "rollout", "benchmark", "cost", "investment", "target"]


def test_multistate_utility_requires_a_state(run_fir, small_home, tmp_path):
    output = run_fir(small_home, "utility", "Twin", "Rivers", "Gas", "and", "Electric")
    assert all(part in output for part in ("4-MI", "4-OH", "without major events"))
    assert "Ohio" in run_fir(small_home, "utility", "4", "--state", "ohio")
    for flags in ["--json"], ["--page", tmp_path / "page.html"]:
        with pytest.raises(FirError, match="several states") as error:
            run_fir(small_home, "utility", "4", *flags)
        assert "--state" in error.value.render(format_command_line)
    # An interface without a `state` option gets an id that it accepts.
    key = re.search(r"such as (\S+)\.$", error.value.render(lambda reference: None))[1]
    assert json.loads(run_fir(small_home, "utility", key, "--json"))["utility_id"] == 4


def test_terminal_does_not_interpret_markup_in_names(run_fir, small_home):
    assert "[bold red]Marked[/] {{ 7*7 }} Power" in run_fir(small_home, "utility", "3")


def test_missing_filing_and_study_are_reported(run_fir, small_home):
    text = run_fir(small_home, "utility", "5")
    assert "filed no figures for 2015 without major events" in text
    assert text.count("No study is stored yet") == 5
    assert "with major events, it ranked" in run_fir(small_home, "utility", "5", "--events", "all")


def test_chosen_peers_form_a_peer_group(run_fir, small_home, small_panel):
    peers = ["--peers", "1, Twin Rivers Coop, Inc", "--peers", "4"]
    scorecard = json.loads(run_fir(small_home, "utility", "2", *peers, "--json", "--events", "all"))
    filings = small_panel.filter(
        pl.col("utility_id").is_in([1, 2, 4, 5]), year=pl.col("year").max()
    )
    saidi = filings.filter(utility_id=2)["saidi_all"].item()
    ranks = pl.DataFrame(scorecard["peers"]["ranks"], infer_schema_length=None)
    standing = ranks.filter(peer_group="Chosen peers", standard="any", events="all").row(
        0, named=True
    )
    assert standing["saidi_of"] == 5
    assert standing["saidi_rank"] == 1 + (filings["saidi_all"] < saidi - 1e-3).sum()
    assert standing["saidi_median"] == pytest.approx(filings["saidi_all"].median(), abs=1e-3)
    assert "among chosen peers (1st is best). Among" in scorecard["standing"]["answer"]


def test_year_option_selects_that_filing(run_fir, small_home, small_panel):
    scorecard = json.loads(run_fir(small_home, "utility", "2", "--year", 2014, "--json"))
    filings = small_panel.filter(utility_id=2, year=2014)["saidi_all"].item()
    [figures] = (
        f
        for f in scorecard["standing"]["figures"]
        if (f["standard"], f["events"]) == ("any", "all")
    )
    assert (scorecard["year"], figures["saidi"]) == (2014, pytest.approx(filings))
    assert {rank["year"] for rank in scorecard["peers"]["ranks"]} == {2014}
    with pytest.raises(FirError, match="filed for 2013, 2014 and 2015"):
        run_fir(small_home, "utility", "2", "--year", 2012)


def test_page_option_rejects_other_extensions(run_fir, small_home, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(FirError, match=r"\.html"):
        run_fir(small_home, "utility", "2", "--page", notes)
    assert notes.read_text() == "mine"


@pytest.mark.slow
def test_json_matches_stored_results_without_slow_imports(studied_demo):
    with connect(studied_demo) as db:
        stored = db.sql(
            "from results.benchmarks semi join results.rollouts using (utility_id, state) "
            "where outcome = 'saidi_all' order by year desc, utility_id limit 1"
        ).pl()
    utility_id, state, expected = stored["utility_id", "state", "expected"].row(0)
    script = (
        "import sys; from flows.cli import app; app(sys.argv[1:], standalone_mode=False)\n"
        "assert not {'altair', 'numba', 'pandas', 'prefect', 'scipy'} & set(sys.modules)"
    )
    flags = [f"{utility_id}-{state}", "--json", "--cost", "3M", "--home", studied_demo.root]
    command = [sys.executable, "-c", script, "utility", *flags]
    scorecard = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert (scorecard["utility_id"], scorecard["state"], scorecard["simulated"]) == (
        utility_id,
        state,
        True,
    )
    assert all(
        scorecard[name]["answer"] and "No answer" not in scorecard[name]["answer"]
        for name in SECTIONS
    )
    assert expected in [row["expected"] for row in scorecard["benchmark"]["indices"]]
    assert scorecard["investment"]["cost"] == 3e6


def test_real_scorecards(run_fir, studied_real):
    nstar = run_fir(studied_real, "utility", "NSTAR")
    assert all(part in nstar for part in ("2017 Doubtful filing", "Merger", "1,061.4"))
    west_penn = run_fir(studied_real, "utility", "West Penn Power")
    assert "successor is FirstEnergy Pennsylvania" in west_penn
    assert "gets no forecast" in west_penn
    assert "taken over West Penn Power" in run_fir(studied_real, "utility", "66101")
    assert " of 1 " not in run_fir(studied_real, "utility", "LIPA")
    oncor = run_fir(studied_real, "utility", "Oncor", "--standard", "ieee")
    assert "no figures for 2024 without major events, IEEE only. It last did for 2017" in oncor
    assert "5-year change" in (consumers := run_fir(studied_real, "utility", "Consumers Energy MI"))
    assert "\N{MINUS SIGN}34%" not in consumers.partition("What did")[0]
