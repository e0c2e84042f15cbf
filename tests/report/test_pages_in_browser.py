"""The report in a browser: on a phone, in print, by keyboard and in other themes."""

import html
import re

import polars as pl
import pytest
from playwright.sync_api import expect

from fir.charts import theme
from fir.formats import MINUS, MISSING
from fir.report import glossary
from fir.report.report_builder import build_report
from tests.browsers import CHARTS_DRAWN

PHONE, DESKTOP = {"width": 360, "height": 700}, {"width": 1280, "height": 800}


@pytest.fixture(scope="module")
def state(demo_site):
    """The demo's state with the most utilities."""
    states = pl.read_csv(demo_site / "exports" / "state-utilities.csv")["state"]
    return states.mode().min()


@pytest.fixture(scope="module")
def urls(demo_site, state):
    utility = pl.read_csv(demo_site / "exports" / "state-utilities.csv").row(0, named=True)
    pages = sorted(file.name for file in demo_site.glob("*.html") if file.stem != "utility")
    return [*pages, f"states/{state}.html", "utility.html#{utility_id}-{state}".format_map(utility)]


def read_first_column(page):
    return page.locator("table.sortable:visible").first.locator("tbody th").all_inner_texts()


def test_every_page_fits_a_phone_and_defines_its_terms(
    page, visit, overlapping_labels, demo_site, urls
):
    page.set_viewport_size(PHONE)
    for url in urls:
        visit(demo_site, url)
        text = page.inner_text("main")
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], url
        assert not re.search(r"\b(None|nan|NaN|undefined)\b", text), url
        assert overlapping_labels() == [], url
        defined = "".join(f"<dfn>{term}</dfn>" for term in page.locator("dfn").all_text_contents())
        for meanings in page.locator(".terms").all_inner_texts():
            text = text.replace(meanings, "")
        assert glossary.find_undefined_terms(f"{defined} {html.escape(text)}") == {}, url


def test_axe_reports_no_violations(visit, axe, small_site, demo_site):
    # The small report has the same pages with fewer rows, on which axe is quick.
    pages = ["states.html", "states/MI.html", "utilities.html", "exports.html", "data.html"]
    for site, url in [
        *((small_site, url) for url in pages),
        *((demo_site, url) for url in ["index.html", "study.html"]),
    ]:
        visit(site, url)
        assert axe() == [], url


def test_dark_theme_has_enough_contrast(chromium_only, page, visit, axe, small_site):
    page.emulate_media(color_scheme="dark")
    for url in ["index.html", "states.html"]:
        visit(small_site, url)
        assert axe() == [], url


def test_charts_that_were_hidden_during_a_resize_are_drawn(page, visit, demo_site, state):
    visit(demo_site, f"states/{state}.html")
    page.get_by_label("With major events", exact=True).check()
    page.wait_for_function(CHARTS_DRAWN)
    page.set_viewport_size(PHONE)
    page.get_by_label("Without major events", exact=True).check()
    page.wait_for_function(
        """() => [...document.querySelectorAll("section:not([hidden]) .chart")].filter((chart) =>
            Math.abs(chart.querySelector("svg").width.baseVal.value - chart.clientWidth) < 2
        ).length === 3"""
    )


def test_column_sorts_numerically_by_keyboard_with_nulls_last(page, visit, demo_site):
    visit(demo_site, "states.html?standard=ieee")
    table = page.locator(".ranks table:visible")
    for index, descending in (2, False), (2, True), (4, False):
        table.locator("thead button").nth(index).press("Enter")
        cells = table.locator(f"tbody tr > :nth-child({index + 1})").all_inner_texts()
        cells = [cell.partition("\n")[0] for cell in cells]  # without the annotation
        non_missing = [cell for cell in cells if cell != MISSING]
        numbers = [float(re.sub("[,%]", "", cell).replace(MINUS, "-")) for cell in non_missing]
        assert len(set(numbers)) > 10
        assert numbers == sorted(numbers, reverse=descending)
        assert cells[: len(non_missing)] == non_missing


def test_switches_persist_from_the_map_to_a_scorecard(page, visit, demo_site):
    utility = pl.read_csv(demo_site / "exports" / "utilities.csv").row(0, named=True)
    visit(demo_site, "states.html")
    page.get_by_label("With major events", exact=True).check()
    page.reload()
    expect(page.locator("h2:visible", has_text="State ranks")).to_contain_text("with major events")
    page.locator(".map:visible a", has_text=utility["state"]).first.click()
    page.wait_for_url("**/states/*")
    page.get_by_role("link", name=utility["utility_name"], exact=True).click()
    expect(page.locator("h1:visible")).to_have_text(utility["utility_name"])
    expect(page.locator(".value:visible b").first).to_have_text(f"{utility['saidi_all']:,.1f}")


