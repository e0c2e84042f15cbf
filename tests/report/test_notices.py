"""Notices on pages and in exports: side studies, stale studies and errors in the source files."""

import polars as pl
import pytest

from fir.report.report_builder import build_report
from fir.store import publish
from fir.study.analyze import analyze
from fir.study.settings import StudySettings


def read_pages(site):
    return [page.read_text(encoding="utf-8") for page in site.rglob("*.html")]


def test_main_study_has_no_notice(demo_site):
    assert not any('class="notice' in page for page in read_pages(demo_site))


@pytest.mark.slow
def test_stale_side_study_is_labeled_on_pages_and_in_exports(studied_demo, copy_home):
    home = copy_home(studied_demo)
    group = ["ownership = Cooperative"]
    analyze(home, StudySettings(name="coops", group=group, draws=99, sweep={"outcomes": []}))
    with publish(home) as db:
        db.execute("update workbooks set sha256 = reverse(sha256) where year = 2024")
    site = build_report(home, "coops", "TX").parent
    for notice in ("Side study: coops", "older than the data", "This report holds one state"):
        assert all(notice in page for page in read_pages(site)), notice
    row = pl.read_csv(site / "exports" / "lag-effects.csv").row(0, named=True)
    assert "cooperative" in row["study_group"].lower() and row["older_than_data"]
    assert "study_group" not in pl.read_csv(site / "exports" / "national-years.csv")


def test_summary_lists_the_findings_of_noted_checks(small_home, copy_home):
    home = copy_home(small_home)
    with publish(home) as db:
        db.execute(
            "update checks set status = 'noted', findings = ['Utility 7 is left out.'] "
            "where gate = 'keys'"
        )
    assert "Utility 7 is left out." in build_report(home).read_text(encoding="utf-8")
