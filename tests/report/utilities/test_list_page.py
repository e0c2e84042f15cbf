from playwright.sync_api import expect


def test_enter_opens_only_a_sure_match(page, visit, real_list_site):
    (real_list_site / "utility.html").write_text("<h1>Opened</h1>")
    visit(real_list_site, "utilities.html")
    for query, expected_name in (
        ("Pacific Power", "PacifiCorp"),
        ("California Edison", "Southern Cal"),
    ):
        page.fill("[name=q]", query)
        expect(page.locator("tbody tr:visible").first).to_contain_text(expected_name)
        page.press("[name=q]", "Enter")
        expect(page.locator("#hint")).to_contain_text("hoose")
    page.fill("[name=q]", "Com Ed")
    page.press("[name=q]", "Enter")
    page.wait_for_url("**#4110-IL")


def test_list_filters_rows_and_passes_view_to_scorecard(page, visit, small_site):
    visit(small_site, "utilities.html")
    rows = page.locator("tbody tr:visible")
    for query, row_count in ("twin riv", 3), ("Gas and Electric TWIN", 2), ("zzz", 0), ("twin", 3):
        page.fill("[name=q]", query)
        expect(rows).to_have_count(row_count)
    page.select_option("[name=state]", "OH")
    expect(rows).to_have_count(1)
    page.get_by_label("With major events", exact=True).check()
    expect(rows.locator("td:visible")).to_have_count(9)
    expect(page.locator("[role=status]")).to_contain_text("with major events", use_inner_text=True)
    page.fill("[name=q]", "4")
    page.press("[name=q]", "Enter")
    expect(page.locator(".facts").first).to_contain_text("Ohio")
    expect(page.locator(".lede:visible")).to_contain_text("with major events")


def test_long_list_expands_and_preserves_sort_order(page, visit, demo_site):
    visit(demo_site, "utilities.html")
    rows = page.locator("tbody tr:visible")
    expect(rows).to_have_count(100)
    page.click("#every")
    expect(rows).to_have_count(int(page.inner_text("#shown")))
    page.get_by_role("button", name="SAIDI").click()
    best = rows.first.locator("a").inner_text()
    rows.first.locator("a").click()
    expect(page.locator("h1:visible")).to_have_text(best)
    page.go_back()
    expect(rows.first.locator("a")).to_have_text(best)
