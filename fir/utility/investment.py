"""The value of the national estimate at one utility, and its comparison with a cost."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from fir.arrays import FloatArray
from fir.errors import Command, FirError
from fir.indices import EVENTS, INDICES
from fir.utility.costs import CUSTOMER_COLUMNS, HAS_CLASSES, Pricing
from fir.utility.rates import build_default_rates
from fir.utility.utility_filings import RECENT_YEARS, UNIT, UtilityFilings, select_trusted

LIFE = 20
DISCOUNT_RATE = 0.07
MAX_LIFE = 100


@dataclass(frozen=True)
class NationalEffect:
    """The change in the log of `outcome` at full treatment, with its interval."""

    outcome: str
    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Appraisal:
    """One utility's row of `results.savings`, and its value over the investment's life.

    Savings are positive where outages decrease. Falls (relative reductions) and shares are
    fractions. Dollars are of `dollar_year`. `_low` and `_high` follow the effect's interval, at the
    first source's rates. The field names are keys of the scorecard's JSON.
    """

    utility_id: int
    state: str
    outcome: str
    first_year: int
    last_year: int
    made: bool
    share_from: float
    share_to: float
    saidi_minutes: float
    saifi: float
    caidi_minutes: float
    minutes: float
    minutes_low: float
    minutes_high: float
    usd: float
    usd_low: float
    usd_high: float
    usd_per_percent: float
    beyond_surveys: bool
    cost: float | None
    life: int
    discount_rate: float
    dollar_year: int
    annuity: float  # the present value of a dollar at the end of each year of its life
    present_value: float
    present_value_low: float
    present_value_high: float
    expected_fall: float
    largest_fall: float
    net_present_value: float | None = None
    # The reduction in outage duration at which savings equal the cost; None if there is none.
    break_even: float | None = None
    break_even_low: float | None = None  # at each class's highest rates
    break_even_high: float | None = None  # at its lowest
    break_even_all: float | None = None  # if outages in major events shortened as well
    pays: Literal["yes", "no", "unsettled"] | None = None

    @property
    def smallest_fall(self) -> float:
        return self.minutes_low / self.saidi_minutes

    @property
    def break_even_usd(self) -> float:
        """The annual saving whose present value equals `cost`."""
        return (self.cost or 0) / self.annuity


def compute_savings(
    filings: UtilityFilings,
    effect: NationalEffect,
    *,
    treatment: str = "ami_share",
    threshold: float = 0.5,
    rates: pl.DataFrame | None = None,
) -> pl.DataFrame:
    """Annual minutes and dollars saved, for each active filer with the data to be priced."""
    events = _get_events(effect.outcome)
    if events is None:
        return pl.DataFrame()
    rows = filings.rows.filter("still_files")
    shares = _compute_shares(filings.rows, treatment, threshold)
    baselines = _compute_baselines(rows, events).join(shares, on=UNIT, maintain_order="left")
    saving = _value_effect(baselines, effect, build_default_rates() if rates is None else rates)
    return _discount(saving, LIFE, DISCOUNT_RATE)


def appraise_investment(
    filings: UtilityFilings,
    utility_id: int,
    state: str,
    effect: NationalEffect,
    *,
    cost: float | None = None,
    life: int = LIFE,
    discount_rate: float = DISCOUNT_RATE,
    rates: pl.DataFrame | None = None,
    treatment: str = "ami_share",
    threshold: float = 0.5,
) -> Appraisal:
    """Compare the savings from fewer or shorter outages with `cost`, paid in year 0.

    `discount_rate` is a real rate, as a fraction. Without `cost` there is no break-even.
    """
    validate_terms(cost, life, discount_rate)
    rates = build_default_rates() if rates is None else rates
    rows, events = filings.filter_utility(utility_id, state), _get_events(effect.outcome)
    name = rows["utility_name"][-1]
    if events is None:
        raise FirError(f"Only SAIDI, SAIFI and CAIDI have a price, not {effect.outcome!r}.")
    if not rows["still_files"][0]:
        raise FirError(
            f"{name} last filed for {rows['year'][-1]}, so it has no outages to come that can be "
            "priced.",
            t"{Command('utility')} names its successor, if it has one.",
        )
    if rows.filter(HAS_CLASSES).is_empty():
        raise FirError(
            f"The warehouse has no customers by class for {name}. Ingest the Sales_Ult_Cust and "
            "Delivery_Companies workbooks."
        )
    shares = _compute_shares(filings.rows, treatment, threshold)
    baselines = _compute_baselines(rows, events).join(shares, on=UNIT)
    if baselines.is_empty():
        raise FirError(
            f"{name} has filed no SAIDI and SAIFI for {effect.outcome} in the last {RECENT_YEARS} "
            "years, or only doubtful ones, so its outages cannot be priced.",
            t"If it files them for other events, use a study of those, such as "
            t"{Command('analyze', outcome='caidi_all')}.",
        )
    values = _discount(_value_effect(baselines, effect, rates), int(life), discount_rate)
    saving = values.row(0, named=True)
    appraisal = Appraisal(
        **saving,
        cost=cost,
        expected_fall=saving["minutes"] / saving["saidi_minutes"],
        largest_fall=saving["minutes_high"] / saving["saidi_minutes"],
    )
    if cost is None:
        return appraisal
    main, at_highest, at_lowest = _solve_break_even(baselines, rates, appraisal.break_even_usd)
    all_events = _compute_baselines(rows, "all")
    low, high = appraisal.present_value_low, appraisal.present_value_high
    return replace(
        appraisal,
        net_present_value=appraisal.present_value - cost,
        break_even=main,
        break_even_low=at_highest,
        break_even_high=at_lowest,
        break_even_all=_solve_break_even(all_events, rates, appraisal.break_even_usd)[0],
        pays="yes" if low >= cost else "no" if high < cost else "unsettled",
    )


def validate_terms(cost: float | None, life: int, discount_rate: float) -> None:
    if cost is not None and not 0 < cost < math.inf:
        raise FirError(f"The cost in dollars must be finite and above zero, not {cost:g}.")
    if not 1 <= life <= MAX_LIFE or life != int(life):
        raise FirError(f"The life must be 1 to {MAX_LIFE} whole years, not {life}.")
    if not 0 <= discount_rate < 0.5:
        raise FirError(f"The discount rate {discount_rate:g} is not in [0, 0.5). Use 0.07 for 7%.")


def _get_events(outcome: str) -> str | None:
    """The events that `outcome` counts; None if it is not a reliability index."""
    events_by_outcome = {f"{index.name}_{events}": events for index in INDICES for events in EVENTS}
    return events_by_outcome.get(outcome.removeprefix("ieee_"))


def _compute_baselines(rows: pl.DataFrame, events: str) -> pl.DataFrame:
    """Each utility's mean SAIDI and SAIFI of the last five years, with its latest customers."""
    year = pl.col("year")
    recent = rows.filter(year > year.max().over(UNIT) - RECENT_YEARS)
    indices = (
        recent.filter(select_trusted(f"caidi_{events}").is_not_null())
        .group_by(UNIT, maintain_order=True)
        .agg(
            first_year=year.min(),
            last_year=year.max(),
            saidi_minutes=pl.col(f"saidi_{events}").mean().round(9),
            saifi=pl.col(f"saifi_{events}").mean().round(9),
        )
        .with_columns(caidi_minutes=pl.col("saidi_minutes") / pl.col("saifi"))
    )
    latest = rows.filter(HAS_CLASSES).unique(UNIT, keep="last")
    return indices.join(
        latest.select(*UNIT, *CUSTOMER_COLUMNS, "industrial_mwh"), on=UNIT, maintain_order="left"
    )


