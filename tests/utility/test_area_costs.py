import polars as pl

from fir.utility.area_costs import summarize_area_costs


def build_area_costs(usd):
    return pl.DataFrame(
        {"customer_class": ["residential", "commercial", "industrial", "total"], "usd": usd}
    ).with_columns(
        state=pl.lit("MI"),
        year=2024,
        events=pl.lit("all"),
        customers=50,
        low=pl.col("usd") / 2,
        high=pl.col("usd") * 2,
        beyond_surveys_usd=pl.col("usd") / 4,
        doubtful_usd=pl.col("usd") / 10,
    )


def test_classes_become_columns_with_shares_of_the_total():
    summary = summarize_area_costs(build_area_costs([10.0, 30.0, 60.0, 100.0]))
    assert summary["usd", "low", "high"].rows() == [(100, 50, 200)]
    assert summary["residential", "commercial", "industrial"].rows() == [(10, 30, 60)]
    assert summary["per_customer", "beyond_surveys", "doubtful"].rows() == [(2, 0.25, 0.1)]


def test_ratios_are_null_for_a_total_of_zero():
    summary = summarize_area_costs(build_area_costs([0.0] * 4))
    assert summary["per_customer", "beyond_surveys", "doubtful"].rows() == [(None, None, None)]
