import polars as pl
import pytest

from fir.errors import FirError
from fir.store import connect
from fir.study.settings import StudySettings
from fir.study.study_data import load_data


@pytest.fixture
def load_file(demo_home, tmp_path):
    def load_file(text, **declaration):
        (tmp_path / "user.csv").write_text(text)
        variable = {"name": "x", "file": str(tmp_path / "user.csv"), **declaration}
        return load_data(demo_home, StudySettings(variables=[variable], treatment=variable["name"]))

    return load_file


def test_informally_formatted_file_matches_its_filings(load_file, filings):
    filing = filings.filter(state="MI", year=2020).row(0, named=True)
    data = load_file(
        "My survey\n\nUtility Number;State;Data Year;Has Plan\n"
        f"{filing['utility_id']};michigan;2020;Yes\n"
        f"{filing['utility_id']};OH;2020;no\n1;MI;2020;no\n{filing['utility_id']};MI;1999;no\n",
        column="has plan",
    )
    assert data.rows.drop_nulls("x").select("utility_id", "state", "year", "x").rows() == [
        (filing["utility_id"], "MI", 2020, 1.0)
    ]
    (match,) = data.files
    assert (match.rows, match.matched, match.filings) == (4, 1, 1)
    assert data.unmatched["unknown"].to_list() == [None, "utility_id", "year"]
    assert data.variables["x"].kind == "yes_no"


def test_shared_value_is_state_level_regardless_of_keys(load_file, filings):
    value = pl.col("state").rank("dense") * (pl.col("year") - 2012)
    by_state = filings.select("state", "year", x=value).unique()
    by_utility = filings.select("utility_id", "state", "year", x=value)
    assert load_file(by_state.write_csv()).variables["x"].level == "state"
    assert load_file(by_utility.write_csv()).variables["x"].level == "state"
    varying = by_utility.with_columns(pl.col("x") + pl.col("utility_id") % 2)
    assert load_file(varying.write_csv()).variables["x"].level == "utility"


def test_a_utility_gets_the_mean_of_its_counties(load_file, demo_home):
    with connect(demo_home) as db:
        territories = db.sql("from service_territories where year = 2020 order by all").pl()
    weather = territories.select("state", "county").unique(maintain_order=True).with_row_index("x")
    raw = weather.with_columns(pl.col("county").str.to_uppercase() + " County", year=2020)
    data = load_file(raw.write_csv())
    days = {(row["state"], row["county"]): row["x"] for row in weather.to_dicts()}
    covered = data.rows.drop_nulls("x").to_dicts()
    assert len(covered) > 200
    for row in covered[:25]:
        counties = territories.filter(utility_id=row["utility_id"], state=row["state"])["county"]
        values = [days[row["state"], county] for county in counties]
        assert row["x"] == pytest.approx(sum(values) / len(values))
    assert data.variables["x"].level == "county"


@pytest.mark.parametrize(
    ("text", "declaration", "message"),
    [
        ("id,x\n1,2\n", {}, "has no key"),
        ("state,y\nMI,2\n", {}, "no column 'x'"),
        ("state,yr,x\nMI,2020,1\nMI,2021,2\n", {}, "rows with state MI differ.*year"),
        ("utility_id,x\n1,2\n", {}, "no row matches a filing, such as the one with utility_id 1"),
        ("county,x\nWayne,2\n", {}, "Add a column state"),
        ("year,x\n2019,1\n2020,2\n", {}, "by year alone"),
        ("state,x\nMI,some\nOH,few\n", {}, "holds text, such as"),
        ("state,x\nMI,35\nOH,80\n", {"kind": "share"}, "from 0 to 1, but it holds 80"),
        ("state,meters\nMI,1\n", {"name": "meters"}, 'set column = "meters"'),
    ],
)
def test_invalid_file_is_rejected(load_file, text, declaration, message):
    with pytest.raises(FirError, match=message):
        load_file(text, **declaration)


@pytest.mark.parametrize(
    ("rise", "kind", "step"), [(0.08, "share", 1), (0.005, "share", 0.1), (37.0, "amount", 400)]
)
def test_step_is_near_the_observed_range(load_file, filings, rise, kind, step):
    rising = filings.select("utility_id", "state", "year", x=rise * (pl.col("year") - 2013))
    variable = load_file(rising.write_csv()).variables["x"]
    assert (variable.kind, variable.step) == (kind, step)
