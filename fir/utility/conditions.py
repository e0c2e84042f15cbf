"""A utility's conditions as regression columns, and its nearest utilities by those conditions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from fir.arrays import FloatArray
from fir.utility.utility_filings import UNIT

SIMILAR_COUNT = 10
MAX_LEVELS = 12  # of a user's categorical variable; rarer levels are pooled
_REGIONS = ("Midwest", "Northeast", "South")  # the West is the reference level
_OWNERSHIPS = ("Investor Owned", "Cooperative", "Municipal")


def _log(value: pl.Expr) -> pl.Expr:
    return pl.when(value > 0).then(value.log())


_CUSTOMERS = pl.col("customers")
_SIZE = _log(_CUSTOMERS)
_PER_CIRCUIT = _log(_CUSTOMERS / pl.col("circuits"))
_PER_COUNTY = _log(_CUSTOMERS / pl.col("counties"))
_USAGE = _log(pl.col("mwh_per_customer"))
_SHARED = _log(pl.col("utilities_per_county"))
_PROFILE = [_SIZE, _PER_CIRCUIT, _PER_COUNTY, pl.col("residential_share"), _USAGE]
_OWNER_DUMMIES = [pl.col("ownership") == name for name in _OWNERSHIPS]

# Each condition's display value and regressors. Prices and spending are excluded, because they are
# the decisions that a commission evaluates.
_CONDITIONS: dict[str, tuple[pl.Expr, list[pl.Expr]]] = {
    "ownership": (pl.lit(None), _OWNER_DUMMIES),
    "size": (_CUSTOMERS, [_SIZE]),
    "density": (_PER_CIRCUIT.exp(), [_PER_CIRCUIT, _PER_COUNTY]),
    "shared_counties": (pl.col("utilities_per_county"), [_SHARED]),
    "customer_mix": (pl.col("residential_share"), [pl.col("residential_share"), _USAGE]),
    "voltage": (pl.col("distribution_kv"), [_log(pl.col("distribution_kv"))]),
    "standard": (pl.lit(None), [pl.col("standard") == "IEEE"]),
    "region": (pl.lit(None), [pl.col("region") == name for name in _REGIONS]),
}
_NONLINEAR = ("size", "density")  # these get a squared term and ownership interactions


@dataclass(frozen=True)
class Conditions:
    """The design matrix of n filings. Columns are centered: a zero row is the typical utility."""

    columns: FloatArray  # (n, d)
    names: list[str]  # the condition of each column
    values: dict[str, FloatArray]  # each condition's (n,) display value; NaN if it has none


def build_conditions(rows: pl.DataFrame, variables: Sequence[str] = ()) -> Conditions:
    """Build the design matrix from the built-in conditions and the user's `variables`."""
    definitions = _CONDITIONS | {
        name: _encode_variable(rows[name]) for name in variables if name not in _CONDITIONS
    }
    ownership = _standardize(rows, _OWNER_DUMMIES[::2]).T
    columns, names = [], []
    for name, (_, measures) in definitions.items():
        for measure in _standardize(rows, measures).T:
            is_linear = name not in _NONLINEAR
            terms = [measure] if is_linear else [measure, measure**2, *(measure * ownership)]
            columns += terms
            names += [name] * len(terms)
    matrix = np.array(columns).reshape(len(columns), rows.height).T
    frame = rows.with_columns(**{n: expr.cast(pl.Float64) for n, (expr, _) in definitions.items()})
    values = {name: frame[name].to_numpy() for name in definitions}
    return Conditions(matrix - matrix.mean(axis=0), names, values)


def _encode_variable(values: pl.Series) -> tuple[pl.Expr, list[pl.Expr]]:
    column = pl.col(values.name)
    if values.dtype.is_numeric() or values.dtype == pl.Boolean:
        return column, [column]
    counts = values.drop_nulls().alias("level").value_counts()
    levels = counts.sort("count", "level", descending=True)["level"].head(MAX_LEVELS)
    return pl.lit(None), [column == level for level in levels]


def _standardize(rows: pl.DataFrame, measures: Sequence[pl.Expr]) -> FloatArray:
    """The (n, d) z-scores of `measures`, winsorized at 1% and 99%, without constant columns.

    A missing value takes the utility's median, or else the overall median.
    """
    columns = [measure.cast(pl.Float64).alias(str(n)) for n, measure in enumerate(measures)]
    values = pl.exclude(UNIT)
    filled = (
        rows.select(*UNIT, *columns)
        .with_columns(pl.when(values.is_finite()).then(values).name.keep())
        .select(
            values.fill_null(values.median().over(UNIT)).fill_null(values.median()).fill_null(0)
        )
        .to_numpy()
        .reshape(rows.height, len(measures))
    )
    low, high = np.quantile(filled, [0.01, 0.99], axis=0)
    filled = np.where(low < high, np.clip(filled, low, high), filled)
    filled = filled[:, filled.min(axis=0) < filled.max(axis=0)]
    return (filled - filled.mean(axis=0)) / filled.std(axis=0)


def compute_profiles(rows: pl.DataFrame) -> FloatArray:
    """The (n, d) z-scores of size, density and customer mix; another ownership adds distance 2."""
    return np.hstack([_standardize(rows, _PROFILE), _encode_labels(rows["ownership"], 2)]).round(9)


def _encode_labels(labels: pl.Series, distance: float) -> FloatArray:
    """One-hot encode `labels`, scaled so that different labels are `distance` apart."""
    return labels.to_dummies().to_numpy() * distance / np.sqrt(2)


def find_similar_utilities(rows: pl.DataFrame) -> pl.DataFrame:
    """Find each utility's nearest active filers, by the conditions of its last filing.

    The distance is that of `compute_profiles`; another region adds 1 and another state 0.5.
    """
    rows = rows.with_columns(last=pl.col("year") == pl.col("year").max().over(UNIT))
    latest = rows.filter("last")
    points = compute_profiles(rows)[rows["last"].to_numpy()]
    geography = _encode_labels(latest["region"], 1), _encode_labels(latest["state"], 0.5)
    positions = np.hstack([points, *geography])
    is_candidate = latest.select(pl.col("still_files") & (pl.col("saidi_all") > 0).fill_null(False))
    candidates = np.flatnonzero(is_candidate.to_series())
    if not len(candidates):
        return pl.DataFrame()
    # Query extra points, since the utility's filings in other states are dropped below.
    max_states = latest.group_by("utility_id").len()["len"].sort()[-1]
    query_count = min(len(candidates), SIMILAR_COUNT + max_states)
    distance, nearest = KDTree(positions[candidates]).query(positions, k=range(1, query_count + 1))
    similar_rows = candidates[nearest.ravel()]
    similar = latest.select(similar_id="utility_id", similar_state="state")[similar_rows]
    return (
        latest.select(UNIT)[np.arange(latest.height).repeat(query_count)]
        .hstack(similar)
        .with_columns(distance=distance.ravel())
        .filter(pl.col("similar_id") != pl.col("utility_id"))
        .with_columns(position=pl.int_range(1, pl.len() + 1).over(UNIT))
        .filter(pl.col("position") <= SIMILAR_COUNT)
    )
