import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fir.formats import FORMATS
from fir.report.column_format import format_column

EDGE_CASES = [None, 0.0, -0.0, -0.004, 0.5, 2.5, 0.125, 117.35, 999.95, 999.96, -1234567.891, 1e22]
EDGE_CASES += [float("nan"), float("inf")]


@pytest.mark.parametrize("format", FORMATS)
@given(numbers=st.lists(st.floats(-1e9, 1e9).map(lambda x: round(x, 3)), max_size=20))
def test_column_matches_the_scalar_formatter(format, numbers):
    values = (EDGE_CASES + numbers) * 10
    assert format_column(pl.Series(values), format).to_list() == list(
        map(FORMATS[format].format_value, values)
    )


@pytest.mark.parametrize("format", ["count", "id", "text"])
def test_integer_column_matches_the_scalar_formatter(format):
    values = [None, 0, 2024, -1000, 12345678] * 30
    assert format_column(pl.Series(values), format).to_list() == list(
        map(FORMATS[format].format_value, values)
    )


def test_list_items_are_joined():
    assert format_column(pl.Series([["a", "b"], None]), "text").to_list() == ["a, b", "\N{EN DASH}"]
