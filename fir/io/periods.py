"""Convert a time column to integer steps of its calendar, so that a lag never crosses a gap."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from fir.arrays import BoolArray, IntArray
from fir.errors import FirError
from fir.formats import format_count
from fir.io.calendars import (
    MICROSECONDS,
    Calendar,
    generate_calendars,
    get_irregular_limit,
    get_weekdays,
    sort_unique,
)
from fir.io.dates import AmbiguousDateError, get_utc_offsets, parse_times

_HOUR = MICROSECONDS["hour"]
_MAX_HOLIDAY_LENGTH = 4  # in working days
_MAX_HOLIDAY_SHARE = 0.1  # of all working days
_TIME_NAME = re.compile(
    r"(?i)(data|fiscal|calendar|report(ing)?)?[ _]?"
    r"(t|ds|time|date|datetime|timestamp|period|step|year|yr|fy|quarter|month|week|day|hour)"
)


@dataclass(frozen=True)
class Periods:
    """The position of each row of a time column on the column's calendar."""

    calendar: Calendar
    steps: IntArray  # from the first time; -1 for a row that is excluded as off the calendar
    phases: IntArray  # the index within the season
    times: pl.Series  # as integers, dates or datetimes
    raw_times: pl.Series  # distinct and unparsed
    excluded_count: int  # the number of rows whose step is -1
    notes: tuple[str, ...]

    @property
    def step(self) -> str:
        return self.calendar.name

    @property
    def season(self) -> int:
        return self.calendar.season

    def take(self, rows: IntArray) -> Self:
        return replace(
            self, steps=self.steps[rows], phases=self.phases[rows], times=self.times.gather(rows)
        )


def compute_periods(
    times: pl.Series, entities: IntArray | None = None, like: Periods | None = None
) -> Periods:
    """Map non-null `times` to steps of their calendar. `entities` indexes each row's series.

    `like` supplies the calendar and the date format, which a few new rows may not determine.
    """
    entities = np.zeros(len(times), np.int64) if entities is None else entities
    raw_times, codes = _factorize(times)
    parsed = _parse_times_like(raw_times, like.raw_times) if like else parse_times(raw_times)
    is_temporal, local = parsed.dtype.is_temporal(), parsed.to_physical().to_numpy()
    offsets = get_utc_offsets(raw_times)
    utc = local if offsets is None else local - offsets.to_numpy() * MICROSECONDS["minute"]
    calendar = like.calendar if like else _select_calendar(local, utc, codes, entities, is_temporal)
    notes: list[str] = []
    if is_temporal or calendar.is_irregular(local).any():
        timestamps = (utc if calendar.unit in MICROSECONDS else local)[codes]
        if calendar.unit in MICROSECONDS and offsets is None:
            timestamps = _undo_clock_changes(timestamps, entities, calendar, notes)
        steps = calendar.to_steps(timestamps)
        is_excluded = _find_excluded_rows(calendar, timestamps, steps, entities, times, notes)
    else:  # integers that all lie on the calendar
        steps, is_excluded = calendar.to_steps(local)[codes], np.zeros(len(codes), bool)
    if calendar.unit == "weekday":
        steps = _remove_holidays(steps, notes)
    steps = np.where(is_excluded, -1, steps - steps.min())
    phases = (calendar.to_steps(local) % calendar.season)[codes]
    if is_temporal and (parsed == parsed.dt.truncate("1d")).all():
        parsed = parsed.cast(pl.Date)
    if not times.dtype.is_temporal():
        times = parsed.gather(codes).alias(times.name)
    return Periods(calendar, steps, phases, times, raw_times, int(is_excluded.sum()), tuple(notes))


