"""EIA's own workbooks, against the figures that EIA published."""

import shutil

import openpyxl
import polars as pl
import pytest

from fir.eia861.simulate import simulate
from fir.ingest import ingest
from fir.store import connect
from fir.warehouse.home import Home
from tests.warehouse.reading import fetch_rows

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def home(real_data, tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("real"))
    ingest(real_data / "eia861", home)
    return home


@pytest.fixture
def home_copy(home, tmp_path):
    shutil.copy(home.warehouse, tmp_path)
    return Home(tmp_path)


def test_counts(home):
    counts = """select count(*), count(distinct (utility_id, state)), count(caidi_no_med),
        count(ami_share), count(revenue_per_customer) from utility_years"""
    assert fetch_rows(home, counts) == [(12_179, 1_288, 9_725, 12_001, 12_135)]
    assert fetch_rows(home, "from workbooks where rows_read <> rows_kept + rows_rejected") == []
    assert fetch_rows(home, "select distinct status from checks") == [("passed",)]


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ((97, "IL", 2013), (117.037, 1.0, 2413.04)),
        ((84, "VA", 2019), (68.333, 0.35095, 2194.51)),
        ((1179, "ME", 2018), (157.602, 0.77168, 1569.54)),
        ((3755, "OH", 2015), (118.376, 0.04216, 1274.30)),
        ((44372, "TX", 2019), (97.213, 0.99755, None)),
        ((44372, "TX", 2022), (86.474, 0.99756, 1096.82)),
        ((54913, "MA", 2017), (1061.429, 0.0, 1884.41)),
    ],
)
def test_rows(home, key, expected):
    query = f"""select round(caidi_no_med, 3), round(ami_share, 5), round(revenue_per_customer, 2)
        from utility_years where (utility_id, state, year) = {key}"""
    assert fetch_rows(home, query) == [expected]


def test_published_national_figures(home, real_data):
    with connect(home) as db:
        national = db.sql("from national_years").pl()
    published = pl.read_csv(real_data / "published.csv").unpivot(index="year").drop_nulls()
    assert published.height > 100
    for year, name, value in published.rows():
        standard = "ieee" if name.startswith("ieee") else "any"
        actual = national.filter(year=year, standard=standard)[name.removeprefix(f"{standard}_")][0]
        if "_sai" not in name:
            assert round(actual) == value, (year, name)
        else:
            is_approximate = year == 2021 and name in ("ieee_saidi_all", "ieee_saifi_all")
            assert actual == pytest.approx(value, rel=0.0014 if is_approximate else 0.0005), (
                year,
                name,
            )


def test_state_totals_and_row_numbers_match_openpyxl(home, real_data):
    for year in (2023, 2024):
        workbook = openpyxl.load_workbook(real_data / f"eia861/{year}/Reliability_{year}.xlsx")
        published = {row[1]: row[13] for row in workbook["State Totals"].values if row[0] == year}
        query = f"select state, saidi_all from state_years where year = {year} and standard = 'any'"
        assert len(published) == 51
        assert dict(fetch_rows(home, query)) == pytest.approx(published, abs=0.1)
        traces = f"select utility_id, sheet, sheet_row from utility_years where year = {year}"
        assert all(
            workbook[s].cell(row, 2).value == id_ for id_, s, row in fetch_rows(home, traces)
        )
    assert fetch_rows(
        home, "select count(*), bool_and(agrees and same_filings) from reconciliation"
    ) == [(1016, True)]


def test_known_filing_errors_are_flagged(home):
    flags = dict(fetch_rows(home, "select year, flags from utility_years where utility_id = 54913"))
    assert "implausible_caidi" in flags[2017]
    assert flags[2023] == ["copied_row"]
    # DTE listed only its smart meters until 2015, which would make its share 100%.
    query = "select year, round(ami_share, 3) from utility_years where 'few_meters' in flags"
    assert len(fetch_rows(home, query)) == 68
    assert fetch_rows(home, f"{query} and utility_id = 5109") == [(2013, 0.462), (2014, 0.758)]
    drops_query = """select count(*), count_if('ami_share_fell' in now.flags)
        from utility_years as now join utility_years as before using (utility_id, state)
        where before.year = now.year - 1 and now.ami_share < before.ami_share - 0.5"""
    [(drop_count, flagged_count)] = fetch_rows(home, drops_query)
    assert drop_count == flagged_count > 30


def test_doubtful_state_figures(home):
    query = """select round(figure, 1), round(figure_without_doubtful, 1), doubtful, rankable
        from state_indices where year = 2024 and standard = 'any' and (state, measure) = """
    assert fetch_rows(home, f"{query} ('GA', 'saidi_no_med')") == [(212.3, 130.6, True, True)]
    assert fetch_rows(home, f"{query} ('HI', 'saidi_no_los')") == [(0, None, True, False)]