def test_trend_chart_has_tooltips_skips_gaps_and_clips_outliers(page, visit, demo_site):
    visit(demo_site, "index.html")
    page.evaluate(
        """rows => {
            document.querySelector("main").innerHTML =
                `<div data-rows="${rows}" class="chart" data-trend="state-caidi"></div>`;
            drawCharts();
        }""",
        "year,caidi\n2019,100\n2020,\n2021,29595\n2022,150\n2023,50",
    )
    expect(page.locator(".chart text", has_text="29,595")).to_be_visible()
    dots = page.locator(".chart .mark-symbol").first.locator("path")
    heights = [dot.bounding_box()["y"] for dot in dots.all()]
    assert len(heights) == 4
    assert heights[3] - heights[2] > 25
    page.locator(".chart .mark-rule.role-mark line").nth(1).hover(force=True)
    expect(page.locator("#vg-tooltip-element")).to_contain_text("not reported")


def test_sort_order_is_in_the_url_and_restored_on_back(page, visit, demo_site):
    visit(demo_site, "states.html?events=all")
    by_name = read_first_column(page)
    for _ in range(2):
        page.locator("th[data-name=caidi]:visible button").click()
    by_caidi, url = read_first_column(page), page.evaluate("location.search")
    assert by_caidi != by_name
    assert url == "?events=all&sort=-caidi"
    page.locator("tbody th a:visible").first.click()
    expect(page.locator(".kicker")).to_have_text("State profile")
    page.go_back()
    expect(page.locator("th[aria-sort=descending]:visible")).to_have_count(1)
    assert read_first_column(page) == by_caidi
    visit(demo_site, f"states.html{url}")
    assert read_first_column(page) == by_caidi


def test_invalid_url_parameters_fall_back_to_defaults(page, visit, demo_site, state):
    visit(demo_site, f"states/{state}.html?events=some&standard=&sort=nothing")
    expect(page.locator(".lede:visible")).to_contain_text("without major events")


def test_map_works_by_keyboard(page, visit, small_site):
    visit(small_site, "states.html")
    page.get_by_label("Any standard").focus()
    page.keyboard.press("Tab")
    expect(page.locator(".readout:visible").first).to_contain_text("Michigan: ")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".readout:visible").first).to_contain_text("Ohio: ")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Ohio")


def test_selected_switch_is_visible_in_a_high_contrast_theme(
    chromium_only, page, visit, small_site
):
    page.emulate_media(forced_colors="active")
    visit(small_site, "states.html")
    colors = page.eval_on_selector_all(
        "input[name=events] + span", "all => all.map((s) => getComputedStyle(s).color)"
    )
    assert colors[0] != colors[1] == colors[2]


def test_charts_follow_a_dark_theme_and_print_light(chromium_only, page, visit, small_site):
    def get_brightness(selector, style):
        color = page.eval_on_selector(selector, f"part => getComputedStyle(part).{style}")
        return sum(map(int, re.findall(r"\d+", color)[:3])) / 3

    page.emulate_media(color_scheme="dark")
    visit(small_site, "index.html")
    label, line = ".chart .role-axis-label text", f".chart [stroke='{theme.BLUE}']"
    assert get_brightness("body", "backgroundColor") < 50
    assert min(get_brightness(label, "fill"), get_brightness(line, "stroke")) > 150
    page.emulate_media(media="print")
    assert get_brightness("body", "backgroundColor") == 255
    assert get_brightness(label, "fill") < 120


def test_outlier_labels_do_not_overlap(page, visit, overlapping_labels, small_site):
    page.set_viewport_size(PHONE)
    visit(small_site, "index.html")
    rows = [f"{2013 + n},{29595 + n if n < 3 else 100}" for n in range(12)]
    page.evaluate(
        """rows => {
            document.querySelector("main").innerHTML =
                `<div data-rows="${rows}" class="chart" data-trend="state-caidi"></div>`;
            drawCharts();
        }""",
        "\n".join(["year,caidi", *rows]),
    )
    expect(page.locator(".chart text", has_text="29,59")).to_have_count(3)
    assert overlapping_labels() == []


def test_short_series_labels_each_year_once(page, visit, small_site):
    visit(small_site, "states/MI.html")
    years = page.locator(".chart").first.locator("text", has_text=re.compile(r"^20\d\d$"))
    assert years.all_text_contents() == ["2013", "2014", "2015"]


def test_text_tables_become_cards_on_a_phone(page, visit, demo_site):
    page.set_viewport_size(PHONE)
    visit(demo_site, "study.html")
    cell = page.locator(".stack td:visible").first
    assert cell.get_attribute("data-label")
    assert cell.evaluate("cell => cell.closest('table').offsetWidth") < PHONE["width"]


def test_column_headings_repeat_on_every_printed_page(printed, visit, demo_site):
    visit(demo_site, "utilities.html")
    pdf_pages = printed()
    assert len(pdf_pages) > 2
    assert all("Customers" in text for text in pdf_pages[:-1])


def test_summary_prints_on_one_page(printed, visit, demo_site):
    visit(demo_site, "index.html")
    assert len(printed()) == 1


def test_state_summary_prints_on_one_page(printed, visit, studied_real, copy_home):
    visit(build_report(copy_home(studied_real), state="MI").parent, "index.html")
    (text,) = printed()
    assert "This report holds one state" in text
