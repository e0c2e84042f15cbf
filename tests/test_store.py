"""After any failure, the published warehouse is intact and the next run succeeds."""

import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import duckdb
import pytest

from fir.errors import FirError
from fir.ingest import ingest
from fir.store import connect, publish, upgrade_warehouse
from fir.warehouse import sql_files, transaction
from fir.warehouse.database import get_wal_path
from fir.warehouse.home import Home
from tests.datasets.eia861.sheets import RELIABILITY, make_reliability_row, make_zip, write_workbook
from tests.warehouse.reading import fetch_rows

pytestmark = pytest.mark.slow
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, limits and renames")
INGEST_SCRIPT = """
from fir.errors import FirError
from fir import ingest
from fir.warehouse import transaction, upgrade
{}
try:
    ingest.ingest(sys.argv[1], ingest.Home(sys.argv[2]))
except FirError as error:
    sys.exit(str(error))
"""


def write_source(directory, year):
    cells = [*RELIABILITY, make_reliability_row(1, (100, 1), year=year)]
    return write_workbook(directory / str(year) / f"Reliability_{year}.xlsx", cells).parent


def read_years(home):
    return [year for (year,) in fetch_rows(home, "select year from utility_years")]


def start_python(code, *arguments):
    command = [sys.executable, "-uc", f"import os, sys\n{code}", *arguments]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, text=True, bufsize=1, **pipes)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    directory = tmp_path_factory.mktemp("store")
    ingest(write_source(directory, 2019), Home(directory / "home"))
    return directory / "home"


@pytest.fixture
def home(original, tmp_path):
    return Home(shutil.copytree(original, tmp_path / "it's home"))


@pytest.fixture
def source(tmp_path):
    return write_source(tmp_path, 2020)


def assert_intact_and_recovers(home, source):
    assert read_years(home) == [2019]
    ingest(source, home)
    assert read_years(home) == [2019, 2020]
    assert not list(home.directory.glob("*draft*"))


@posix
@pytest.mark.parametrize(
    "step",
    [
        "upgrade.is_current",
        "ingest.build_models",
        "ingest.write_atomically",
        "transaction.replace_durably",
    ],
)
def test_sigkill(home, source, step):
    run = start_python(
        INGEST_SCRIPT.format(f"{step} = lambda *_: os.kill(os.getpid(), 9)"), source, home.root
    )
    run.communicate()
    assert run.returncode == -signal.SIGKILL
    assert_intact_and_recovers(home, source)


@posix
@pytest.mark.parametrize("free_bytes", [-1000, 1000], ids=["while copying", "while loading"])
def test_a_full_disk(home, source, free_bytes):
    size = home.warehouse.stat().st_size + free_bytes
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))"
    _, error = start_python(INGEST_SCRIPT.format(limit), source, home.root).communicate()
    assert error.startswith("Could not write to")
    assert not list(home.directory.glob("*draft*"))
    assert_intact_and_recovers(home, source)


def test_concurrent_runs_load_each_file_once(home, source, tmp_path):
    sources = [source, source, write_source(tmp_path, 2021)]
    runs = [start_python(INGEST_SCRIPT.format(""), directory, home.root) for directory in sources]
    assert [run.communicate()[1] for run in runs] == ["", "", ""]
    assert read_years(home) == [2019, 2020, 2021]
    assert fetch_rows(home, "select count(*) from raw.workbooks") == [(3,)]


def test_lock_timeout_is_reported_and_blocks_no_reader(home, source, monkeypatch):
    monkeypatch.setattr(transaction, "LOCK_TIMEOUT_SECONDS", 0.05)
    with publish(home), ThreadPoolExecutor() as pool:
        assert read_years(home) == [2019]
        with pytest.raises(FirError, match="Another run is still writing"):
            pool.submit(ingest, source, home).result()


@contextmanager
def open_in_subprocess(home, read_only=False):
    """Another process with the warehouse open. `execute` returns once the statement is done."""
    code = f"import duckdb\ndb = duckdb.connect(sys.argv[1], read_only={read_only})\n"
    with start_python(
        code + "for sql in sys.stdin: db.execute(sql); print()", home.warehouse
    ) as process:

        def execute(sql):
            print(sql, file=process.stdin)
            assert process.stdout.readline()

        process.execute = execute
        execute("select 1")
        yield process


def kill_writer_after_commit(home):
    """Create the table `user_table` so that it exists only in the write-ahead log."""
    with open_in_subprocess(home) as writer:
        writer.execute("create table user_table as select 7")
        writer.kill()
    assert get_wal_path(home.warehouse).exists()


@posix
def test_readers_block_nothing(home, source):
    with (
        open_in_subprocess(home, read_only=True),
        duckdb.connect(home.warehouse, read_only=True) as reader,
    ):
        assert_intact_and_recovers(home, source)
        assert reader.execute("select year from utility_years").fetchall() == [(2019,)]


@posix
def test_a_writer_in_this_process_is_reported_and_keeps_its_lock(home, source):
    with duckdb.connect(home.warehouse) as writer:
        assert read_years(home) == [2019]
        with pytest.raises(FirError, match=rf"this process \({os.getpid()}\)"):
            ingest(source, home)
        no_wait = "from fir.warehouse import database; database.WRITER_TIMEOUT_SECONDS = 0"
        _, error = start_python(INGEST_SCRIPT.format(no_wait), source, home.root).communicate()
        assert f"open for writing in process {os.getpid()}" in error
        writer.execute("create table user_table as select 7")
    assert_intact_and_recovers(home, source)
    assert fetch_rows(home, "from user_table") == [(7,)]


