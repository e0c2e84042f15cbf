"""Simulate utilities with a known true effect of AMI.

The constants are set to the moments of the 2013-2024 filings; docs/data.md compares the two.
Arrays have the shape (utilities, years).
"""

from typing import Literal

import numpy as np
import polars as pl
from numpy.random import Generator

from fir.datasets.eia861.layouts import EVENTS, FIRST_YEAR

Confounding = Literal["none", "ownership_state", "better_run", "bad_year"]
# The correlation between the confounder and the propensity to adopt.
CONFOUNDING_STRENGTHS = {"none": 0.0, "ownership_state": 0.5, "better_run": 0.3, "bad_year": 0.5}

FIRST_ID = 900_001  # above any of EIA's
OWNERSHIP = ("Cooperative", "Municipal", "Investor Owned", "Political Subdivision")
_OWNERSHIP_SHARE = (0.47, 0.33, 0.16, 0.04)
_OWNERSHIP_LOG_CAIDI = np.array([0.06, -0.26, 0.17, 0.16])
_OWNERSHIP_LOG_SIZE = np.array([[9.9, 1.1], [9.6, 1.15], [12.3, 1.6], [10.3, 1.4]])  # mean, SD
# Roughly by number of filers, descending.
_STATES = (
    "TX MN TN WI IA NC GA IN MO OH KY CA NE FL WA AL KS OK CO MS SC MI IL SD OR VA AR ND NM NY "
    "PA LA AZ MT UT WY MA ID AK MD NV NJ CT VT WV NH ME DE HI RI DC"
)
_NAME_PREFIXES = "Sample Mock Pretend Fable Figment Placebo Phantom Imaginary Makebelieve Notional"
_FEATURES = "Valley Ridge Creek Prairie Harbor Mesa Lake Hollow Falls Plains"
_BUSINESSES = ("Electric Coop", "City Light", "Power Co", "Power District")


def simulate(
    *,
    seed: int = 0,
    utilities: int = 1288,
    years: int = 12,
    effect: float = 0.0,
    lag: int = 2,
    confounding: Confounding = "none",
) -> pl.DataFrame:
    """Simulate a panel of filings, by default of the real size.

    Args:
        seed: The random seed.
        utilities: The number of utilities.
        years: The number of years, from 2013.
        effect: The change in log CAIDI at full AMI. SAIFI is unaffected.
        lag: The years from a change in AMI to its effect.
        confounding: Who adopts first. "none": anyone. "ownership_state": the ownerships and
            states with short outages. "better_run": the utilities with short outages for their
            ownership and state. "bad_year": those whose last year was worse than their mean.

    Returns:
        A row per filing, with the columns of `utility_years` that the study uses.
    """
    rng = np.random.default_rng(seed)
    shape = utilities, years
    ownership = rng.choice(len(OWNERSHIP), utilities, p=_OWNERSHIP_SHARE)
    weights = np.exp(-np.arange(51) / 17)
    state = rng.choice(51, utilities, p=weights / weights.sum())
    log_size = rng.normal(*_OWNERSHIP_LOG_SIZE[ownership].T).clip(5.5, 15.5)

    group_level = _OWNERSHIP_LOG_CAIDI[ownership] + rng.normal(0, 0.1, 51)[state]
    utility_level = rng.normal(0, 0.21, utilities)
    shocks = _draw_shocks(rng, log_size, years + 1, ar1_sd=0.31, noise_sd=0.36)  # from year -1
    confounders = {"better_run": -utility_level[:, None], "bad_year": shocks[:, :-1]}
    confounder = confounders.get(confounding, -group_level[:, None])
    ami = _draw_ami_shares(rng, confounder, CONFOUNDING_STRENGTHS[confounding], years, lag)
    log_caidi = 4.53 + (group_level + utility_level)[:, None] + rng.normal(0, 0.015, years)
    log_caidi += shocks[:, 1:] + effect * ami[:, :years]

    customers = np.exp(log_size[:, None] + 0.009 * np.arange(years)).round()
    log_revenue = rng.normal(7.75, 0.3, (utilities, 1)) + 0.016 * np.arange(years)
    columns = {
        "utility_id": FIRST_ID + np.arange(utilities, dtype=np.int32)[:, None],
        "state": state[:, None],
        "year": FIRST_YEAR + np.arange(years, dtype=np.int32),
        "ownership": ownership[:, None],
        "customers": customers.astype(np.int64),
        "ami_meters": (customers * ami[:, lag:]).round().astype(np.int64),
        "revenue_per_customer": np.exp(log_revenue + rng.normal(0, 0.05, shape).cumsum(1)).round(2),
        **_draw_indices(rng, np.exp(log_caidi), log_size, state),
        **_draw_reporting(rng, ami[:, lag:]),
    }
    is_filed = _draw_filing_mask(rng, log_size, years)
    return _build_panel({name: np.broadcast_to(a, shape)[is_filed] for name, a in columns.items()})


