import pytest

from fir.errors import FirError
from fir.utility.proposal import Proposal


@pytest.mark.parametrize("text", ["300000000", "$300,000,000", "300M", "0.3 billion", " 3e8 "])
def test_common_cost_formats_are_parsed(text):
    assert Proposal.from_text(text, None, "7 %") == Proposal(3e8, 20, 0.07)


@pytest.mark.parametrize(
    "text",
    [
        ("300,5",),
        ("-3",),
        ("0",),
        ("lots",),
        ("e5",),
        ("1e999",),
        ("", 0),
        ("", 9, "7"),
        ("", 9, "nan"),
    ],
)
def test_invalid_terms_raise(text):
    with pytest.raises(FirError):
        Proposal.from_text(*text)
