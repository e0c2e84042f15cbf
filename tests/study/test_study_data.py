import polars as pl
import pytest

from fir.errors import FirError
from fir.study.sample import select_sample
from fir.study.settings import StudySettings
from fir.study.study_data import load_data


@pytest.mark.parametrize(
    ("group", "predicate"),
    [
        ("state = mi, Ohio", pl.col("state").is_in(["MI", "OH"])),
        ({"ownership": ["investor-owned"]}, pl.col("ownership") == "Investor Owned"),
        (
            ["Region != South", "year >= 2016"],
            (pl.col("region") != "South") & (pl.col("year") > 2015),
        ),
        ("auto_recorded = yes", pl.col("auto_recorded")),
        ("customers > 20,000", pl.col("customers").median().over("utility_id", "state") > 20_000),
    ],
)
def test_group_filters_on_any_column(demo_home, filings, group, predicate):
    settings = StudySettings(group=group)
    selected = select_sample(load_data(demo_home, settings), settings).rows
    assert 0 < selected.height < filings.height
    assert selected["utility_id", "year"].equals(filings.filter(predicate)["utility_id", "year"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"group": "state = Atlantis"}, "no filing has state Atlantis. Choose from AK"),
        ({"group": "ownership > 3"}, "is not numeric"),
        ({"controls": ["custmers"]}, "no variable custmers; did you mean customers"),
        ({"treatment": "state"}, "is a key"),
        ({"outcome": "ownership"}, "must be numbers from 0 up"),
    ],
)
def test_unknown_name_or_value_is_rejected(demo_home, settings, message):
    with pytest.raises(FirError, match=message):
        load_data(demo_home, StudySettings(**settings))
