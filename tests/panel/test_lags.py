import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from fir.panel.lags import build_panel


@given(
    st.sets(st.tuples(st.integers(0, 2), st.sampled_from("ab"), st.integers(2, 9))),
    st.integers(0, 4),
)
def test_lags_cross_neither_entities_nor_gaps(keys, lag):
    rows = [*sorted(keys, reverse=True), (0, "a", 0), (0, "a", 1)]
    panel = build_panel(
        pl.DataFrame(rows, ["id", "state", "t"], orient="row"), ("id", "state"), "t"
    )
    ordered = panel.frame.rows()
    for (unit, state, time), index in zip(ordered, panel.find_lagged_rows(lag), strict=True):
        expected = (unit, state, time - lag)
        assert (ordered[index] if index >= 0 else None) == (expected if expected in rows else None)
