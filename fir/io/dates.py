"""Parse a time column, in any common format, as integers or datetimes."""

from datetime import date

import numpy as np
import polars as pl

from fir.errors import Command, FirError

_DAY_FORMATS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d", "%Y%m%d"),
    *("%d %B %Y", "%B %d %Y", "%d %B %y", "%B %d %y", "%Y %B %d", "%d%B%Y"),
)
_MONTH_FORMATS = ("%Y %m", "%YM%m", "%m %Y", "%m %y", "%B %Y", "%Y %B", "%B %y")
_WEEK_FORMATS = ("%G W%V", "%GW%V")
_TIME_FORMATS = ("", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
_QUARTER = r"(?i)^(?:(\d{4}|\d\d)[-/ ]?Q([1-4])|Q([1-4])[-/ ']?(\d{4}|\d\d))$"
_UTC_OFFSET = r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|GMT|([-+])(\d\d):?(\d\d)?)$"
_WEEKDAY = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
_EXCEL_UNIX_EPOCH = 25_569  # the serial number of 1970-01-01
_HINT = "Write times as years (2024), quarters (2024Q1), months (2024-01) or dates (2024-01-31)."


class AmbiguousDateError(FirError):
    """A column parses as different dates in different field orders."""


def parse_times(times: pl.Series) -> pl.Series:
    """Parse distinct `times` as integers or as naive local datetimes."""
    if times.dtype == pl.Date:
        return times.cast(pl.Datetime("us"))
    if times.dtype == pl.Datetime:
        return times.dt.replace_time_zone(None).dt.cast_time_unit("us")
    if times.dtype.is_numeric():
        return _parse_numeric_times(times)
    if times.dtype not in (pl.String, pl.Categorical, pl.Enum):
        raise FirError(f"The time column {times.name!r} contains {times.dtype} values.", _HINT)
    text = times.cast(pl.String).str.strip_chars()
    numbers = text.str.replace(r"(?i)^(?:FY ?|')(\d{4}|\d\d)$", "$1").cast(pl.Int64, strict=False)
    return _parse_text_times(text) if numbers.has_nulls() else _parse_numeric_times(numbers)


def get_utc_offsets(times: pl.Series) -> pl.Series | None:
    """Each time's UTC offset in minutes, or None if any has no offset."""
    if isinstance(times.dtype, pl.Datetime) and times.dtype.time_zone:
        return (times.dt.base_utc_offset() + times.dt.dst_offset()).dt.total_minutes()
    if times.dtype.is_temporal() or times.dtype.is_numeric():
        return None
    groups = times.cast(pl.String).str.strip_chars().str.extract_groups(_UTC_OFFSET).struct.unnest()
    if groups["1"].has_nulls():
        return None
    minutes = (pl.col("3").cast(pl.Int64) * 60).fill_null(0) + pl.col("4").cast(int).fill_null(0)
    return groups.select(pl.when(pl.col("2") == "-").then(-minutes).otherwise(minutes)).to_series()


def parse_date_columns(frame: pl.DataFrame, date_format: str) -> pl.DataFrame:
    """Parse each string column whose first value matches `date_format`, such as %d/%m/%Y."""
    parsed = []
    for text in frame.select(pl.col(pl.String)):
        if text.drop_nulls().head(1).str.to_datetime(date_format, strict=False).count():
            parsed.append(text.str.to_datetime(date_format, strict=False))
            for value in text.filter(parsed[-1].is_null()).drop_nulls():
                raise FirError(f"{value!r} in column {text.name!r} does not match {date_format}.")
    if not parsed:
        raise FirError(f"No column matches the date format {date_format}. An example is %d/%m/%Y.")
    return frame.with_columns(parsed)


def _parse_numeric_times(times: pl.Series) -> pl.Series:
    values = times.cast(pl.Int64, strict=False)
    for value in times.filter((values != times).fill_null(True)):
        raise FirError(f"The time column {times.name!r} contains {value}, not an integer.", _HINT)
    # 202401 and 20240131 are dates: as integers, they would have a gap at each new year.
    for suffix, scale in (("01", 100), ("", 10_000)):
        if values.is_between(1800 * scale, 2200 * scale).all():
            dates = (values.cast(pl.String) + suffix).str.to_datetime("%Y%m%d", strict=False)
            if not dates.has_nulls():
                return dates
    if not values.is_between(0, 80_000).all():
        return values
    # Excel serial numbers are dates if they step by months of unequal length.
    gaps = values.sort().diff().drop_nulls()
    if (values >= 10_000).all() and gaps.n_unique() > 1 and (gaps >= 28).all():
        dates = (values - _EXCEL_UNIX_EPOCH).cast(pl.Date).cast(pl.Datetime("us"))
        if dates.dt.day().n_unique() == 1 or (dates == dates.dt.month_end()).all():
            return dates
    # 98, 99, 00, 01 are two-digit years, not a counter with one long gap.
    spans_centuries = values.max() == 99 and 0 in values and (gaps > 10).sum() == 1
    return _expand_years(values) if spans_centuries else values


