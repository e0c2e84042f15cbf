import pytest

from fir.errors import FirError
from fir.utility.rates import read_rates
from tests.utility.cost_helpers import RATES, compute_total, make_filing

USER_RATES = """Customer Class;Minutes;USD;Dollar Year
Residential;0;1;2025
Residential;600;11;2025
Non-residential;600;700;2025
Non-residential;0;100;2025
"""


def test_user_rates_replace_the_defaults(tmp_path):
    (tmp_path / "own.csv").write_text(USER_RATES)
    result = compute_total(make_filing(), rates=read_rates(tmp_path / "own.csv"))
    assert result["low"] == result["usd"] == result["high"] == pytest.approx(2 * (6000 + 110 * 400))


def test_default_rates_round_trip_through_csv(tmp_path):
    RATES.write_csv(tmp_path / "rates.csv")
    assert read_rates(tmp_path / "rates.csv").equals(RATES)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Non-residential", "commercial", "industrial rates .* at least two"),
        ("Non-residential", "farm", "no customer class 'farm'"),
        ("0;1;2025", "0;1;2020", "one year"),
        ("600;11", "600;0", "whole interruption"),
        ("600;11", "600;", "Rate 2 needs a number"),
        ("600;11", "0;11", "twice"),
    ],
)
def test_invalid_rates_error_names_file_and_problem(tmp_path, old, new, message):
    (tmp_path / "own.csv").write_text(USER_RATES.replace(old, new))
    with pytest.raises(FirError, match=f"own.csv.*{message}"):
        read_rates(tmp_path / "own.csv")
