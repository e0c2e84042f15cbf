"""Permutation schemes under the null hypothesis of no association."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from fir.study.question import VariableLevel


@dataclass(frozen=True)
class NullHypothesis:
    """What is permuted, and the columns that define the permutation strata."""

    swap: Literal["rows", "histories"]
    within: tuple[str, ...] = ()
    is_state_level: bool = False


# Least strict first. Each has labels in fir/report/study/words.py and a column in results.sweep.
NULLS = {
    "within_year": NullHypothesis("rows", ("year",)),
    "history": NullHypothesis("histories"),
    "history_within_ownership": NullHypothesis("histories", ("ownership",)),
    "history_within_ownership_state": NullHypothesis("histories", ("ownership", "state")),
    "state_history": NullHypothesis("histories", is_state_level=True),
    "state_history_within_region": NullHypothesis("histories", ("region",), is_state_level=True),
}


def select_nulls(level: VariableLevel, rows: pl.DataFrame) -> list[str]:
    """The nulls for a variable's `level`. Of two equivalent on `rows`, keep the stricter."""
    distinct = {
        (null.swap, *(column for column in null.within if rows[column].n_unique() > 1)): name
        for name, null in NULLS.items()
        if null.is_state_level == (level == "state")
    }
    return list(distinct.values())
