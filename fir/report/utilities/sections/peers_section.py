"""The standing and peers sections: the headline indices, and the ranks within peer groups."""

from collections.abc import Iterator
from functools import partial

import polars as pl
import polars.selectors as cs

from fir.formats import MISSING, format_count, format_ordinal
from fir.indices import INDICES, SAIDI
from fir.report.column_format import format_column
from fir.report.measures import DEFAULT, VIEW_KEY, VIEWS, format_ranks
from fir.report.shared_columns import (
    CUSTOMERS,
    CUTOFF,
    DOUBTFUL,
    IDENTITY_COLUMNS,
    STATE,
    UTILITY,
    YEAR,
)
from fir.report.table_definition import Column, Table
from fir.report.utilities import common, scorecard_charts
from fir.report.utilities.blocks import ChartPanel, Listing, Panels, Paragraph, Section, Text
from fir.report.utilities.selection import CHOSEN_PEERS, Selection

MIN_PEERS = 5  # for the primary peer group, unless the user chose the peers
QUARTERS = dict(enumerate(["Best", "Second", "Third", "Worst"], start=1))
INDEX_NAMES = [index.name for index in INDICES]
_VIEWS = pl.DataFrame({"view": [view.key for view in VIEWS]})
_MEASURES = pl.DataFrame(
    {"measure": view.get_column(index), "view": view.key, "index": index.name}
    for view in VIEWS
    for index in INDICES
)


def build_peer_sections(selection: Selection) -> list[Section]:
    """Return the standing and peers sections, which share their ranks."""
    trends = selection.read_mart("utility_trends").with_columns(view=VIEW_KEY)
    bands = _read_index_bands(selection)
    ranks = _read_ranks(selection, bands)
    primary = _select_primary(ranks)
    figures = selection.filter_year(trends)
    standing = Section(
        "standing",
        "Its reliability in {year}",
        [
            Text.build(_build_ledes(selection, trends, ranks), "lede", by_view=True),
            Panels(
                "SAIDI, SAIFI and CAIDI by year against its peers, {view}",
                _build_chart_rows(selection, trends, primary, bands),
                [ChartPanel.from_index(index) for index in INDICES],
                scorecard_charts.LEGEND,
                ["utility_trends", "peer_quartiles"],
                _build_headline(selection, trends),
            ),
        ],
        lists={"figures": figures.drop("view")},
    )
    peers = Section(
        "peers",
        "Among its peers",
        [
            _build_rank_table(selection, ranks),
            *_build_chosen_table(selection),
            Text.build(_note_mixed_standards(primary), "note", by_view=True),
        ],
        method=[
            "Rank 1 is the lowest value, and the best. A group includes the utility. The opening "
            f"sentence and its charts take the first group with {MIN_PEERS} or more. Large means "
            "500,000 customers or more in the state, mid-size 100,000 and small 10,000. "
            "Doubtful filings count as filed; a zero stands for a blank, and earns no rank. The "
            "5-year change compares the 5-year average with that of the five years before."
        ],
        lists={"ranks": ranks.drop("view", "group", "link")},
        exports=partial(_build_exports, selection, primary, figures),
    )
    return [standing, peers]


def _read_index_bands(selection: Selection) -> pl.DataFrame:
    """By peer group, view and year: each index's `_mid`, `_low` and `_high`."""
    quartiles = selection.read_mart("peer_quartiles").join(_MEASURES, on="measure")
    keys = ["peer_group", "view", "year"]
    return scorecard_charts.pivot_quartiles(quartiles, "index", INDEX_NAMES, keys)


def _read_ranks(selection: Selection, bands: pl.DataFrame) -> pl.DataFrame:
    """The rows of peer_ranks for each scorecard's year, with medians, group labels and links."""
    ownership, closeness = pl.col("ownership").str.to_lowercase(), pl.col("closeness")
    groups = [
        pl.lit(CHOSEN_PEERS),
        pl.format("{} {} utilities", "size", ownership),
        pl.format("All {} utilities", ownership),
        pl.format("All {} utilities", pl.col("size").str.to_lowercase()),
        pl.format("All utilities in the {}", "region"),
    ]
    filters = [
        pl.lit(None, pl.String),
        pl.format("ownership={}&size={}", "ownership", "size"),
        pl.format("ownership={}", "ownership"),
        pl.format("size={}", "size"),
        pl.format("region={}", "region"),
    ]
    # The list page has only each utility's latest filing, so only the newest year is linked.
    query = pl.concat_list(filters).list.get(closeness)
    url = pl.format("utilities.html?scope=nation&year={}&{}", "year", query)
    link = pl.when(pl.col("year") == selection.records.year).then(url)
    medians = bands.select("peer_group", "view", "year", cs.ends_with("_mid"))
    medians = medians.rename({f"{name}_mid": f"{name}_median" for name in INDEX_NAMES})
    return (
        selection.read_mart("peer_ranks", current_year=True)
        .with_columns(view=VIEW_KEY)
        .join(selection.current["key", "ownership", "size", "region"], on="key")
        .join(medians, on=["peer_group", "view", "year"], how="left")
        .with_columns(group=pl.concat_list(groups).list.get(closeness), link=link)
        .drop("ownership", "size", "region")
        .sort("key", "view", "closeness")
    )


