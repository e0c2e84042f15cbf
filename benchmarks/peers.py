"""Tuned implementations of the benchmarks' workloads with other libraries."""

import time
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


def list_masks(columns: int, max_size: int) -> list[tuple[int, ...]]:
    return [mask for k in range(1, max_size + 1) for mask in combinations(range(columns), k)]


def _tabulate_nlogn(rows: int) -> NDArray:
    n = np.arange(rows + 1)
    return n * np.log2(np.maximum(n, 1))


def _iterate_codes(inputs: NDArray, last: NDArray, span: int, max_size: int) -> Iterator[tuple]:
    """Each mask, with its rows' codes and their span. Codes are narrow, and extend a prefix's."""
    columns, levels = np.ascontiguousarray(inputs.T, np.uint8), (inputs.max(axis=0) + 1).tolist()

    def extend(mask: tuple[int, ...], codes: NDArray, span: int) -> Iterator[tuple]:
        for j in range(mask[-1] + 1 if mask else 0, len(columns)):
            wider = span * levels[j]
            longer = codes * np.min_scalar_type(wider).type(levels[j]) + columns[j]
            yield (*mask, j), longer, wider
            if len(mask) + 1 < max_size:
                yield from extend((*mask, j), longer, wider)

    return extend((), last.astype(np.uint8), span)


def search_with_numpy(inputs: NDArray, output: NDArray, max_size: int) -> NDArray:
    """Each mask's entropy: one `bincount` a mask, and a table of n log n."""
    nlogn, q, entropies = _tabulate_nlogn(len(output)), int(output.max()) + 1, {}
    for mask, codes, span in _iterate_codes(inputs, output, q, max_size):
        joint = np.bincount(codes, minlength=span)
        entropies[mask] = (
            nlogn.take(joint.reshape(q, -1).sum(axis=0)).sum() - nlogn.take(joint).sum()
        )
    return np.array([entropies[mask] for mask in list_masks(inputs.shape[1], max_size)]) / len(
        output
    )


def build_pybnesian_scorer(
    inputs: NDArray, output: NDArray, max_size: int
) -> Callable[[], NDArray]:
    """A function that gives each mask's entropy from PyBNesian's BIC. Its set-up is not timed."""
    import pandas as pd
    import pybnesian

    names = [f"x{j}" for j in range(inputs.shape[1])]
    table = pd.DataFrame(np.c_[inputs, output], columns=[*names, "y"])
    frame = table.apply(lambda c: pd.Categorical(c).rename_categories(str))
    frame = frame.apply(lambda c: c.cat.set_categories(c.cat.categories.astype(object)))
    bic, network = pybnesian.BIC(frame), pybnesian.DiscreteBN([*names, "y"])
    masks, rows, levels = list_masks(len(names), max_size), len(output), inputs.max(axis=0) + 1
    parents = [[names[j] for j in mask] for mask in masks]
    penalty = np.array([levels[list(m)].prod() for m in masks]) * output.max() * np.log(rows) / 2

    def search() -> NDArray:
        scores = np.array([bic.local_score(network, "y", mask) for mask in parents])
        return -(scores + penalty) / (rows * np.log(2))

    return search


def run_statsforecast(name: str, frame: Any, horizon: int) -> tuple[NDArray, float]:
    """Model `name`'s (3, series, horizon) forecast, low and high, and its seconds after a warm-up.

    `frame` is a Polars frame of monthly series, with columns unique_id, ds and y.
    """
    from statsforecast import StatsForecast, models

    def forecast(rows: Any) -> NDArray:
        model = getattr(models, name)(season_length=12)
        result = StatsForecast([model], freq="1mo", n_jobs=-1).forecast(horizon, rows, level=[80])
        return result[:, 2:].to_numpy().T.reshape(3, -1, horizon)

    forecast(frame.filter(frame["unique_id"] < 40))
    start = time.perf_counter()
    return forecast(frame), time.perf_counter() - start


def _compute_entropy_drops(tables: NDArray) -> NDArray:
    """I(output; tested | given) in bits, from counts of shape (draws, given, output, tested)."""
    rows = int(tables[0].sum())
    nlogn, first = _tabulate_nlogn(rows), tables[0].sum(axis=2)
    before = nlogn[first.sum(axis=1)].sum() - nlogn[first].sum()
    after = nlogn[tables.sum(axis=2)].sum(axis=(1, 2)) - nlogn[tables].sum(axis=(1, 2, 3))
    return (before - after) / rows


def _encode_cells(
    output: NDArray, tested: NDArray, cell: NDArray
) -> tuple[NDArray, tuple[int, ...]]:
    shape = cell.max() + 1, output.max() + 1, tested.max() + 1
    return (cell * shape[1] + output) * shape[2], shape


def shuffle_with_numpy(
    output: NDArray, tested: NDArray, cell: NDArray, strata: NDArray, draws: int
) -> NDArray:
    """The null of a shuffle within strata: shuffle each stratum's slice in place, and count."""
    rng, order = np.random.default_rng(0), np.argsort(strata)
    moving = tested[order]
    fixed, shape = _encode_cells(output[order], moving, cell[order])
    slices = np.split(moving, np.bincount(strata).cumsum()[:-1])
    tables = np.empty((draws, np.prod(shape)), np.intp)
    for table in tables:
        for rows in slices:
            rng.shuffle(rows)
        table[:] = np.bincount(fixed + moving, minlength=len(table))
    return _compute_entropy_drops(tables.reshape(draws, *shape))


def swap_with_numpy(
    output: NDArray, tested: NDArray, cell: NDArray, periods: int, draws: int
) -> NDArray:
    """The null of a history swap, for a balanced panel that is sorted by entity and time."""
    rng, histories = np.random.default_rng(0), tested.reshape(-1, periods)
    fixed, shape = _encode_cells(output, tested, cell)
    tables = np.empty((draws, np.prod(shape)), np.intp)
    for table in tables:
        moving = histories.take(rng.permutation(len(histories)), axis=0).ravel()
        table[:] = np.bincount(fixed + moving, minlength=len(table))
    return _compute_entropy_drops(tables.reshape(draws, *shape))


def sample_with_scipy(output: NDArray, tested: NDArray, cell: NDArray, draws: int) -> NDArray:
    """The null of a shuffle within the given cells, from `scipy.stats.random_table`."""
    from scipy.stats import random_table

    rng, (fixed, shape) = np.random.default_rng(0), _encode_cells(output, tested, cell)
    observed = np.bincount(fixed + tested, minlength=np.prod(shape)).reshape(shape)
    tables = [random_table.rvs(t.sum(1), t.sum(0), size=draws, random_state=rng) for t in observed]
    return _compute_entropy_drops(np.stack(tables, axis=1).astype(np.intp))


def build_pandas_reader(directory: Path) -> Callable[[], set[tuple]]:
    """A function that reads all workbooks but Mergers, and gives the Reliability filings' keys."""
    import pandas as pd

    files = [file for file in sorted(directory.rglob("*.xls*")) if "Mergers" not in file.name]

    def read() -> set[tuple]:
        keys = set()
        for file in files:
            states, *_ = pd.read_excel(file, sheet_name=None, header=None).values()
            if "Reliability" in file.name:
                rows = states[[0, 1, 3]].itertuples(index=False, name=None)
                keys |= {row for row in rows if isinstance(row[0], int)}
        return keys

    return read
