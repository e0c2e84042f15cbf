"""The history section: the filings by year, with their flags and mergers."""

from collections.abc import Iterator

import polars as pl

from fir.report.measures import HISTORY_COLUMNS
from fir.report.shared_columns import CUTOFF
from fir.report.table_definition import Column, Table
from fir.report.utilities import scorecard_charts
from fir.report.utilities.blocks import ChartPanel, Listing, Panels, Paragraph, Section, Text
from fir.report.utilities.selection import Selection

_PANELS = [
    ChartPanel("Storm share", "storm_share", "percent", "share of SAIDI"),
    ChartPanel("Smart meters (AMI)", "ami_share", "percent", "share of meters"),
    ChartPanel("Revenue per customer", "revenue_per_customer", "dollars", "dollars a year"),
]
_TERMINAL_LABELS = {
    "marked_year": "Year",
    "saidi_no_med": "Without\nSAIDI",
    "saifi_no_med": "major\nSAIFI",
    "caidi_no_med": "events\nCAIDI",
    "saidi_all": "With\nSAIDI",
    "saifi_all": "major\nSAIFI",
    "caidi_all": "events\nCAIDI",
    "standard": "Std.",
    "storm_share": "Storm\nshare",
    "ami_share": "Smart\nmeters",
    "revenue_per_customer": "Revenue/\ncustomer",
}


def build_history_section(selection: Selection) -> Section:
    notes = _collect_notes(selection)
    markers = notes["key", "year"].unique().with_columns(marker=pl.lit("*"))
    years = (
        selection.filings.sort("year", descending=True, maintain_order=True)
        .join(markers, on=["key", "year"], how="left", maintain_order="left")
        .with_columns(marked_year=pl.concat_str("year", "marker", ignore_nulls=True))
    )
    columns = [
        Column("marked_year", "Year"),
        *HISTORY_COLUMNS[1:],
        CUTOFF._replace(label="Cut-off"),
    ]
    json_columns = [
        "key",
        *(column.name for column in HISTORY_COLUMNS),
        "momentary_cutoff",
        "doubtful",
        "flags",
    ]
    return Section(
        "history",
        "Year by year",
        [Text.build(_format_notes(notes), "note")],
        [
            Listing(Table("Its filings", years, columns), ["utility_years"], _TERMINAL_LABELS),
            Panels(
                "Storms, meters and revenue against its peers",
                scorecard_charts.join_peer_quartiles(selection, [panel.field for panel in _PANELS]),
                _PANELS,
                scorecard_charts.LEGEND,
                ["utility_years", "storm_shares", "peer_quartiles"],
            ),
        ],
        "Every figure as filed, with storms, meters and revenue",
        [
            "Figures are as the utility itself reported them to EIA. CAIDI is "
            "SAIDI over SAIFI under one standard. Revenue is not adjusted for inflation, and "
            "leaves out the energy of customers who buy it from another supplier."
        ],
        lists={
            "years": years.select(*json_columns, "workbook", "sheet", "sheet_row"),
            "notes": notes,
        },
    )


def _collect_notes(selection: Selection) -> pl.DataFrame:
    """The key, year and text of each flag and merger, newest first."""
    label = pl.when("doubtful").then(pl.lit("Doubtful filing")).otherwise("label")
    flags = selection.read_mart("filing_flags").join(selection.records.flags, on="flag")
    flagged = flags.select("key", "year", "evidence", text=pl.format("{}. {}", label, "meaning"))
    merged = selection.mergers.select(
        "key",
        "year",
        text=pl.concat_str(
            pl.lit("Merger or acquisition reported"),
            pl.format(" with {}", "merged_with"),
            pl.format(", effective {}", "merged_on"),
            pl.lit("."),
            ignore_nulls=True,
        ),
    )
    notes = pl.concat([flagged, merged], how="diagonal_relaxed").unique()
    return notes.sort("year", "text", "key", descending=[True, False, False])


def _format_notes(notes: pl.DataFrame) -> Iterator[Paragraph]:
    """One paragraph per distinct note; a note on a single year includes its evidence."""
    grouped = notes.group_by("key", "text", maintain_order=True).agg(
        years=pl.col("year").sort().cast(pl.String).str.join(", "),
        evidence=pl.when(pl.len() == 1).then(pl.col("evidence").first()),
    )
    for key, text, years, evidence in grouped.iter_rows():
        yield Paragraph(key, f"{text} Here: {evidence}." if evidence else text, f"* {years}")
