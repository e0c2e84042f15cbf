"""The filings that the per-utility statistics use, loaded from the warehouse."""

from dataclasses import dataclass

import polars as pl
from duckdb import DuckDBPyConnection

from fir.errors import FirError
from fir.indices import INDICES

UNIT = ("utility_id", "state")
ASSESSED_EVENTS = ("no_med", "all")  # only IEEE filers report indices without loss of supply
OUTCOMES = tuple(f"{index.name}_{events}" for events in ASSESSED_EVENTS for index in INDICES)
RECENT_YEARS = 5  # the baseline period that most commissions use

# Transportation counts as commercial: it has few customers and no cost survey.
_FILINGS_QUERY = """
with classes as (
    select
        utility_id, state, year,
        sum(customers) filter (customer_class = 'residential')::double as residential_customers,
        sum(customers) filter (customer_class in ('commercial', 'transportation'))::double
            as commercial_customers,
        sum(customers) filter (customer_class = 'industrial')::double as industrial_customers,
        sum(sales_mwh) filter (customer_class = 'industrial')::double as industrial_mwh
    from utility_classes
    group by all
),
shared as (
    select utility_id, state, year, avg(utilities) as utilities_per_county
    from (
        select *, count(*) over (partition by state, year, county) as utilities
        from service_territories
    )
    group by all
)
select
    utility_years.*, classes.* exclude (utility_id, state, year),
    region, size, still_files, utilities_per_county
from utility_years
join states using (state)
left join utility_sizes using (utility_id, state, year)
join filers using (utility_id, state)
left join shared using (utility_id, state, year)
left join classes using (utility_id, state, year)
order by utility_id, state, year
"""


@dataclass(frozen=True)
class UtilityFilings:
    """`utility_years` with customers by class and `still_files`, and the mart `neighbours`."""

    rows: pl.DataFrame
    neighbours: pl.DataFrame

    def filter_utility(self, utility_id: int, state: str) -> pl.DataFrame:
        rows = self.rows.filter(utility_id=utility_id, state=state)
        if rows.is_empty():
            raise FirError(f"Utility {utility_id} has no Reliability filing in {state}.")
        return rows


def load_filings(db: DuckDBPyConnection) -> UtilityFilings:
    """Columns of workbooks that the warehouse lacks are null."""
    return UtilityFilings(db.sql(_FILINGS_QUERY).pl(), db.sql("from neighbours order by all").pl())


def select_index(outcome: str) -> pl.Expr:
    """The column `outcome`, with zeros, which denote missing values, as null."""
    return pl.when(pl.col(outcome) > 0).then(outcome)


def select_trusted(outcome: str) -> pl.Expr:
    """Like `select_index`, and also null in doubtful filings."""
    return pl.when(~pl.col("is_doubtful")).then(select_index(outcome))
