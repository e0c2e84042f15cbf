"""The selection page: one fitted model, from its rows to its rule table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from fir.charts import specs
from fir.formats import MINUS
from fir.panel.mask_scores import find_best_row
from fir.panel.model import Model
from fir.panel.text_format import format_cell
from fir.report.rendering import write_standalone_page
from fir.report.table_definition import Column, Table

_VERBATIM = "id"  # users' numbers have any magnitude, so no fixed precision suits them
_JOINED_LISTS = pl.col(pl.List(pl.String)).list.join(", ").replace("", None)
_LABELS = {
    "entropy": "Entropy",
    "bic": "BIC",
    "mse": "Held-out MSE",
    "mae": "Mean absolute error",
    "log_loss": "Held-out log loss",
    "miller_madow": "Miller-Madow",
    "miller_madow_paper": "Miller-Madow, the paper's",
}
_TESTS = [
    Column("variable", "Variable"),
    Column("given", "Given"),
    Column("swap", "What is swapped"),
    Column("entropy_drop", "Fall in entropy (bits)", "4f"),
    Column("p_value", "p", "p"),
    Column("p_holm", "p, Holm", "p"),
    Column("confirmed", "Confirmed"),
]
_SIZES = [
    Column("input", "Input"),
    Column("from", "From"),
    Column("to", "To"),
    Column("outcome", "Outcome"),
    Column("direction", "Direction"),
    Column("change", "Change", _VERBATIM),
    Column("low", "95% interval from", _VERBATIM),
    Column("high", "95% interval to", _VERBATIM),
]
_CLASSES = [
    Column("variable", "Variable"),
    Column("role", "Role"),
    Column("label", "Class"),
    Column("low", "From", _VERBATIM),
    Column("high", "Below", _VERBATIM),
]
_DROPPED = [Column("cause", "Dropped because"), Column("rows", "Rows", "count")]


def write_selection(model: Model, path: Path, source: str, notes: Sequence[str] = ()) -> Path:
    """Write one self-contained file. `source` is the name of the data."""
    design, criteria = model.design, ("entropy", "bic", model.holdout_criterion)
    selections = _format_values(model.selections).with_columns(pl.col("criterion").replace(_LABELS))
    mask_columns = [Column("criterion", "Criterion"), Column("mask", "Best mask")]
    mask_columns += map(_build_score_column, criteria)
    score_columns = [Column("method", "Method")]
    score_columns += map(_build_score_column, model.scores.columns[1:])
    tests = model.tests.with_columns(_JOINED_LISTS)
    legend = design.legend.head(200).with_columns(
        pl.col("low", "high").map_elements("{:,.7g}".format, pl.String)
    )
    sizes = [column for column in _SIZES if column.name != "outcome" or design.values is None]
    rules = model.rules()
    return write_standalone_page(
        "select.html",
        path,
        model=model,
        source=source,
        lambda_=format_cell(model.regime.lambda_),
        notes=[*notes, *design.notes],
        by_size=[
            (
                specs.build_score_by_size(model.by_size, name),
                _LABELS[name],
                _get_best_size(model, name),
            )
            for name in criteria
        ],
        selections=Table("Best masks", selections, mask_columns, note=model.holdout_summary),
        scores=Table("Held-out errors", _format_values(model.scores), score_columns),
        tests=Table("Tests", tests, _TESTS, note=" ".join(model.caveats)),
        sizes=Table("Direction and size", _format_values(model.sizes), sizes),
        rules=_select_largest_cells(rules, model.best()) if model.best() else [],
        omitted_cell_count=max(rules["cell"].n_unique() - specs.MAX_RULES, 0),
        classes=Table("Classes", legend, _CLASSES),
        dropped=Table("Rows dropped", design.dropped, _DROPPED),
    )


def _build_score_column(name: str) -> Column:
    return Column(name, _LABELS[name], _VERBATIM)


def _select_largest_cells(rules: pl.DataFrame, mask: Sequence[str]) -> list[dict[str, Any]]:
    """Return one row per cell, with its input labels and lists of values by output class."""
    cells = rules.group_by("cell", maintain_order=True).agg(
        "outcome",
        "count",
        "probability",
        pl.col("rows", "too_few").first(),
        labels=pl.concat_list(pl.col(mask).cast(pl.String)).first(),
    )
    return cells.top_k(specs.MAX_RULES, by=["rows", -pl.col("cell")]).sort("cell").to_dicts()


def _format_values(frame: pl.DataFrame) -> pl.DataFrame:
    figures = pl.col(pl.Float64).map_elements(format_cell, pl.String).str.replace("^-", MINUS)
    return frame.with_columns(figures, _JOINED_LISTS)


def _get_best_size(model: Model, criterion: str) -> int:
    return int(model.masks["size"][find_best_row(model.masks, criterion)])
