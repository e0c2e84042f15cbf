import pytest

from fir import formats
from fir.formats import FORMATS, MINUS, MISSING


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("missing", [None, float("nan")])
def test_missing_is_a_dash_and_zero_is_not(name, missing):
    assert FORMATS[name].format_value(missing) == MISSING
    assert "0" in FORMATS[name].format_value(0)


def test_the_sign_follows_the_rounded_value():
    formatted = [formats.format_change(share) for share in (0.126, -0.126, 0.004, -0.004)]
    assert formatted == ["+13%", f"{MINUS}13%", "0%", "0%"]
    assert FORMATS["dollars"].format_value(-1234.4) == f"{MINUS}$1,234"


def test_a_small_p_never_shows_as_zero():
    assert [formats.format_p_value(p) for p in (0.0001, 0.001, 0.0304)] == [
        "< 0.001",
        "0.001",
        "0.030",
    ]


def test_ordinals():
    formatted = " ".join(map(formats.format_ordinal, (1, 2, 3, 4, 11, 12, 13, 21, 51, 111, 122)))
    assert formatted == "1st 2nd 3rd 4th 11th 12th 13th 21st 51st 111th 122nd"


def test_money_has_three_significant_digits():
    formatted = [formats.format_money(usd) for usd in (45_678, 999_600, 1.234e9, -2e6, None)]
    assert formatted == ["$45,700", "$1 million", "$1.23 billion", f"{MINUS}$2 million", MISSING]
