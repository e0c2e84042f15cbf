"""Insert parsed files into the raw tables, and record how a new version differs from the old."""

from collections import defaultdict
from collections.abc import Sequence

import polars as pl
from duckdb import DuckDBPyConnection

from fir.io.source_files import FileKind, ParsedFile
from fir.warehouse.inventory import read_file_kinds, read_loaded_files

_PROVENANCE_COLUMNS = ("workbook_id", "sheet", "sheet_row", "year")


def insert_files(db: DuckDBPyConnection, parsed_files: Sequence[ParsedFile]) -> None:
    """Replace the loaded version of each file. A re-parsed file keeps its `workbook_id`."""
    kinds = {kind.name: kind for kind in read_file_kinds(db)}
    loaded_files = {(file.kind, file.year): file for file in read_loaded_files(db)}
    [(last_id,)] = db.execute("select coalesce(max(workbook_id), 0) from raw.workbooks").fetchall()
    frames_by_table = defaultdict(list)
    replacements = []
    for parsed in parsed_files:
        file = parsed.workbook
        previous = loaded_files.get((file.kind, file.year))
        if previous and previous.sha256 == file.sha256 and previous.partly_read:
            file_id = previous.workbook_id
            _delete_rows(db, kinds[file.kind], file_id)
            db.execute(
                f"update raw.workbooks set partly_read = false, rows_read = {parsed.rows_read} "
                f"where workbook_id = {file_id}"
            )
        else:
            file_id = last_id = last_id + 1
            frames_by_table["workbooks"].append(_make_provenance_row(parsed, file_id))
            if previous:
                replacements.append((previous, file, file_id))
        for table, frame in parsed.tables.items():
            frames_by_table[table].append(frame.with_columns(workbook_id=file_id))
    for table, frames in frames_by_table.items():
        insert_frame(db, f"raw.{table}", pl.concat(frames, how="diagonal", rechunk=True))
    for previous, file, file_id in replacements:
        previous_id = previous.workbook_id
        if previous.release == file.release:
            _record_revisions(db, kinds[file.kind], previous_id, file_id)
        _delete_rows(db, kinds[file.kind], previous_id)
        db.execute(
            f"update raw.workbooks set replaced_by = {file_id} where workbook_id = {previous_id}"
        )


def insert_frame(db: DuckDBPyConnection, table: str, frame: pl.DataFrame) -> None:
    db.register("incoming", frame.to_arrow())
    db.execute(f"insert into {table} by name select * from incoming")
    db.unregister("incoming")


def _make_provenance_row(parsed: ParsedFile, file_id: int) -> pl.DataFrame:
    names = ("kind", "year", "release", "name", "origin", "sha256")
    row = {name: getattr(parsed.workbook, name) for name in names}
    row |= {"workbook_id": file_id, "rows_read": parsed.rows_read, "simulated": parsed.simulated}
    return pl.DataFrame([row])


def _delete_rows(db: DuckDBPyConnection, kind: FileKind, file_id: int) -> None:
    for table in ("notes", *kind.raw_tables):
        db.execute(f"delete from raw.{table} where workbook_id = {file_id}")


def _record_revisions(db: DuckDBPyConnection, kind: FileKind, old_id: int, new_id: int) -> None:
    for table in kind.raw_tables:
        old, new = (
            db.sql(f"from raw.{table} where workbook_id = {file_id} order by sheet, sheet_row").pl()
            for file_id in (old_id, new_id)
        )
        changes = _diff_rows(old, new, kind).with_columns(workbook_id=new_id)
        insert_frame(db, "raw.revisions", changes)


def _diff_rows(old: pl.DataFrame, new: pl.DataFrame, kind: FileKind) -> pl.DataFrame:
    """A row for each changed cell, added row and removed row.

    Rows are matched by key, so a change of order or of optional columns is not a revision.
    """
    keys = [key for key in kind.key_columns if key in new.columns]
    value_columns = [name for name in new.columns if name not in {*keys, *_PROVENANCE_COLUMNS}]
    absent_columns = {column.name for column in (*old, *new) if not column.count()}
    ignored_columns = absent_columns.intersection(kind.optional_columns)
    # Rows with duplicate keys, such as adjustments, are matched in order of occurrence.
    old, new = (
        frame.with_columns(occurrence=pl.int_range(pl.len()).over(keys)) for frame in (old, new)
    )
    pairs = old.join(
        new, on=[*keys, "occurrence"], how="full", coalesce=True, nulls_equal=True, suffix="+"
    )
    labels = [name for name in ("utility_name", "sheet") if name in new.columns]
    identifiers = [
        *(key for key in ("utility_id", "state") if key in keys),
        *(pl.coalesce(f"{name}+", name).alias(name) for name in labels),
        pl.col("sheet_row+").alias("sheet_row"),
    ]
    in_old, in_new = pl.col("workbook_id").is_not_null(), pl.col("workbook_id+").is_not_null()
    change = pl.when(in_new).then(pl.lit("row added")).otherwise(pl.lit("row removed"))
    row_fields = {"change": change}
    if set(value_columns) <= set(labels):  # a table of keys only: report the last key as the value
        key_text = _cast_to_text(pairs[keys[-1]])
        row_fields |= {
            "field": pl.lit(keys[-1]),
            "old_value": pl.when(in_old).then(key_text),
            "new_value": pl.when(in_new).then(key_text),
        }
    row_changes = pairs.filter(in_old != in_new).select(*identifiers, **row_fields)
    cell_changes = [
        pairs.filter(in_old, in_new, pl.col(name).ne_missing(pl.col(f"{name}+"))).select(
            *identifiers,
            change=pl.lit("cell changed"),
            field=pl.lit(name),
            old_value=_cast_to_text(pairs[name]),
            new_value=_cast_to_text(pairs[f"{name}+"]),
        )
        for name in value_columns
        if name not in ignored_columns
    ]
    return pl.concat([row_changes, *cell_changes], how="diagonal")


def _cast_to_text(column: pl.Series) -> pl.Expr:
    text = pl.col(column.name).cast(pl.String)
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text