def _draw_shocks(
    rng: Generator, log_size: np.ndarray, years: int, ar1_sd: float, noise_sd: float
) -> np.ndarray:
    """AR(1) noise plus independent heavy-tailed noise. Small utilities are more volatile."""
    utility_count, rho = len(log_size), 0.78
    volatility = np.exp(rng.normal(0, 0.65, utility_count) - 0.2 * log_size)[:, None]
    volatility /= np.sqrt(np.mean(volatility**2))
    ar1 = rng.standard_normal((utility_count, years))
    for year in range(1, years):
        ar1[:, year] = rho * ar1[:, year - 1] + np.sqrt(1 - rho**2) * ar1[:, year]
    heavy_tailed = rng.standard_t(4, (utility_count, years)) / np.sqrt(2)
    return (volatility * (ar1_sd * ar1 + noise_sd * heavy_tailed)).clip(-5, 5)


def _draw_ami_shares(
    rng: Generator, confounder: np.ndarray, strength: float, years: int, lag: int
) -> np.ndarray:
    """AMI shares from `lag` years before the first. Utilities adopt in order of propensity."""
    utility_count = len(confounder)
    if confounder.shape[1] > 1:  # rank yearly shocks, or volatile utilities would adopt first
        confounder = confounder.argsort(0).argsort(0) - (utility_count - 1) / 2
    propensity = strength * confounder / (confounder.std() or 1)
    propensity = propensity + np.sqrt(1 - strength**2) * rng.standard_normal(confounder.shape)
    propensity = np.broadcast_to(propensity, (utility_count, years))
    start = np.full(utility_count, np.inf)
    for year in range(years):
        non_adopters = np.flatnonzero(np.isinf(start))
        target_count = round(utility_count * min(0.41 + 0.039 * year, 0.95))
        adopter_count = target_count - (utility_count - len(non_adopters))
        adopters = non_adopters[np.argsort(-propensity[non_adopters, year])[:adopter_count]]
        start[adopters] = year if year else -rng.integers(0, 9, adopter_count)
    duration = rng.uniform(1, 4, (utility_count, 1))
    ceiling = np.where(rng.random(utility_count) < 0.85, 1, rng.uniform(0.5, 1, utility_count))
    pilot = np.where(rng.random(utility_count) < 0.2, rng.uniform(0, 0.05, utility_count), 0)
    progress = ((np.arange(-lag, years) + 1 - start[:, None]) / duration).clip(0, 1)
    return np.maximum(pilot[:, None], ceiling[:, None] * progress)


def _draw_indices(
    rng: Generator, caidi: np.ndarray, log_size: np.ndarray, state: np.ndarray
) -> dict[str, np.ndarray]:
    """SAIDI and SAIFI to three decimals, as filed. Storms are correlated within a state."""
    utility_count, years = caidi.shape
    level = 0.75 - rng.gamma(1.3, 0.66, (utility_count, 1))  # skewed: some have very few outages
    shocks = _draw_shocks(rng, log_size, years, ar1_sd=0.35, noise_sd=0.4)
    saifi = np.exp(level + shocks).clip(0.01, 30)
    saidi = (caidi * saifi).clip(0.01, 50_000)
    severity = rng.normal(-0.45, 1, (51, years))[state] + rng.normal(0, 1.1, caidi.shape)
    storm = np.exp(severity) * (rng.random(caidi.shape) < 0.72)
    saidi_all = (saidi * (1 + storm)).clip(max=200_000)
    saifi_all = saifi * (1 + storm) ** 0.3
    distribution_share = 1 - rng.beta(1, 6, caidi.shape)
    indices = {
        "saidi_all": saidi_all,
        "saifi_all": saifi_all,
        "saidi_no_med": saidi,
        "saifi_no_med": saifi,
        "saidi_no_los": saidi_all * distribution_share**0.7,
        "saifi_no_los": saifi_all * distribution_share,
    }
    return {name: values.round(3) for name, values in indices.items()}


