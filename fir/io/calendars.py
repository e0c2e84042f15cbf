"""The evenly spaced calendar of a set of times: its unit, step and season length."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fir.arrays import BoolArray, IntArray

MAX_IRREGULAR_SHARE = 0.05  # of the times, which may lie between steps
MICROSECONDS = {"hour": 3_600_000_000, "minute": 60_000_000, "second": 10**6, "microsecond": 1}
_DAY = 24 * MICROSECONDS["hour"]
_STEP_NAMES = {
    ("month", 12): "1 year",
    ("month", 3): "1 quarter",
    ("day", 7): "1 week",
    ("minute", 60): "1 hour",
}


@dataclass(frozen=True)
class Calendar:
    """Times that are `step` units apart, as integers or as microseconds since the epoch."""

    unit: str
    step: int = 1
    anchor: int = 0  # the offset of the times within a step, in units
    workdays: tuple[bool, ...] = (True,) * 7  # from Monday

    @property
    def name(self) -> str:
        default = f"{self.step} {self.unit}{'s' * (self.step > 1)}"
        return _STEP_NAMES.get((self.unit, self.step), default)

    @property
    def season(self) -> int:
        """The steps per year, week or day, or per hour for steps under five minutes."""
        if (self.unit, self.step) == ("day", 7):
            return 52
        cycle_lengths = {"month": 12, "day": 7, "weekday": sum(self.workdays), "hour": 24}
        cycle_lengths["minute"] = 1440 if self.step >= 5 else 60
        steps, remainder = divmod(cycle_lengths.get(self.unit, 1), self.step)
        return 1 if remainder else steps

    def to_ticks(self, times: IntArray) -> IntArray:
        """Convert `times` to `unit`. A non-working day maps to the previous working day."""
        if self.unit in MICROSECONDS:
            length = MICROSECONDS[self.unit]
            return (times + length // 2) // length
        if self.unit in ("year", "step"):
            return times
        days = (times // _DAY).astype("datetime64[D]")
        if self.unit == "weekday":
            next_days = days + np.timedelta64(1, "D")
            return np.busday_count(np.datetime64("1500-01-01"), next_days, self.workdays)
        return days.astype("datetime64[M]" if self.unit == "month" else days.dtype).astype(np.int64)

    def to_steps(self, times: IntArray) -> IntArray:
        """The nearest step of each time."""
        return (self.to_ticks(times) - self.anchor + (self.step - 1) // 2) // self.step

    def is_irregular(self, times: IntArray) -> BoolArray:
        """Which `times` fall between steps, or on a non-working day."""
        if self.unit in MICROSECONDS:  # the tolerance is a tenth of a step
            length = MICROSECONDS[self.unit]
            expected = (self.to_steps(times) * self.step + self.anchor) * length
            return np.abs(times - expected) > self.step * length / 10
        if self.unit == "weekday":
            return ~np.array(self.workdays)[get_weekdays(times)]
        return (self.to_ticks(times) - self.anchor) % self.step != 0

    def advance_times(self, times: pl.Series, steps: IntArray) -> pl.Series:
        """Advance each of `times` (integers, dates or datetimes) by its number of `steps`."""
        units = pl.Series(steps * self.step)
        if not times.dtype.is_temporal():
            return times + units
        if self.unit == "weekday":
            return times.dt.add_business_days(units, week_mask=self.workdays, roll="backward")
        if self.unit in MICROSECONDS:
            return times + (units * MICROSECONDS[self.unit]).cast(pl.Duration("us"))
        shifted = times.dt.offset_by(units.cast(pl.String) + ("d" if self.unit == "day" else "mo"))
        is_month_end = self.unit == "month" and (times == times.dt.month_end()).all()
        return shifted.dt.month_end() if is_month_end else shifted


def get_weekdays(times: IntArray) -> IntArray:
    """Monday is 0."""
    return (times // _DAY + 3) % 7


def generate_calendars(local: IntArray, utc: IntArray, is_temporal: bool) -> Iterator[Calendar]:
    """Candidate calendars, coarsest first. Units under a day use `utc`, and others `local`."""
    if is_temporal:
        candidates = [Calendar("month"), Calendar("day"), *_detect_working_week(local)]
        candidates += map(Calendar, MICROSECONDS)
    else:
        is_year = local.min() >= 1500 and local.max() <= 2200
        candidates = [Calendar("year" if is_year else "step")]
    for calendar in candidates:
        times = utc if calendar.unit in MICROSECONDS else local
        ticks = sort_unique(calendar.to_ticks(times))
        if len(ticks) == 1 or calendar.unit == "weekday":
            yield calendar
            continue
        # Try the GCD of the gaps, which fits every time, and their mode, which ignores outliers.
        gaps = np.diff(ticks)
        for step in dict.fromkeys([int(np.gcd.reduce(sort_unique(gaps))), _compute_mode(gaps)]):
            anchor = _compute_mode(ticks % step) if step > 1 else 0
            candidate = replace(calendar, step=step, anchor=anchor)
            if candidate.is_irregular(times).sum() <= get_irregular_limit(len(times)):
                yield candidate
        if calendar.unit in MICROSECONDS and not (times % MICROSECONDS[calendar.unit]).any():
            return  # finer units would only repeat this one


def sort_unique(values: IntArray) -> IntArray:
    """Like `np.unique`, but many times faster on nearly sorted `values`."""
    ordered = np.sort(values, kind="stable")
    return ordered[np.diff(ordered, prepend=ordered[0] - 1) != 0]


def get_irregular_limit(time_count: int) -> int:
    """How many times may lie off their calendar: at least one, from ten times up."""
    return int(max(MAX_IRREGULAR_SHARE * time_count, time_count >= 10))


def _detect_working_week(times: IntArray) -> list[Calendar]:
    """A working-day calendar, if `times` regularly skip the same days of the week."""
    day_counts = np.bincount(get_weekdays(times), minlength=7)
    is_workday = day_counts > day_counts.max() / 4
    if np.ptp(times) < 14 * _DAY or not 4 <= is_workday.sum() <= 6:
        return []
    return [Calendar("weekday", workdays=tuple(is_workday.tolist()))]


def _compute_mode(values: IntArray) -> int:
    return int(pl.Series(values).mode().to_numpy().min())
