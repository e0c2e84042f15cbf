"""The artifacts that runs publish in Prefect's UI. A key groups an artifact's versions."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from prefect.artifacts import create_markdown_artifact

from fir.formats import format_text
from fir.ingest import IngestResult
from fir.warehouse.checks import Check
from fir.warehouse.home import Home
from flows.progress import SIMULATED_NOTICE
from flows.server.process import ServerDirectory

MAX_ROWS = 100
DESCRIPTIONS = {
    "data-checks": "The checks that new data must pass",
    "what-changed": "The workbooks loaded, and the figures revised",
    "findings": "The verdict and the findings",
    "chart": "Utilities before and after they adopted the treatment",
    "report": "Where to open the report",
    "what-if": "The study's verdict, and the groups compared",
    "case": "Where to get the exhibit",
    "claims": "The papers' claims beside our figures",
    "papers": "Where to open the page",
}


def publish_checks(checks: Sequence[Check], home: Home) -> None:
    rows = [
        (check.gate, check.status, check.description, "; ".join(check.findings[:MAX_ROWS]))
        for check in checks
    ]
    header = ["Check", "Result", "Requires", "Found"]
    publish_markdown("data-checks", home, format_markdown_table(header, rows))


def publish_changes(ingested: IngestResult, summary: str, home: Home) -> None:
    replaced = {(old.year, old.kind) for old in ingested.replaced}
    rows = [
        (new.name, new.release, (new.year, new.kind) in replaced, new.sha256[:12])
        for new in ingested.loaded
    ]
    header = ["Workbook", "Release", "Replaces one", "SHA-256"]
    parts = [escape_markdown(summary), format_markdown_table(header, rows)]
    if not ingested.revisions.is_empty():
        columns = ["year", "utility_name", "state", "change", "field", "old_value", "new_value"]
        changes = ingested.revisions.select(columns).head(MAX_ROWS).rows()
        parts += [f"Changes 1 to {len(changes)}:", format_markdown_table(columns, changes)]
    publish_markdown("what-changed", home, *parts)


def publish_link(page: Path, title: str, home: Home, key: str = "report") -> str:
    """Publish a link to `page`, and return its absolute URL, or its path if it is not served."""
    link, heading = "", escape_markdown(title)
    if base_url := os.environ.get("FIR_REPORTS_URL"):
        link = f"{base_url.rstrip('/')}/{quote(page.relative_to(home.root).as_posix())}"
        heading = f"[{heading}]({link})"
    publish_markdown(key, home, f"## {heading}", escape_markdown(f"On disk: {page}"))
    if link.startswith("/"):  # on the home's server a link has no host, so it works at any port
        address = ServerDirectory(home.root).read_address()
        link = address and address + link
    return link or str(page)


def publish_markdown(key: str, home: Home, *paragraphs: str) -> None:
    description = DESCRIPTIONS[key]
    if home.demo:
        key, paragraphs = f"simulated-{key}", (f"**{SIMULATED_NOTICE}**", *paragraphs)
    create_markdown_artifact("\n\n".join(paragraphs), key=key, description=description)


def format_markdown_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    cells = [[escape_markdown(format_text(cell)) for cell in row] for row in (header, *rows)]
    cells.insert(1, ["---"] * len(header))
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def escape_markdown(value: str) -> str:
    """Collapse whitespace and escape Markdown syntax, which a utility's name may contain."""
    return re.sub(r"[\\`*_\[\]<>|#&~]", r"\\\g<0>", " ".join(value.split()))
