"""Builders of small workbooks. The headers are deliberately independent of `layouts`."""

import io
import zipfile

import xlsxwriter

from fir.datasets.eia861.parser import parse_workbook
from fir.datasets.eia861.sources import list_workbooks

N = None
RELIABILITY = [
    ["Utility Characteristics", *[N] * 4, "IEEE Standard", *[N] * 7, "Other Standard", *[N] * 5],
    [
        *["Data Year", "Utility Number", "Utility Name", "State", "Ownership"],
        *["SAIDI With MED", "SAIFI With MED", "SAIDI Without MED", "SAIFI Without MED"],
        *["SAIDI With MED Minus LOS", "SAIFI With MED Minus LOS"],
        *["Number of Customers", "Outages Recorded Automatically"],
        *["SAIDI With MED", "SAIFI With MED", "SAIDI Without MED", "SAIFI Without MED"],
        *["Number of Customers", "Outages Recorded Automatically"],
    ],
]
UTILITY_LABELS = ["Data Year", "Utility Number", "Utility Name", "State", "Ownership", "BA Code"]
METERS = [
    [
        *[N] * 7,
        "Number AMR- Automated Meter Reading",
        "Number AMI- Advanced Metering Infrastructure",
        "Number Home Area Network",
        "Number Non AMR/AMI Meters",
    ],
    [*UTILITY_LABELS, "Short Form", "Total", "Total", "Total", "Total"],
]
SALES = [
    [*[N] * 7, "RESIDENTIAL", N, "TOTAL", N],
    [*[N] * 7, "Revenues", "Customers", "Revenues", "Customers"],
    [*UTILITY_LABELS, "Part", "Thousand Dollars", "Count", "Thousand Dollars", "Count"],
]


def _make_utility_cells(year, utility, state, ownership):
    return [year, utility, f"Utility {utility}", state, ownership]


def make_reliability_row(
    utility, ieee=(), other=(), *, year=2020, state="MI", customers=1000, owner="Municipal"
):
    """A row of Reliability. A block lists SAIDI and SAIFI with MED, without, and less LOS."""

    def make_block(figures, width):
        cells = [*figures, *["."] * (width - len(figures))]
        return [*cells, customers, "Y"] if figures else [*cells, ".", ""]

    return [
        *_make_utility_cells(year, utility, state, owner),
        *make_block(ieee, 6),
        *make_block(other, 4),
    ]


def make_meters_row(utility, amr, ami, standard, *, ba="MISO", short="", owner="Municipal"):
    return [*_make_utility_cells(2020, utility, "MI", owner), ba, short, amr, ami, 7, standard]


def make_sales_row(utility, part, revenue, customers, *, year=2020, owner="Municipal"):
    return [
        *_make_utility_cells(year, utility, "MI", owner),
        "MISO",
        part,
        1,
        1,
        revenue,
        customers,
    ]


def write_workbook(path, rows=None, **sheets):
    """Write `rows` as the workbook's only sheet, or the named sheets."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with xlsxwriter.Workbook(path, {"in_memory": True}) as workbook:
        for name, cells in (sheets or {"States": rows}).items():
            sheet = workbook.add_worksheet(name)
            for index, row in enumerate(cells):
                sheet.write_row(index, 0, row)
    return path


def find_workbooks(path):
    return list_workbooks(path)[0]


def parse_workbooks(workbooks):
    return [parse_workbook(workbook) for workbook in workbooks]


def make_zip(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()
