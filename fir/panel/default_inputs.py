"""Select the input columns when the caller names none."""

from collections.abc import Sequence

import polars as pl

from fir.io.periods import find_time_columns
from fir.panel.variable_coding import TEXT_DTYPES, has_supported_dtype

_SAMPLE_ROWS = 20_000  # sampled by entity, to detect columns that are constant within entities


def select_default_inputs(
    frame: pl.DataFrame,
    output: Sequence[str],
    entity: Sequence[str],
    time: str | None,
    notes: list[str],
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the inputs, and those among them that are constant within each entity.

    Only rows with an output are inspected. Appends a line to `notes` for each excluded column.
    """
    keys = [*entity, time] if time else list(entity)
    has_output = [_is_observed(frame[name]) for name in output]
    rows = frame.filter(*has_output) if 0 < has_output[0].sum() < frame.height else frame
    time_names = find_time_columns(frame, [*output, *keys])
    sample, entity_count = rows, 0
    if entity:
        modulus = max(rows.height // _SAMPLE_ROWS, 1)
        sample = rows.filter(rows.select(entity).hash_rows(0) % modulus == 0)
        entity_count = sample.select(entity).n_unique()
    inputs, time_invariant = list(output), []
    for column in rows.drop(*output, *keys):
        name, reason = column.name, _get_exclusion_reason(column)
        if name in time_names and (time or column.dtype in TEXT_DTYPES):
            reason = "it holds times"
        elif not reason and 1 < entity_count <= sample.height / 2:
            pair_count = sample.select(*entity, name).drop_nulls(name).n_unique()
            if _is_entity_label(sample[name].drop_nulls(), pair_count, entity_count):
                reason = "it is another label of the entity"
            elif pair_count <= entity_count and _is_time_invariant(rows, entity, name):
                time_invariant.append(name)
        if reason:
            notes.append(f"{name} is not an input: {reason}.")
        else:
            inputs.append(name)
    return tuple(inputs), tuple(time_invariant)


def _is_observed(column: pl.Series) -> pl.Series:
    return column.is_finite().fill_null(False) if column.dtype.is_float() else column.is_not_null()


def _get_exclusion_reason(column: pl.Series) -> str | None:
    if not has_supported_dtype(column):
        return "it holds neither numbers nor text"
    observed = column.filter(_is_observed(column))
    if len(observed) < len(column) / 2:
        return "most of its values are missing"
    if not len(observed) or (observed == observed.head(1)).all():
        return "it is constant"
    if column.dtype in TEXT_DTYPES and observed.n_unique() > max(20, len(observed) / 2):
        return "nearly every row has its own text"
    return None


def _is_entity_label(column: pl.Series, pair_count: int, entity_count: int) -> bool:
    """Integers must map one-to-one to entities. Text may occasionally change or be shared."""
    distinct_count = column.n_unique()
    if column.dtype in TEXT_DTYPES:
        return pair_count <= 1.25 * entity_count and distinct_count > 0.6 * entity_count
    return column.dtype.is_integer() and pair_count == entity_count == distinct_count


def _is_time_invariant(frame: pl.DataFrame, entity: Sequence[str], name: str) -> bool:
    observed = frame.select(*entity, name).drop_nulls(name)
    return observed.n_unique() == observed.select(entity).n_unique()