def _select_primary(ranks: pl.DataFrame) -> pl.DataFrame:
    """Per utility and view, the closest group with MIN_PEERS members, or else the closest."""
    is_small = (pl.col("closeness") > 0) & (pl.col("utilities") < MIN_PEERS)
    ordered = ranks.filter(pl.col("utilities") > 1).sort(is_small, "closeness")
    return ordered.unique(["key", "view"], keep="first", maintain_order=True)


def _describe_default_ranks(selection: Selection, ranks: pl.DataFrame) -> dict[str, str]:
    """By view, a sentence on the rank among the default peers, to accompany a chosen group."""
    if not selection.chosen_peers:
        return {}
    rows = _select_primary(ranks.filter(pl.col("closeness") > 0)).drop_nulls("saidi_rank")
    return {
        row["view"]: f" Among {_lowercase_first(row['group'])} it ranked "
        f"{format_ordinal(row['saidi_rank'])} of {row['saidi_of']} on {SAIDI.label.lower()}."
        for row in rows.iter_rows(named=True)
    }


def _lowercase_first(group: str) -> str:
    return group[0].lower() + group[1:]


def _build_ledes(
    selection: Selection, trends: pl.DataFrame, ranks: pl.DataFrame
) -> Iterator[Paragraph]:
    """Yield the opening sentence for each utility and view, always about the scorecard's year."""
    filings = trends.join(selection.current.select("key", current="year"), on="key")
    filings = filings.group_by("key", "view").agg(
        is_filed=(pl.col("year") == pl.col("current")).any(),
        last=pl.col("year").filter(pl.col("year") < pl.col("current")).max(),
    )
    default_ranks = _describe_default_ranks(selection, ranks)
    ranks = _select_primary(ranks).select("key", "view", "group", "^.*_(rank|of)$")
    rows = (
        selection.current["key", "year"]
        .join(_VIEWS, how="cross")
        .join(filings, on=["key", "view"], how="left")
        .join(ranks, on=["key", "view"], how="left")
    )
    phrases = {view.key: view.phrase for view in VIEWS}
    for row in rows.iter_rows(named=True):
        year, phrase, group = row["year"], phrases[row["view"]], row["group"]
        if group and any(row[f"{name}_rank"] for name in INDEX_NAMES):
            rank_text = format_ranks(row)
            group_name = _lowercase_first(group)
            text = f"In {year}, {phrase}, it ranked {rank_text} among {group_name} (1st is best)."
            text += default_ranks.get(row["view"], "") * (group == CHOSEN_PEERS)
        elif row["is_filed"]:
            text = f"In {year}, {phrase}, it had no peers to be ranked against."
        else:
            earlier = f" It last did for {row['last']}." if row["last"] else ""
            text = f"It filed no figures for {year} {phrase}.{earlier}"
        yield Paragraph(row["key"], text, view=row["view"])


def _build_headline(selection: Selection, trends: pl.DataFrame) -> Table:
    figures = (
        selection.current["key", "year"]
        .join(trends["key", "view"].unique(), on="key")
        .join(trends, on=["key", "view", "year"], how="left")
    )
    rows = pl.concat(
        figures.select(
            "key",
            "view",
            index=pl.lit(f"{index.title}, {index.unit.split()[0]}"),
            value=format_column(figures[index.name], index.format),
            change1=f"{index.name}_change1",
            average=format_column(figures[f"{index.name}_average"], index.format),
            trend=f"{index.name}_trend",
        )
        for index in INDICES
    )
    columns = [
        Column("index", "Index"),
        Column("value", "{year}", "id"),
        Column("change1", "1-year change", "change"),
        Column("average", "5-year average", "id"),
        Column("trend", "5-year change", "change"),
    ]
    return Table("Its indices in {year}, {view}", rows, columns)


def _build_chart_rows(
    selection: Selection, trends: pl.DataFrame, primary: pl.DataFrame, bands: pl.DataFrame
) -> pl.DataFrame:
    groups = primary["key", "view", "peer_group"]
    return (
        trends["key", "view"]
        .unique()
        .join(groups, on=["key", "view"], how="left")
        .join(scorecard_charts.build_year_grid(selection), on="key")
        .join(trends["key", "view", "year", *INDEX_NAMES], on=["key", "view", "year"], how="left")
        .join(bands, on=["peer_group", "view", "year"], how="left")
        .drop("peer_group")
    )


