"""The flows that take one utility."""

import docx
import pytest

from fir.study.runs import find_main_study
from flows.case import case
from flows.whatif import whatif

pytestmark = pytest.mark.slow


def test_case_writes_an_exhibit_and_whatif_prices_an_investment(api, home):
    key = "{}-{}".format(*find_main_study(home).table("savings")["utility_id", "state"].row(0))
    path = case(key, cost="$2 million", discount_rate="5%")

    assert path.parent == home.reports / "cases"
    assert "cost of $2 million" in " ".join(p.text for p in docx.Document(path).paragraphs)
    assert path.name in api.get_artifacts(api.list_runs()[0])["case"]
    assert "cost of $2 million" in whatif(utility=key, cost="2M")
