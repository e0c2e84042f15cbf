"""The national and state pages, mostly of the real report."""

import base64
import gzip
import html
import re

import polars as pl
import pytest


def read_page_text(site, name):
    """Return the page's text, including its compressed views."""
    page = (site / name).read_text(encoding="utf-8")
    compressed = re.findall('data-packed="(.*?)"', page)
    page += "".join(gzip.decompress(base64.b64decode(part)).decode() for part in compressed)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def read_export_row(site, name, state):
    rows = pl.read_csv(site / "exports" / f"{name}.csv").filter(state_name=state, year=2024)
    return rows.row(0, named=True)


def test_georgia_is_annotated_with_its_figure_without_doubtful_filings(real_site):
    filings = pl.read_parquet(real_site / "exports" / "utility-years.parquet")
    valid = filings.filter(~pl.col("doubtful"), pl.col("saidi_no_med") > 0, state="GA", year=2024)
    expected = (valid["saidi_no_med"] * valid["customers"]).sum() / valid["customers"].sum()
    row = read_export_row(real_site, "ranks-without-major-events", "Georgia")
    assert (round(row["saidi"], 1), row["saidi_rank"]) == (212.3, 46)
    assert row["saidi_without_doubtful"] == pytest.approx(expected, abs=0.05)
    assert row["saifi_without_doubtful"] is None  # it moves by under 5%
    assert f"Georgia 46 29* 212.3 {expected:.1f}*" in read_page_text(real_site, "states.html")
    profile = read_page_text(real_site, "states/GA.html")
    assert f"is {expected:.1f} (29th), not 212.3 (46th)" in profile
    assert "Altamaha Electric Member Corp doubtful" in profile
    assert "(doubtful filings move 2024)" in profile


def test_change_from_a_doubtful_filing_is_annotated(real_site):
    assert re.search(
        r"Georgetown - \(TX\) doubtful in [\d and]*2023",
        read_page_text(real_site, "states/TX.html"),
    )


def test_figure_that_consists_of_zeros_has_no_rank(real_site):
    assert (
        read_export_row(real_site, "ranks-loss-of-supply-removed", "Hawaii")["saidi_rank"] is None
    )
    assert "with loss of supply removed, Hawaii has no rank" in read_page_text(
        real_site, "states/HI.html"
    )


def test_momentary_cutoff_is_reported_where_standards_differ(real_site):
    assert "do not end momentary interruptions at five" in read_page_text(
        real_site, "states/VA.html"
    )
    assert "not IEEE, 1-minute cut-off" in read_page_text(real_site, "states/GA.html")
    assert (
        read_export_row(real_site, "ranks-ieee-with-major-events", "Virginia")["other_cutoff_share"]
        == 0
    )


def test_costs_sum_to_the_national_total_and_prices_match_eia(real_site):
    rows = pl.read_csv(real_site / "exports" / "costs-and-prices.csv").filter(year=2024)
    nation = rows.row(0, named=True)
    assert rows["usd_all"][1:].sum() == pytest.approx(nation["usd_all"])
    class_total = sum(nation[f"{name}_all"] for name in ("residential", "commercial", "industrial"))
    assert class_total == pytest.approx(nation["usd_all"])
    assert nation["low_all"] <= nation["usd_all"] <= nation["high_all"]
    assert round(nation["residential_cents_per_kwh"], 1) == 16.5  # EIA's published price
    summary = read_page_text(real_site, "index.html")
    assert f"about ${nation['usd_all'] / 1000:.3g} billion in 2024" in summary
    assert "Households paid 16.5 cents a kWh" in summary


def test_report_without_a_study_has_prices_but_no_costs(small_site):
    assert "What households paid in" in read_page_text(small_site, "states/MI.html")
    assert "Outages cost" not in read_page_text(small_site, "index.html")
