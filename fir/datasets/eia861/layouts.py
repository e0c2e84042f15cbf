"""The workbooks, sheets and columns that are parsed, with every spelling of their headers.

A header is written as its path, `group > subgroup > label`. Case and punctuation are
ignored. When EIA renames a header, add the new spelling to its column.
"""

from dataclasses import dataclass
from typing import Literal

from fir.io.source_files import FileKind

PARSER_VERSION = 1  # increment when parsing an unchanged workbook gives different rows or columns
FIRST_YEAR = 2013  # the first year with a Reliability workbook
SIMULATED_BANNER = "Simulated by gridfir. These utilities and figures are invented."


@dataclass(frozen=True)
class RawColumn:
    """A column of a raw table. It is required from the year `since`, or optional if None."""

    name: str
    type: Literal["text", "integer", "number"]
    headers: tuple[str, ...]
    since: int | None = FIRST_YEAR


@dataclass(frozen=True)
class SheetLayout:
    """The sheets whose names match `pattern` fill the raw table `table`."""

    pattern: str
    table: str
    columns: tuple[RawColumn, ...]
    allow_empty: bool = False  # whether a main sheet may have no rows


class WorkbookLayout:
    """A workbook's sheets, and its fields of `FileKind`.

    A year is not downloaded again once all its workbooks with `is_core` are loaded.
    """

    def __init__(
        self,
        *sheets: SheetLayout,
        contents: str | None = None,
        min_row_ratio: float | None = 0.5,
        is_core: bool = False,
    ) -> None:
        self.sheets, self.contents = sheets, contents
        self.min_row_ratio, self.is_core = min_row_ratio, is_core


def _define_text(name: str, *headers: str, since: int | None = FIRST_YEAR) -> RawColumn:
    return RawColumn(name, "text", headers, since)


def _define_number(name: str, *headers: str, since: int | None = FIRST_YEAR) -> RawColumn:
    return RawColumn(name, "number", headers, since)


# For each event scope: the label suffix until 2020, and the header group from 2021.
EVENTS = {
    "all": ("With MED", "All Events (With Major Event Days)"),
    "no_med": ("Without MED", "Without Major Event Days"),
    "no_los": ("With MED Minus LOS", "Loss of Supply Removed (With Major Event Days)"),
}
INDICES = {"saidi": "SAIDI (minutes per year)", "saifi": "SAIFI (times per year)"}


def _define_standard(prefix: str, group: str, *events: str) -> tuple[RawColumn, ...]:
    """One standard's block of columns. CAIDI is derived, since EIA mislabels it."""
    indices = (
        _define_number(
            f"{prefix}_{index}_{event}",
            f"{group} > {EVENTS[event][1]} > {label}",
            f"{group} > {index.upper()} {EVENTS[event][0]}",
        )
        for event in events
        for index, label in INDICES.items()
    )
    return (*indices, _define_number(f"{prefix}_customers", f"{group} > Number of Customers"))


CUSTOMER_CLASSES = ("residential", "commercial", "industrial", "transportation")


def _define_class(name: str) -> tuple[RawColumn, ...]:
    group = name.upper()
    return (
        _define_number(
            f"{name}_revenue_thousand_usd", f"{group} > Revenues > Thousand Dollars", since=None
        ),
        _define_number(f"{name}_sales_mwh", f"{group} > Sales > Megawatthours", since=None),
        _define_number(f"{name}_customers", f"{group} > Customers > Count", since=None),
    )


YEAR = RawColumn("year", "integer", ("Data Year",))
STATE = _define_text("state", "State")
UTILITY = (
    YEAR,
    RawColumn("utility_id", "integer", ("Utility Number",)),
    _define_text("utility_name", "Utility Name"),
)