def test_counties_circuits_and_classes(home):
    dte = "where (utility_id, state, year) = (5109, 'MI', 2024)"
    assert fetch_rows(home, f"select counties, circuits from utility_years {dte}") == [(23, 3518)]
    classes = dict(fetch_rows(home, f"select customer_class, customers from utility_classes {dte}"))
    assert (classes["residential"], sum(classes.values())) == (2_067_779, 2_283_306)
    coverage_query = "select least(count(counties), count(circuits)) / count(*) from utility_years"
    assert fetch_rows(home, coverage_query)[0][0] > 0.999
    totals = """select sum(classes.customers) / any_value(total_customers),
        sum(revenue_usd) / 1e6 / any_value(revenue_million_usd)
        from national_classes as classes join national_years using (year)
        where standard = 'any' group by year"""
    assert fetch_rows(home, totals) == [pytest.approx((1, 1), rel=3e-4)] * 12


def test_a_copy_with_its_dots_saved_as_zeros(home, home_copy, real_data, tmp_path):
    workbook = openpyxl.load_workbook(real_data / "eia861/2019/Reliability_2019.xlsx")
    for cell in (cell for sheet in workbook for row in sheet for cell in row if cell.value == "."):
        cell.value = 0
    workbook.save(tmp_path / "Reliability_2019.xlsx")
    checks = ingest(tmp_path / "Reliability_2019.xlsx", home_copy).checks
    assert [check.gate for check in checks if check.status == "noted"] == ["zeros"]
    query = "select state, standard, measure, round(figure, 6) from state_indices where year = 2019"
    assert fetch_rows(home_copy, query) == fetch_rows(home, query)


def test_the_old_layout_passes_the_gates_and_fills_ownership(home_copy, real_data):
    result = ingest(real_data / "cases/old-layout/f8612013.zip", home_copy)
    assert [workbook.name for workbook in result.loaded] == ["Reliability_2013.xls"]
    assert "ownership" not in result.revisions["field"]
    query = """select saidi_all, saifi_all, saidi_no_med, saifi_no_med, ownership
        from utility_years where utility_id = 97 and year = 2013"""
    assert fetch_rows(home_copy, query) == [(223, 1.81, 158, 1.35, "Cooperative")]


def test_a_reissue_lists_its_changes_and_a_resave_has_none(home_copy, real_data):
    for source in ["cases/earlier-issue", "eia861/2016/Reliability_2016.xlsx"]:
        assert ingest(real_data / source, home_copy).revisions.height == 74
        assert fetch_rows(home_copy, "select count(*) from revisions") == [(74,)]
    resaved = ingest(real_data / "cases/re-saved", home_copy)
    assert (len(resaved.replaced), resaved.revisions.height) == (1, 0)


def test_the_early_release(home_copy, real_data, tmp_path):
    [file] = (real_data / "cases/early-release").iterdir()
    assert ingest(file, home_copy).loaded == []
    empty_home = Home(tmp_path / "alone")
    ingest(file, empty_home)
    assert fetch_rows(empty_home, "select release, rows_kept from workbooks") == [("early", 3_122)]
    assert fetch_rows(empty_home, "from national_years") == []


@pytest.mark.parametrize("pattern", ["20[12]4/*", "201[39]/*", "202[34]/Sales*", "*/Mergers*"])
def test_partial_sources_pass_the_gates(real_data, tmp_path, pattern):
    for file in (real_data / "eia861").glob(pattern):
        (tmp_path / file.name).symlink_to(file)
    result = ingest(tmp_path, Home(tmp_path / "home"))
    assert {check.status for check in result.checks} == {"passed"}


def test_the_simulator_has_the_real_moments(home):
    def compute_moments(panel):
        y = pl.col("caidi_no_med").log()
        lagged = (y.shift(lag).over("utility_id", "state") for lag in (1, 3))
        return panel.select(
            rows=pl.len(),
            filed=y.count(),
            median=y.median().exp(),
            spread=y.std(),
            **{f"persistence{n}": pl.corr(y, earlier) for n, earlier in enumerate(lagged)},
            early=pl.col("ami_share").filter(year=2015).mean(),
            late=pl.col("ami_share").filter(year=2024).mean(),
        )

    with connect(home) as db:
        real = compute_moments(db.sql("from utility_years order by all").pl())
    simulated = pl.concat(compute_moments(simulate(seed=seed)) for seed in range(10)).mean()
    assert simulated.row(0, named=True) == pytest.approx(real.row(0, named=True), rel=0.1)
