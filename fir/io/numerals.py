"""Parse string columns as numbers, in the formats that spreadsheets and people use."""

from collections.abc import Sequence

import polars as pl

from fir.errors import FirError, Location, Option

_MISSING_CATEGORY = r"^(#?N/?A|n/a|NaN|nan|NULL|null)$"  # "None" and "-" may be categories
_MISSING_NUMBER = r"(?i)^(#?n/?a|n\.a\.|nan|null|none|missing|#div/0!|#value!|\.{1,3}|\p{Pd}+|\?)$"
_REGION_CODES = ["EU", "EMEA", "APAC", "LATAM", "US", "ZA"]  # among these, NA is a region too
_NUMBER_PATTERNS = {  # by decimal separator
    ".": r"^[-+]?([1-9]\d{0,2}(,\d{2,3})*,\d{3}|\d*)(\.\d*)?([eE][-+]?\d+)?$",
    ",": r"^[-+]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][-+]?\d+)?$",
}


def infer_column_types(
    cells: pl.DataFrame,
    row_numbers: pl.Series,
    keys: Sequence[str],
    separator: str | None,
    decimal: str | None,
) -> pl.DataFrame:
    """Convert mostly numeric columns to floats, and `keys` to integers where that is lossless."""
    columns = [column for column in cells if column.name not in keys]
    decimal = decimal or _detect_decimal_separator(columns, row_numbers, separator)
    typed = [_parse_column(column, row_numbers, decimal) for column in columns]
    return cells.with_columns(*typed, *(_parse_key(cells[name]) for name in dict.fromkeys(keys)))


def parse_numbers(text: pl.Series, decimal: str) -> pl.Series:
    """Parse `text` with the decimal separator `decimal`. A value that is not a number is null."""
    floats = text.cast(pl.Float64, strict=False)
    if decimal == "." and floats.null_count() == text.null_count():
        return floats
    text = text.str.normalize("NFKC").str.replace_all(
        r"[\s'\u{2019}\p{Sc}]|^(?:USD|EUR|GBP)|(?:USD|EUR|GBP)$", ""
    )
    text = text.str.replace(r"^[\u{2212}\u{2013}]", "-").str.replace(r"^\((.*)\)$", "-$1")
    text = text.str.replace(r"^(.*\d)-$", "-$1")
    divisor = 1 + 99 * text.str.ends_with("%").cast(pl.Int64)
    text = text.str.strip_suffix("%")
    is_number = text.str.contains(_NUMBER_PATTERNS[decimal]).fill_null(False)
    text = text.str.replace_all("," if decimal == "." else ".", "", literal=True)
    numbers = text.str.replace(",", ".").cast(pl.Float64, strict=False).set(~is_number, None)
    return (numbers / divisor).fill_null(floats.set(floats.is_finite().fill_null(False), None))


def _parse_key(column: pl.Series) -> pl.Series:
    ids = column.str.replace(r"[.,]0{1,2}$", "").cast(pl.Int64, strict=False)
    is_lossless = ids.null_count() == column.null_count() and ids.n_unique() == column.n_unique()
    return ids if is_lossless else _collapse_whitespace(column)


def _collapse_whitespace(column: pl.Series) -> pl.Series:
    return column.str.replace_all(r"\s+", " ")


def _detect_decimal_separator(
    columns: list[pl.Series], row_numbers: pl.Series, separator: str | None
) -> str:
    """The decimal separator that parses more values. 1,234 parses with either."""
    samples = [column.filter(column.str.contains(r"\d[.,]\d")).head(1000) for column in columns]
    sample = pl.concat([pl.Series(dtype=pl.String), *samples])
    with_point, with_comma = parse_numbers(sample, "."), parse_numbers(sample, ",")
    if with_point.count() != with_comma.count():
        return "." if with_point.count() > with_comma.count() else ","
    if separator in (",", None):
        return "."
    ambiguous = sample.filter(with_point != with_comma)
    if separator != ";":  # only in a semicolon-separated file is a point likely to group thousands
        ambiguous = ambiguous.filter(ambiguous.str.contains(","))
    if len(ambiguous):
        column = next(column for column in columns if ambiguous[0] in column)
        row_number = row_numbers.filter(column == ambiguous[0])[0]
        raise FirError(
            f"Row {row_number}, column {column.name!r}: {ambiguous[0]!r} is ambiguous, since it "
            "may have a decimal or a thousands separator. Save the file with commas between "
            "values and with decimal points.",
            t"Or set the decimal separator with {Option('decimal')}.",
            location=Location("", row=row_number, column=column.name),
        )
    return "."


def _parse_column(column: pl.Series, row_numbers: pl.Series, decimal: str) -> pl.Series:
    """Numbers if most values are numeric, else categories."""
    values = column.set(column.str.contains(_MISSING_NUMBER).fill_null(False), None)
    sample = values.drop_nulls().head(1000)
    parsed_counts = {d: parse_numbers(sample, d).count() for d in (decimal, *_NUMBER_PATTERNS)}
    decimal = max(parsed_counts, key=parsed_counts.__getitem__)  # a tie keeps the file's separator
    if len(sample) and not parsed_counts[decimal]:
        return _parse_categories(column)
    numbers = parse_numbers(values, decimal)
    is_invalid = values.is_not_null() & numbers.is_null()
    if not is_invalid.any():
        return numbers
    # Few distinct values, such as 1, 2 and "3+", are categories. Many are numbers with a typo.
    if numbers.count() <= is_invalid.sum() or numbers.drop_nulls().n_unique() <= 10:
        return _parse_categories(column)
    row_number = row_numbers.filter(is_invalid)[0]
    header_hint = t"If the header has several rows, list them, as in {Option('header', '1-2')}."
    raise FirError(
        f"Row {row_number}, column {column.name!r}: {values.filter(is_invalid)[0]!r} is not a "
        "number like the rest of the column. Correct it or leave it empty.",
        *([header_hint] if is_invalid[0] else []),
        location=Location("", row=row_number, column=column.name),
    )


def _parse_categories(column: pl.Series) -> pl.Series:
    is_missing = column.str.contains(_MISSING_CATEGORY).fill_null(False)
    if column.filter(~is_missing).is_in(_REGION_CODES).any():
        is_missing &= column.ne_missing("NA")
    return _collapse_whitespace(column.set(is_missing, None))
