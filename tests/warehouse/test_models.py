import duckdb
import pytest

from fir.warehouse.models import find_referenced_tables
from fir.warehouse.sql_files import Query


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-- taken from flags\nselect 'join states' from a /* from b */", {"a"}),
        ('SELECT * FROM A, "b" JOIN main.c USING (k) JOIN raw.d USING (k)', {"a", "b", "c"}),
        ("with states as (from a) from states", {"a"}),
        ("with states as (from states) from states", {"states"}),
        ("from (with b as (from a) from b), b", {"a", "b"}),
        ("select (select 1 from a), extract(year from day) where exists (from b)", {"a", "b"}),
        ("with recursive r as (from a union all from r) from r", {"a"}),
        ("unpivot a on x", {"a"}),
    ],
)
def test_find_referenced_tables(text, expected):
    with duckdb.connect() as db:
        assert find_referenced_tables(db, Query("example", text)) == expected
