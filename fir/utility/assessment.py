"""The per-utility tables that are stored with a run."""

from collections.abc import Sequence

import polars as pl

from fir.utility.benchmark import compute_benchmarks
from fir.utility.costs import compute_outage_costs, sum_area_costs
from fir.utility.rates import build_default_rates
from fir.utility.rollout_comparison import compare_rollouts
from fir.utility.targets import compute_targets
from fir.utility.utility_filings import UtilityFilings


def assess_filings(
    filings: UtilityFilings,
    *,
    treatment: str = "ami_share",
    threshold: float | None = 0.5,
    conditions: Sequence[str] = (),
    rates: pl.DataFrame | None = None,
) -> dict[str, pl.DataFrame]:
    """Compute tables of the schema `results`; one without enough data is empty or omitted.

    `treatment` and `conditions` are columns of `filings.rows`. There is no seed: the benchmark's
    folds are fixed, so that a user cannot select a favorable split.
    """
    rates = build_default_rates() if rates is None else rates
    costs = compute_outage_costs(filings.rows, rates)
    return {
        **compare_rollouts(filings.rows, treatment, threshold, conditions),
        **compute_benchmarks(filings, conditions),
        "cost_rates": rates,
        "outage_costs": costs,
        "area_costs": sum_area_costs(costs, filings.rows),
        **compute_targets(filings.rows),
    }