def _expand_years(years: pl.Series) -> pl.Series:
    """Add the centuries that minimize the range of `years` and end it within 25 years of today."""
    distinct = np.unique(years.drop_nulls())
    gaps = np.diff(distinct, append=distinct[0] + 100)
    last_year = distinct[len(gaps) - 1 - gaps[::-1].argmax()]
    century = 2000 if 2000 + last_year <= date.today().year + 25 else 1900
    return years + century - 100 * (years > last_year).cast(pl.Int64)


def _parse_text_times(text: pl.Series) -> pl.Series:
    groups = text.str.extract_groups(_QUARTER).struct.unnest().cast(pl.Int64)
    quarters = groups.select(year=pl.coalesce("1", "4"), quarter=pl.coalesce("2", "3"))
    if not (years := quarters["year"]).has_nulls():
        years = _expand_years(years) if (years < 100).all() else years
        return quarters.select(pl.datetime(years, pl.col("quarter") * 3 - 2, 1)).to_series()
    candidates = _parse_candidates(text)
    if complete := [dates for dates in candidates if not dates.has_nulls()]:
        return _resolve_field_order(text, complete)
    if candidates:
        text = text.filter(min(candidates, key=pl.Series.null_count).is_null())
    raise FirError(
        f"The time column {text.name!r} contains {text[0]!r}, which is not a time, or not in "
        "the format of the other values.",
        _HINT,
    )


def _parse_candidates(text: pl.Series) -> list[pl.Series]:
    """Parse `text` once for each format that matches its first value."""
    text = text.str.replace(_UTC_OFFSET, "$1").str.replace(_WEEKDAY, "")
    text = text.str.replace(r"(\d)T(\d)", "$1 $2").str.replace(r"(\d)(st|nd|rd|th)\b", "$1")
    text = text.str.replace_all(r"[-/.,'\s]+", " ").str.replace(r"(:\d\d:\d\d) (\d)", "$1.$2")
    text = text.str.replace(r"(?i)\bsept\b", "Sep")
    # Some programs omit the time at midnight, so each value may have any time format or none.
    attempts = [(text, [day + time for time in _TIME_FORMATS]) for day in _DAY_FORMATS]
    attempts += [(text + " 1", [f"{month} %d"]) for month in _MONTH_FORMATS]
    attempts += [(text + " 1", [f"{week} %u"]) for week in _WEEK_FORMATS]
    return [_parse_dates(v, formats) for v, formats in attempts if _parse_dates(v[:1], formats)[0]]


def _parse_dates(text: pl.Series, formats: list[str]) -> pl.Series:
    dates = text.str.to_datetime(formats[0], strict=False, time_unit="us")
    for fallback in formats[1:]:
        if dates.has_nulls():
            dates = dates.fill_null(text.str.to_datetime(fallback, strict=False, time_unit="us"))
    if "%y" in formats[0] and dates.count():
        years = dates.dt.year().cast(pl.Int64)
        return dates.dt.offset_by((_expand_years(years % 100) - years).cast(pl.String) + "y")
    return dates.set((dates.dt.year() < 1000).fill_null(False), None)  # %Y also matches two digits


def _resolve_field_order(text: pl.Series, candidates: list[pl.Series]) -> pl.Series:
    """Choose the candidate (day, month or year first) whose dates are evenly spaced."""
    first, *others = candidates
    differing = [dates for dates in others if (dates != first).any()]
    if not differing:
        return first
    regular = [dates for dates in (first, *differing) if _is_evenly_spaced(dates)]
    if len({dates.arg_sort().to_numpy().tobytes() for dates in regular}) == 1:
        return max(regular, key=lambda dates: (dates.dt.day() == 1).all())
    index = int((differing[0] != first).arg_true()[0])
    raise AmbiguousDateError(
        f"The time column {text.name!r} is ambiguous: {text[index]!r} may be "
        f"{first[index]:%d %B %Y} or {differing[0][index]:%d %B %Y}. Write dates as YYYY-MM-DD.",
        t"Or give their format, as in {Command('select', 'FILE', date_format='%d/%m/%Y')}.",
    )


def _is_evenly_spaced(dates: pl.Series) -> bool:
    """Whether no gap exceeds both five days and about twice the median gap."""
    gaps = np.diff(np.unique(dates.cast(pl.Date).cast(pl.Int64)))
    return bool(len(gaps) == 0 or gaps.max() <= max(5, 2.1 * np.median(gaps)))
