import numpy as np
import polars as pl
import pytest

from fir.panel.effects.adoption import choose_threshold, tabulate_adoptions


@pytest.mark.parametrize(
    ("shares", "adopted", "from_start"),
    [
        ([0, 0.2, 0.6, 0.9, 1], 2015, False),
        ([0, 1, 0, 0, 0], None, False),
        ([1, 0, 0, 1, 1], 2016, False),
        ([0, 1, None, 0, 0], None, False),
        ([0, 1, 1, 0, 1], 2014, False),
        ([0, 0, 0, 0, 1], 2017, False),
        ([None, 1, 1, 1, 1], 2014, True),
        ([0.5] * 5, None, False),
    ],
)
def test_adoption_is_the_first_year_above_that_the_next_does_not_take_back(
    shares, adopted, from_start
):
    frame = pl.DataFrame(
        {"id": [1] * 5 + [2] * 5, "year": [*range(2013, 2018)] * 2, "x": shares + [0] * 5},
        schema_overrides={"x": pl.Float64},
    )
    adopted_rows = tabulate_adoptions(frame.reverse(), "x", entity="id", time="year", threshold=0.5)
    assert adopted_rows.rows() == [(1, adopted, from_start), (2, None, False)]


@pytest.mark.parametrize(
    ("values", "threshold"),
    [([0, 1, 1], 0.5), ([0, 0.1, 0.9], 0.5), ([0, 0, 0, 40], 0), ([3, 5, 90], 5), ([0, 8, 8], 4)],
)
def test_the_threshold_suits_the_kind_of_treatment(values, threshold):
    assert choose_threshold(np.array([*values, np.nan])) == threshold