def find_time_columns(frame: pl.DataFrame, exclude: Collection[str] = ()) -> list[str]:
    """The time columns of `frame`: dates first, then integers with a name such as `year`."""
    date_columns, integer_columns = [], []
    for column in frame.drop(exclude, strict=False):
        has_time_name = _TIME_NAME.fullmatch(column.name.strip())
        if column.dtype.is_numeric() and not has_time_name:
            continue
        sample = column.head(1000).drop_nulls().unique(maintain_order=True)
        # Test only the first value, so that a later typo raises an error and is not ignored.
        try:
            if len(sample) and parse_times(sample[:1]).dtype.is_temporal():
                date_columns.append(column.name)
            elif has_time_name and len(sample):
                parse_times(sample)
                integer_columns.append(column.name)
        except AmbiguousDateError:
            date_columns.append(column.name)
        except FirError:
            continue
    return date_columns + integer_columns


def find_time_column(
    frame: pl.DataFrame, exclude: Collection[str] = (), entity: Collection[str] = ()
) -> str | None:
    """The first time column that orders each entity's rows, if any."""
    for name in find_time_columns(frame, [*exclude, *entity]):
        keys = frame.select(*entity, name).drop_nulls()
        if keys.height - keys.n_unique() > get_irregular_limit(keys.height):
            continue
        # Unsorted, sparse numbers, such as durations, are not times.
        times = keys[name]
        if times.dtype.is_numeric() and not (times.is_sorted() or times.is_sorted(descending=True)):
            distinct = times.unique().sort().to_numpy()
            if np.ptp(distinct) > 20 * len(distinct) * np.diff(distinct).min():
                continue
        return name
    return None


def _factorize(times: pl.Series) -> tuple[pl.Series, IntArray]:
    """The distinct times, and each row's index into them."""
    if times.is_sorted():
        codes = times.rle_id().to_numpy().astype(np.int64)
        return times.gather(np.flatnonzero(np.diff(codes, prepend=-1))), codes
    raw_times = times.unique(maintain_order=True)
    indices = pl.int_range(len(raw_times), eager=True)
    return raw_times, times.replace_strict(raw_times, indices).to_numpy()


def _parse_times_like(raw_times: pl.Series, reference: pl.Series) -> pl.Series:
    if raw_times.dtype == reference.dtype:
        return parse_times(pl.concat([raw_times, reference]))[: len(raw_times)]
    parsed = parse_times(raw_times)
    if parsed.dtype.is_temporal() != parse_times(reference).dtype.is_temporal():
        raise FirError(f"Write the times in {raw_times.name!r} like the model's: {reference[0]}.")
    return parsed


def _select_calendar(
    local: IntArray, utc: IntArray, codes: IntArray, entities: IntArray, is_temporal: bool
) -> Calendar:
    """The calendar with the fewest steps that keeps each entity's times distinct."""
    spans: dict[Calendar, int] = {}
    time_count = len(sort_unique(utc))
    for calendar in generate_calendars(local, utc, is_temporal):
        steps = calendar.to_steps(utc if calendar.unit in MICROSECONDS else local)
        span, step_count = int(np.ptp(steps)) + 1, len(sort_unique(steps))
        if step_count < time_count:
            if step_count < 0.8 * span or any(best <= span for best in spans.values()):
                continue  # too sparse to merge times, or no shorter than an earlier candidate
            rows = pl.DataFrame({"entity": entities, "time": utc[codes], "step": steps[codes]})
            key_count = rows.n_unique(["entity", "time"])
            if key_count - rows.n_unique(["entity", "step"]) > get_irregular_limit(key_count):
                continue
        spans[calendar] = span
    return min(spans, key=spans.__getitem__)


