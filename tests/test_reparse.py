"""An upgrade re-parses the originals and downloads in a home."""

import shutil

import duckdb
import polars as pl
import pytest

from fir.datasets.eia861.demo import write_workbooks
from fir.datasets.eia861.parser import parse_workbook
from fir.eia861.simulate import simulate
from fir.ingest import ingest
from fir.io import http_cache
from fir.store import upgrade_warehouse
from fir.warehouse.home import Home
from fir.warehouse.sql_files import load_queries
from tests.datasets.eia861.sheets import find_workbooks, make_zip
from tests.warehouse.reading import fetch_rows

COUNTS_QUERY = """select count(*), count(momentary_cutoff), count(residential_share),
    count(counties) from utility_years"""
MISSING_QUERY = "select list(kind order by kind) from missing_workbooks"


@pytest.fixture
def home(tmp_path):
    """A home of format 2: three kinds of workbook, with the columns of that format."""
    write_workbooks(simulate(utilities=12).filter(year=2019), tmp_path / "source", banner=False)
    home = Home(tmp_path / "home")
    home.directory.mkdir()
    kinds = {"Reliability": "reliability", "Advanced_Meters": "meters", "Sales_Ult_Cust": "sales"}
    with duckdb.connect(home.warehouse, config={"storage_compatibility_version": "v1.4.0"}) as db:
        for version, migration in enumerate(load_queries("schema")[:2], 1):
            db.execute(migration.text)
            db.execute("insert into migrations values (?, ?)", [version, migration.name])
        db.execute("create table counties as select 'user' as author")
        for file_id, (kind, table) in enumerate(kinds.items(), 1):
            [workbook] = find_workbooks(tmp_path / f"source/2019/{kind}_2019.xlsx")
            parsed = parse_workbook(workbook)
            frame = parsed.tables[table].with_columns(workbook_id=file_id)
            frame = frame.select(pl.col(set(frame.columns) & set(db.table(f"raw.{table}").columns)))
            db.register("frame", frame.to_arrow())
            db.execute(f"insert into raw.{table} by name from frame")
            db.execute(
                "insert into raw.workbooks values "
                "(?, ?, 2019, 'final', ?, ?, ?, false, ?, now(), null)",
                [
                    file_id,
                    kind,
                    workbook.name,
                    f"http://site/f.zip!{workbook.name}",
                    workbook.sha256,
                    99,
                ],
            )
            (home.originals / workbook.sha256[:16]).mkdir(parents=True)
            (home.originals / workbook.sha256[:16] / workbook.name).write_bytes(workbook.content)
    return home


def test_upgrade_adds_columns_from_originals_and_kinds_from_downloads(home, tmp_path, monkeypatch):
    members = {file.name: file.read_bytes() for file in tmp_path.glob("source/*/*")}
    (tmp_path / "cached.zip").write_bytes(make_zip(members))
    monkeypatch.setattr(
        http_cache, "list_cached_files", lambda _: {"entry": tmp_path / "cached.zip"}
    )
    upgrade_warehouse(home)
    [(filings, *non_null_counts)] = fetch_rows(home, COUNTS_QUERY)
    assert non_null_counts == [filings] * 3 != [0] * 3
    assert fetch_rows(home, MISSING_QUERY) == [(None,)]
    assert fetch_rows(home, "from my_counties") == [("user",)]
    assert fetch_rows(home, "from workbooks where origin not like 'http://site/f.zip!%'") == []
    assert ingest(tmp_path / "source", home).loaded == []


def test_upgrade_without_originals_lists_the_missing_workbooks(home, tmp_path):
    shutil.rmtree(home.originals)
    upgrade_warehouse(home)
    [(filings, _, with_classes, with_counties)] = fetch_rows(home, COUNTS_QUERY)
    assert filings > 0 == with_classes == with_counties
    assert fetch_rows(home, MISSING_QUERY) == [
        (["Distribution_Systems", "Reliability", "Sales_Ult_Cust", "Service_Territory"],)
    ]
    result = ingest(tmp_path / "source", home)
    assert (result.replaced, result.revisions.height) == ([], 0)
    assert fetch_rows(home, COUNTS_QUERY) == [(filings,) * 4]
