"""Time `fir.fit` with its tests beside tigramite's PCMCI, an earlier release and one search.

pip install -e ".[bench]"
python benchmarks/fit.py [--before PYTHON] [--cpu] [WORD ...]
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

LAGS = 3
SHAPES = {  # entities, periods
    "One series of a million": (1, 1_000_000),
    "10,000 series of 100": (10_000, 100),
    "100,000 series of 10": (100_000, 10),
    "1,000 series of 12": (1_000, 12),
    "100 series of 20": (100, 20),
    "30 series of 12": (30, 12),
    "One series of 1,000": (1, 1_000),
}


def simulate_panel(entities: int, periods: int) -> NDArray:
    """Three persistent variables (3, entities, periods). The second drives the first at lag 1."""
    from scipy.signal import lfilter

    x = lfilter([1], [1, -0.3], np.random.default_rng(0).normal(size=(3, entities, periods)))
    x[0, :, 1:] += x[1, :, :-1] / 2
    return x


def build_fit(shape: str) -> Callable[[], bool]:
    import polars as pl

    import fir

    x = simulate_panel(*SHAPES[shape])
    entity, period = np.divmod(np.arange(x[0].size), x.shape[2])
    frame = pl.DataFrame({"e": entity, "t": period} | {f"x{i}": v.ravel() for i, v in enumerate(x)})

    def run() -> bool:
        tests = fir.fit(frame, "x0", entity="e", time="t", lags=LAGS).tests
        return tests.filter(variable="x1")["p_holm"][0] <= 0.05

    return run


def build_pcmci(shape: str, test: str) -> Callable[[], bool]:
    """PCMCI is asked only for the links into the output, as `fit` is."""
    from importlib import import_module

    from tigramite.data_processing import DataFrame
    from tigramite.pcmci import PCMCI

    x = simulate_panel(*SHAPES[shape])
    if test != "ParCorr":
        x = np.array([np.digitize(v, np.quantile(v, [1 / 3, 2 / 3])) for v in x])
    tester = getattr(import_module(f"tigramite.independence_tests.{test.lower()}"), test)
    links = {0: {(i, -lag): "-?>" for i in range(3) for lag in range(1, LAGS + 1)}, 1: {}, 2: {}}

    def run() -> bool:
        data = (
            DataFrame(x.transpose(1, 2, 0), analysis_mode="multiple")
            if x.shape[1] > 1
            else DataFrame(x[:, 0].T)
        )
        result = PCMCI(data, tester()).run_pcmci(link_assumptions=links, tau_min=1, tau_max=LAGS)
        return result["p_matrix"][1, 0, 1] <= 0.05

    return run


def build_wide_table(step: str) -> Callable[[], bool]:
    """40 columns at three lags and 20,000 rows. Of four planted inputs, two act only together."""
    import fir

    x = np.random.default_rng(0).normal(size=(41, 20_000))
    lagged = [np.roll(x[column], lag) for column, lag in ((3, 1), (11, 3), (20, 2), (35, 1))]
    y = lagged[0] - lagged[1] + 1.5 * np.sign(lagged[2] * lagged[3]) + x[40]
    data = {"t": np.arange(len(y)), "y": y} | {f"x{i}": x[i] for i in range(40)}
    if step == "fit":
        return lambda: fir.fit(data, "y", time="t").best() == ("x3@1", "x11@3", "x20@2", "x35@1")
    design = fir.prepare(data, "y", time="t")
    return lambda: len(fir.score_masks(design.inputs, design.output, 3).size) > 0


def measure_seconds(python: str, clock: str, *work: str) -> float:
    """The best time of some repeats, in a process of its own. The planted link must be found."""
    return float(subprocess.check_output([python, __file__, "--work", clock, *work], text=True))


def print_best_time(clock: str, name: str, *arguments: str) -> None:
    now, work = (
        getattr(time, clock),
        {"fit": build_fit, "pcmci": build_pcmci, "wide": build_wide_table}[name](*arguments),
    )
    times: list[float] = []
    while not times or (
        sum(times[1:]) < 3 and len(times) < 30 and (name != "pcmci" or times[0] < 3)
    ):
        start = now()
        if not work():
            sys.exit(f"{name} {arguments} missed the planted inputs.")
        times.append(now() - start)
    print(min(times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("word", nargs="*", help="time only the rows so named")
    parser.add_argument("--before", metavar="PYTHON", help="a Python with an earlier gridfir")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, on a busy machine")
    arguments = parser.parse_args()
    clock, python = "process_time" if arguments.cpu else "perf_counter", sys.executable
    rows = [
        ("Wide table", ("wide", "fit"), "one search to size 3", (python, clock, "wide", "search"))
    ]
    for shape, (entities, periods) in SHAPES.items():
        if entities * periods < 1_000_000:
            # CMIsymb shuffles, as fit does, and is too slow to repeat on every shape.
            for test in ("ParCorr", "Gsquared", *["CMIsymb"] * (entities == 30)):
                rows.append(
                    (shape, ("fit", shape), f"PCMCI, {test}", (python, clock, "pcmci", shape, test))
                )
        elif arguments.before:
            rows.append(
                (
                    shape,
                    ("fit", shape),
                    "the earlier release",
                    (arguments.before, clock, "fit", shape),
                )
            )
    print("| Data | `fir.fit` | Beside | Its time | Times faster |\n|---|--:|---|--:|--:|")
    for name, work, peer, other in rows:
        if any(word in f"{name} {peer}" for word in arguments.word or [""]):
            own_seconds, peer_seconds = (
                measure_seconds(python, clock, *work),
                measure_seconds(*other),
            )
            print(
                f"| {name} | {own_seconds:.3g} s | {peer} | {peer_seconds:.3g} s "
                f"| {peer_seconds / own_seconds:,.3g} |",
                flush=True,
            )


if __name__ == "__main__":
    print_best_time(*sys.argv[2:]) if sys.argv[1:2] == ["--work"] else main()