RELIABILITY = (
    *UTILITY,
    STATE,
    _define_text("ownership", "Ownership", since=None),
    *_define_standard("ieee", "IEEE Standard", "all", "no_med", "no_los"),
    _define_number("ieee_distribution_kv", "IEEE Standard > Highest Dist. Voltage", since=None),
    _define_text("ieee_auto_recorded", "IEEE Standard > Outages Recorded Automatically"),
    *_define_standard("other", "Other Standard", "all", "no_med"),
    _define_text("other_momentary", "Other Standard > Momentary Interruptions", since=None),
    _define_number("other_distribution_kv", "Other Standard > Highest Dist. Voltage", since=None),
    _define_text("other_auto_recorded", "Other Standard > Outages Recorded Automatically"),
)
STATE_TOTALS = (
    YEAR,
    STATE,
    *_define_standard("ieee", "IEEE Standard", "all", "no_med", "no_los"),
    *_define_standard("any", "Any Standard", "all", "no_med"),
)
METERS = (
    *UTILITY,
    STATE,
    _define_text("ownership", "Ownership", since=2019),
    _define_text("balancing_authority", "BA Code", since=2015),
    _define_number("amr_meters", "Number AMR- Automated Meter Reading > Total"),
    _define_number("ami_meters", "Number AMI- Advanced Metering Infrastructure > Total"),
    _define_number(
        "standard_meters",
        "Number Standard (non AMR/AMI) Meters > Total",
        "Number Non AMR/AMI Meters > Total",
    ),
)
SALES = (
    *UTILITY,
    STATE,
    _define_text("part", "Part"),
    _define_text("ownership", "Ownership"),
    _define_text("balancing_authority", "BA Code"),
    *(column for name in CUSTOMER_CLASSES for column in _define_class(name)),
    _define_number("revenue_thousand_usd", "TOTAL > Revenues > Thousand Dollars"),
    _define_number("sales_mwh", "TOTAL > Sales > Megawatthours", since=None),
    _define_number("customers", "TOTAL > Customers > Count"),
)
MERGERS = (
    *UTILITY,
    _define_text("merged_on", "Merge Date"),
    _define_text("merged_with", "Merge Company"),
    _define_text("new_parent", "New Parent"),
)
COUNTIES = (*UTILITY, STATE, _define_text("county", "County"))
CIRCUITS = (
    *UTILITY,
    STATE,
    _define_number("circuits", "Distribution Circuits"),
    _define_number("voltage_optimized_circuits", "Circuits with Voltage Optimization", since=None),
)

# The only declaration of the workbooks. The first sheet of each is required, the others optional.
WORKBOOKS = {
    "Reliability": WorkbookLayout(
        SheetLayout("(reliability )?states", "reliability", RELIABILITY),
        SheetLayout("(reliability )?territories", "reliability", RELIABILITY),
        SheetLayout("state totals", "state_totals", STATE_TOTALS),
        contents="voltages and the cut-off for momentary interruptions",
        is_core=True,
    ),
    "Advanced_Meters": WorkbookLayout(
        SheetLayout("states", "meters", METERS),
        SheetLayout("territories", "meters", METERS),
        contents="smart meters",
        is_core=True,
    ),
    "Sales_Ult_Cust": WorkbookLayout(
        SheetLayout("states", "sales", SALES),
        SheetLayout("territories", "sales", SALES),
        contents="customers and prices by class",
        is_core=True,
    ),
    # These two have only a few rows, so their row counts are not checked.
    "Delivery_Companies": WorkbookLayout(
        SheetLayout("delivery companies", "sales", SALES), min_row_ratio=None
    ),
    "Mergers": WorkbookLayout(
        SheetLayout("mergers", "mergers", MERGERS, allow_empty=True), min_row_ratio=None
    ),
    "Service_Territory": WorkbookLayout(
        SheetLayout("counties|(counties )?states", "counties", COUNTIES),
        SheetLayout("(counties )?territories", "counties", COUNTIES),
        contents="counties and neighbours",
    ),
    "Distribution_Systems": WorkbookLayout(
        SheetLayout("(distribution systems )?states", "circuits", CIRCUITS),
        # Excel truncates a sheet name to 31 characters.
        SheetLayout("(distribution systems )?territories?", "circuits", CIRCUITS),
        contents="circuits",
        # Every eighth year, short-form filers also list circuits, which more than doubles the rows.
        min_row_ratio=0.3,
    ),
}
CORE_KINDS = [kind for kind, layout in WORKBOOKS.items() if layout.is_core]
_OPTIONAL_COLUMNS = {
    column.name
    for layout in WORKBOOKS.values()
    for column in layout.sheets[0].columns
    if column.since is None
}
FILE_KINDS = [
    FileKind(
        name=kind,
        raw_tables=sorted({sheet.table for sheet in layout.sheets}),
        key_columns=["utility_id", "state", "part", "balancing_authority", "county"],
        optional_columns=sorted(_OPTIONAL_COLUMNS),
        parser_version=PARSER_VERSION,
        contents=layout.contents,
        min_row_ratio=layout.min_row_ratio,
    )
    for kind, layout in WORKBOOKS.items()
]
