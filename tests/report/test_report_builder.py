import json
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import polars as pl
import pytest

from fir.datasets.eia861.demo import write_workbooks
from fir.eia861.simulate import simulate
from fir.errors import FirError
from fir.ingest import ingest
from fir.report.page_registry import PAGES, PARTS
from fir.report.report_builder import build_report
from fir.stages import StageRunner
from fir.store import connect, publish
from fir.stored_runs import load_run, store_run
from fir.study.analyze import analyze
from fir.study.settings import StudySettings
from fir.warehouse.home import Home


def read_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*.*")}


def find_broken_links(site):
    return [
        (page.name, link)
        for page in site.rglob("*.html")
        for link in set(re.findall(r'(?:href|src)="([^"]*)"', page.read_text()))
        if not link.startswith(("#", "data:")) and not (page.parent / urlsplit(link).path).is_file()
    ]


def stub_write_part(monkeypatch, write_part):
    monkeypatch.setattr("fir.report.report_builder.write_part", write_part)
    monkeypatch.setattr("fir.report.report_builder.PARTS", [None])


@pytest.fixture
def stub_pages(monkeypatch):
    """Write only the run's id to index.html, for tests of a report's directory."""

    def write_index(part, report):
        report.write_text("index.html", report.run.run_id if report.run else "none")
        return []

    stub_write_part(monkeypatch, write_index)


def test_stages_run_in_order_with_one_task_per_part(small_home, copy_home):
    names = []

    class RecordingRunner(StageRunner):
        def run(self, name, function, *arguments):
            names.append(name)
            return super().run(name, function, *arguments)

        def map(self, name, function, items, *arguments):
            names.extend(map(str, items))
            return super().map(name, function, items, *arguments)

    index = build_report(copy_home(small_home), runner=RecordingRunner()).read_text()
    assert names[0] == "Read the report's data"
    assert names[1:-1] == [*(part.name for part in PARTS), "Write the exports"]
    navigation = re.search(r'(?s)<nav aria-label="Report">.*?</nav>', index)[0]
    assert re.findall(r'href="(\w+)\.html"', navigation) == [page.name for page in PAGES]


def test_latest_has_the_results_of_the_run(demo_site, studied_demo):
    run = load_run(studied_demo)
    assert demo_site.name == run.run_id
    assert (
        json.loads((demo_site.parent / "latest" / "results.json").read_text())["run"] == run.run_id
    )


def test_every_link_resolves_to_a_report_file(demo_site, small_site):
    assert find_broken_links(demo_site) == find_broken_links(small_site) == []


def test_only_demo_pages_are_labeled_simulated(demo_site, small_site):
    assert all("Simulated data." in page.read_text() for page in demo_site.rglob("*.html"))
    assert not any("imulated" in page.read_text() for page in small_site.rglob("*.html"))


def test_no_file_contains_a_local_path(small_site, small_home):
    directory = str(small_home.root.parent).encode()
    assert not any(directory in content for content in read_files(small_site).values())


def test_report_without_a_study_has_a_placeholder_page(small_site):
    assert "has not been run" in (small_site / "study.html").read_text()
    assert not (small_site / "results.json").exists()


def test_state_report_has_only_its_utilities_and_lists_overrides(small_home, copy_home):
    home = copy_home(small_home)
    with publish(home) as db:
        db.execute(
            "update checks set status = 'overridden', findings = ['Half went missing'] "
            "where gate = 'row_counts'"
        )
    site = build_report(home, state="michigan").parent
    assert not (home.reports / "latest").exists()
    assert "customer in Michigan" in (summary := (site / "index.html").read_text())
    assert "overridden: row_counts" in summary
    assert "Half went missing" in (site / "data.html").read_text()
    assert set(pl.read_parquet(site / "exports" / "utility-years.parquet")["state"]) == {"MI"}
    assert set(re.findall(r'"\d+-(..)"', (site / "utility.html").read_text())) == {"MI"}
    assert "Ohio" in (site / "states.html").read_text()
    assert find_broken_links(site) == []