def _compute_shares(rows: pl.DataFrame, treatment: str, threshold: float) -> pl.DataFrame:
    """The change in treatment to value: from 0 if the roll-out is made, else up to 1.

    A treatment that is not a share is valued at the full estimated effect.
    """
    share = pl.col(treatment).cast(pl.Float64).fill_nan(None)
    is_share = rows.select(share.is_between(0, 1).all()).item()
    latest_share = share.drop_nulls().last().fill_null(0) if is_share else pl.lit(0.0)
    shares = rows.group_by(UNIT).agg(latest=latest_share)
    is_made = (pl.col("latest") > threshold) & is_share
    return shares.select(
        *UNIT,
        made=is_made,
        share_from=pl.when(is_made).then(0.0).otherwise("latest"),
        share_to=pl.when(is_made).then("latest").otherwise(1.0),
    )


def _value_effect(
    baselines: pl.DataFrame, effect: NationalEffect, rates: pl.DataFrame
) -> pl.DataFrame:
    pricing = Pricing(baselines, rates)
    saidi, saifi, caidi = baselines["saidi_minutes", "saifi", "caidi_minutes"].to_numpy().T
    share_change = (baselines["share_to"] - baselines["share_from"]).to_numpy()

    def price_year(minutes: FloatArray) -> FloatArray:
        return saifi * pricing.price_outage(minutes)[0].sum(axis=1)

    annual_usd, columns = price_year(caidi), {}
    for suffix, change in {"": effect.estimate, "_low": effect.high, "_high": effect.low}.items():
        fall = -np.expm1(change * share_change)
        columns[f"minutes{suffix}"] = saidi * fall
        # An avoided interruption saves its full cost; a shorter one saves the marginal cost.
        is_frequency = "saifi" in effect.outcome
        columns[f"usd{suffix}"] = (
            annual_usd * fall if is_frequency else annual_usd - price_year(caidi * (1 - fall))
        )
    return baselines.drop(*CUSTOMER_COLUMNS, "industrial_mwh").with_columns(
        **columns,
        outcome=pl.lit(effect.outcome),
        usd_per_percent=annual_usd - price_year(0.99 * caidi),
        beyond_surveys=pricing.is_beyond_surveys(caidi),
        dollar_year=rates["dollar_year"][0],
    )


def _discount(saving: pl.DataFrame, life: int, discount_rate: float) -> pl.DataFrame:
    annuity = sum((1 + discount_rate) ** -year for year in range(1, life + 1))
    return saving.with_columns(
        **{f"present_value{end}": annuity * pl.col(f"usd{end}") for end in ("", "_low", "_high")},
        life=life,
        discount_rate=float(discount_rate),
        annuity=annuity,
    )


def _solve_break_even(
    baselines: pl.DataFrame, rates: pl.DataFrame, usd: float
) -> list[float | None]:
    """The reductions in CAIDI that save `usd` a year, at the main, highest and lowest rates."""
    if baselines.is_empty():
        return [None] * 3
    falls = np.linspace(0, 1, 2001)
    pricing = Pricing(baselines[np.zeros(len(falls), int)], rates)
    durations = baselines["caidi_minutes"][0] * (1 - falls)
    costs = baselines["saifi"][0] * pricing.price_outage(durations)
    saving = costs[:, :1] - costs
    totals = [by_class.sum(axis=1) for by_class in (saving[0], saving.max(0), saving.min(0))]
    return [float(np.interp(usd, total, falls)) if total[-1] >= usd else None for total in totals]
