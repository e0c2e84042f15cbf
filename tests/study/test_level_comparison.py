import pytest

from fir.errors import FirError
from fir.study.group_comparison import GroupComparison
from fir.study.level_comparison import compare_groups
from fir.study.runs import load_study
from fir.study.settings import StudySettings
from fir.study.study_data import load_data


def test_comparison_counts_the_matching_rows(studied_demo):
    rows = load_data(studied_demo, StudySettings()).rows
    rows_by_key = {(row["utility_id"], row["state"], row["year"]): row for row in rows.to_dicts()}
    required_columns = ("caidi_no_med", "revenue_per_customer", "ami_share")
    counts = {"low": 0, "high": 0}
    for (*unit, year), row in rows_by_key.items():
        past = [rows_by_key.get((*unit, year - lag), {}) for lag in (1, 2, 3)]
        if row["caidi_no_med"] and all(
            p.get(c) is not None for p in past for c in required_columns
        ):
            counts["low"] += all(p["ami_share"] < 1 / 3 for p in past[1:])
            counts["high"] += all(p["ami_share"] >= 2 / 3 for p in past[1:])
    overall, conditional = compare_groups(load_study(studied_demo), GroupComparison(history="high"))
    assert {"low": overall.before.rows, "high": overall.after.rows} == counts
    assert overall.table["high"][-1] < 0
    assert conditional.before.rows < overall.before.rows


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        ({"history": "middle"}, "none is in the middle. Choose low or high"),
        ({"treatment_from": "high"}, "Choose two different levels"),
        ({"given": ["storms = high"]}, "sets no condition on storms"),
    ],
)
def test_comparison_rejects_invalid_levels(studied_demo, levels, message):
    with pytest.raises(FirError, match=message):
        compare_groups(load_study(studied_demo), GroupComparison(**levels))
