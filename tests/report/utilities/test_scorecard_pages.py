"""The scorecard page in a browser."""

import re
import shutil

import polars as pl
import pytest
from playwright.sync_api import expect

from fir.report.measures import WITH_EVENTS
from fir.report.report_builder import build_report
from fir.report.utilities.lookup import open_selection
from fir.report.utilities.scorecard_pages import write_scorecard
from tests.browsers import CHARTS_DRAWN


@pytest.fixture(scope="module")
def adopter_url(demo_site):
    """The URL of a scorecard with data in every section."""
    exports = demo_site / "exports"
    adopters = pl.read_csv(exports / "rollouts.csv").join(
        pl.read_csv(exports / "savings.csv"), on="utility_id", how="semi"
    )
    return "utility.html#{utility_id}-{state}".format_map(adopters.row(0, named=True))


def open_details(page):
    page.evaluate("document.querySelectorAll('details').forEach((d) => (d.open = true))")
    page.wait_for_function(CHARTS_DRAWN)


def test_back_navigation_restores_state_and_view(page, visit, small_site):
    visit(small_site, "utility.html#4-MI")
    page.get_by_role("link", name="Ohio", exact=True).click()
    expect(page.locator(".facts").first).to_contain_text("Ohio")
    page.get_by_label("With major events", exact=True).check()
    page.evaluate("history.back()")
    expect(page.locator(".facts").first).to_contain_text("Michigan")
    expect(page.locator(".lede:visible")).to_contain_text("without major events")


def test_the_link_to_a_scorecard_is_shown(page, visit, small_site):
    visit(small_site, "utility.html?events=all#2-MI")
    page.get_by_text("link to this scorecard").click()
    expect(page.locator("#copied")).to_contain_text("utility.html?events=all#2-MI")


def test_missing_or_wrong_state_redirects_or_lists_states(page, visit, small_site):
    visit(small_site, "utility.html#2")
    expect(page.locator("h1:visible")).to_have_text("=1+1")
    assert page.url.endswith("#2-MI")
    for url in ("4", "4-TX"):
        visit(small_site, f"utility.html#{url}")
        expect(page.locator("#several a:visible")).to_have_text(["Michigan", "Ohio"])
    for url in ("999-MI", "../x"):
        visit(small_site, f"utility.html#{url}")
        expect(page.locator("h1:visible")).to_have_text("No such scorecard")


@pytest.mark.parametrize("content", [None, 'receivePack(0, "H4sI', 'receivePack(0, "H4sI");'])
def test_a_missing_or_damaged_file_is_named(content, page, visit, problems, small_site, tmp_path):
    site = shutil.copytree(small_site, tmp_path / "site")
    (pack := site / "scorecards" / "0.js").unlink()
    if content:
        pack.write_text(content)
    visit(site, "utility.html#2-MI")
    expect(page.locator("#missing:visible")).to_contain_text("scorecards/0.js is missing")
    problems.clear()


def test_missing_year_does_not_show_earlier_values(page, visit, edge_case_site):
    visit(edge_case_site, "utility.html?standard=ieee#8-OH")
    expect(page.locator(".lede:visible")).to_have_text(
        "It filed no figures for 2015 without major events, IEEE only. It last did for 2014."
    )
    expect(page.locator(".value:visible b")).to_have_text(["\N{EN DASH}"] * 3)
    expect(page.locator("#peers table:visible")).to_have_count(0)


def test_rank_in_a_group_of_one_is_omitted(page, visit, edge_case_site):
    visit(edge_case_site, "utility.html#7-OH")
    expect(page.locator(".lede:visible")).to_contain_text("it ranked")
    assert not re.search(r"\bof 1\b", page.inner_text("main"))


def test_zero_is_unranked_and_doubtful_filing_is_flagged(page, visit, edge_case_site):
    visit(edge_case_site, "utility.html#9-OH")
    expect(page.locator(".lede:visible")).to_contain_text("It filed no figures for 2015")
    visit(edge_case_site, "utilities.html?sort=saidi_no_med")
    expect(page.locator("tbody tr:visible").first.locator("td").first).not_to_have_text("9")
    expect(page.locator("tr", has=page.locator("[href$='#10-OH']"))).to_contain_text("doubtful")
    expect(page.locator("tr", has=page.locator("[href$='#8-OH']"))).to_contain_text("1-minute")


