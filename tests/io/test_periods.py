import datetime as dt
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fir
from fir.io.periods import compute_periods, find_time_column


def make_periods(times, entities=None):
    return compute_periods(pl.Series("t", times), entities and np.array(entities))


def freeze_today(year):
    return patch("fir.io.dates.date", **{"today.return_value": dt.date(year, 1, 1)})


def make_weekdays(day_count):
    return np.busday_offset("2024-01-01", np.arange(day_count)).tolist()


def make_zoned_times(start, end, every="1h"):
    return pl.datetime_range(start, end, every, time_zone="America/New_York", eager=True)


@pytest.mark.parametrize(
    ("times", "step"),
    [
        ([2019, 2020, 2022], "1 year"),
        ([1990.0, 1995.0, 2005.0], "5 years"),
        (["2019Q4", "2020Q1", "2020Q3"], "1 quarter"),
        (["Q4 2019", "q1 2020", "Q3 2020"], "1 quarter"),
        (["2019-12", "2020-01", "2020-03"], "1 month"),
        (["Dec 2019", "Jan 2020", "March 2020"], "1 month"),
        ([201912, 202001, 202003], "1 month"),
        ([43831, 43862, 43922], "1 month"),
        ([dt.date(2020, 1, 31), dt.date(2020, 2, 29), dt.date(2020, 4, 30)], "1 month"),
        (["31/12/2019", "01/01/2020", "03/01/2020"], "1 day"),
        (["12/31/2019", "1/1/2020", "1/3/2020"], "1 day"),
        (["2020-01-06", "2020-01-13", "2020-01-27"], "1 week"),
        (["2020-W53", "2021-W01", "2021-W03"], "1 week"),
        (["2020-01-06", "2020-03-02", "2020-06-22"], "56 days"),
        (["FY2019", "FY 2020", "fy2022"], "1 year"),
        (["2020-01-01T23:00:00", "2020-01-02T00:00:00", "2020-01-02T02:00:00"], "1 hour"),
        (
            ["2020-03-29T01:00:00+01:00", "2020-03-29T03:00:00+02:00", "2020-03-29T05:00:00+02:00"],
            "1 hour",
        ),
    ],
)
def test_times_become_steps_of_the_calendar(times, step):
    result = make_periods(times)
    assert (result.steps.tolist(), result.step) == ([0, 1, 3], step)


def test_weekends_are_not_gaps_in_a_weekday_series():
    days = np.busday_offset("2024-01-01", np.arange(30))
    assert make_periods(days).steps.tolist() == list(range(30))


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/02/2024", "03/04/2024", "05/12/2024", "06/07/2024"], "ambiguous: '01/02/2024'"),
        (["2024-01-01", "soon"], "'soon'"),
        ([2020.5, 2021.0], "2020.5"),
    ],
)
def test_errors_name_the_invalid_time(times, message):
    with pytest.raises(fir.FirError, match=message):
        make_periods(times)


@pytest.mark.parametrize("offset", ["+09:00", "-0500", "Z", " UTC"])
def test_a_date_with_an_offset_keeps_its_local_day(offset):
    result = make_periods([f"{day} 00:00:00{offset}" for day in make_weekdays(30)])
    assert (result.steps.tolist(), result.step, result.notes) == (list(range(30)), "1 weekday", ())


@pytest.mark.parametrize("every", ["1h", "15m", "1d"])
@pytest.mark.parametrize("notation", ["zone", "offset", "local", "local, newest first"])
def test_clock_changes_leave_no_gap_and_no_repeat(every, notation):
    times = make_zoned_times(dt.datetime(2023, 3, 1), dt.datetime(2023, 11, 20), every)
    expected = list(range(len(times)))
    if notation != "zone":
        times = times.dt.to_string("%F %T%:z" if notation == "offset" else "%F %T")
    if "newest" in notation:
        times, expected = times.reverse(), expected[::-1]
    result = make_periods(times)
    assert result.steps.tolist() == expected
    assert len(result.notes) == (2 if "local" in notation and every != "1d" else 0)


def test_the_season_follows_the_wall_clock():
    times = make_zoned_times(dt.datetime(2023, 11, 3), dt.datetime(2023, 11, 8))
    assert make_periods(times).phases.tolist() == times.dt.hour().to_list()


def test_a_repeat_at_any_other_hour_is_a_duplicate():
    times = make_zoned_times(dt.datetime(2023, 6, 3), dt.datetime(2023, 6, 6)).dt.replace_time_zone(
        None
    )
    frame = pl.DataFrame({"t": pl.concat([times, times[25:26]])}).with_row_index("y")
    with pytest.raises(fir.FirError, match="Duplicate"):
        fir.prepare(frame, "y", time="t")


def test_holidays_are_skipped_but_long_gaps_are_not():
    days = make_weekdays(100)
    result = make_periods(days[:10] + days[11:50] + days[60:])
    assert result.steps.tolist() == [*range(49), *range(59, 99)]
    assert result.phases[9:11].tolist() == [result.phases[4], result.phases[6]]
    assert "1 weekday with no row" in result.notes[0]


def test_a_series_without_sundays_has_season_six():
    days = np.busday_offset("2024-01-01", np.arange(40), weekmask="1111110").tolist()
    assert (make_periods(days).steps.tolist(), make_periods(days).season) == (
        list(range(40)),
        6,
    )


