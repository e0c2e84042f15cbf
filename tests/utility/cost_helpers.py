"""A one-row filing with round numbers, for the tests of costs, rates and appraisals."""

import polars as pl

from fir.utility.costs import compute_outage_costs
from fir.utility.rates import build_default_rates

RATES = build_default_rates()
FILING = {
    "utility_id": 1, "state": "IN", "year": 2024, "utility_name": "Acme", "ami_share": 0.0,
    "is_doubtful": False, "still_files": True,
    "residential_customers": 1000.0, "commercial_customers": 100.0,
    "industrial_customers": 10.0, "industrial_mwh": 1e5,
}  # fmt: skip


def make_filing(saifi=2.0, caidi=300.0, storms=(0, 0), **changes):
    frequency, minutes = saifi + storms[0], saifi * caidi + storms[0] * storms[1]
    indices = {"saidi_no_med": saifi * caidi, "saifi_no_med": saifi, "caidi_no_med": caidi}
    indices |= {"saidi_all": minutes, "saifi_all": frequency, "caidi_all": minutes / frequency}
    return pl.DataFrame([FILING | indices | changes])


def compute_total(rows, events="no_med", rates=RATES):
    return (
        compute_outage_costs(rows, rates)
        .filter(events=events, customer_class="total")
        .row(0, named=True)
    )
