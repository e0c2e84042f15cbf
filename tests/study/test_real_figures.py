"""Snapshots of the default study on 2013-2024, and checks of the manual's figures against it.

Those of `test_figures_match_an_independent_implementation` were computed once, outside this
project, with NumPy and the AMI share as filed.
"""

import math
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

from fir.formats import format_p_value
from fir.report.study.published import build_claim_table
from fir.report.study.study_tables import list_funnel_steps
from fir.report.study.words import format_mask
from fir.study.group_comparison import GroupComparison
from fir.study.level_comparison import compare_groups
from fir.study.runs import load_study
from fir.warehouse.home import Home

MANUAL = " ".join((Path(__file__).parents[2] / "docs" / "method.md").read_text().split())


@pytest.fixture(scope="module")
def run(studied_real):
    return load_study(studied_real)


def get_mask_rows(run):
    rows = run.table("masks").to_dicts()
    return {format_mask(row["mask"], run.result.question): row for row in rows}


def get_treatment_evidence(run):
    return run.table("evidence").filter(variable="ami_share", statistic="largest_drop")


def test_figures_match_an_independent_implementation(run):
    result, regime, masks = run.result, run.result.regime, get_mask_rows(run)
    assert (result.rows, result.units, regime.cells, len(masks)) == (6389, 924, 5832, 511)
    assert [regime.lambda_, regime.rho, regime.empty_actual] == approx(
        [1.10, 0.63, 0.91], abs=0.006
    )
    assert "entropy" in masks["R1 R2 R3 A3"]["best_of_size"]
    mask_names = ("R1 R2 R3 S1 S2 S3 A1 A2 A3", "R1 R2 R3 A3", "R1 R2 R3")
    assert [masks[name]["entropy"] for name in mask_names] == approx(
        [1.053, 1.174, 1.186], abs=0.002
    )
    assert [masks[name]["mse"] ** 0.5 for name in mask_names] == approx(
        [0.471, 0.457, 0.457], abs=0.001
    )
    assert not run.table("excess_risk")["applies"][-1]

    groups, (good, _, poor) = result.counterfactual, run.table("counterfactual").to_dicts()
    assert (groups.before.rows, groups.after.rows) == (514, 576)
    figures = [poor[key] for key in ("before", "after", "low", "high")]
    assert figures == approx([0.661, 0.576, -0.17, 0.0], abs=0.01)
    assert [good["before"], good["after"]] == approx([0.060, 0.078], abs=0.01)

    tests = get_treatment_evidence(run)
    assert tests["movable"][:4].to_list() == approx([1, 0.99, 0.98, 0.78], abs=0.006)
    assert tests["p_value"][:3].max() < 0.001
    assert tests["p_value"][3::4].to_list() == approx([0.03, 0.17], abs=0.015)
    claims = {row["printed"]: row for row in build_claim_table(run).frame.to_dicts()}
    assert re.search("6[456] of 126", claims["R1 S1 A2 A3"]["reason"])  # 65th as filed
    assert claims["102.4"]["ours"] == "119.4"
    assert float(claims["not tested"]["ours"].removeprefix("p = ")) == approx(0.4, abs=0.05)


def test_manual_matches_the_run(run):
    result, regime, masks = run.result, run.result.regime, get_mask_rows(run)
    passages = [
        f"{result.rows:,} rows of {result.units} units, or {result.utilities} utilities",
        f"has {regime.cells:,} cells, so lambda, the rows per cell, is {regime.lambda_:.2f}",
        f"noise spans, is {regime.rho:.2f}",
        regime.name.replace("_", ", "),
        f"{regime.empty_actual:.0%} of cells are empty where chance would leave "
        f"{regime.empty_expected:.0%}",
        f"| {result.rows:,} | Only {result.paper.rows_with_three_lags:,} filings",
        f"it is `{result.association}`",
        f"it is `{result.effect}`",
    ]
    for criterion, mask in result.masks.items():
        best = masks[name := format_mask(mask, result.question)]
        passages.append(
            f"| `{criterion}` | {name} | {best['entropy']:.3f} | {math.sqrt(best['mse']):.3f} |"
        )
    for comparison in compare_groups(run, GroupComparison(history="high", revenue="low")):
        row = "| {before:.3f} | {after:.3f} | {change:+.3f} | {low:+.2f} to {high:+.2f} |"
        passages.append(row.format(**comparison.table.row(-1, named=True)))
    for tests in get_treatment_evidence(run).partition_by("null"):
        p2, p3 = map(format_p_value, tests["p_value"])
        passages.append(f"| {tests['movable'][0]:.0%} | {p2} | {p3} |")
    assert [passage for passage in passages if passage not in MANUAL] == []


def test_funnel_ends_with_each_analysis_row_count(run):
    sample_sizes = dict(run.table("samples")["sample"].value_counts().rows())
    *_, complete, for_masks, for_verdict = (step["rows"] for step in list_funnel_steps(run.result))
    assert complete == for_masks == sample_sizes["masks"] < sample_sizes["effect"] == for_verdict


@pytest.mark.slow
def test_single_threaded_subprocess_gives_identical_results(run, tmp_path):
    home = Home(shutil.copytree(run.home.root, tmp_path / "home"))
    script = (
        "import sys; from fir.study.analyze import *; analyze(Home(sys.argv[1]), StudySettings())"
    )
    thread_variables = [
        "NUMBA_NUM_THREADS",
        "POLARS_MAX_THREADS",
        "OPENBLAS_NUM_THREADS",
        "RAYON_NUM_THREADS",
    ]
    environment = os.environ | dict.fromkeys(thread_variables, "1")
    subprocess.run([sys.executable, "-c", script, home.root], env=environment, check=True)
    rerun = load_study(home)
    assert rerun.summary | {"created": run.summary["created"]} == run.summary
    assert rerun.run_id != run.run_id
    for name in ("masks", "forecasts", "major_factors"):
        assert rerun.table(name).equals(run.table(name))
