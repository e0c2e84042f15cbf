"""The summary page, the page of state ranks, and each state's profile."""

import polars as pl

from fir.indices import INDICES
from fir.report import area_findings, state_tables
from fir.report.context import Report
from fir.report.cost_tables import Costs
from fir.report.markup import render_rows_by_group
from fir.report.measures import DEFAULT, VIEWS, WITH_EVENTS
from fir.report.report_queries import NATION, read_utility_trends
from fir.report.state_figures import DOUBTFUL_MARKERS
from fir.report.study.study_writer import build_summary_context
from fir.report.table_definition import Table
from fir.report.trends import format_csv

TILE_MAP = """
AK .. .. .. .. .. .. .. .. .. ME
.. .. .. .. .. WI .. .. .. VT NH
WA ID MT ND MN IL MI .. NY MA ..
OR NV WY SD IA IN OH PA NJ CT RI
CA UT CO NE MO KY WV VA MD DE ..
.. AZ NM KS AR TN NC SC DC .. ..
.. .. .. OK LA MS AL GA .. .. ..
HI .. .. TX .. .. .. .. FL .. ..
"""
TILE_POSITIONS = {
    state: (row, column)
    for row, line in enumerate(TILE_MAP.strip().splitlines(), start=1)
    for column, state in enumerate(line.split(), start=1)
    if state != ".."
}


def write_summary_page(report: Report) -> list[Table]:
    records, states, state = report.records, report.states, report.state
    columns = ["year", *(index.name for index in INDICES)]
    indices = states.get_history(DEFAULT, state).select(*columns, **DOUBTFUL_MARKERS)
    with_events = states.get_history(WITH_EVENTS, state).select(columns)
    meters = records.area_years.filter(state=state or NATION).select("year", "ami_share")
    if state:
        nation = records.area_years.filter(state=NATION).select("year", "ami_share")
        meters = meters.join(nation, on="year", suffix="_mid")
    national_table = state_tables.build_national_table(records)
    revisions = report.provenance.revisions
    report.write_page(
        "index.html",
        area_findings=area_findings,
        costs=Costs(report),
        national_table=national_table,
        index_rows=format_csv(indices.join(with_events, "year", suffix="_mid")),
        meter_rows=meters["ami_share"].count() and format_csv(meters),
        revision_count=(revisions.filter(state=state) if state else revisions).height,
        **build_summary_context(report),
    )
    return [national_table]


def write_state_pages(report: Report) -> list[Table]:
    year, costs = report.records.year, Costs(report)
    states = sorted(report.filings["state"].unique())
    figures = state_tables.annotate_figures(report.states)
    ranks = {view: state_tables.build_rank_table(figures, year, view, states) for view in VIEWS}
    cost_table = costs.build_page_table(states)
    report.write_page("states.html", ranks=ranks, positions=TILE_POSITIONS, cost_table=cost_table)

    figures = figures.filter(pl.col("state").is_in(states))
    history = state_tables.build_history_table(figures)
    trends = read_utility_trends(report.db, year)
    utilities = state_tables.build_utility_table(report.filings, trends, year)
    context = {
        "root": "../",
        "costs": costs,
        "area_findings": area_findings,
        "history": history,
        "history_rows": render_rows_by_group(history, ["state", "view"]),
        "utilities": utilities,
        "utility_rows": render_rows_by_group(utilities, ["state", "view"], "../"),
        "doubtful_note": state_tables.DOUBTFUL_NOTE,
    }
    for state in states:
        report.write_page("state.html", f"states/{state}.html", state=state, **context)
    return [
        *(state_tables.build_rank_export(table, year) for table in ranks.values()),
        state_tables.build_history_export(figures),
        state_tables.build_utility_export(utilities),
        costs.build_export(),
    ]
