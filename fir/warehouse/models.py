"""Build the SQL models, staging tables and marts, from the raw tables."""

import hashlib
import json
import logging
import tomllib
from collections.abc import Iterator
from graphlib import TopologicalSorter
from typing import Any

from duckdb import DuckDBPyConnection

from fir.warehouse.database import quote_literal
from fir.warehouse.sql_files import Query, list_glossary_files, load_queries


def build_models(db: DuckDBPyConnection) -> None:
    """Define sql/macros, and create a table for each query in sql/staging and sql/marts.

    Staging tables are temporary and have the prefix `stg_`. Models can also read `source_rows`,
    which identifies every row of every declared raw table.
    """
    models = _load_models()
    for (mart,) in db.execute("select unnest(marts) from raw.build").fetchall():
        db.execute(f'drop table if exists "{mart}"')
    _rename_conflicting_tables(db, set(models))
    for macro in load_queries("macros"):
        db.execute(macro.text)
    raw_tables = db.execute("select distinct unnest(raw_tables) from raw.file_kinds").fetchall()
    selects = (f"select workbook_id, sheet, sheet_row from raw.{table}" for (table,) in raw_tables)
    db.execute(f"create or replace temporary view source_rows as {' union all '.join(selects)}")
    dependencies = {
        name: sorted(models.keys() & find_referenced_tables(db, query))
        for name, query in models.items()
    }
    for name in TopologicalSorter(dependencies).static_order():
        lifetime = "temporary" if name.startswith("stg_") else ""
        db.execute(f"create or replace {lifetime} table {name} as {models[name].text}")
    marts = {name: query for name, query in models.items() if not name.startswith("stg_")}
    _add_comments(db, marts)
    db.execute("delete from raw.build")
    db.execute(f"insert into raw.build values ('{_hash_sql()}', {list(marts)})")


def is_built(db: DuckDBPyConnection) -> bool:
    """Whether the marts were built from this version's sql/."""
    return db.execute("select sql_sha256 from raw.build").fetchall() == [(_hash_sql(),)]


def find_referenced_tables(db: DuckDBPyConnection, query: Query) -> set[str]:
    """The tables of the main schema that `query` reads, according to DuckDB's parser."""
    literal = quote_literal(query.text)
    [(tree,)] = db.execute(
        f"select json_serialize_sql({literal}, skip_null := true, skip_empty := true)"
    ).fetchall()
    parsed = json.loads(tree)
    if parsed["error"]:
        raise ValueError(f"{query.name}.sql cannot be parsed: {parsed['error_message']}")
    return set(_walk_table_names(parsed, frozenset()))


def _rename_conflicting_tables(db: DuckDBPyConnection, models: set[str]) -> None:
    """Add the prefix `my_` to each user table or view whose name collides with a model's."""
    table_types = dict(
        db.execute(
            "select lower(table_name), if(table_type = 'VIEW', 'view', 'table') "
            "from information_schema.tables "
            "where table_catalog = current_database() and table_schema = 'main'"
        ).fetchall()
    )
    for name in sorted(models & table_types.keys()):
        new_name = f"my_{name}"
        while new_name in table_types:
            new_name = f"my_{new_name}"
        db.execute(f"alter {table_types[name]} {name} rename to {new_name}")
        logging.getLogger("fir").info(
            f"gridfir now has a table {name}, "
            f"so your {table_types[name]} of that name is now {new_name}."
        )


def _walk_table_names(node: Any, ctes: frozenset[str]) -> Iterator[str]:
    """Walk a syntax tree. A CTE shadows a table of the same name, but only after its definition."""
    if isinstance(node, dict):
        for cte in node.pop("cte_map", {}).get("map", []):
            yield from _walk_table_names(cte["value"], ctes)
            ctes |= {cte["key"].lower()}
        if node.get("type") == "RECURSIVE_CTE_NODE":
            ctes |= {node["cte_name"].lower()}
        if node.get("type") == "BASE_TABLE":
            name, schema = node["table_name"].lower(), node.get("schema_name", "").lower()
            if schema == "main" or (not schema and name not in ctes):
                yield name
        node = list(node.values())
    for child in node:
        if isinstance(child, dict | list):
            yield from _walk_table_names(child, ctes)


def _load_models() -> dict[str, Query]:
    staging = {f"stg_{query.name}": query for query in load_queries("staging")}
    return staging | {query.name: query for query in load_queries("marts")}


def _hash_sql() -> str:
    texts = [
        query.name + query.text for query in (*load_queries("macros"), *_load_models().values())
    ]
    texts += [migration.name for migration in load_queries("schema")]  # may change raw data
    texts += [file.read_text(encoding="utf-8") for file in list_glossary_files()]
    return hashlib.sha256("".join(texts).encode()).hexdigest()


def _load_glossary() -> dict[str, dict[str, str]]:
    """Column comments by table and column name."""
    shared_file, *mart_files = list_glossary_files()
    glossary = tomllib.loads(shared_file.read_text(encoding="utf-8"))
    return glossary | {
        file.stem: tomllib.loads(file.read_text(encoding="utf-8")) for file in mart_files
    }


def _add_comments(db: DuckDBPyConnection, marts: dict[str, Query]) -> None:
    glossary = _load_glossary()
    comments = {f"table {name}": query.description for name, query in marts.items()}
    columns = db.execute(
        "select table_name, column_name from duckdb_columns() "
        "where database_name = current_database() and schema_name = 'main' and comment is null"
    )
    for table, column in columns.fetchall():
        comment = glossary.get(table, {}).get(column) or glossary["any"].get(column)
        if table in marts and comment:
            comments[f'column {table}."{column}"'] = comment
    db.execute(
        ";".join(f"comment on {name} is {quote_literal(text)}" for name, text in comments.items())
    )
