import json

import duckdb

from fir.warehouse.sql_files import load_queries


def test_migration_preserves_format_2_forecasts_and_backtests():
    schema = {int(query.name[:3]): query.text for query in load_queries("schema")}
    summary = {"forecast": {"rows": 3680, "coverage_80": 0.79, "years": [2020, 2021, 2024]}}
    db = duckdb.connect()
    db.execute(schema[2])
    db.execute(
        "insert into results.runs values ('r', now(), '0.1.0', 0, '{}', '{}', ?)",
        [json.dumps(summary)],
    )
    forecast = ("r", 97, "IL", 2025, 101.5, 80.0, 140.0, 0.2, 0.5, 0.3, 7)
    db.execute(f"insert into results.forecasts values {forecast}")
    db.execute("insert into results.backtest values ('r', 'fir', 25.3, null, null, null)")
    db.execute(schema[6])
    assert db.sql("from results.forecasts").fetchall() == [(*forecast, "caidi_no_med")]
    assert db.sql("select forecast from results.forecasts").fetchall() == [(101.5,)]
    assert db.sql("from results.backtest").fetchall() == [
        ("r", "fir", 25.3, None, None, None, "caidi_no_med", 3680, 0.79, 2020, 2024)
    ]