def _build_rank_table(selection: Selection, ranks: pl.DataFrame) -> Listing:
    def format_rank(name: str) -> pl.Expr:
        ranked = pl.format("{} of {}", f"{name}_rank", f"{name}_of")
        return ranked.fill_null(pl.when(pl.col(f"{name}_of") == 1).then(pl.lit("no peers")))

    rows = ranks.with_columns(
        **{f"{name}_text": format_rank(name) for name in INDEX_NAMES},
        **{
            f"{name}_quarter": pl.col(f"{name}_quartile").replace_strict(QUARTERS, default=MISSING)
            for name in INDEX_NAMES
        },
    )
    columns = [Column("group", "Peers", link="link")] + [
        Column(index.name + suffix, label, kind, index.name.upper())
        for index in INDICES
        for suffix, label, kind in [
            ("_quarter", "Quarter", "id"),
            ("_text", "Rank", "id"),
            ("_median", "Median", index.format),
        ]
    ]
    terminal_labels = {c.name: f"{c.group}\n{c.label}" for c in columns if c.label != "Quarter"}
    table = Table("Its ranks in {year}, {view}", rows, columns)
    return Listing(table, ["peer_ranks", "peer_quartiles"], terminal_labels)


def _note_mixed_standards(primary: pl.DataFrame) -> Iterator[Paragraph]:
    """Yield a note wherever the primary group mixes standards and momentary cut-offs."""
    mixed = primary.filter(pl.col("other_standard") > 0)
    counts = mixed["key", "view", "group", "utilities", "other_standard", "one_minute"]
    for key, view, group, utilities, non_ieee, one_minute in counts.iter_rows():
        cutoff = (
            f", {one_minute} of them with a momentary cut-off of one minute, which counts more "
            "outages than IEEE's five"
        )
        filers = format_count(non_ieee, "files", "file")
        text = (
            f"Ranks among {_lowercase_first(group)} mix standards: of the {utilities}, "
            f"{filers} under a standard other than IEEE{cutoff if one_minute else ''}."
        )
        yield Paragraph(key, text, view=view)


def _build_chosen_table(selection: Selection) -> list[Listing]:
    """The table of the utility and its chosen peers, including those without a filing."""
    if not selection.chosen_peers:
        return []
    key, year = selection.current["key", "year"].row(0)
    peers = selection.directory.latest_filings.filter(pl.col("key").is_in(selection.chosen_peers))
    filings = peers["key", "utility_name", "state"].join(
        selection.records.utility_years.filter(year=year), on="key", how="left"
    )
    rows = pl.concat(
        filings.select(
            "state",
            "customers",
            "momentary_cutoff",
            utility_name=common.FLAGGED_NAME,
            marked=pl.col("key") == key,
            key=pl.lit(key),
            view=pl.lit(view.key),
            **common.select_indices(view),
        )
        for view in VIEWS
    ).sort("saidi", "utility_name", nulls_last=True)
    columns = [UTILITY, STATE, CUSTOMERS, *common.INDEX_COLUMNS, CUTOFF]
    return [Listing(Table("The chosen peers in {year}, {view}", rows, columns), in_terminal=True)]


def _build_exports(
    selection: Selection, primary: pl.DataFrame, figures: pl.DataFrame
) -> list[Table]:
    rows = (
        selection.current["key", "utility_name", "doubtful", "momentary_cutoff"]
        .join(primary.filter(view=DEFAULT.key), on="key", maintain_order="left")
        .join(figures["key", "view", *INDEX_NAMES], on=["key", "view"], maintain_order="left")
    )
    columns = [
        *IDENTITY_COLUMNS,
        YEAR,
        Column("group", "Peers", meaning="The closest group with enough in it."),
    ]
    for index in INDICES:
        name = f"{index.name.upper()} without major events"
        columns += [
            Column(index.name + suffix, label, kind, index.title, meaning=meaning, unit=unit)
            for suffix, label, kind, meaning, unit in [
                ("", "Value", index.format, f"The utility's {name}.", index.unit),
                ("_median", "Peers' median", index.format, f"The median {name}.", index.unit),
                ("_rank", "Rank", "count", f"Its rank by {name}; 1 is the lowest.", "rank"),
                ("_of", "Of", "count", f"The peers that report {name}, itself too.", "utilities"),
                ("_quartile", "Quartile", "count", "The rank's quarter; 1 is best.", "quartile"),
            ]
        ]
    title = "Utilities among their peers, without major events"
    return [Table(title, rows, [*columns, DOUBTFUL, CUTOFF], "peers")]
