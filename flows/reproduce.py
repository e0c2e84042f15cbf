"""The flow `reproduce`: both papers' experiments, and the page that reports them."""

from pathlib import Path

import polars as pl

from fir.formats import format_count
from fir.papers.claims import build_claims_table
from fir.papers.experiments import EXPERIMENTS
from fir.report.reproduction_page import write_reproduction
from fir.warehouse.home import Home
from flows.artifacts import format_markdown_table, publish_link, publish_markdown
from flows.environment import get_home_root
from flows.runtime import flow, log_info, set_run_name
from flows.tasks import TaskStageRunner


@flow("reproduce")
def reproduce() -> tuple[pl.DataFrame, Path]:
    """Repeat both papers' experiments. A claim that does not hold is a finding, not a failure."""
    home, runner = Home(get_home_root()), TaskStageRunner()
    set_run_name("Reproduce the papers", home)
    results = runner.run_each(EXPERIMENTS)
    log_info(f"Ran {format_count(len(results), 'experiment')}.")
    page = home.reports / "papers" / "index.html"
    page = runner.run("Write the page", write_reproduction, results, page)
    claims = build_claims_table(results)
    publish_markdown("claims", home, format_markdown_table(claims.columns, claims.rows()))
    publish_link(page, "The papers, reproduced", home, key="papers")
    return claims, page
