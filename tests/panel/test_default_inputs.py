import polars as pl

import fir

KEYS = {"entity": "unit", "time": "year"}


def test_entity_label_is_excluded_and_a_time_invariant_input_has_one_lag(make_panel):
    renamed = pl.when((pl.col("unit") == 3) & (pl.col("year") > 2005)).then(pl.lit("New"))
    frame = make_panel().with_columns(
        name=renamed.otherwise(pl.format("Shop {}", "unit")),
        code=pl.col("unit") * 7 + 100,
        region=(pl.col("unit") % 4).cast(str),
    )
    design = fir.prepare(frame, "y", lags=2, **KEYS)
    assert design.candidates == ["y@1", "y@2", "x@1", "x@2", "z@1", "z@2", "region@1"]
    assert design.notes[0] == "name is not an input: it is another label of the entity."


def test_rows_without_an_output_are_ignored(make_panel):
    frame = make_panel()
    blank = frame.with_columns(pl.col("unit") + 100, y=None, x=None, z=None)
    padded = pl.concat(
        [frame, blank, blank.with_columns(pl.col("unit") + 100)], how="vertical_relaxed"
    )
    assert fir.prepare(padded, "y", **KEYS).candidates == fir.prepare(frame, "y", **KEYS).candidates
