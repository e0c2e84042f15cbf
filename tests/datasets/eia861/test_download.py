import hashlib
import socket
import time
from contextlib import closing
from datetime import date
from types import SimpleNamespace

import pytest

from fir import stages
from fir.datasets.downloader import Downloader
from fir.datasets.eia861.download import download_releases
from fir.datasets.eia861.layouts import CORE_KINDS
from fir.errors import FirError, format_command_line
from fir.ingest import ingest
from fir.io import http_cache, source_files
from fir.warehouse.home import Home
from tests.datasets.eia861.mock_site import make_status_responder, serve_site
from tests.datasets.eia861.sheets import RELIABILITY, make_reliability_row, make_zip, write_workbook
from tests.warehouse.reading import fetch_rows

LATEST_PATH, NEXT_PATH = "/zip/f8612023.zip", "/zip/f8612024.zip"


def make_dummy_zip(year, version="first"):
    return make_zip({f"Reliability_{year}.xlsx": version * 100})


def send_web_page(request, _):
    request.respond(200, b"\n<!DOCTYPE html><p>Electricity</p>", {"Content-Type": "text/html"})


def send_truncated(request, body):
    request.respond(200, body[:50], {"Content-Length": len(body)})


def send_zero_filled(request, body):
    request.respond(200, body[:55] + bytes(10) + body[65:])


def send_stalled(request, body):
    send_truncated(request, body)
    request.rfile.read()  # until the client times out


redirect_to_error_page = make_status_responder(302, Location="/sorry")


@pytest.fixture(autouse=True)
def no_retry_delay(monkeypatch):
    monkeypatch.setattr(stages, "RETRY_DELAY_SECONDS", (0, 0, 0))


@pytest.fixture
def site():
    files = {"/archive/zip/f8612022.zip": make_dummy_zip(2022), LATEST_PATH: make_dummy_zip(2023)}
    with serve_site(files) as server:
        yield server


def download(url, directory, loaded=(), progress=None, **options):
    files = [
        SimpleNamespace(kind=kind, year=year, release="final")
        for year in loaded
        for kind in CORE_KINDS
    ]
    with closing(http_cache.HttpCache(url, directory, "EIA-861", progress)) as cache:
        downloader = Downloader(cache, stages.StageRunner(), files, **options)
        entries, notes = download_releases(downloader)
    return [entry.path for entry in entries], notes


def download_years(site, cache, **options):
    site.requested_paths.clear()
    site.served_paths.clear()
    return [path.name.split("-")[0][4:] for path in download(site.url, cache, **options)[0]]


@pytest.mark.parametrize(
    "missing", [make_status_responder(404), send_web_page, redirect_to_error_page]
)
def test_years_are_found_with_each_kind_of_not_found_response(site, tmp_path, missing):
    site.missing = missing
    zips, notes = download(site.url, tmp_path)
    assert [path.read_bytes() for path in zips] == [make_dummy_zip(2022), make_dummy_zip(2023)]
    assert hashlib.sha256(make_dummy_zip(2023)).hexdigest()[:16] in max(zips).name
    assert notes == ["2024 is not published yet."]
    assert site.agent.startswith("gridfir/")


def test_previous_calendar_year_is_found(site, tmp_path):
    year = date.today().year - 1
    site.files[f"/zip/f861{year}.zip"] = make_dummy_zip(year)
    zips, notes = download(site.url, tmp_path)
    assert max(zips).read_bytes() == make_dummy_zip(year)
    assert f"{site.url}/ does not offer 2024." in notes


def test_unchanged_site_causes_no_download_or_archive_request(site, tmp_path):
    download_years(site, tmp_path)
    assert download_years(site, tmp_path) == ["2022", "2023"]
    assert site.served_paths == []
    assert site.requested_paths[:2] == [LATEST_PATH, NEXT_PATH]
    assert not any("archive" in path for path in site.requested_paths)


def test_a_year_moves_to_the_archive_when_the_next_is_published(site, tmp_path):
    download_years(site, tmp_path)
    site.missing = send_web_page
    site.files["/archive" + LATEST_PATH] = site.files.pop(LATEST_PATH)
    site.files["/archive" + NEXT_PATH] = make_dummy_zip(2024)
    site.files["/zip/f8612025.zip"] = make_dummy_zip(2025)
    assert download_years(site, tmp_path) == ["2022", "2023", "2024", "2025"]
    assert len(list(tmp_path.glob("*.zip"))) == 4


def test_reissues_are_fetched_and_the_old_zips_kept(site, tmp_path):
    download_years(site, tmp_path)
    site.files = {path: make_dummy_zip(path[-8:-4], "second") for path in site.files}
    download_years(site, tmp_path)
    assert site.served_paths == [LATEST_PATH]
    download_years(site, tmp_path, reissues=True)
    assert site.served_paths == ["/archive/zip/f8612022.zip"]
    assert len(list(tmp_path.glob("*.zip"))) == 4