def _draw_reporting(rng: Generator, ami: np.ndarray) -> dict[str, np.ndarray]:
    """What each utility reports, and under which standard. None of it affects its outages."""
    utility_count, years = ami.shape
    switches = (rng.random(ami.shape) < 0.025).cumsum(1) % 2 == 1
    is_early = rng.random(utility_count) < 0.88
    first_year = np.where(is_early, 0, rng.integers(0, years, utility_count))[:, None]
    reports_no_med = (rng.random((utility_count, 1)) < 0.87) & (np.arange(years) >= first_year)
    return {
        "is_ieee": (rng.random((utility_count, 1)) < 0.75) ^ switches,
        "auto_recorded": rng.random((utility_count, 1)) < 0.45 + 0.22 * ami,
        "has_no_med": reports_no_med & (rng.random(ami.shape) > 0.025),
        "has_meters": rng.random((utility_count, 1)) > 0.015,
    }


def _draw_filing_mask(rng: Generator, log_size: np.ndarray, years: int) -> np.ndarray:
    """Mask the years filed. Small utilities join late, and many move to the short form in 2020."""
    utility_count, year = len(log_size), np.arange(years)
    is_small = log_size < 10.3
    joins_late = is_small & (rng.random(utility_count) < 0.42)
    first_year = np.where(joins_late, rng.integers(1, 10, utility_count), 0)
    end_year = np.where(is_small & (first_year < 7) & (rng.random(utility_count) < 0.38), 7, years)
    is_skipped = is_small[:, None] & (rng.random((utility_count, years)) < 0.008)
    return (year >= first_year[:, None]) & (year < end_year[:, None]) & ~is_skipped


def _build_panel(columns: dict[str, np.ndarray]) -> pl.DataFrame:
    offset = columns["utility_id"] - FIRST_ID
    frame = pl.DataFrame(columns).with_columns(
        state=pl.Series(_STATES.split())[columns["state"]],
        ownership=pl.Series(OWNERSHIP)[columns["ownership"]],
        prefix=pl.Series(_NAME_PREFIXES.split())[offset % 10],
        feature=pl.Series(_FEATURES.split())[offset // 10 % 10],
        business=pl.Series(_BUSINESSES)[columns["ownership"]],
        serial=offset + 1,
    )
    reported = {"all": pl.lit(True), "no_med": pl.col("has_no_med"), "no_los": pl.col("is_ieee")}
    indices: dict[str, pl.Expr] = {}
    for event in EVENTS:
        saidi, saifi = (pl.when(reported[event]).then(f"{i}_{event}") for i in ("saidi", "saifi"))
        by_name = {"saidi": saidi, "saifi": saifi, "caidi": saidi / saifi}
        indices |= {f"{name}_{event}": index for name, index in by_name.items()}
    return frame.select(
        "utility_id",
        "state",
        "year",
        pl.format("{} {} {} {}", "prefix", "feature", "business", "serial").alias("utility_name"),
        "ownership",
        "customers",
        standard=pl.when("is_ieee").then(pl.lit("IEEE")).otherwise(pl.lit("Other")),
        auto_recorded="auto_recorded",
        **indices,
        **{f"ieee_{name}": pl.when("is_ieee").then(index) for name, index in indices.items()},
        ami_meters=pl.when("has_meters").then("ami_meters"),
        meters=pl.when("has_meters").then("customers"),
        ami_share=pl.when("has_meters").then(pl.col("ami_meters") / pl.col("customers")),
        revenue_per_customer="revenue_per_customer",
        flags=pl.lit([], pl.List(pl.String)),
    )
