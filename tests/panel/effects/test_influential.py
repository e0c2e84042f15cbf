import polars as pl
import pytest

import fir

KEYS = {"entity": "id", "time": "year"}


def set_cells(frame, column, value, entities, year=2015):
    is_cell = pl.col("id").is_in(entities) & (pl.col("year") == year)
    return frame.with_columns(pl.when(is_cell).then(value).otherwise(column).alias(column))


@pytest.mark.parametrize("method", ["dynamic", "two_way"])
@pytest.mark.parametrize("entities", [[7], [7, 50, 91], list(range(0, 300, 25))])
def test_extreme_treatments_are_named_with_the_estimate_without_them(make_panel, method, entities):
    frame = set_cells(make_panel(entities=300, missing=0), "x", -9999, entities)
    effect = fir.effect(frame, "y", "x", **KEYS, method=method)
    assert effect.influential.rows.select("id", "year").rows() == [(i, 2015) for i in entities]
    assert effect.influential.without.low < -0.3 < effect.influential.without.high < -0.2
    assert f"id = {entities[0]}, year = 2015 (x = -9999" in repr(effect)


def test_extreme_outcomes_that_decide_a_mean_are_named(make_panel):
    frame = make_panel(entities=300, missing=0)
    adopters = frame.filter(start=2015)["id"].unique().sort()[:3].to_list()
    effect = fir.effect(
        set_cells(frame, "y", 500, adopters), "y", "x", **KEYS, estimator="least_squares"
    )
    assert effect.estimate > 1
    assert effect.influential.rows.select("id", "y").rows() == [(i, 500) for i in adopters]


def test_one_entity_that_voids_the_interval_is_named(make_panel):
    frame = make_panel(entities=300, missing=0)
    tiny = frame.filter(start=2015)["id"][0]
    frame = frame.with_columns(x=pl.col("x") * pl.when(pl.col("id") == tiny).then(1e4).otherwise(1))
    effect = fir.effect(frame, "y", "x", **KEYS)
    assert not effect.freedom
    assert effect.influential.rows["id"].to_list() == [tiny]
    assert effect.influential.without.high < 0


def test_ordinary_heavy_tails_name_nobody(make_panel):
    effects = [fir.effect(make_panel(seed), "y", "x", **KEYS) for seed in range(40)]
    assert [effect.influential for effect in effects] == [None] * 40


def test_an_extreme_cell_that_disables_a_control_is_named(make_panel):
    frame = make_panel(entities=300, missing=0).with_columns(z=pl.col("z") + 3 * pl.col("x"))
    frame = set_cells(frame.with_columns(pl.col("y") + pl.col("z")), "z", -9999, [7])
    effect = fir.effect(frame, "y", "x", **KEYS, controls="z")
    assert "id = 7, year = 2015 (z = -9999" in effect.notes[0]
    assert effect.influential.without.estimate == pytest.approx(-0.9, abs=0.15)


def test_rows_that_only_widen_the_interval_are_named(make_panel):
    frame = make_panel(entities=300, missing=0)
    first, second = frame.filter(start=2015)["id"].unique().sort()[:2]
    frame = set_cells(set_cells(frame, "y", 500, [first]), "y", -500, [second])
    effect = fir.effect(frame, "y", "x", **KEYS, estimator="least_squares")
    assert effect.influential.rows["id"].to_list() == [first, second]
