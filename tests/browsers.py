"""Fixtures for tests in a browser. Any console error or external request fails a test.

FIR_TEST_BROWSERS names the browsers to run in: "chromium", the default, or "chromium firefox".
"""

import os
import shutil
from io import BytesIO

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

EXECUTABLES = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox-esr", "firefox")}
LOCAL_PREFIXES = ("file:", "data:", "about:", "blob:", "http://127.0.0.1:")
# A page that is opened from disk cannot fetch its style sheets for axe.
AXE_OPTIONS = {"preload": 0, "resultTypes": ["violations"]}
CHARTS_DRAWN = """() => [...document.querySelectorAll(".chart")].every(
    (chart) => !chart.checkVisibility() || chart.querySelector("svg")?.getBoundingClientRect().width
)"""


@pytest.fixture(scope="module", params=os.environ.get("FIR_TEST_BROWSERS", "chromium").split())
def browser(request):
    """Module-scoped, since no other event loop can run while Playwright does."""
    executable = next(filter(None, map(shutil.which, EXECUTABLES[request.param])), None)
    if not executable:
        abort = pytest.fail if "FIR_TEST_BROWSERS" in os.environ else pytest.skip
        abort(f"needs {request.param} on the PATH")
    with sync_playwright() as playwright:
        if request.param == "chromium":
            yield playwright.chromium.launch(executable_path=executable)
        else:
            # A stock Firefox, driven by WebDriver BiDi, which does not support the bfcache.
            yield playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=executable,
                firefox_user_prefs={"browser.sessionhistory.max_total_viewers": 0},
            )


@pytest.fixture
def chromium_only(browser):
    """For a test that prints or emulates a theme, which Playwright cannot do in a stock Firefox."""
    if browser.browser_type.name != "chromium":
        pytest.skip("needs Chromium's emulation")


@pytest.fixture
def problems():
    """Console messages, page errors and external requests. A test that expects one clears it."""
    return []


@pytest.fixture
def page(browser, problems):
    page = browser.new_page()
    page.on("console", lambda m: m.type in ("error", "warning") and problems.append(m.text))
    page.on("pageerror", lambda error: problems.append(error.message))
    page.on("request", lambda r: r.url.startswith(LOCAL_PREFIXES) or problems.append(r.url))
    page.set_default_timeout(30_000)
    yield page
    page.close()
    assert problems == []


@pytest.fixture
def visit(page):
    """Open a page from disk, and wait for its heading and its charts."""

    def visit_page(directory, url):
        page.goto(f"{directory.as_uri()}/{url}")
        page.locator("h1:visible").wait_for()
        page.locator("template[data-packed]").wait_for(state="detached")
        page.wait_for_function(CHARTS_DRAWN)

    return visit_page


@pytest.fixture
def axe(page):
    """A function that lists axe's accessibility violations on the current page."""

    def list_violations():
        violations = Axe().run(page, options=AXE_OPTIONS).response["violations"]
        return [(rule["id"], rule["nodes"][0]["html"][:200]) for rule in violations]

    return list_violations


@pytest.fixture
def overlapping_labels(page):
    """A function that lists the pairs of a chart's labels that overlap."""
    return lambda: page.evaluate(
        """() => [...document.querySelectorAll(".chart svg")].flatMap((chart) => {
            const texts = [...chart.querySelectorAll("text")]
                .filter((text) => text.textContent && text.getAttribute("opacity") !== "0")
                .map((text) => [text.textContent, text.getBoundingClientRect()]);
            return texts.flatMap(([text, a], index) => texts.slice(0, index).filter(([, b]) =>
                Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
                Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 4
            ).map(([other]) => [other, text]));
        })"""
    )


@pytest.fixture
def printed(chromium_only, page):
    """A function that prints the page on Letter paper, and returns each page's text."""
    return lambda: [s.extract_text() for s in PdfReader(BytesIO(page.pdf(format="Letter"))).pages]
