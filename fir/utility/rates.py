"""The cost of one interruption to one customer: built-in survey rates, or the user's file."""

from pathlib import Path

import polars as pl

from fir.errors import FirError, Location
from fir.io.frames import validate_names
from fir.io.table_reader import read_table

CLASSES = ("residential", "commercial", "industrial")
MAX_SOURCES = 20
_REQUIRED = ("customer_class", "minutes", "usd", "dollar_year")
_SCHEMA = pl.Schema(
    dict.fromkeys(["source", "customer_class"], pl.String)
    | {"minutes": pl.Float64, "usd": pl.Float64, "dollar_year": pl.Int32, "note": pl.String}
)

_DOLLAR_YEAR = 2023
_CPI_U = {2013: 232.957, 2023: 304.702}
_SECOND_HAND = "Quoted second-hand, not checked against the report."

_ICE_2025 = "Berkeley Lab, ICE Calculator 2.0, Phase 1 final report (2025), Tables 3.5 and 4.6"
_RESIDENTIAL_2025 = {0: 1.80, 120: 10.49, 480: 25.55, 1440: 54.52}
_NON_RESIDENTIAL_2025 = {120: 2839, 480: 6172, 1440: 12646}

_ICE_2015 = "Sullivan, Schellenberg and Blundell (2015), LBNL-6941E, Table ES-1"
_MINUTES_2015 = (0, 30, 60, 240, 480, 960)
_USD_2013 = {
    "residential": (3.9, 4.5, 5.1, 9.5, 17.2, 32.4),
    "commercial": (412, 520, 647, 1880, 4690, 9055),  # small commercial and industrial
    "industrial": (12952, 15241, 17804, 39458, 84083, 165482),  # medium and large
}


def build_default_rates() -> pl.DataFrame:
    """Berkeley Lab's two surveys, the newer first. A momentary interruption is 0 minutes."""
    rows = [(_ICE_2025, "residential", *rate, _SECOND_HAND) for rate in _RESIDENTIAL_2025.items()]
    momentary = round(_NON_RESIDENTIAL_2025[120] * _RESIDENTIAL_2025[0] / _RESIDENTIAL_2025[120])
    assumed_note = (
        "The momentary rate for businesses is assumed, not surveyed: it is the same share of the "
        "two-hour cost as for homes, and sets the slope under two hours."
    )
    for name in CLASSES[1:]:
        rows.append((_ICE_2025, name, 0, momentary, assumed_note))
        rows += [(_ICE_2025, name, *rate, _SECOND_HAND) for rate in _NON_RESIDENTIAL_2025.items()]
    inflation = _CPI_U[_DOLLAR_YEAR] / _CPI_U[2013]
    converted_note = f"{_SECOND_HAND} Raised from 2013 dollars by CPI-U."
    rows += [
        (_ICE_2015, name, minutes, round(usd * inflation, 2), converted_note)
        for name, costs in _USD_2013.items()
        for minutes, usd in zip(_MINUTES_2015, costs, strict=True)
    ]
    return pl.DataFrame([(*row, _DOLLAR_YEAR, note) for *row, note in rows], _SCHEMA, orient="row")


def read_rates(path: str | Path | None) -> pl.DataFrame:
    """Read rates from a CSV, Excel or Parquet file; the built-in rates if `path` is None."""
    if path is None:
        return build_default_rates()
    table = read_table(path, _REQUIRED, all_columns=True).frame
    try:
        return _validate_rates(table, Path(path).name)
    except FirError as error:
        raise FirError(f"{path}: {error}", location=Location(str(path))) from None


def _validate_rates(table: pl.DataFrame, file_name: str) -> pl.DataFrame:
    column_names = {name.strip().lower(): name for name in table.columns}

    def select_text(name: str) -> pl.Expr:
        column = pl.col(column_names[name]) if name in column_names else pl.lit(None)
        return column.cast(pl.String).str.strip_chars()

    if table.is_empty():
        raise FirError("There are no rates. Give a row for each class and outage duration.")
    for name in _REQUIRED[1:]:
        values = table[name].cast(pl.Float64, strict=False)
        if len(invalid := (~(values.is_finite() & (values >= 0)).fill_null(False)).arg_true()):
            raise FirError(f"Rate {invalid[0] + 1} needs a number, zero or more, under {name!r}.")
    years = table["dollar_year"].cast(pl.Float64).unique()
    if len(years) > 1 or years[0] not in range(1900, 2200):
        raise FirError("Convert all rates to the dollars of one year, and give it as dollar_year.")
    rates = table.select(
        *_REQUIRED[1:],
        source=select_text("source").fill_null(file_name),
        note=select_text("note"),
        customer_class=select_text("customer_class")
        .str.to_lowercase()
        .str.replace_all(r"[\s_-]", ""),
    )
    validate_names(
        rates["customer_class"].fill_null(""), [*CLASSES, "nonresidential"], "customer class"
    )
    sources = rates["source"].unique(maintain_order=True)
    if len(sources) > MAX_SOURCES:
        raise FirError(f"Give at most {MAX_SOURCES} sources, each with all three classes.")
    return pl.concat(_extract_curve(rates, source, name) for source in sources for name in CLASSES)


def _extract_curve(rates: pl.DataFrame, source: str, customer_class: str) -> pl.DataFrame:
    labels = [customer_class] + ["nonresidential"] * (customer_class != "residential")
    curve = rates.filter(pl.col("customer_class").is_in(labels), source=source)
    curve = curve.with_columns(customer_class=pl.lit(customer_class))
    curve = curve.select(_SCHEMA.names()).cast(_SCHEMA).sort("minutes")
    subject = f"The {customer_class} rates of {source!r}"
    if curve.height < 2:
        raise FirError(f"{subject} need at least two rows with different 'minutes'.")
    if curve["minutes"].is_duplicated().any():
        raise FirError(f"{subject} give one value of 'minutes' twice. Remove the duplicate.")
    if not curve["usd"].is_sorted():
        raise FirError(
            f"{subject} decrease as 'minutes' rises. Give dollars for the whole interruption, "
            "not for an hour or a kilowatt-hour."
        )
    return curve
