"""`fir.effect` beside its peers, each from the same pandas frame to an estimate with its interval.

python -m benchmarks.effects
"""

import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import pyfixest
import statsmodels.api as sm

import fir

# Entities, periods and controls. The first is the size of the national study.
SHAPES = [(1_000, 10, 0), (50, 40, 3), (10_000, 10, 3), (100_000, 10, 0), (500, 1_500, 1)]


def simulate_panel(entities: int, periods: int, controls: int) -> pd.DataFrame:
    """Staggered adoption, heavy tails, and a tenth of the rows missing."""
    rng = np.random.default_rng(0)
    entity, period = np.divmod(np.arange(entities * periods), periods)
    x = (period >= rng.integers(1, 2 * periods, entities)[entity]) * 1.0
    control_values = {f"z{i}": rng.normal(size=len(x)) for i in range(controls)}
    y = rng.normal(size=entities)[entity] + rng.normal(size=periods)[period] - 0.1 * x
    y += sum(control_values.values()) + 0.3 * rng.standard_t(3, len(x))
    frame = pd.DataFrame({"id": entity, "t": period, "y": y, "x": x, **control_values})
    return frame[rng.random(len(x)) > 0.1].reset_index(drop=True)


def run_gridfir(frame: pd.DataFrame, method: str, estimator: str) -> float:
    options = {"controls": list(frame.columns[4:]), "method": method, "estimator": estimator}
    return fir.effect(frame, "y", "x", entity="id", time="t", **options).estimate


def run_pyfixest(frame: pd.DataFrame) -> float:
    formula = f"y ~ {' + '.join(frame.columns[3:])} | id + t"
    return pyfixest.feols(formula, frame, vcov={"CRV1": "id"}).tidy().loc["x", "Estimate"]


def run_did2s(frame: pd.DataFrame) -> float:
    """pyfixest's imputation estimator, for the period of adoption."""
    # It refuses an entity with fewer than two untreated rows.
    frame = frame[(frame["x"] == 0).groupby(frame["id"]).transform("sum") > 1]
    first = frame["t"].where(frame["x"] > 0).groupby(frame["id"]).transform("min")
    frame = frame.assign(onset=frame["t"] == first, later=frame["t"] > first, on=frame["x"] > 0)
    controls = " + ".join(name for name in frame if name.startswith("z")) or "0"
    fit = pyfixest.did2s(frame, "y", f"~ {controls} | id + t", "~ onset + later", "on", "id")
    return fit.coef().iloc[0]


def run_statsmodels(frame: pd.DataFrame) -> float:
    design = pd.get_dummies(frame.drop(columns="y"), columns=["id", "t"], dtype=float)
    return sm.RLM(frame["y"], design.drop(columns="t_0")).fit().params["x"]


# A method and an estimator, with its peer and how far their estimates may differ. RLM's loss has a
# corner, and did2s dates a change in a gap at the next record, so theirs are near but not equal.
CASES = [
    ("dynamic", "least_squares", run_did2s, 0.1),
    ("dynamic", "robust", None, 0),
    ("two_way", "least_squares", run_pyfixest, 1e-6),
    ("two_way", "robust", run_statsmodels, 0.02),
]


# Beyond so many entities and periods, a peer takes minutes.
MAX_PEER_LEVELS = {run_did2s: 11_000, run_statsmodels: 100}


def measure_call(call: Callable[[], float]) -> tuple[float, float]:
    """The estimate, and the best time of as many calls as fit in two seconds, or of one."""
    times: list[float] = []
    while sum(times) < 2:
        start = time.perf_counter()
        estimate = call()
        times.append(time.perf_counter() - start)
    return estimate, min(times)


def main() -> None:
    warnings.filterwarnings("ignore", module="pyfixest")
    run_pyfixest(simulate_panel(*SHAPES[1]))  # compiles on its first call
    print("| Entities, periods, controls | Method, estimator | Peer | Ours | Ratio |")
    print("|---|---|--:|--:|--:|")
    for shape in SHAPES:
        frame = simulate_panel(*shape)
        for method, estimator, peer, tolerance in CASES:
            estimate, seconds = measure_call(partial(run_gridfir, frame, method, estimator))
            cells = ["", f"{seconds:.4f} s", ""]
            if peer and (peer is run_pyfixest or sum(shape) <= MAX_PEER_LEVELS[peer]):
                peer_estimate, peer_seconds = measure_call(partial(peer, frame))
                assert abs(estimate - peer_estimate) < tolerance, (estimate, peer_estimate)
                cells[0], cells[2] = f"{peer_seconds:.3f} s", f"{peer_seconds / seconds:,.1f}"
            sizes = ", ".join(f"{size:,}" for size in shape)
            print(f"| {sizes} | `{method}`, `{estimator}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
