"""The peer marts, against a reference implementation."""

from statistics import median

import polars as pl
import pytest

from fir.store import connect


@pytest.mark.parametrize("home", ["edge_case_home", "demo_home"])
def test_ranks_and_medians_match_reference(home, request):
    with connect(request.getfixturevalue(home)) as db:
        last = "year = (select max(year) from utility_years)"
        filings = db.sql(
            f"from utility_years join utility_sizes using (utility_id, state, year) where {last}"
        ).pl()
        ranks = db.sql(
            f"from peer_ranks where {last} and closeness = 1 "
            "and events = 'no_med' and standard = 'any'"
        ).pl()
        medians = db.sql(f"from peer_quartiles where {last} and measure = 'saidi_no_med'").pl()
    ranked = {(row["utility_id"], row["state"]): row for row in ranks.to_dicts()}
    reported = filings.filter(pl.col("saidi_no_med") > 0).to_dicts()
    assert len(reported) > 15
    for filing in reported:
        group = filing["size"], filing["ownership"]
        values = [f["saidi_no_med"] for f in reported if (f["size"], f["ownership"]) == group]
        row = ranked.pop((filing["utility_id"], filing["state"]))
        rank = 1 + sum(value < filing["saidi_no_med"] for value in values)
        assert (row["saidi_rank"], row["saidi_of"]) == (rank if values[1:] else None, len(values))
        quarter = next(q for q in range(1, 5) if rank - 1 < q * len(values) / 4)
        assert row["saidi_quartile"] == (quarter if len(values) >= 4 else None)
        stored_median = medians.filter(peer_group=row["peer_group"])["median"].to_list()
        assert stored_median == pytest.approx([median(values)] if values[1:] else [])
    assert not any(row["saidi_rank"] for row in ranked.values())
