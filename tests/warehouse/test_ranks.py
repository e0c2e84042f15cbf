"""The marts of ranks and trends, against a Python reference on the demo and against EIA's files."""

import pytest

from fir.store import connect

VIEWS = [("any", "no_med"), ("any", "all"), ("any", "no_los"), ("ieee", "no_med"), ("ieee", "all")]


def fetch_records(home, query):
    with connect(home) as db:
        return db.sql(query).pl().rows(named=True)


def compute_mean(values):
    return None if None in values else sum(values) / len(values)


def compute_change(current, previous):
    return current / previous - 1 if current and previous else None


@pytest.mark.parametrize(("standard", "events"), VIEWS)
@pytest.mark.parametrize("level", ["utility", "state"])
def test_averages_and_changes_use_calendar_years(demo_home, level, standard, events):
    if level == "utility":
        column = f"{'ieee_' * (standard == 'ieee')}caidi_{events}"
        source = f"select utility_id as id, state, year, {column} as caidi from utility_years"
        mart = "select utility_id as id, * from utility_trends where true"
    else:
        source = f"select 0 as id, *, caidi_{events} as caidi from state_years "
        source += f"where standard = '{standard}'"
        mart = "select 0 as id, * from area_trends where state <> 'US'"
    caidi_by_key = {
        (r["id"], r["state"], r["year"]): r["caidi"] for r in fetch_records(demo_home, source)
    }
    caidi_by_key = {key: value for key, value in caidi_by_key.items() if value and value > 0}
    trends = fetch_records(demo_home, f"{mart} and standard = '{standard}' and events = '{events}'")
    assert sum(row["caidi"] is not None for row in trends) == len(caidi_by_key)
    assert sum(row["caidi_trend"] is not None for row in trends) > 20
    for row in trends:
        history = [caidi_by_key.get((row["id"], row["state"], row["year"] - n)) for n in range(10)]
        expected = (
            history[0],
            compute_mean(history[:5]),
            compute_change(*history[:2]),
            compute_change(*map(compute_mean, (history[:5], history[5:]))),
        )
        actual = (row["caidi" + suffix] for suffix in ("", "_average", "_change1", "_trend"))
        assert tuple(actual) == pytest.approx(expected)


def test_a_rank_counts_the_states_with_lower_figures(demo_home):
    states = fetch_records(demo_home, "from state_ranks where year = 2020 and standard = 'any'")
    assert any(state["rank_without_doubtful"] for state in states)
    for state in states:
        ranked = [s for s in states if s["measure"] == state["measure"] and s["rank"]]
        others = [s["figure"] for s in ranked if s is not state]
        assert state["rank"] == 1 + sum(figure < state["figure"] for figure in others)
        assert state["ranked"] == len(ranked)
        assert state["quartile"] - 1 <= 4 * (state["rank"] - 1) / len(ranked) < state["quartile"]
        if state["doubtful"]:
            adjusted = state["figure_without_doubtful"]
            assert state["rank_without_doubtful"] == 1 + sum(figure < adjusted for figure in others)


def test_hawaii_is_unranked_on_a_zero_figure(studied_real):
    query = "from state_ranks where year = 2024 and standard = 'any' and measure = 'saidi_no_los'"
    states = {row["state"]: row for row in fetch_records(studied_real, query)}
    assert (states["HI"]["figure"], states["HI"]["rank"]) == (0, None)
    assert [row["figure"] > 0 for row in states.values() if row["rank"] == 1] == [True]


def test_consumers_energys_five_year_change_compares_averages(studied_real):
    (row,) = fetch_records(
        studied_real,
        "from utility_trends where utility_id = 4254 and year = 2024 "
        "and standard = 'any' and events = 'no_med'",
    )
    assert round(row["saidi_trend"], 2) == -0.04  # 2024 against 2019 alone is -34%
