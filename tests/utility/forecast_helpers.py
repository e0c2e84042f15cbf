import polars as pl

CAIDI = "caidi_no_med"


def add_utility(rows, history):
    template = rows.filter("still_files", ~pl.col("is_doubtful")).head(1)
    new_rows = [
        template.with_columns(utility_id=1, year=y, **{CAIDI: c}) for y, c in history.items()
    ]
    return pl.concat([*new_rows, rows], how="vertical_relaxed")
