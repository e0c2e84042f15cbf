"""The rule table of a mask, and predictions from it."""

from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from fir.arrays import FloatArray, IntArray
from fir.core.classes import Intervals
from fir.core.contingency import encode_cells
from fir.errors import FirError
from fir.io.frames import to_frame, validate_names
from fir.panel.counterfactual import MIN_ENTITIES, MIN_ROWS, Condition
from fir.panel.design import Design, Names, compute_lagged_numbers
from fir.panel.lags import build_panel
from fir.panel.mask_scores import transform_output


def count_cases(design: Design, mask: Names, cluster: Names | None = None) -> pl.DataFrame:
    """Count the complete rows by cell of `mask`, cluster and output class.

    Columns: cell, each input's label, cluster, level (the output's class from 0), outcome (its
    label) and count. A cluster is an entity unless `cluster` names other columns; it is a block
    of time in a single series, and a row among independent rows.
    """
    columns = design.get_columns(mask)
    if not columns:
        raise FirError("A mask needs at least one input.")
    data: dict[str, Any] = {"cell": encode_cells(design.inputs[:, columns])[0]}
    for name, column in zip(design.get_names(columns), columns, strict=True):
        labels = design.get_labels(column)  # an Enum also records the classes that have no rows
        data[name] = pl.Series(labels, dtype=pl.Enum(labels)).gather(design.inputs[:, column])
    frame = pl.DataFrame(data).with_columns(
        cluster=_encode_clusters(design, cluster),
        level=design.output,
        outcome=pl.Series(design.output_coding.labels).gather(design.output),
    )
    counts = frame.group_by(frame.columns).agg(count=pl.len().cast(pl.Int64))
    return counts.sort("cell", "cluster", "level")


def label_condition(design: Design, condition: Condition) -> dict[str, str]:
    """`condition` with each number replaced by the label of its class."""
    labels = {}
    for name, value in condition.items():
        variable = design.layout.candidates[design.get_columns(name)[0]].variable
        coding = design.codings[variable]
        # An integer may be the label of a numbered class, and per-period classes have no edges.
        has_edges = isinstance(coding, Intervals) and not design.layout.inputs[variable].per_period
        if has_edges and isinstance(value, Real) and str(value) not in coding.labels:
            value = coding.labels[coding.encode([value])[0]]
        labels[name] = str(value)
    return labels


def _encode_clusters(design: Design, cluster: Names | None) -> IntArray:
    if cluster is not None or design.entity_count > 1:
        return design.encode_groups(design.layout.entity if cluster is None else cluster)
    block_length = int(np.sqrt(design.row_count)) if design.layout.serial else 1
    return np.arange(design.row_count) // block_length


def build_rule_table(design: Design, mask: Names, cluster: Names | None = None) -> pl.DataFrame:
    """A row per occupied cell of `mask` and output class.

    Columns: cell, each input's label, rows, entities, too_few, level, outcome, count, probability.
    """
    case_counts = count_cases(design, mask, cluster)
    cells = case_counts.group_by("cell", *design.get_names(design.get_columns(mask))).agg(
        rows=pl.col("count").sum(), entities=pl.col("cluster").n_unique().cast(pl.Int64)
    )
    class_counts = case_counts.group_by("cell", "level").agg(pl.col("count").sum())
    too_few = (pl.col("rows") < MIN_ROWS) | (pl.col("entities") < MIN_ENTITIES)
    return (
        cells.with_columns(too_few=too_few)
        .join(case_counts.select("level", "outcome").unique(), how="cross")
        .join(class_counts, on=["cell", "level"], how="left")
        .with_columns(pl.col("count").fill_null(0))
        .with_columns(probability=pl.col("count") / pl.col("rows"))
        .sort("cell", "level")
    )


def predict_rows(design: Design, mask: Names, data: Any, log: bool) -> pl.DataFrame:
    """Look up each row of `data` in the rule table. See `Model.predict`."""
    columns = design.get_columns(mask)
    layout, frame = design.layout.select_candidates(columns), to_frame(data)
    validate_names([*layout.keys, *layout.inputs], frame.columns)
    frame = frame.with_row_index("@row")
    panel = build_panel(frame, layout.entity, layout.time, design.panel)
    if layout.lagged and panel.step != design.panel.step:
        raise FirError(
            f"One lag is {panel.step} in these rows, but {design.panel.step} in the model's."
        )
    numbers = compute_lagged_numbers(layout, panel)
    rows = np.flatnonzero(~np.isnan(list(numbers.values())).any(axis=0))
    classes = layout.encode({name: x[rows] for name, x in numbers.items()}, design.codings)
    values = transform_output(design, log)
    result = _look_up_cells(design, np.vstack([design.inputs[:, columns], classes]), values, log)
    if values is not None:
        from fir.panel.forecast.prediction import predict_output  # imports SciPy

        inferred = predict_output(design, layout.candidates, values, panel, log)[rows]
        result.insert_column(0, pl.Series("prediction", inferred, nan_to_null=True))
    result = result.with_columns(panel.frame["@row"].gather(rows))
    keys = frame.select("@row", *layout.keys)
    return keys.join(result, on="@row", how="left", maintain_order="left").drop("@row")


def _look_up_cells(
    design: Design, classes: np.ndarray, values: FloatArray | None, log: bool
) -> pl.DataFrame:
    """The cell statistics of the query rows, which follow the training rows in `classes`."""
    codes, cell_count = encode_cells(classes)
    training, queries = codes[: design.row_count], codes[design.row_count :]
    labels = design.output_coding.labels
    joint_codes = training * len(labels) + design.output
    counts = np.bincount(joint_codes, minlength=cell_count * len(labels)).reshape(cell_count, -1)
    sizes = counts.sum(axis=1)
    counts[sizes == 0] = counts.sum(axis=0)  # an empty cell uses the marginal distribution
    probabilities = (counts / counts.sum(axis=1, keepdims=True))[queries]
    columns: dict[str, Any] = {}
    if values is not None:
        sums = np.bincount(training, values, cell_count)
        means = np.where(sizes > 0, sums / np.maximum(sizes, 1), values.mean())[queries]
        columns["cell_mean"] = np.exp(means) if log else means
    columns["outcome"] = pl.Series(labels).gather(probabilities.argmax(axis=1))
    columns |= {f"p_{label}": p for label, p in zip(labels, probabilities.T, strict=True)}
    return pl.DataFrame(columns | {"cell_rows": sizes[queries]})
