"""When an entity adopts a treatment: the one definition, for shares, yes/no and amounts."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fir.arrays import BoolArray, FloatArray, IntArray
from fir.io.frames import to_names
from fir.panel.lags import build_panel


def choose_threshold(treatment: FloatArray) -> float:
    """The value above which an entity counts as treated. Missing values are NaN.

    A half for a yes/no, and for a share that ever passes a half. Otherwise the median, which is
    zero where most rows have none of the treatment, so that any amount counts.
    """
    observed = treatment[~np.isnan(treatment)]
    if not len(observed) or (observed.min() >= 0 and 0.5 < observed.max() <= 1):
        return 0.5
    median = np.median(observed)
    return float(median if median < observed.max() else (observed.min() + median) / 2)


def find_adoption_rows(treatment: FloatArray, entities: IntArray, threshold: float) -> IntArray:
    """For each entity code, the row in which it adopts, or -1. Rows are sorted by entity and time.

    It is the first record above the threshold that the entity's next record does not take back,
    so a blip of one period is no adoption. Missing values (NaN) are skipped.
    """
    rows = np.flatnonzero(~np.isnan(treatment))
    is_above, entity = treatment[rows] > threshold, entities[rows]
    is_reversed = np.zeros(len(rows), bool)
    is_reversed[:-1] = (entity[1:] == entity[:-1]) & ~is_above[1:]
    lasting = rows[is_above & ~is_reversed]
    adopters, first = np.unique(entities[lasting], return_index=True)
    adopted = np.full(entities.max() + 1, -1)
    adopted[adopters] = lasting[first]
    return adopted


def find_compliant_rows(treatment: FloatArray, entities: IntArray, threshold: float) -> BoolArray:
    """For each row, whether it is untreated before adoption, or treated from adoption on.

    The others are blips, and rows after the treatment has ended. Rows are sorted by entity and
    time. A missing value (NaN) takes the answer of the record before it.
    """
    rows = np.arange(len(entities))
    adopted = find_adoption_rows(treatment, entities, threshold)[entities]
    is_compliant = (treatment > threshold) == ((adopted >= 0) & (rows >= adopted))
    starts = np.diff(entities, prepend=-1) != 0
    return is_compliant[np.maximum.accumulate(rows * (starts | ~np.isnan(treatment)))]


def tabulate_adoptions(
    frame: pl.DataFrame,
    treatment: str,
    *,
    entity: str | Sequence[str],
    time: str,
    threshold: float | None = None,
) -> pl.DataFrame:
    """A row for each entity with a record of the treatment: its keys, `adopted` and `from_start`.

    `adopted` is a value of `time`, or null if it never adopts. `from_start` marks those that are
    treated in their first record, whose true time of adoption may be earlier.
    """
    keys = to_names(entity)
    panel = build_panel(frame.select(*keys, time, treatment), keys, time)
    values = panel.frame[treatment].cast(pl.Float64).to_numpy()
    if threshold is None:
        threshold = choose_threshold(values)
    observed_rows = np.flatnonzero(~np.isnan(values))
    recorded, first = np.unique(panel.entities[observed_rows], return_index=True)
    rows = find_adoption_rows(values, panel.entities, threshold)[recorded]
    return panel.frame[observed_rows[first]].select(
        *keys,
        adopted=panel.frame[time].gather(pl.Series(rows).replace(-1, None)),
        from_start=pl.Series(rows == observed_rows[first]),
    )
