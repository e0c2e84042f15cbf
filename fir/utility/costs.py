"""Annual interruption costs by customer class: customers x SAIFI x the rate at CAIDI."""

import numpy as np
import polars as pl
from duckdb import DuckDBPyConnection

from fir.arrays import FloatArray
from fir.utility.rates import CLASSES
from fir.utility.utility_filings import ASSESSED_EVENTS, UNIT, load_filings, select_index

# Industrial customers under this annual usage are priced as commercial, as in the 2015 surveys.
SMALL_MWH = 50
CUSTOMER_COLUMNS = [f"{name}_customers" for name in CLASSES]
HAS_CLASSES = pl.sum_horizontal(CUSTOMER_COLUMNS) > 0


class Pricing:
    """The interruption `rates`, applied to the customer counts of `rows`."""

    def __init__(self, rows: pl.DataFrame, rates: pl.DataFrame) -> None:
        self.customers = rows.select(pl.col(CUSTOMER_COLUMNS).fill_null(0).clip(0)).to_numpy()
        is_small = pl.col("industrial_mwh") < SMALL_MWH * pl.col("industrial_customers")
        self._is_small = rows.select(is_small.fill_null(False)).to_series().to_numpy()
        self._curves = [
            [
                source.filter(customer_class=name).sort("minutes")["minutes", "usd"].to_numpy().T
                for name in CLASSES
            ]
            for source in rates.partition_by("source")
        ]

    def price_outage(self, minutes: FloatArray) -> FloatArray:
        """Dollars by (source, row, class) for one interruption of `minutes` to every customer."""
        rates = np.array([[_interpolate(c, minutes) for c in curves] for curves in self._curves])
        rates[:, 2] = np.where(self._is_small, rates[:, 1], rates[:, 2])
        return rates.transpose(0, 2, 1) * self.customers

    def is_beyond_surveys(self, minutes: FloatArray) -> np.ndarray:
        """Whether each of `minutes` is outside the durations of the first source."""
        durations = [curve[0] for curve in self._curves[0]]
        shortest, longest = max(m[0] for m in durations), min(m[-1] for m in durations)
        return (minutes < shortest) | (minutes > longest)


def _interpolate(curve: FloatArray, minutes: FloatArray) -> FloatArray:
    """Interpolate `curve` linearly at `minutes`; extrapolate the end segments, down to zero."""
    durations, usd = curve
    segment = np.clip(np.searchsorted(durations, minutes) - 1, 0, len(durations) - 2)
    slope = (np.diff(usd) / np.diff(durations))[segment]
    return np.maximum(usd[segment] + slope * (minutes - durations[segment]), 0)


def compute_outage_costs(rows: pl.DataFrame, rates: pl.DataFrame) -> pl.DataFrame:
    """Annual dollars by class and in total, for each filing with CAIDI and customers by class.

    `usd` uses the first source; `low` and `high` use each class's lowest and highest source.
    """
    tables = [part for events in ASSESSED_EVENTS for part in _price_classes(rows, rates, events)]
    return pl.concat(tables).sort(*UNIT, "year", "events", maintain_order=True)


def _price_classes(rows: pl.DataFrame, rates: pl.DataFrame, events: str) -> list[pl.DataFrame]:
    rows = rows.filter(HAS_CLASSES, select_index(f"caidi_{events}").is_not_null())
    pricing = Pricing(rows, rates)
    saifi, caidi = rows[f"saifi_{events}"].to_numpy(), rows[f"caidi_{events}"].to_numpy()
    usd = pricing.price_outage(caidi) * saifi[:, None]
    is_beyond = pricing.is_beyond_surveys(caidi)
    if events == "all":
        # A short mean duration can include storm outages of several days.
        minutes, frequency = (
            select_index(f"{i}_all") - select_index(f"{i}_no_med") for i in ("saidi", "saifi")
        )
        storm_caidi = pl.when(frequency >= 0.01, minutes > 0).then(minutes / frequency)
        is_beyond |= pricing.is_beyond_surveys(rows.select(storm_caidi).to_series().to_numpy())
    matrices = {
        "customers": pricing.customers,
        "usd": usd[0],
        "low": usd.min(axis=0),
        "high": usd.max(axis=0),
    }
    matrices = {name: np.column_stack([v, v.sum(axis=1)]) for name, v in matrices.items()}
    keys = rows.select(*UNIT, "year", events=pl.lit(events))
    return [
        keys.with_columns(
            customer_class=pl.lit(name),
            **{column: values[:, n] for column, values in matrices.items()},
            beyond_surveys=is_beyond,
        ).with_columns(
            pl.col("customers").cast(pl.Int64),
            usd_per_interruption=(pl.col("usd") / pl.col("customers") / saifi).fill_nan(None),
        )
        for n, name in enumerate([*CLASSES, "total"])
    ]


def load_utility_costs(
    db: DuckDBPyConnection, utility_id: int, state: str, rates: pl.DataFrame
) -> pl.DataFrame:
    """Price one utility's filings in the warehouse at `rates`."""
    return compute_outage_costs(load_filings(db).filter_utility(utility_id, state), rates)


def compute_class_burden(usd: float, customers: int, total_usd: float) -> tuple[float, float]:
    """A class's share of `total_usd`, and its cost per customer."""
    return usd / total_usd, usd / customers


def sum_area_costs(costs: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Sum `costs` by state and for the nation, whose `state` is US."""
    costs = costs.join(
        rows.select(*UNIT, "year", "is_doubtful"), on=[*UNIT, "year"], maintain_order="left"
    )
    keys, usd = ["state", "year", "events", "customer_class"], pl.col("usd")
    return (
        pl.concat([costs, costs.with_columns(state=pl.lit("US"))])
        .group_by(keys, maintain_order=True)
        .agg(
            pl.col("utility_id").n_unique().alias("utilities"),
            pl.col("customers", "usd", "low", "high").sum(),
            beyond_surveys_usd=(usd * pl.col("beyond_surveys")).sum(),
            doubtful_usd=(usd * pl.col("is_doubtful")).sum(),
        )
        # Round, since the last digits of parallel sums vary between runs.
        .with_columns(pl.col(pl.Float64).round(0))
        .sort(keys[:3], maintain_order=True)
    )