@pytest.mark.parametrize(
    ("regular", "outlier", "expected_note"),
    [
        (make_weekdays(40), dt.date(2024, 1, 13), "2024-01-13 (a Saturday)"),
        (
            [dt.date(2000 + m // 12, m % 12 + 1, 28) for m in range(30)],
            dt.date(2001, 3, 9),
            "03-09",
        ),
        (
            [dt.date(2024, 1, 1) + dt.timedelta(7 * w) for w in range(30)],
            dt.date(2024, 2, 3),
            "02-03",
        ),
        (list(range(1950, 2025, 5)), 2012, "2012"),
    ],
)
def test_an_outlier_date_is_noted_and_changes_no_step(regular, outlier, expected_note):
    result = make_periods([outlier, *regular])
    assert result.steps.tolist() == [-1, *range(len(regular))]
    assert expected_note in result.notes[0]


def test_a_date_one_day_late_maps_to_the_nearest_step():
    days = [dt.date(2024, 1, 1) + dt.timedelta(7 * week + (week == 9)) for week in range(30)]
    result = make_periods(days)
    assert (result.steps.tolist(), result.step) == (list(range(30)), "1 week")
    assert "nearest step" in result.notes[0]


def test_entities_that_report_on_different_days_share_their_months():
    days = [dt.date(2024, month, day) for day in (1, 15) for month in range(1, 13)]
    assert make_periods(days, [0] * 12 + [1] * 12).steps.tolist() == [*range(12)] * 2


def test_seconds_of_jitter_make_no_gaps():
    jitter = np.random.default_rng(0).integers(-20, 20, 50).tolist()
    times = [dt.datetime(2024, 1, 1) + dt.timedelta(0, 300 * i + j) for i, j in enumerate(jitter)]
    assert (make_periods(times).steps.tolist(), make_periods(times).step) == (
        list(range(50)),
        "5 minutes",
    )


@pytest.mark.slow
@settings(max_examples=40)
@given(
    first_year=st.integers(1945, 2005),
    date_format=st.sampled_from(
        ["%m/%d/%y", "%d.%m.%y", "%b-%y", "%d-%b-%y", "%y-%m-%d", "%A, %B %d, %Y"]
    ),
)
def test_two_digit_years_keep_their_order_and_century(first_year, date_format):
    months = pl.date_range(
        dt.date(first_year, 1, 1), dt.date(first_year + 35, 12, 1), "1mo", eager=True
    )
    with freeze_today(2026):
        result = make_periods(months.dt.to_string(date_format))
    assert result.steps.tolist() == list(range(len(months)))
    assert result.times.to_list() == months.to_list()


@pytest.mark.parametrize(("current_year", "expected_year"), [(2025, 1951), (2026, 2051)])
def test_two_digit_years_end_within_25_years_of_today(current_year, expected_year):
    with freeze_today(current_year):
        assert make_periods(["50Q4", "51Q1"]).times[-1] == dt.date(expected_year, 1, 1)


@pytest.mark.parametrize("times", [[98, 99, 0, 1], ["FY98", "FY99", "FY00", "FY01"]])
def test_two_digit_years_cross_the_century(times):
    with freeze_today(2026):
        assert make_periods(times).times.to_list() == [1998, 1999, 2000, 2001]


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([2000, 2005, 2010], 2020),
        (["2023-12-31", "2024-01-31", "2024-02-29"], dt.date(2024, 4, 30)),
        (["2023Q2", "2023Q3", "2023Q4"], dt.date(2024, 4, 1)),
        (make_weekdays(15), dt.date(2024, 1, 23)),
        (["2024-01-01 10:00", "2024-01-01 10:30"], dt.datetime(2024, 1, 1, 11, 30)),
    ],
)
def test_two_steps_after_the_last_time(times, expected):
    result = make_periods(times)
    assert result.calendar.advance_times(result.times[-1:], np.array([2])).item() == expected


@pytest.mark.parametrize(
    ("column", "values", "is_time"),
    [
        ("when", ["03/17/2022", "03/16/2022", "03/15/2022"], True),
        ("when", ["03/07/2022", "03/06/2022", "03/05/2022"], True),
        ("when", make_weekdays(3), True),
        ("Year", [2003, 2002, 2001], True),
        ("year", [2003, 2003, 2001], False),
        ("time", [4.2, 1.5, 3.3], False),
        ("time", [4000, 17, 18], False),
        ("size", [1, 2, 3], False),
        ("code", ["1", "2", "3"], False),
        ("name", ["May", "June", "April"], False),
    ],
)
def test_find_time_detects_the_time_column(column, values, is_time):
    frame = pl.DataFrame({column: values, "y": [1.0, 2, 3]})
    assert find_time_column(frame, ["y"]) == (column if is_time else None)


@pytest.mark.parametrize("make_index", [pd.date_range, pd.period_range])
def test_an_unnamed_date_index_is_the_time_column(make_index):
    newest_first = pd.DataFrame({"y": range(20)}, make_index("2024-01-01", periods=20, freq="D"))[
        ::-1
    ]
    rows = fir.prepare(newest_first, "y", lags=1).frame
    assert (rows["y@1"] == rows["y"] - 1).all()