def _undo_clock_changes(
    timestamps: IntArray, entities: IntArray, calendar: Calendar, notes: list[str]
) -> IntArray:
    """Convert local `timestamps` to elapsed time by undoing daylight saving transitions."""
    step = calendar.step * MICROSECONDS[calendar.unit]
    distinct = sort_unique(timestamps)
    months = distinct.astype("datetime64[us]").astype("datetime64[M]").astype(np.int64) % 12 + 1
    is_sunday_night = (get_weekdays(distinct) == 6) & (distinct // _HOUR % 24 < 4)
    is_candidate = is_sunday_night & np.isin(months, (3, 4, 9, 10, 11)) & (step <= _HOUR)
    elapsed = timestamps.copy()
    follows_gap = np.diff(distinct, prepend=distinct[0]) == step + _HOUR
    for gap_end in distinct[is_candidate & follows_gap & (distinct // _HOUR % 24 >= 2)]:
        elapsed[timestamps >= gap_end] -= _HOUR
        notes.append(f"The hour before {_format_time(gap_end)} is missing: read as a clock change.")
    rows = pl.DataFrame({"entity": entities, "time": timestamps}).with_row_index("row")
    rows = rows.filter(np.isin(timestamps, distinct[is_candidate]))
    is_descending = np.sign(np.diff(timestamps)).sum() < 0
    repeats = (rows.reverse() if is_descending else rows).filter(
        ~pl.struct("entity", "time").is_first_distinct()
    )
    for day in repeats.with_columns(day=pl.col("time") // (24 * _HOUR)).partition_by("day"):
        first, last = np.min(day["time"].to_numpy()), np.max(day["time"].to_numpy())
        if last - first + step == _HOUR:
            elapsed[day["row"].to_numpy()] += _HOUR
            elapsed[timestamps > last] += _HOUR
            notes.append(
                f"The hour from {_format_time(first)} is repeated: read as a clock change."
            )
    return elapsed


def _format_time(microseconds: np.int64) -> str:
    return f"{microseconds.astype('datetime64[us]').item():%Y-%m-%d %H:%M}"


def _find_excluded_rows(
    calendar: Calendar,
    timestamps: IntArray,
    steps: IntArray,
    entities: IntArray,
    times: pl.Series,
    notes: list[str],
) -> BoolArray:
    """Mask the rows that share a step with a better-fitting time of the same entity."""
    is_irregular, is_excluded = calendar.is_irregular(timestamps), np.zeros(len(timestamps), bool)
    rows = pl.DataFrame(
        {"entity": entities, "step": steps, "time": timestamps, "irregular": is_irregular}
    )
    if len(sort_unique(steps)) < len(sort_unique(timestamps)):
        # Prefer the most frequent day of the month, or time of day.
        datetimes = pl.col("time").cast(pl.Datetime("us"))
        offset = datetimes.dt.day() if calendar.unit == "month" else datetimes.dt.time()
        rows = rows.with_columns(rarity=-pl.len().over(offset).cast(int))
        best = pl.col("time").sort_by("irregular", "rarity", "time").first().over("entity", "step")
        is_excluded = rows.select(pl.col("time") != best).to_series().to_numpy()
    masks = {"left out": is_excluded, "counted with the nearest step": is_irregular & ~is_excluded}
    for treatment, mask in masks.items():
        if mask.any():
            first = int(mask.argmax())
            is_daily = calendar.unit in ("day", "weekday")
            day = f" (a {timestamps[first].astype('datetime64[us]').item():%A})" if is_daily else ""
            notes.append(
                f"Off the calendar of {calendar.name}, and {treatment}: "
                f"{format_count(int(mask.sum()), 'row')}, first {times[first]}{day}."
            )
    return is_excluded


def _remove_holidays(steps: IntArray, notes: list[str]) -> IntArray:
    """Remove short gaps that all entities share, so that lag 1 is the previous business day."""
    days, codes = np.unique(steps, return_inverse=True)
    gap_lengths = np.diff(days, prepend=days[0] - 1) - 1
    holidays = np.where(gap_lengths <= _MAX_HOLIDAY_LENGTH, gap_lengths, 0)
    if not 0 < holidays.sum() <= _MAX_HOLIDAY_SHARE * len(days):
        return steps
    notes.append(
        f"Read as holidays, which a lag steps over: {format_count(int(holidays.sum()), 'weekday')} "
        "with no row."
    )
    return steps - holidays.cumsum()[codes]
