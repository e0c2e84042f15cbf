"""Number formats for pages, the terminal and Excel. A missing value is a dash, never zero."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import humanize

MISSING = "\N{EN DASH}"
MINUS = "\N{MINUS SIGN}"


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def format_number(
    value: float | None, digits: int = 0, *, prefix: str = "", suffix: str = ""
) -> str:
    if value is None or not math.isfinite(value):
        return MISSING
    sign = MINUS if value < 0 and round(value, digits) else ""
    return f"{sign}{prefix}{abs(value):,.{digits}f}{suffix}"


def format_percent(share: float | None, digits: int = 0) -> str:
    return MISSING if share is None else format_number(100 * share, digits, suffix="%")


def format_signed(value: float | None, digits: int = 0, *, suffix: str = "") -> str:
    is_positive = value is not None and round(value, digits) > 0
    return format_number(value, digits, prefix="+" if is_positive else "", suffix=suffix)


def format_change(share: float | None, digits: int = 0) -> str:
    return MISSING if share is None else format_signed(100 * share, digits, suffix="%")


def format_p_value(p: float | None) -> str:
    return "< 0.001" if p is not None and p < 0.001 else format_number(p, 3)


def format_ordinal(rank: int | None) -> str:
    return MISSING if rank is None else humanize.ordinal(rank)


def format_money(dollars: float | None) -> str:
    """Three significant digits: '$1.23 billion', '$45,600'."""
    if dollars is None or not math.isfinite(dollars):
        return MISSING
    rounded = float(f"{dollars:.3g}")
    for scale, word in (1e12, "trillion"), (1e9, "billion"), (1e6, "million"):
        if abs(rounded) >= scale:
            return f"{MINUS * (rounded < 0)}${abs(rounded) / scale:.3g} {word}"
    return format_number(rounded, prefix="$")


def format_text(value: Any) -> str:
    if is_missing(value):
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def format_list(items: Sequence[Any]) -> str:
    """'a', 'a and b', 'a, b and c'."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def format_year_ranges(years: Iterable[int]) -> str:
    """'2013-2016, 2019 and 2020'."""
    spans: list[str] = []
    for _, pairs in groupby(enumerate(sorted(set(years))), lambda pair: pair[1] - pair[0]):
        run = [str(year) for _, year in pairs]
        spans += [f"{run[0]}-{run[-1]}"] if len(run) > 2 else run
    return format_list(spans)


def format_count(quantity: int, singular: str, plural: str = "") -> str:
    return f"{quantity:,} {singular if quantity == 1 else plural or singular + 's'}"


def _make_formatter(digits: int) -> Callable[[float | None], str]:
    """A formatter with a fast path for positive values: a report formats half a million."""
    format_positive = f"{{:,.{digits}f}}".format
    return lambda x: format_positive(x) if x and 0 < x < math.inf else format_number(x, digits)


class Format(NamedTuple):
    format_value: Callable[[Any], str]
    excel: str
    unit: str = ""  # of the values in an export


_FRACTION = "fraction: 0.05 is 5%"
FORMATS = {
    "text": Format(format_text, "@"),
    "id": Format(format_text, "0"),
    "count": Format(_make_formatter(0), "#,##0"),
    "1f": Format(_make_formatter(1), "#,##0.0"),
    "2f": Format(_make_formatter(2), "#,##0.00"),
    "3f": Format(_make_formatter(3), "#,##0.000"),
    "4f": Format(_make_formatter(4), "#,##0.0000"),
    "percent": Format(format_percent, "0%", _FRACTION),
    "percent1": Format(partial(format_percent, digits=1), "0.0%", _FRACTION),
    "change": Format(format_change, "+0%;-0%;0%", _FRACTION),
    "change1": Format(partial(format_change, digits=1), "+0.0%;-0.0%;0.0%", _FRACTION),
    "dollars": Format(partial(format_number, prefix="$"), "$#,##0", "dollars"),
    "p": Format(format_p_value, "0.0000", "probability"),
}
