"""Open homes that the released commits made, by running their code from git's history."""

import html
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import duckdb
import pytest

from fir.report.report_builder import build_report
from fir.store import connect, publish
from fir.study.analyze import analyze
from fir.study.group_comparison import GroupComparison
from fir.study.level_comparison import compare_groups
from fir.study.runs import choose_refresh_settings, load_study
from fir.study.settings import StudySettings
from fir.warehouse.home import Home

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


class OldHome(NamedTuple):
    """A migrated home, with what it held before the migration."""

    home: Home
    row_counts: dict[str, int]
    summaries: dict[str, dict]  # by run id, oldest first


def count_rows(db):
    tables = db.sql("select schema_name, table_name from duckdb_tables() where not temporary")
    stored = [f"{schema}.{name}" for schema, name in tables.fetchall() if schema == "results"]
    return {name: db.table(name).shape[0] for name in [*stored, "utility_years", "state_years"]}


def build_old_home(commit, script_name, directory):
    archive = subprocess.run(
        ["git", "archive", commit, "fir", "sql"], cwd=ROOT, capture_output=True
    )
    if archive.returncode:
        pytest.skip(f"needs the commit {commit} in git's history")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=directory, check=True)
    environment = os.environ | {"PYTHONPATH": str(directory), "NUMBA_OPT": "0"}
    command = [sys.executable, Path(__file__).with_name(script_name), directory / "home"]
    subprocess.run(command, cwd=directory, env=environment, check=True)
    home = Home(directory / "home")
    with duckdb.connect(home.warehouse, read_only=True) as db:
        runs = db.sql("select run_id, summary from results.runs order by rowid").fetchall()
        row_counts = count_rows(db)
    with publish(home):
        pass
    return OldHome(home, row_counts, {run_id: json.loads(summary) for run_id, summary in runs})


@pytest.fixture(scope="module")
def format_2(tmp_path_factory):
    """The default study, then a side study of cooperatives."""
    return build_old_home("621c8f6", "make_home_format_2.txt", tmp_path_factory.mktemp("format_2"))


@pytest.fixture(scope="module")
def format_7(tmp_path_factory):
    """The default study, then a published study of a user's outcome keyed by state."""
    return build_old_home("1145100", "make_home_format_7.txt", tmp_path_factory.mktemp("format_7"))


@pytest.fixture(params=["format_2", "format_7"])
def old_home(request):
    return request.getfixturevalue(request.param)


def select_like(actual, expected):
    """`actual` without the keys that `expected` lacks, at any depth."""
    if isinstance(expected, dict):
        return {key: select_like(actual[key], value) for key, value in expected.items()}
    if isinstance(expected, list):
        return [select_like(*pair) for pair in zip(actual, expected, strict=True)]
    return actual


def test_no_row_is_lost(old_home):
    with connect(old_home.home) as db:
        assert select_like(count_rows(db), old_home.row_counts) == old_home.row_counts


def test_each_run_keeps_its_verdict_and_reports_the_two_way_method(old_home):
    assert len(old_home.summaries) == 2
    for run_id, stored in old_home.summaries.items():
        result = load_study(old_home.home, run_id).result
        assert result.verdict.effect == stored["verdict"]["effect"]
        assert result.verdict.association == stored["verdict"]["association"]
        assert [step.rows for step in result.funnel] == [step["rows"] for step in stored["funnel"]]
        assert result.method == "two_way"

        site = build_report(old_home.home, run_id).parent
        results = json.loads((site / "results.json").read_text())
        assert (results["run"], results["rows"]) == (run_id, stored["rows"])
        assert (results["masks"], results["inputs"]) == (stored["masks"], stored["inputs"])
        page = html.unescape((site / "study.html").read_text())
        assert results["verdict"]["headline"] in page
        assert results["method"] == "two_way"
        if stored["within_utility"] is None:  # format 2's side study has too few utilities
            assert (results["within_utility"], results["name"]) == (None, "cooperative")
            continue
        for key in ("estimate", "low", "high", "rows"):
            assert results["within_utility"][key] == pytest.approx(stored["within_utility"][key])
        assert "This run used a two-way regression" in page


def test_format_2_main_study_is_the_default_despite_a_later_side_study(format_2):
    default_id, side_id = format_2.summaries
    assert load_study(format_2.home).run_id == default_id
    side = load_study(format_2.home, "cooperative")
    assert (side.run_id, side.role, side.result.paper) == (side_id, "side", None)
    assert "history" not in side.result.nulls
    assert side.table("sweep").gather_every(2).select("ami_edges", "subset").rows() == [
        (None, None),
        (None, "under_100k"),
        ([0.2, 0.8], None),
        ([0.2, 0.8], "under_100k"),
    ]


def test_format_2_runs_drop_their_sentences_and_keep_their_comparison(format_2):
    for run_id, stored in format_2.summaries.items():
        study = load_study(format_2.home, run_id)
        assert study.summary.keys() - study.result.model_dump().keys() == {"forecast"}
        assert stored["verdict"]["headline"] not in json.dumps(study.summary)
        _, subgroup = compare_groups(study, GroupComparison(history="high", revenue="low"))
        assert subgroup.table.to_dicts() == stored["counterfactual"]["classes"]


def test_format_2_reports_keep_the_published_claim_and_the_group(format_2):
    default_id, side_id = format_2.summaries
    site = build_report(format_2.home).parent
    results = json.loads((site / "results.json").read_text())
    assert results["run"] == default_id
    actual, expected = (
        [claim["ours"] for claim in run["published_claim"]]
        for run in (results, format_2.summaries[default_id])
    )
    assert actual == expected != []
    assert results["verdict"]["headline"] in (site / "index.html").read_text()
    side_page = build_report(format_2.home, side_id).with_name("study.html").read_text()
    assert "Among cooperative utilities" in side_page


def test_format_7_runs_keep_every_stored_value(format_7):
    for run_id, stored in format_7.summaries.items():
        result = load_study(format_7.home, run_id).result.model_dump(mode="json")
        assert select_like(result, stored) == stored | {"format": result["format"]}


def test_format_7_published_study_is_refreshed_with_the_default_method(format_7, tmp_path):
    home = Home(shutil.copytree(format_7.home.root, tmp_path / "home", symlinks=True))
    _, published_id = format_7.summaries
    published = load_study(home)
    assert (published.run_id, published.role) == (published_id, "published")
    question = published.result.question
    assert (question.outcome.level, question.cluster) == ("state", "state")

    settings, role = choose_refresh_settings(home, StudySettings())
    assert (role, settings.outcome) == ("published", "complaints")
    assert settings.effect_method == StudySettings().effect_method != "two_way"
    refreshed = load_study(home, analyze(home, settings, role))
    assert (refreshed.name, refreshed.is_main) == ("complaints", True)
    assert refreshed.result.method == settings.effect_method
    assert refreshed.result.inputs == published.result.inputs
    assert refreshed.result.question.cluster == "state"
