"""Run gridfir and its peers side by side, check that they agree, and print a Markdown table.

pip install -e ".[bench]"
python benchmarks/compare.py DATA
"""

import argparse
import compileall
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import peers
from measure import (
    FIR,
    ONE_THREAD,
    Timing,
    Workload,
    build_command,
    build_full_run,
    compile_kernels,
    measure,
    measure_isolated,
    print_header,
    print_row,
    start_prefect_server,
)

SEARCHES = {"W1": (9_000, 11, 11), "W2": (100_000, 30, 4)}  # rows, inputs, size cap
DRAWS, ENTITIES, YEARS = 10_000, 1_000, 9
RELEASE = "621c8f6"  # version 0.1.0


def build_search(tool: str, name: str) -> Workload:
    """All masks of uniform ternary inputs."""
    rows, columns, cap = SEARCHES[name]
    rng = np.random.default_rng(0)
    inputs = rng.integers(3, size=(rows, columns))
    values = inputs[:, 0] + inputs[:, 1] * inputs[:, 2] + rng.normal(size=rows)
    output = np.digitize(values, np.quantile(values, [1 / 3, 2 / 3]))
    if tool == "PyBNesian":
        return peers.build_pybnesian_scorer(inputs, output, cap)
    if tool == "NumPy":
        return partial(peers.search_with_numpy, inputs, output, cap)

    from fir import score_masks

    return lambda: score_masks(inputs, output, cap).entropy


def build_shuffles(tool: str, null: str) -> Workload:
    """The null of one input given two, in a balanced panel whose inputs persist."""
    rng = np.random.default_rng(0)
    entity, year = np.divmod(np.arange(ENTITIES * YEARS), YEARS)
    latent = rng.normal(size=(4, ENTITIES))[:, entity] + rng.normal(size=(4, len(year)))
    output, tested, *conditions = np.digitize(latent, [-0.6, 0.6])
    cell = conditions[0] * 3 + conditions[1]
    if tool == "SciPy":
        return partial(peers.sample_with_scipy, output, tested, cell, DRAWS)
    if tool == "NumPy" and null == "year":
        return partial(peers.shuffle_with_numpy, output, tested, cell, year, DRAWS)
    if tool == "NumPy":
        return partial(peers.swap_with_numpy, output, tested, cell, YEARS, DRAWS)

    from fir.core.permutation import run_permutation_test

    data, strata = (output, tested[:, None], np.transpose(conditions)), {"year": year, "cell": cell}
    moves = {"strata": strata[null]} if null in strata else {"entities": entity, "times": year}
    return lambda: run_permutation_test(*data, **moves, draws=DRAWS).null


def build_first_run(source: Path, scratch: Path, code: Path) -> Workload:
    """The `fir run` of the checkout in `code`, with nothing compiled and nothing cached."""

    def run() -> Path:
        cache = tempfile.mkdtemp(dir=scratch)
        environment = {"NUMBA_CACHE_DIR": cache, "XDG_CACHE_HOME": cache, "PYTHONPATH": str(code)}
        with patch.dict(os.environ, environment), chdir(code):
            return build_full_run(source, scratch)()

    return run


def extract_release(scratch: Path) -> Path:
    """The last release's code, from git's history, with its bytecode as an install leaves it."""
    directory = scratch / RELEASE
    build_command("git", "archive", f"--output={directory}.tar", RELEASE)()
    shutil.unpack_archive(f"{directory}.tar", directory)
    compileall.compile_dir(directory, quiet=1)
    return directory


def read_stored_filings(home: Path) -> Workload:
    from fir.store import connect
    from fir.warehouse.home import Home

    with connect(Home(home)) as db:
        rows = db.sql("select year, utility_id, state from utility_years").fetchall()
    return lambda: set(rows)


def has_same_numbers(timing: Timing, peer_timing: Timing) -> bool:
    return np.allclose(timing.answer, peer_timing.answer, rtol=0, atol=1e-9)


def has_same_bits(timing: Timing, peer_timing: Timing) -> bool:
    return np.array_equal(timing.answer, peer_timing.answer)


def has_same_distribution(timing: Timing, peer_timing: Timing) -> bool:
    """The two-sample Kolmogorov-Smirnov test, at 0.1%. SciPy would swell every child's memory."""
    both = np.concatenate([timing.answer, peer_timing.answer])
    below = [
        np.sort(side.answer).searchsorted(both, "right") / DRAWS for side in (timing, peer_timing)
    ]
    return np.abs(below[0] - below[1]).max() < 1.95 * np.sqrt(2 / DRAWS)


def has_same_filings(timing: Timing, peer_timing: Timing) -> bool:
    return measure(partial(read_stored_filings, timing.answer), {}).answer == peer_timing.answer