def test_ranks_name_their_view_and_mixed_standards(page, visit, edge_case_site):
    visit(edge_case_site, "utility.html?events=all#8-OH")
    expect(page.locator("#peers h3:visible")).to_have_text("Its ranks in 2015, with major events")
    expect(page.locator("#peers .note:visible").first).to_contain_text("cut-off of one minute")


def test_the_five_year_change_compares_two_averages(page, visit, demo_site):
    years = pl.read_parquet(demo_site / "exports" / "utility-years.parquet").sort("year")
    complete = years.filter(
        pl.col("saidi_no_med").count().over("utility_id") == years["year"].n_unique()
    )
    utility_rows = complete.filter(utility_id=complete["utility_id"][0])
    saidi = utility_rows["saidi_no_med"]
    visit(
        demo_site, "utility.html#{utility_id}-{state}".format_map(utility_rows.row(0, named=True))
    )
    displayed = re.search(r"5-year change: (\S+)%", page.inner_text("#standing"))[1]
    assert int(displayed.replace("\N{MINUS SIGN}", "-")) == round(
        100 * (saidi[-5:].sum() / saidi[-10:-5].sum() - 1)
    )


def test_a_states_report_lists_the_peers_that_it_ranks_against(
    page, visit, edge_case_home, copy_home
):
    site = build_report(copy_home(edge_case_home), state="MI").parent
    visit(site, "utilities.html")
    expect(page.locator("tbody tr:visible")).to_have_count(5)
    visit(site, "utility.html?events=all#2-MI")
    peers = page.locator("#peers tbody tr:visible", has_text=re.compile("^All coop"))
    ranked = int(re.search(r" of (\d+)", peers.inner_text())[1])
    peers.locator("a").click()
    assert ranked > 5
    expect(page.locator("#utilities tbody tr:visible")).to_have_count(ranked)
    expect(page.locator("#utilities tbody a:visible")).to_have_count(5)


def test_names_are_html_escaped(page, visit, small_site, small_home, tmp_path):
    with open_selection(small_home, "1", peers=["2,3"]) as selection:
        write_scorecard(selection, WITH_EVENTS, tmp_path / "one.html")
    for site, url in [
        *((small_site, a) for a in ("utilities.html", "states/MI.html", "utility.html#1-MI")),
        (tmp_path, "one.html"),
    ]:
        visit(site, url)
        assert "<script>window.hit=1</script>" in page.inner_text("main")
        assert page.evaluate("window.hit") is None
    expect(page.locator(".lede:visible")).to_contain_text("with major events, it ranked")
    expect(page.locator(".lede:visible")).to_contain_text("among chosen peers")
    expect(page.locator("tr.marked:visible")).to_contain_text("<script>")


def test_details_render_accessibly_at_mobile_width(page, visit, axe, demo_site, adopter_url):
    page.set_viewport_size({"width": 360, "height": 700})
    visit(demo_site, adopter_url)
    expect(page.locator(".question strong")).to_have_count(5)
    open_details(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert not re.search(r"\b(None|nan|NaN|undefined|null)\b|[{}]", page.inner_text("main"))
    assert axe() == []


def test_the_dark_theme_passes_axe(chromium_only, page, visit, axe, small_site):
    page.emulate_media(color_scheme="dark")
    for url in ("utilities.html?q=twin", "utility.html#4-MI", "utility.html#4"):
        visit(small_site, url)
        assert axe() == []


def test_a_scorecard_prints_on_one_sheet(chromium_only, visit, printed, demo_site, adopter_url):
    visit(demo_site, adopter_url)
    [sheet] = printed()
    assert "Its ranks in" in sheet


@pytest.mark.parametrize("key", ["66101-PA", "16655-CA"])
def test_the_longest_real_scorecards_print_on_one_sheet(
    key, chromium_only, visit, printed, real_site
):
    visit(real_site, f"utility.html#{key}")
    assert len(printed()) == 1
