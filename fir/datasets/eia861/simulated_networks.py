"""Counties, circuits and customer classes for simulated utilities.

They are drawn conditional on the outages, from separate random streams, so they do not change a
seed's outages.
"""

import numpy as np
import polars as pl

from fir.datasets.eia861.layouts import FIRST_YEAR
from fir.eia861.simulate import FIRST_ID

_KEY = ("utility_id", "state")
_TREES = "Alder Birch Cedar Dogwood Elm Fir Ginkgo Hazel Ironwood Juniper Larch Maple Oak Pine"
_SUFFIXES = ("", " Grove", " Hill", " Fork", " Springs", " Bluff", " Lake", " Point")


def add_networks(panel: pl.DataFrame, seed: int = 0) -> pl.DataFrame:
    """Add circuits, voltage, the momentary cutoff and sales by class to a frame from `simulate`.

    Utilities with many outages have few customers per circuit, as rural ones do.
    """
    # One stream per trait, drawn in ID order, so that any subset of a panel gets the same draws.
    rng = iter(np.random.default_rng([seed, 1]).spawn(9))
    ids = np.arange(FIRST_ID, panel["utility_id"].to_numpy().max() + 1, dtype=np.int32)
    size = len(ids)
    traits = {
        "utility_id": ids,
        "log_density": next(rng).normal(6.3, 0.5, size),
        "optimized_share": next(rng).random(size) * (next(rng).random(size) < 0.3),
        "distribution_kv": next(rng).choice([12.5, 13.8, 25, 34.5], size, p=[0.4, 0.2, 0.3, 0.1]),
        "cutoff": next(rng).choice(["1 minute", "5 minutes", "other"], size, p=[0.4, 0.45, 0.15]),
        "residential_share": next(rng).beta(30, 5, size),
        "industrial_share": next(rng).beta(1, 15, size),
        "residential_use": next(rng).beta(10, 10, size),
        "usd_per_mwh": next(rng).lognormal(4.7, 0.15, size),
    }
    mean_log_saidi = pl.col("saidi_all").clip(1).log().mean().over(_KEY).fill_null(5)
    per_circuit = (pl.col("log_density") - 0.25 * (mean_log_saidi - 5)).exp()
    customers = pl.col("customers")
    revenue = pl.col("revenue_per_customer") * customers / 1000
    sales = 1000 * revenue / (pl.col("usd_per_mwh") * 1.016 ** (pl.col("year") - FIRST_YEAR))
    circuits = (customers / per_circuit).ceil()
    residential = (customers * pl.col("residential_share")).round()
    industrial = ((customers - residential) * pl.col("industrial_share")).ceil()
    commercial = customers - residential - industrial
    energy_share = pl.col("residential_use")
    classes = {  # customers, share of the energy, share of the revenue
        "residential": (residential, energy_share, 1.1 * energy_share),
        "commercial": (commercial, 0.6 * (1 - energy_share), 0.65 - 0.715 * energy_share),
        "industrial": (industrial, 0.4 * (1 - energy_share), 0.35 - 0.385 * energy_share),
    }
    by_class = {}
    for name, (class_customers, sales_share, revenue_share) in classes.items():
        by_class[f"{name}_customers"] = class_customers.cast(pl.Int64)
        by_class[f"{name}_sales_mwh"] = (sales_share * sales).round()
        by_class[f"{name}_revenue_thousand_usd"] = (revenue_share * revenue).round(1)
    return panel.join(pl.DataFrame(traits), on="utility_id", maintain_order="left").select(
        *panel.columns,
        "distribution_kv",
        momentary_cutoff=pl.when(standard="IEEE").then(pl.lit("5 minutes")).otherwise("cutoff"),
        circuits=circuits.cast(pl.Int64),
        voltage_optimized_circuits=(circuits * pl.col("optimized_share")).floor().cast(pl.Int64),
        sales_mwh=sales.round(),
        **by_class,
    )


def simulate_territories(panel: pl.DataFrame, seed: int = 0) -> pl.DataFrame:
    """`utility_id`, `state` and `county` for a frame from `simulate`.

    A state's counties form a line, on which utilities with similar SAIDI residuals are adjacent.
    Utilities that share counties therefore have correlated storms.
    """
    rng = np.random.default_rng([seed, 2])
    log_saidi = pl.col("saidi_all").log()
    residuals = panel.with_columns(residual=log_saidi - log_saidi.mean().over(_KEY)).with_columns(
        pl.col("residual") - pl.col("residual").mean().over("state", "year")
    )
    sizes = panel.group_by(_KEY).agg(pl.max("customers"))
    wide = residuals.pivot("year", index=_KEY, values="residual", aggregate_function="first")
    wide = wide.join(sizes, on=_KEY).sort(_KEY)
    rows = []
    for (state,), utilities in wide.group_by("state", maintain_order=True):
        history = utilities.drop(*_KEY, "customers").fill_null(0).to_numpy()
        for path_index, row_index in enumerate(_order_by_similarity(history)):
            county_count = 3 + int(rng.poisson((utilities["customers"][row_index] / 10_000) ** 0.4))
            first = max(0, 2 * path_index - county_count // 2)
            utility_id = utilities["utility_id"][row_index]
            counties = map(_make_county_name, range(first, first + county_count))
            rows += [(utility_id, state, county) for county in counties]
    schema = {"utility_id": pl.Int32, "state": pl.String, "county": pl.String}
    return pl.DataFrame(rows, schema, orient="row")


def _order_by_similarity(history: np.ndarray) -> list[int]:
    """Order the rows of `history` greedily, by cosine similarity to the previous row."""
    norms = np.linalg.norm(history, axis=1, keepdims=True)
    directions = history / np.maximum(norms, 1e-9)
    path, remaining = [0], list(range(1, len(history)))
    while remaining:
        similarity = (directions[remaining] @ directions[path[-1]]).round(9)
        path.append(remaining.pop(int(similarity.argmax())))
    return path


def _make_county_name(number: int) -> str:
    names = _TREES.split()
    quotient, name_index = divmod(number, len(names))
    cycle, suffix_index = divmod(quotient, len(_SUFFIXES))
    return f"{names[name_index]}{_SUFFIXES[suffix_index]}{f' {cycle + 1}' if cycle else ''}"