def test_an_early_release_is_requested_only_with_the_option(site, tmp_path):
    site.files["/zip/f8612024er.zip"] = make_dummy_zip(2024)
    assert download_years(site, tmp_path) == ["2022", "2023"]
    assert not any("er.zip" in path for path in site.requested_paths)
    assert download_years(site, tmp_path, early_release=True) == ["2022", "2023", "2024er"]


@pytest.mark.parametrize(
    "fault", [send_truncated, send_zero_filled, send_stalled, make_status_responder(500)]
)
def test_a_transient_fault_is_retried(site, tmp_path, monkeypatch, fault):
    monkeypatch.setattr(http_cache, "TIMEOUT_SECONDS", (4, 0.5))
    site.faults[LATEST_PATH] = [fault]
    assert max(download(site.url, tmp_path)[0]).read_bytes() == make_dummy_zip(2023)


def test_retry_after_is_obeyed(site, tmp_path, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    site.faults[LATEST_PATH] = [make_status_responder(429, **{"Retry-After": 7})]
    assert download_years(site, tmp_path) == ["2022", "2023"]
    assert 7 in waits


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (make_status_responder(403), "returned 403"),
        (make_status_responder(429), "returned 429"),
        (make_status_responder(503), "returned 503"),
        (send_truncated, "no complete response"),
        (send_zero_filled, "is corrupt"),
        (send_stalled, "no complete response"),
    ],
)
def test_a_persistent_fault_is_an_error(site, tmp_path, monkeypatch, fault, message):
    download_years(site, tmp_path)
    monkeypatch.setattr(http_cache, "TIMEOUT_SECONDS", (4, 0.3))
    site.files[NEXT_PATH], site.faults[NEXT_PATH] = make_dummy_zip(2024), [fault] * 9
    with pytest.raises(FirError, match=f"Could not download.*{message}"):
        download_years(site, tmp_path)
    assert len(list(tmp_path.glob("*.zip"))) == 2
    site.faults.clear()
    assert download_years(site, tmp_path)[-1] == "2024"


@pytest.mark.parametrize("responder", [send_web_page, redirect_to_error_page])
def test_a_site_that_is_down_is_an_error(site, tmp_path, responder):
    download_years(site, tmp_path)
    site.files, site.missing = {}, responder
    with pytest.raises(FirError, match="may be down"):
        download_years(site, tmp_path)
    with pytest.raises(FirError, match="has no f861"):
        download_years(site, tmp_path / "empty")


def test_a_site_that_goes_down_during_the_download_is_an_error(site, tmp_path):
    site.missing = send_web_page
    site.faults[LATEST_PATH] = [
        lambda request, body: (site.files.clear(), send_web_page(request, body))
    ]
    with pytest.raises(FirError, match="may be down"):
        download_years(site, tmp_path)


def test_a_redirect_to_the_file_is_followed(site, tmp_path):
    site.files["/cdn/f8612024.zip"] = make_dummy_zip(2024)
    site.faults[NEXT_PATH] = [make_status_responder(302, Location="/cdn/f8612024.zip")] * 2
    assert download_years(site, tmp_path)[-1] == "2024"


def test_a_damaged_cache_is_repaired(site, tmp_path):
    old = min(download(site.url, tmp_path)[0])
    old.write_bytes(b"")
    assert download_years(site, tmp_path) == ["2022", "2023"]
    assert old.read_bytes() == make_dummy_zip(2022)


def test_size_limit(site, tmp_path, monkeypatch):
    monkeypatch.setattr(source_files, "MAX_BYTES", 100)
    with pytest.raises(FirError, match="exceeds the size limit"):
        download_years(site, tmp_path)


def test_progress_counts_the_bytes_of_zips_only(site, tmp_path):
    site.missing, calls = send_web_page, []
    download_years(site, tmp_path, progress=lambda *step: calls.append(step))
    sizes = {year: len(make_dummy_zip(year)) for year in (2022, 2023)}
    assert calls == [(f"f861{year}.zip", size, size) for year, size in sizes.items()]


