"""The identity section: a utility's names, filing status, predecessors and successor."""

from collections.abc import Iterator
from itertools import chain, starmap

import polars as pl

from fir.formats import format_count, format_percent
from fir.report.utilities.blocks import Paragraph, Row, Section, Text
from fir.report.utilities.common import index_rows
from fir.report.utilities.name_matching import tokenize
from fir.report.utilities.selection import Selection

SEPARATOR = " \N{MIDDLE DOT} "
MAX_NAMES = 5
_PROFILE_COLUMNS = [
    *("utility_name", "year", "ownership", "size", "region", "customers", "standard"),
    *("momentary_cutoff", "residential_share", "circuits", "distribution_kv", "doubtful"),
]


def build_identity_section(selection: Selection) -> Section:
    current = selection.current.join(
        selection.read_mart("filers")["key", "first_year", "still_files", "still_serves"], on="key"
    )
    names = selection.directory.other_names.filter(pl.col("key").is_in(selection.keys))
    names_by_key = index_rows(names, "name")
    predecessors, successor_rows = _read_succession(selection)
    columns = ["key", "utility_id", "state_name", "filed_names", "last_year", *_PROFILE_COLUMNS]
    rows = current.select(*columns, "still_files", "still_serves").to_dicts()
    successors = index_rows(successor_rows, "other")
    linked = set(selection.in_report)
    takeovers = (_describe_predecessor(row, linked) for row in predecessors.to_dicts())
    warnings = (_build_warnings(row, successors.get(row["key"], {}), linked) for row in rows)
    counties = selection.read_mart("service_territories", current_year=True)["key", "county"]
    return Section(
        "identity",
        "Who it is",
        [
            Text.build(map(_describe_profile, rows), "facts"),
            Text.build(takeovers, "facts"),
            Text.build(chain.from_iterable(warnings), "warning"),
        ],
        [Text.build(starmap(_describe_aliases, names_by_key.items()), "facts")],
        method=[
            "A successor is inferred from the counties that it took over and the customers that it "
            "gained, not from a legal record. No histories are joined."
        ]
        * bool(predecessors.height + successor_rows.height),
        record=current.select(
            "key", *_PROFILE_COLUMNS, "first_year", "last_year", "still_files", "filed_names"
        ),
        lists={
            "other_names": names,
            "counties": counties,
            "successors": successor_rows,
            "predecessors": predecessors,
        },
    )


def _read_succession(selection: Selection) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The selected utilities' predecessors and successors, whose keys are in `other`."""
    names = selection.directory.latest_filings.select(other="key", other_name="utility_name")
    pairs = selection.db.sql(
        "select utility_id || '-' || state as earlier, successor_id || '-' || state as later, "
        "last_year, county_share, customer_ratio from successors order by all"
    ).pl()
    predecessors, successors = (
        pairs.rename({key_column: "key", other_column: "other"})
        .filter(pl.col("key").is_in(selection.keys))
        .join(names, on="other", maintain_order="left")
        for key_column, other_column in (("later", "earlier"), ("earlier", "later"))
    )
    return predecessors, successors


def _describe_profile(row: Row) -> Paragraph:
    former_names = {tokenize(name): name for name in reversed(row["filed_names"])}
    del former_names[tokenize(row["utility_name"])]
    parts = [
        row["ownership"],
        row["state_name"],
        row["customers"] and f"{format_count(row['customers'], 'customer')} in {row['year']}",
        f"EIA id {row['utility_id']}",
        f"Has also filed as {'; '.join(former_names.values())}" if former_names else "",
    ]
    return Paragraph(row["key"], SEPARATOR.join(filter(None, parts)))


def _describe_aliases(key: str, aliases: dict[str, Row]) -> Paragraph | None:
    brands = [name for name, other in aliases.items() if other["kind"] in ("brand", "abbreviation")]
    parents = [name for name, other in aliases.items() if other["kind"] == "parent"]
    parts = [
        f"Known as {', '.join(brands[:MAX_NAMES])}" if brands else "",
        f"Part of {max(parents, key=len)}" if parents else "",
    ]
    text = SEPARATOR.join(filter(None, parts))
    is_model_labeled = any(other["source"] == "model-labelled" for other in aliases.values())
    return Paragraph(key, text + " (model-labelled)" * is_model_labeled) if text else None


def _describe_predecessor(row: Row, linked: set[str]) -> Paragraph:
    text = f"It appears to have taken over {row['other_name']} after {row['last_year']}."
    return _link_scorecard(row, text, linked)


def _link_scorecard(row: Row, text: str, linked: set[str]) -> Paragraph:
    """Append a link to the other utility's scorecard if it is in `linked`, else its key."""
    if row["other"] in linked:
        return Paragraph(row["key"], text, "", f"#{row['other']}", row["other_name"])
    return Paragraph(row["key"], f"{text} See scorecard {row['other']}.")


def _build_warnings(row: Row, successors: dict[str, Row], linked: set[str]) -> Iterator[Paragraph]:
    key = row["key"]
    opening = f"Its last reliability filing was for {row['last_year']}"
    for successor in successors.values():
        text = (
            f"{opening}. Its likely successor is {successor['other_name']}, which then served "
            f"{format_percent(successor['county_share'])} of its counties and gained customers to "
            "match."
        )
        yield _link_scorecard(successor, text, linked)
    if not (row["still_files"] or successors):
        suffix = ", though it still serves customers" if row["still_serves"] else ""
        yield Paragraph(key, f"{opening}{suffix}.")
    if row["doubtful"]:
        yield Paragraph(
            key, f"The {row['year']} filing looks doubtful: see the notes on its years."
        )
