"""The DuckDB file: source files, raw tables, models and checks. It imports no dataset."""