def test_invalid_arguments_raise_fir_error(small_home, copy_home, tmp_path):
    home = copy_home(small_home)
    with pytest.raises(FirError, match=r"state 'XX'\. Choose from MI, OH"):
        build_report(home, state="XX")
    with pytest.raises(FirError, match="fir analyze"):
        build_report(home, run="nothing")
    with pytest.raises(FirError, match="fir ingest"):
        build_report(Home(tmp_path / "empty"))
    assert not (tmp_path / "empty").exists()


def test_earlier_reports_are_preserved_and_an_older_run_is_not_latest(
    studied_demo, copy_home, stub_pages
):
    home = copy_home(studied_demo)
    first = load_run(home)
    pages = [build_report(home), build_report(home)]
    second = store_run(home, "default", "default", first.summary, {})
    pages += [build_report(home), build_report(home, first.run_id)]
    assert len(set(pages)) == 4
    assert [page.read_text() for page in pages] == [first.run_id] * 2 + [second, first.run_id]
    assert (home.reports / "latest" / "index.html").read_text() == second


def test_concurrent_builds_get_distinct_directories(small_home, copy_home, stub_pages):
    home = copy_home(small_home)
    with ThreadPoolExecutor(3) as pool:
        pages = list(pool.map(build_report, [home] * 3))
    assert len(set(pages)) == 3
    assert (home.reports / "latest" / "index.html").resolve() in pages


def test_full_disk_leaves_latest_unchanged(small_site, copy_home, monkeypatch):
    def fill_disk(part, report):
        report.write_text("index.html", "half")
        raise OSError(28, "No space left on device")

    home = copy_home(Home(small_site.parent.parent))
    stub_write_part(monkeypatch, fill_disk)
    with pytest.raises(FirError, match="No space left"):
        build_report(home)
    assert read_files(home.reports / "latest") == read_files(small_site)
    assert not (home.reports / ".building").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "function",
    ["fir.report.report_builder.write_exports", "fir.report.report_directories.update_latest"],
)
def test_killed_build_leaves_latest_unchanged(function, small_site, copy_home, stub_pages):
    home = copy_home(Home(small_site.parent.parent))
    script = (
        "import os, sys; import fir.report.report_builder\n"
        f"{function} = lambda *_: os.killpg(0, 9)\n"
        "fir.report.report_builder.build_report(fir.report.report_builder.Home(sys.argv[1]))"
    )
    killed = subprocess.run([sys.executable, "-c", script, home.root], start_new_session=True)
    assert killed.returncode == -signal.SIGKILL
    assert read_files(home.reports / "latest") == read_files(small_site)
    assert build_report(home).parent == (home.reports / "latest").resolve()


def test_real_report_matches_published_figures(studied_real, real_site):
    site = real_site
    assert sum(map(len, read_files(site).values())) < 15_000_000
    summary = (site / "index.html").read_text()
    assert "611.3" in summary and "126.0" in summary  # EIA's published SAIDI for 2024
    ranks = pl.read_csv(site / "exports" / "ranks-with-major-events.csv").drop_nulls("saidi_rank")
    with connect(studied_real) as db:
        eia = db.sql(
            "select state_name from reconciliation join states using (state) "
            "where year = 2024 and standard = 'any' and measure = 'saidi_all' order by published"
        ).pl()
    assert ranks.sort("saidi_rank")["state_name"].to_list() == eia["state_name"].to_list()


@pytest.mark.slow
def test_study_with_too_few_adopters_lists_the_missing_estimates(tmp_path):
    write_workbooks(simulate(utilities=30, years=5), tmp_path / "source", banner=False)
    ingest(str(tmp_path / "source"), home := Home(tmp_path / "home"))
    analyze(home, StudySettings(draws=99, sweep={"outcomes": []}))
    page = build_report(home).with_name("study.html").read_text()
    for expected in (
        "for a fixed-effects estimate",
        "for an event study",
        "no variations",
        "too few obs",
    ):
        assert expected in page
    assert "Settings that differ from the default study's: draws = 99" in page
