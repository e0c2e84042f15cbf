"""A new dataset is a class, its SQL and one line of registration."""

import hashlib
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import polars as pl
import pytest

from fir.datasets import registry
from fir.datasets.eia861.dataset import Eia861
from fir.datasets.interface import Dataset, NoFilesError
from fir.ingest import ingest
from fir.io.atomic import write_atomically
from fir.io.source_files import FileKind, ParsedFile, SourceFile
from fir.store import upgrade_warehouse
from fir.warehouse import sql_files
from fir.warehouse.checks import GateError
from fir.warehouse.home import Home
from tests.datasets.eia861.sheets import RELIABILITY, make_reliability_row, write_workbook
from tests.warehouse.reading import fetch_rows

SQL_FILES = {
    "schema/900_rainfall.sql": """create table raw.rainfall (
        workbook_id integer, sheet varchar, sheet_row integer,
        year integer, state varchar, mm double
    )""",
    "staging/rain/rainfall.sql": "select year, state, mm from raw.rainfall",
    "marts/state_rainfall.sql": "-- Rainfall by state and year.\nfrom stg_rainfall order by all",
    "checks/rain.sql": "-- Rainfall is not negative.\n-- Failure: Rainfall is negative.\n"
    "select year, state as finding, true as stops from state_rainfall where mm < 0",
}


class Rainfall(Dataset):
    title, source_name, url = "Rainfall", "rain", ""
    file_kinds = (FileKind("Rainfall", raw_tables=["rainfall"], key_columns=["state"]),)
    scale = 1

    def list_files(self, path, skip=()):
        files = []
        for file in [path] if path.is_file() else path.glob("*"):
            if file.match("rain2020*.csv"):
                content = file.read_bytes()
                checksum = hashlib.sha256(content).hexdigest()
                files.append(
                    SourceFile("Rainfall", 2020, "final", file.name, str(file), checksum, content)
                )
        if not files:
            raise NoFilesError(f"{path} has no rainfall file.")
        return files, []

    def download(self, downloader):
        return downloader.fetch_files(["rain2020.csv", "rain2021.csv"]), []

    def parse(self, file):
        frame = pl.read_csv(file.content).with_row_index("sheet_row", 2)
        frame = frame.with_columns(pl.col("mm") * self.scale, year=file.year, sheet=pl.lit("CSV"))
        return ParsedFile(file, {"rainfall": frame}, frame.height, b"simulated" in file.content)

    def simulate(self, output_directory):
        write_atomically(output_directory / "rain2020.csv", b"state,mm\nsimulated,1\n")


@pytest.fixture(autouse=True)
def registration(tmp_path, monkeypatch):
    directory = shutil.copytree(sql_files.SQL_DIRECTORY, tmp_path / "sql")
    for name, text in SQL_FILES.items():
        write_atomically(directory / name, text.encode())
    monkeypatch.setattr(sql_files, "SQL_DIRECTORY", directory)
    names = [*registry.DATASET_CLASSES, f"{__name__}:Rainfall"]
    monkeypatch.setattr(registry, "DATASET_CLASSES", names)


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


def write_rainfall(directory, millimeters):
    write_atomically(directory / "rain2020.csv", f"state,mm\nMI,{millimeters}\n".encode())
    return directory


def test_dataset_is_loaded_revised_and_checked_beside_another(tmp_path, home):
    source = write_rainfall(tmp_path / "source", 800)
    write_workbook(
        source / "Reliability_2020.xlsx", [*RELIABILITY, make_reliability_row(1, (100, 1))]
    )
    ingest(source, home)
    assert fetch_rows(home, "select kind, rows_kept from workbooks") == [
        ("Rainfall", 1),
        ("Reliability", 1),
    ]

    revisions = ingest(write_rainfall(tmp_path / "revised", 900), home).revisions
    assert revisions.select("field", "old_value", "new_value").rows() == [("mm", "800", "900")]
    with pytest.raises(GateError, match="Rainfall is negative"):
        ingest(write_rainfall(tmp_path / "invalid", -1), home)
    assert fetch_rows(home, "from state_rainfall") == [(2020, "MI", 900)]


def test_dataset_is_downloaded_by_its_source_name_and_from_a_mirror(tmp_path, home, monkeypatch):
    handler = partial(SimpleHTTPRequestHandler, directory=write_rainfall(tmp_path / "site", 800))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(Rainfall, "url", url)
        try:
            [file] = ingest("rain", home).loaded
            assert ingest(url, home).loaded == []
        finally:
            server.shutdown()
    assert file.origin == f"{url}/rain2020.csv"


def test_dataset_is_part_of_the_demo(tmp_path, monkeypatch):
    monkeypatch.setattr(Eia861, "simulate", lambda *_: None)
    assert [file.kind for file in ingest("demo", Home(tmp_path, demo=True)).loaded] == ["Rainfall"]


def test_new_parser_version_reparses_the_originals(tmp_path, home, monkeypatch):
    [file] = ingest(write_rainfall(tmp_path / "source", 800), home).loaded
    shutil.rmtree(tmp_path / "source")
    published = home.warehouse.read_bytes()
    monkeypatch.setattr(Rainfall, "scale", 2)
    assert fetch_rows(home, "select mm from state_rainfall") == [(800,)]

    monkeypatch.setattr(Rainfall, "file_kinds", [replace(Rainfall.file_kinds[0], parser_version=2)])
    assert fetch_rows(home, "select mm from state_rainfall") == [(1600,)]
    assert home.warehouse.read_bytes() == published

    upgrade_warehouse(home)
    monkeypatch.setattr(Rainfall, "parse", pytest.fail)
    assert fetch_rows(home, "select mm from state_rainfall") == [(1600,)]
    assert fetch_rows(home, "select workbook_id, partly_read from raw.workbooks") == [
        (file.workbook_id, False)
    ]
    assert fetch_rows(home, "from revisions") == []


def test_reparse_that_fails_a_check_keeps_the_old_rows(tmp_path, home, monkeypatch):
    ingest(write_rainfall(tmp_path / "source", 800), home)
    monkeypatch.setattr(Rainfall, "scale", -1)
    monkeypatch.setattr(Rainfall, "file_kinds", [replace(Rainfall.file_kinds[0], parser_version=2)])
    upgrade_warehouse(home)
    assert fetch_rows(home, "select mm, partly_read from state_rainfall, raw.workbooks") == [
        (800, True)
    ]


@pytest.mark.slow
def test_opening_a_warehouse_imports_no_slow_dependency():
    script = (
        "import sys, fir.store; fir.store.load_catalog(); "
        "assert not {'polars', 'requests', 'fastexcel'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