def test_with_no_server_the_error_names_the_other_sources_and_no_password(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(FirError, match="Could not download") as error:
            download(f"http://me:secret@127.0.0.1:{unused.getsockname()[1]}", tmp_path)
    message = error.value.render(format_command_line)
    assert "--source DIR" in message and "--source demo" in message
    assert "secret" not in message


def test_a_reissue_on_the_site_reaches_the_warehouse(site, tmp_path):
    home = Home(tmp_path / "home")
    for saidi in (100, 110):
        file = write_workbook(
            tmp_path / "w.xlsx", [*RELIABILITY, make_reliability_row(1, (saidi, 1), year=2023)]
        )
        site.files = {LATEST_PATH: make_zip({"Reliability_2023.xlsx": file.read_bytes()})}
        revisions = ingest(site.url, home).revisions
    assert revisions.select("old_value", "new_value").rows() == [("100", "110")]
    assert ingest(site.url, home).loaded == []
    assert fetch_rows(home, "select origin from workbooks") == [
        (f"{site.url}{LATEST_PATH}!Reliability_2023.xlsx",)
    ]


def make_valid_zip(directory, year, saidi=100):
    file = write_workbook(
        directory / "w.xlsx", [*RELIABILITY, make_reliability_row(1, (saidi, 1), year=year)]
    )
    return make_zip({f"Reliability_{year}.xlsx": file.read_bytes()})


def send_with_constant_etag(request, body):
    """Respond as a site whose ETag does not change when a file is repaired."""
    if request.headers["If-None-Match"]:
        return request.respond(304)
    return request.respond(200, body, {"ETag": "same"})


@pytest.mark.parametrize(
    "broken", [make_dummy_zip(2024), make_zip({"readme.txt": b""})], ids=["xlsx", "zip"]
)
@pytest.mark.parametrize("repair", ["replaced", "withdrawn", "archived"])
def test_a_download_that_cannot_be_loaded_is_fetched_again(site, tmp_path, broken, repair):
    home, old = Home(tmp_path / "home"), "/archive/zip/f8612023.zip"
    site.files = {old: make_valid_zip(tmp_path, 2023), NEXT_PATH: broken}
    site.faults[NEXT_PATH] = [send_with_constant_etag] * 9
    with pytest.raises(FirError, match="2024"):
        ingest(site.url, home)

    expected = {"replaced": [2023, 2024], "withdrawn": [2023], "archived": [2023, 2024, 2025]}
    site.files[NEXT_PATH] = make_valid_zip(tmp_path, 2024)
    if repair != "replaced":
        site.faults.clear()
        valid_zip = site.files.pop(NEXT_PATH)
    if repair == "archived":
        site.files |= {
            "/archive" + NEXT_PATH: valid_zip,
            "/zip/f8612025.zip": make_valid_zip(tmp_path, 2025),
        }
    assert [workbook.year for workbook in ingest(site.url, home).loaded] == expected[repair]


@pytest.mark.parametrize("is_parsable", [False, True], ids=["parse error", "failed gate"])
def test_only_the_zip_that_an_error_refers_to_is_invalidated(site, tmp_path, is_parsable):
    cells = [*RELIABILITY, make_reliability_row(1, (100, 1), year=2023, state="XX")]
    content = write_workbook(tmp_path / "w.xlsx", cells).read_bytes() if is_parsable else b"invalid"
    site.files = {
        "/archive/zip/f8612022.zip": make_valid_zip(tmp_path, 2022),
        LATEST_PATH: make_zip({"Reliability_2023.xlsx": content}),
    }
    home = Home(tmp_path / "home 2022")
    with pytest.raises(FirError, match="2023"):
        ingest(site.url, home)
    assert [path.stem for path in http_cache.list_cached_files(home.downloads)] == ["f8612022"]


def test_loaded_years_are_fetched_from_the_archive_only_for_reissues(site, tmp_path):
    loaded = range(2013, 2024)
    assert download_years(site, tmp_path, loaded=loaded) == ["2023"]
    assert not any("archive" in path for path in site.requested_paths)

    site.files["/archive" + LATEST_PATH] = site.files.pop(LATEST_PATH)
    site.files[NEXT_PATH] = make_dummy_zip(2024)
    assert download_years(site, tmp_path, loaded=loaded) == ["2023", "2024"]
    assert not any("archive" in path and path[-8:-4] < "2024" for path in site.requested_paths)

    assert download_years(site, tmp_path, loaded=loaded, reissues=True) == ["2022", "2023", "2024"]


def test_site_without_new_years_is_an_error_only_if_it_is_down(site, tmp_path):
    assert download_years(site, tmp_path, loaded=range(2013, 2025)) == []
    site.files.clear()
    with pytest.raises(FirError, match="may be down"):
        download_years(site, tmp_path, loaded=range(2013, 2025))


def test_a_refresh_keeps_a_correction_until_the_site_has_a_new_issue(site, tmp_path):
    def write_version(directory, saidi):
        cells = [*RELIABILITY, make_reliability_row(1, (saidi, 1), year=2023)]
        return write_workbook(tmp_path / directory / "Reliability_2023.xlsx", cells)

    def serve_workbook(path):
        site.files = {LATEST_PATH: make_zip({path.name: path.read_bytes()})}

    home = Home(tmp_path / "home")
    serve_workbook(write_version("slip", 9000))
    ingest(site.url, home)
    ingest(write_version("corrected", 90), home)
    notes = []
    assert ingest(site.url, home, on_note=notes.append).loaded == []
    assert "a local file has replaced" in notes[-1]
    serve_workbook(write_version("reissued", 91))
    assert ingest(site.url, home).revisions.select("old_value", "new_value").row(0) == ("90", "91")