@posix
def test_a_writer_is_waited_for_and_loses_nothing(home, source, caplog):
    caplog.set_level("INFO", "fir")
    with open_in_subprocess(home) as writer, ThreadPoolExecutor() as pool:
        writer.execute("create table user_table as select 7")
        assert fetch_rows(home, "from user_table") == [(7,)]
        ingesting = pool.submit(ingest, source, home)
        while f"Waiting for process {writer.pid}" not in caplog.text:
            assert not ingesting.done()
            time.sleep(0.01)
        writer.execute("insert into user_table values (8)")
        writer.stdin.close()
        ingesting.result()
    assert read_years(home) == [2019, 2020]
    assert fetch_rows(home, "from user_table") == [(7,), (8,)]


@posix
def test_external_write_during_a_run_is_preserved(home):
    with pytest.raises(FirError, match=r"wrote to .* during this run"), publish(home):
        kill_writer_after_commit(home)
    assert fetch_rows(home, "from user_table") == [(7,)]


@posix
@pytest.mark.parametrize("interrupted", [False, True])
def test_wal_of_a_killed_writer_is_merged_and_removed(home, source, interrupted):
    kill_writer_after_commit(home)
    if interrupted:
        kill = "transaction.replace_durably = lambda *_: os.kill(os.getpid(), 9)"
        start_python(INGEST_SCRIPT.format(kill), source, home.root).communicate()
    assert_intact_and_recovers(home, source)
    assert not list(home.directory.glob("*.wal"))
    assert fetch_rows(home, "from user_table") == [(7,)]


@posix
def test_foreign_wal_is_archived_unchanged(home, source):
    kill_writer_after_commit(home)
    wal_content = get_wal_path(home.warehouse).read_bytes()
    with publish(home) as db:
        db.execute("drop table user_table")
    get_wal_path(home.warehouse).write_bytes(wal_content)
    assert_intact_and_recovers(home, source)
    assert [file.read_bytes() for file in home.directory.glob("*.wal")] == [wal_content]
    with duckdb.connect(home.warehouse) as db:
        assert ("user_table",) not in db.execute("show tables").fetchall()


@pytest.mark.parametrize(
    ("name", "content"),
    [("Mergers_2020.xlsx", b"no workbook"), ("x.zip", make_zip({"../Mergers_2020.xlsx": b""}))],
    ids=["workbook", "zip"],
)
def test_one_invalid_file_fails_the_ingest(home, source, name, content):
    (source / name).write_bytes(content)
    with pytest.raises(FirError, match=name):
        ingest(source, home)
    (source / name).unlink()
    assert_intact_and_recovers(home, source)


def test_a_warehouse_from_a_newer_version_is_not_modified(home, source):
    with publish(home) as db:
        db.execute("insert into migrations values (999, '999_future')")
    before = home.warehouse.read_bytes()
    with pytest.raises(FirError, match="format 999, from a newer gridfir"):
        ingest(source, home)
    with pytest.raises(FirError, match="format 999"), publish(home):
        pass
    assert home.warehouse.read_bytes() == before


def test_a_missing_or_damaged_warehouse_raises_fir_error(home, tmp_path):
    with pytest.raises(FirError, match="no warehouse"):
        read_years(Home(tmp_path / "nothing"))
    home.warehouse.write_bytes(b"damaged")
    with pytest.raises(FirError, match="cannot be opened"):
        read_years(home)


def test_readers_cannot_write(home):
    with connect(home) as db, pytest.raises(duckdb.Error, match="read-only"):
        db.execute("delete from utility_years")


def test_an_upgrade_migrates_once_and_rebuilds_the_marts(home, tmp_path, monkeypatch):
    sql = shutil.copytree(sql_files.SQL_DIRECTORY, tmp_path / "sql")
    monkeypatch.setattr(sql_files, "SQL_DIRECTORY", sql)
    (sql / "marts/mergers.sql").unlink()
    (sql / "marts/a_new.sql").write_text("-- New.\nselect year + 1 as year from utility_years")
    assert fetch_rows(home, "from a_new") == [(2020,)]
    assert ("mergers",) not in fetch_rows(home, "show tables")

    migration = sql / "schema/900_later.sql"
    before = home.warehouse.read_bytes()
    migration.write_text("delete from raw.reliability; select error('a faulty migration')")
    with pytest.raises(duckdb.Error, match="faulty"):
        read_years(home)
    assert home.warehouse.read_bytes() == before

    migration.write_text("update raw.reliability set year = year + 1")
    assert read_years(home) == read_years(home) == [2020]
    upgrade_warehouse(home)
    with duckdb.connect(home.warehouse, read_only=True) as db:
        assert db.execute("select max(version) from migrations").fetchall() == [(900,)]
    assert read_years(home) == [2020]


def test_reading_an_older_format_changes_nothing_and_upgrades_once(home, tmp_path, monkeypatch):
    def read_contents():
        return {file: file.is_file() and file.read_bytes() for file in home.root.rglob("*")}

    monkeypatch.setattr(
        sql_files, "SQL_DIRECTORY", shutil.copytree(sql_files.SQL_DIRECTORY, tmp_path / "sql")
    )
    (sql_files.SQL_DIRECTORY / "schema/900_later.sql").write_text(
        "create table random_value as select random()"
    )
    (home.directory / "warehouse.lock").unlink()
    before = read_contents()
    assert fetch_rows(home, "from random_value") == fetch_rows(home, "from random_value")
    assert read_contents() == before

    with duckdb.connect(home.warehouse) as db:
        db.execute("create table user_table as select 7")
    assert fetch_rows(home, "from user_table") == [(7,)]