def print_comparison(
    work: str,
    timing: Timing,
    peer_timings: dict[str, Timing],
    agree: Callable[[Timing, Timing], bool] | None = None,
) -> None:
    """Print a row that compares `timing` with the fastest of `peer_timings`."""
    for name, peer_timing in peer_timings.items():
        if agree and not agree(timing, peer_timing):
            sys.exit(f"{work}: our answer and that of {name} differ.")
    ratio = min(peer_timing.seconds for peer_timing in peer_timings.values()) / timing.seconds
    listed = "<br>".join(f"{name}: {peer_timing}" for name, peer_timing in peer_timings.items())
    print_row(work, timing, listed, f"**{ratio:.2f}**" if ratio < 3 else f"**{ratio:.1f}**")


def compare_searches() -> None:
    def run(tool: str, name: str) -> Timing:
        set_up = partial(build_search, tool, name)
        if tool == "PyBNesian":
            return measure_isolated(set_up, ONE_THREAD, ["pybnesian>=0.5.1", "pandas"])
        return measure(set_up, ONE_THREAD)

    timing = {name: run("gridfir", name) for name in SEARCHES}
    for name in SEARCHES:
        peer_timings = {tool: run(tool, name) for tool in ("NumPy", "PyBNesian")}
        print_comparison(name, timing[name], peer_timings, has_same_numbers)
    two = measure(partial(build_search, "gridfir", "W2"), ONE_THREAD | {"NUMBA_NUM_THREADS": "2"})
    print_comparison("W2 on two threads", two, {"one thread": timing["W2"]}, has_same_bits)


def compare_shuffles() -> None:
    for work, null, peer in (
        ("W3 within year", "year", "NumPy"),
        ("W3 history swap", "history", "NumPy"),
        ("W3 within conditioning cells", "cell", "SciPy"),
    ):
        timing, peer_timing = (
            measure(partial(build_shuffles, t, null), ONE_THREAD) for t in ("gridfir", peer)
        )
        print_comparison(work, timing, {peer: peer_timing}, has_same_distribution)


def compare_runs(source: Path, scratch: Path) -> Path:
    """Returns the home of one of the runs."""
    reading = {
        "`pandas.read_excel`": measure(partial(peers.build_pandas_reader, source), {}, budget=20)
    }
    run = measure(partial(build_full_run, source, scratch), {}, budget=25)
    print_comparison("`fir run`, with no server up", run, reading, has_same_filings)
    with start_prefect_server(scratch) as server:
        served = measure(partial(build_full_run, source, scratch), server, budget=20)
    print_comparison("`fir run`, with a server up", served, reading, has_same_filings)
    timing, before = (
        measure(partial(build_first_run, source, scratch, code), {}, budget=30)
        for code in (Path(__file__).resolve().parents[1], extract_release(scratch))
    )
    print_comparison("The first `fir run` after an install", timing, {"version 0.1.0": before})
    return run.answer


def compare_commands(source: Path, scratch: Path, home: Path) -> None:
    env = {"PREFECT_HOME": str(scratch / "import"), "FIR_HOME": str(home)}
    build_command(*FIR, "analyze", "--home", home, "--name", "side", "--outcome", "saidi_all")()
    prefect = measure(partial(build_command, sys.executable, "-c", "from prefect import flow"), env)
    case = ["case", "15470", "--cost", "300000000", "--out"]
    for work, arguments in {
        "`fir --help`": ["--help"],
        "`fir status`": ["status"],
        "`fir utility`": ["utility", "5109"],
        "`fir whatif`": ["whatif"],
        "`fir compare`": ["compare", "main", "side"],
        "`fir case`, as Word": [*case, scratch / "case.docx"],
        "`fir case`, as HTML": [*case, scratch / "case.html"],
        "`fir ingest` with nothing new": ["ingest", "--source", source],
    }.items():
        timing = measure(partial(build_command, *FIR, *arguments), env, budget=3)
        print_comparison(work, timing, {"importing Prefect": prefect})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "data",
        nargs="?",
        type=Path,
        default=os.environ.get("FIR_TEST_DATA"),
        help="a directory with EIA's workbooks under eia861/ (default: FIR_TEST_DATA)",
    )
    data = parser.parse_args().data
    if data and not (data / "eia861").is_dir():
        parser.error(f"{data} has no directory eia861")
    measure(compile_kernels, {})
    print_header("Work", "gridfir", "Peer", "Times faster")
    compare_searches()
    compare_shuffles()
    if data:
        with tempfile.TemporaryDirectory() as scratch:
            paths = data.resolve() / "eia861", Path(scratch)
            compare_commands(*paths, compare_runs(*paths))
    else:
        print("\nName a data directory to time the whole run and the commands too.")


if __name__ == "__main__":
    import compare  # another interpreter can unpickle compare.search, but not __main__.search

    compare.main()
