"""The second paper's protocol on a design: which inputs and pairs are major factors."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fir.core import factor_protocol as protocol
from fir.core.classes import Scheme
from fir.core.permutation import run_permutation_test
from fir.errors import FirError
from fir.panel.adjust.permutation_schemes import Swap
from fir.panel.design import Design, prepare
from fir.panel.input_tests import make_swap_options
from fir.panel.text_format import format_frame

MAX_CANDIDATES = 100  # 4,950 pairs
_MAX_PRINTED_ROWS = 15


@dataclass(frozen=True, repr=False)
class MajorFactors:
    """`table` has a row per candidate and pair: factor, order, and the fields of
    `fir.core.factor_protocol.Factor`, in nats. Major factors come first, then larger drops."""

    table: pl.DataFrame
    swap: Swap

    @property
    def major(self) -> list[tuple[str, ...]]:
        return [tuple(factor) for factor in self.table.filter("major")["factor"]]

    @property
    def warning(self) -> str | None:
        """A message if a contingency table is too sparse for a reliable entropy."""
        rows_per_cell = self.table["cell_count"].to_numpy().min()
        if rows_per_cell >= protocol.RELIABLE_CELL_COUNT:
            return None
        return (
            f"The average cell of the largest table holds {rows_per_cell:.1f} rows, under "
            f"{protocol.RELIABLE_CELL_COUNT}. Its entropy is biased: read the drops against "
            "noise, and try fewer classes."
        )

    def __repr__(self) -> str:
        names = "; ".join(" with ".join(factor) for factor in self.major) or "none"
        table = self.table.select("factor", "drop", "successive_drop", "confirmed", "major")
        lines = [f"Major factors: {names}", format_frame(table.head(_MAX_PRINTED_ROWS))]
        if table.height > _MAX_PRINTED_ROWS:
            lines.append(f"  and {table.height - _MAX_PRINTED_ROWS:,} more in .table")
        lines.append(f"Drops are in nats, against noise made by swapping {self.swap}.")
        return "\n".join(filter(None, [*lines, self.warning]))


def major_factors(
    design: Design,
    *,
    ratio: float = 10,
    min_share: float = 0.01,
    swap: Swap | None = None,
    draws: int = 199,
    seed: int = 0,
) -> MajorFactors:
    """Test each candidate and pair of `design` against noise on a table of the same size.

    Args:
        ratio: A pair interacts if it adds this many times the drop of its weaker member.
        min_share: The minimum share of the output's entropy that a major factor explains.
        swap, draws, seed: How inputs are permuted to make noise, as in `shuffle_test`.

    Returns:
        The `table` of all factors, and the `major` ones.
    """
    if (width := len(design.candidates)) > MAX_CANDIDATES:
        raise FirError(f"Pairs are tested for up to {MAX_CANDIDATES} candidates, not {width:,}.")
    inputs, output = design.inputs, design.output
    if swap is None:
        from fir.panel.adjust.adjusted import AdjustedDesign  # imports SciPy

        adjusted = AdjustedDesign(design)
        inputs, output = adjusted.inputs, adjusted.output.classes
        scheme = adjusted.get_strictest_comparison(list(design.layout.inputs)).scheme
        swap, test = scheme.swap, partial(scheme.run_test, strata=None)
    else:
        strata = np.zeros(design.row_count, np.int64)
        test = partial(run_permutation_test, **make_swap_options(design, swap, strata))
    factors = protocol.find_factors(
        inputs, output, ratio=ratio, min_share=min_share, draws=draws, seed=seed, test=test
    )
    rows = [
        {"factor": list(design.get_names(f.members)), "order": len(f.members), **asdict(f)}
        for f in factors
    ]
    dtypes = {"part_drop": pl.Float64, "p_value": pl.Float64}
    table = pl.DataFrame(rows, infer_schema_length=None, schema_overrides=dtypes).drop("members")
    ranked = table.sort("major", "successive_drop", descending=True, maintain_order=True)
    return MajorFactors(ranked, swap)


def factor_stability(
    data: Any, output: Any, classes: Iterable[int | Scheme] = (3, 5, 8), **options: Any
) -> pl.DataFrame:
    """Run `major_factors` under each of `classes`. `data`, `output` and `options` go to `prepare`.

    Returns:
        A row per factor that is major at least once: factor, order, major_in (the schemes under
        which it is), and stable (whether it is under all of them).
    """
    tables = []
    for scheme in classes:
        factors = major_factors(prepare(data, output, classes=scheme, **options))
        tables.append(factors.table.with_columns(classes=pl.lit(str(scheme))))
    major = pl.concat(tables).filter("major").group_by("factor", "order", maintain_order=True)
    return major.agg(major_in="classes", stable=pl.len() == len(tables))


def bin_ranges(design: Design, sample: str, *, draws: int = 999, seed: int = 0) -> pl.DataFrame:
    """Find the output classes of `design` in which samples differ, treating rows as independent.

    Args:
        sample: The candidate whose classes are the samples.
        draws, seed: The number of simulations of equal samples, and their seed.

    Returns:
        A row per output class: outcome, rows, entropy (of the samples, in nats), its 95% range
        for equal samples low to high, differs, and commonest (the most overrepresented sample).
    """
    columns = design.get_columns(sample)
    if len(columns) != 1:
        raise FirError(f"Name one candidate: {', '.join(design.get_names(columns))}.")
    ranges = protocol.compute_bin_ranges(design.output, design.inputs[:, columns[0]], draws, seed)
    return pl.select(
        outcome=pl.Series(design.output_coding.labels).gather(ranges.bins),
        rows=ranges.rows,
        entropy=ranges.entropy,
        low=ranges.low,
        high=ranges.high,
        differs=(ranges.entropy < ranges.low) | (ranges.entropy > ranges.high),
        commonest=pl.Series(design.get_labels(columns[0])).gather(ranges.commonest),
    )
