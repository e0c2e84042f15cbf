from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from fir.stored_runs import load_run
from fir.utility.benchmark import compute_benchmarks
from fir.utility.utility_filings import OUTCOMES, UNIT

KEYS = [*UNIT, "year", "outcome"]


@pytest.fixture(scope="module")
def tables(demo_filings):
    return compute_benchmarks(demo_filings)


def test_prediction_is_independent_of_the_utilitys_indices(demo_filings, tables):
    utility_id = demo_filings.neighbours["utility_id"].mode().min()
    is_selected = pl.col("utility_id") == utility_id
    scaled_indices = pl.col(OUTCOMES) * pl.when(is_selected).then(pl.col("year") - 2000).otherwise(
        1
    )
    after = compute_benchmarks(
        replace(demo_filings, rows=demo_filings.rows.with_columns(scaled_indices))
    )
    before, after = (
        t["benchmarks"].select(*KEYS, "expected", "low", "high") for t in (tables, after)
    )
    assert before.filter(is_selected).height > 0
    assert before.filter(is_selected).equals(after.filter(is_selected))
    assert not before.filter(~is_selected).equals(after.filter(~is_selected))


def test_contributions_multiply_to_the_expected_value(tables):
    product = tables["contributions"].group_by(KEYS).agg(pl.col("factor").product())
    joined = product.join(tables["benchmarks"], on=KEYS)
    assert joined.height == product.height > 2000
    assert (joined["typical"] * joined["factor"]).to_numpy() == pytest.approx(joined["expected"])


def test_contribution_recovers_a_simulated_condition(demo_filings):
    trees = (pl.col("utility_id").hash(1) % 2).cast(pl.Float64)
    rows = demo_filings.rows.with_columns(pl.col("saidi_all") * 4**trees, trees=trees)
    contributions = compute_benchmarks(replace(demo_filings, rows=rows), ["trees"])["contributions"]
    factors = contributions.filter(condition="trees", outcome="saidi_all")
    untreated, treated = (factors.filter(value=value)["factor"].mean() for value in (0, 1))
    assert 3 < treated / untreated < 5.3


def test_storm_at_neighbors_raises_the_expected_value(demo_filings, tables):
    utility_id, state, year = demo_filings.neighbours.filter(year=2020).row(0)[:3]
    is_neighbor = (pl.col("utility_id") != utility_id) & (pl.col("state") == state)
    storm = pl.when(is_neighbor, year=year).then(20).otherwise(1)
    rows = demo_filings.rows.with_columns(pl.col("saidi_all") * storm)
    baseline, with_storm = (
        t["benchmarks"]
        .filter(utility_id=utility_id, year=year, outcome="saidi_all")
        .row(0, named=True)
        for t in (tables, compute_benchmarks(replace(demo_filings, rows=rows)))
    )
    assert with_storm["neighbours_year"] == "bad"
    assert with_storm["own_ratio"] == baseline["own_ratio"]
    assert with_storm["expected"] > 2 * baseline["expected"]


def test_ranks_follow_actual_over_expected(tables):
    year = tables["benchmarks"].filter(year=2024, outcome="saidi_no_med").drop_nulls("rank")
    order = np.argsort(year["actual"] / year["expected"])
    assert year["rank"][order].to_list() == list(range(1, year["ranked"][0] + 1))


def test_similar_utilities_are_active_filers_of_similar_size(demo_filings, tables):
    last = demo_filings.rows.unique(UNIT, keep="last").select(*UNIT, "customers", "still_files")
    pairs = tables["similar_utilities"].join(last, on=UNIT)
    pairs = pairs.join(last, left_on=["similar_id", "similar_state"], right_on=UNIT)
    assert pairs.height == 10 * last.height
    assert (pairs["still_files_right"] & (pairs["similar_id"] != pairs["utility_id"])).all()
    assert np.corrcoef(np.log(pairs["customers", "customers_right"].to_numpy().T))[0, 1] > 0.8


def test_real_error_is_below_peer_median_with_nominal_coverage(studied_real):
    scores = load_run(studied_real).table("benchmark_scores")
    overall = scores.filter(size="all")
    gain = dict(overall.select("outcome", 1 - pl.col("mae") / pl.col("peers_mae")).rows())
    assert gain["saidi_no_med"] > 0.10
    assert gain["saidi_all"] > 0.12
    assert overall["coverage"].is_between(0.77, 0.83).all()
    assert scores["coverage"].is_between(0.73, 0.87).all()
