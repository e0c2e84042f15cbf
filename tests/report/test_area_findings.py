"""The summary page's sentences, on fixed figures."""

from dataclasses import replace
from types import SimpleNamespace

import polars as pl
import pytest

from fir.indices import CAIDI
from fir.report.area_findings import describe_trend, format_headline, list_findings
from fir.report.context import Report
from fir.report.cost_tables import Costs
from fir.report.measures import DEFAULT
from fir.store import connect


@pytest.fixture(scope="module")
def report(small_home, tmp_path_factory):
    with connect(small_home) as db:
        yield Report(tmp_path_factory.mktemp("unused"), db, None, None, None)


def get_first_finding(report, states):
    return list_findings(states, Costs(report), None)[0]


def build_figures(report, with_events, ordinary_coverage=1.0):
    """`with_events` is each year's SAIDI, in ascending order of year."""
    years, has_events = list(report.records.years), pl.col("view") == "any-all"
    saidi = pl.col("year").replace_strict(years, with_events, return_dtype=pl.Float64)
    figures = report.states.figures.with_columns(
        saidi=pl.when(has_events).then(saidi).otherwise(45.0),
        saidi_change1=with_events[-1] / with_events[-2] - 1,
        coverage=pl.when(has_events).then(1.0).otherwise(ordinary_coverage),
    )
    return replace(report.states, figures=figures)


def test_year_with_the_highest_saidi(report):
    states = build_figures(report, [100, 120, 180])
    assert "for 3.0 hours" in format_headline(states)
    lead, text = get_first_finding(report, states)
    assert "caused 75%" in lead
    assert "50% above" in text and "the highest of the 3 years" in text


def test_year_with_the_lowest_saidi(report):
    states = build_figures(report, [100, 120, 90])
    assert "for 90 minutes" in format_headline(states)
    text = get_first_finding(report, states)[1]
    assert "25% below" in text and "the lowest of the 3 years" in text


def test_no_storm_share_if_coverage_differs(report):
    states = build_figures(report, [100, 120, 180], ordinary_coverage=0.5)
    assert "%" not in get_first_finding(report, states)[0]


@pytest.mark.parametrize(
    ("trend", "expected_direction", "expected_reason"),
    [
        (-0.09, "Improving", "9% below"),
        (0.04, "Worsening", "4% above"),
        (0.02, "About level", "2%"),
    ],
)
def test_direction_matches_the_trend(trend, expected_direction, expected_reason):
    row = {"year": 2024, "caidi_average": 166.0, "caidi_trend": trend}
    states = SimpleNamespace(
        records=SimpleNamespace(year=2024),
        get_latest=lambda *_: row,
        get_doubtful_years=lambda *_: [],
    )
    direction, reason = describe_trend(states, "MI", DEFAULT, CAIDI)
    assert direction == expected_direction
    assert expected_reason in reason
