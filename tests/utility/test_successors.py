"""The mart `successors` on real filings."""

import pytest

from fir.store import connect


def test_real_mergers_have_expected_successors(studied_real):
    with connect(studied_real) as db:
        result = dict(db.sql("select utility_id, successor_id from successors").fetchall())
        ratio = db.sql("select customer_ratio from successors where utility_id = 20387").fetchall()
    first_energy = dict.fromkeys([12390, 14711, 14716, 20387], 66101)
    gulf_power, western_massachusetts = {7801: 6452}, {20455: 54913}
    assert result.items() >= (first_energy | gulf_power | western_massachusetts).items()
    assert ratio[0][0] == pytest.approx(1.006, abs=0.005)
    assert 9417 not in result  # its Minnesota territory was split among twelve cooperatives
