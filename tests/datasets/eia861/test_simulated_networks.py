import polars as pl

from fir.datasets.eia861.simulated_networks import simulate_territories
from fir.eia861.simulate import simulate


def test_utilities_in_one_county_have_correlated_residuals():
    panel = simulate(utilities=600)
    residual = pl.col("saidi_all").log() - pl.col("saidi_all").log().mean().over("utility_id")
    residuals = panel.select("utility_id", "state", "year", residual=residual)

    def compute_correlation(rows, keys):
        pairs = rows.join(rows, on=[*keys, "year"]).filter(
            pl.col("utility_id") < pl.col("utility_id_right")
        )
        return pairs.select(pl.corr("residual", "residual_right")).item()

    county_rows = residuals.join(simulate_territories(panel), on=["utility_id", "state"])
    assert (
        compute_correlation(county_rows, ["state", "county"])
        > compute_correlation(residuals, ["state"]) + 0.1
    )
