"""Time each interface on shapes that the kernels were not tuned to, and print a Markdown table.

python benchmarks/wide.py [WORD ...]
"""

import argparse
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from measure import (
    FIR,
    Workload,
    build_command,
    build_full_run,
    compile_kernels,
    measure,
    print_header,
    print_row,
    start_prefect_server,
)

LAGS, DRAWS, UTILITIES = 3, 999, 1_288


@dataclass(frozen=True)
class Shape:
    entities: int = 5_000
    periods: int = 10
    variables: int = 3  # the output among them; each is a candidate at every lag
    classes: int = 3
    max_size: int | None = None
    skewed: bool = False  # nine values in ten are 0
    correlation: float = 0.3  # between variables, and from one period to the next


SHAPES = {
    "200 rows": Shape(entities=20),
    "50,000 rows": Shape(),
    "5 million rows": Shape(entities=50_000, periods=100),
    "2 classes": Shape(classes=2),
    "12 classes": Shape(classes=12),
    "Skewed inputs": Shape(skewed=True),
    "Correlated inputs": Shape(correlation=0.95),
    "60 candidates, masks up to size 3": Shape(variables=20, max_size=3),
    "One series of a million": Shape(entities=1, periods=1_000_000),
    "100,000 series of 6": Shape(entities=100_000, periods=6),
}


def simulate_panel(shape: Shape) -> dict[str, np.ndarray]:
    """Columns x0, x1, ... that persist and move together; x1 drives x0 a period later."""
    from scipy.signal import lfilter

    rng, r = np.random.default_rng(0), shape.correlation
    noise = rng.normal(size=(1 + shape.variables, shape.entities, shape.periods))
    x = lfilter([1], [1, -r], np.sqrt(r) * noise[0] + np.sqrt(1 - r) * noise[1:])
    x[0, :, 1:] += x[1, :, :-1] / 2
    if shape.skewed:
        x[1:] = np.maximum(x[1:] - np.quantile(x[1:], 0.9), 0)
    entity, time = np.divmod(np.arange(x[0].size), shape.periods)
    return {"entity": entity, "time": time} | {f"x{i}": v.ravel() for i, v in enumerate(x)}


def write_panel(shape: Shape, file: Path) -> Workload:
    import polars as pl

    pl.DataFrame(simulate_panel(shape)).write_parquet(file)
    return lambda: None


def build_library_call(step: str, shape: Shape, file: Path) -> Workload:
    import polars as pl

    import fir

    compile_kernels()
    frame = pl.read_parquet(file)
    options = {"entity": "entity", "time": "time", "lags": LAGS, "classes": shape.classes}
    if step == "fit":
        return lambda: repr(fir.fit(frame, "x0", max_size=shape.max_size, draws=DRAWS, **options))
    design = fir.prepare(frame, "x0", **options)
    if step == "search":
        return lambda: fir.score_masks(design.inputs, design.output, shape.max_size).entropy.min()
    tested, conditions = ([f"{name}@{lag + 1}" for lag in range(LAGS)] for name in ("x1", "x0"))
    swap = "rows" if step == "rows" else None
    return lambda: fir.shuffle_test(design, tested, conditions, swap=swap, draws=DRAWS).p_value


def build_select_command(shape: Shape, file: Path) -> Workload:
    keys = ["--output", "x0", "--entity", "entity", "--time", "time", "--lags", f"1-{LAGS}"]
    cap = ["--max-size", shape.max_size] if shape.max_size else []
    return build_command(*FIR, "select", file, *keys, "--classes", shape.classes, *cap)


def write_utilities(utilities: int, directory: Path) -> Workload:
    from fir.datasets.eia861.demo import write_workbooks
    from fir.eia861.simulate import simulate

    write_workbooks(simulate(utilities=utilities), directory, banner=False)
    return lambda: None


def time_shapes(names: list[str], scratch: Path) -> None:
    print_header("Shape", "`score_masks`", "Row shuffles", "Swaps", "`fir.fit`", "`fir select`")
    for name in names:
        shape, file = SHAPES[name], scratch / "panel.parquet"
        measure(partial(write_panel, shape, file), {})
        steps = [
            partial(build_library_call, step, shape, file)
            for step in ("search", "rows", "swaps", "fit")
        ]
        steps.append(partial(build_select_command, shape, file))
        print_row(name, *(measure(step, {}, budget=0.5) for step in steps))


def time_runs(scratch: Path) -> None:
    print("\n| Simulated utilities | The whole `fir run` |\n|---|---|")
    with start_prefect_server(scratch) as server:
        for utilities in (UTILITIES, 10 * UTILITIES):
            source = scratch / str(utilities)
            measure(partial(write_utilities, utilities, source), {})
            print_row(f"{utilities:,}", measure(partial(build_full_run, source, scratch), server))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("word", nargs="*", help="time only the shapes so named, or 'utilities'")
    words = parser.parse_args().word or [""]
    measure(compile_kernels, {})
    with tempfile.TemporaryDirectory() as scratch:
        if names := [name for name in SHAPES if any(word in name for word in words)]:
            time_shapes(names, Path(scratch))
        if any(word in "utilities" for word in words):
            time_runs(Path(scratch))


if __name__ == "__main__":
    main()
