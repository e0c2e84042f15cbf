"""The guidelines' C1 test, of information against its null interval, with its claims and plots."""

from dataclasses import asdict

import numpy as np
import polars as pl

from fir.core.classes import Scheme
from fir.core.factor_protocol import confirm_factor
from fir.papers.claims import Experiment

CLUSTER_COUNTS = (12, 22, 32, 102)


def discretize_values(values: np.ndarray, scheme: Scheme) -> np.ndarray:
    return scheme.fit(values).encode(values)


def run_c1_test(y: np.ndarray, x: np.ndarray, series: str, k: int, **keys: object) -> dict:
    """A row of `series`, the class count `k`, `keys` and the fields of the `Factor` of `x`."""
    return {"series": series, "k": k, **keys, **asdict(confirm_factor(y, x[:, None], draws=199))}


def add_c1_claim(
    experiment: Experiment, claim: str, printed: str, tests: pl.DataFrame, max_confirmed: int = -1
) -> None:
    """Claim that all `tests` are confirmed or, if it is given, at most `max_confirmed` of them."""
    confirmed = int(tests["confirmed"].sum())
    holds = confirmed == tests.height if max_confirmed < 0 else confirmed <= max_confirmed
    experiment.add_claim(claim, printed, f"{confirmed} of {tests.height}", holds)


def add_c1_plot(
    experiment: Experiment, title: str, x_title: str, tests: pl.DataFrame, log_y: bool = False
) -> None:
    """Plot the information of `tests` as lines, and their null intervals as bands."""
    frame = tests.select("low", "high", x="k", series="series", y="information")
    experiment.add_plot(title, x_title, "Mutual information (nats)", frame, log_x=True, log_y=log_y)
