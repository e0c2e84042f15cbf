"""The terms of a proposed investment, and their parsing from user input."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fir.errors import FirError
from fir.utility.investment import DISCOUNT_RATE, LIFE, validate_terms

_SCALES = {"": 1, "k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "b": 1e9, "billion": 1e9}
_DOLLARS = re.compile(r"\$?\s*((?:\d{1,3}(?:[,_]\d{3})+|\d*)(?:\.\d+)?(?:e\+?\d+)?)\s*([a-z]*)")


@dataclass(frozen=True)
class Proposal:
    """`rates` is the path of the user's file of interruption costs."""

    cost: float | None = None
    life: int = LIFE
    discount_rate: float = DISCOUNT_RATE
    rates: Path | None = None

    def __post_init__(self) -> None:
        validate_terms(self.cost, self.life, self.discount_rate)

    @classmethod
    def from_text(
        cls, cost: str = "", life: int | None = None, discount_rate: str = "", rates: str = ""
    ) -> Self:
        """Parse text such as '$300 million' and '7%'. An empty value takes its default."""
        return cls(
            _parse_dollars(cost) if cost.strip() else None,
            LIFE if life is None else life,
            _parse_fraction(discount_rate) if discount_rate.strip() else DISCOUNT_RATE,
            Path(rates).expanduser() if rates.strip() else None,
        )


def _parse_dollars(text: str) -> float:
    match = _DOLLARS.fullmatch(text.strip().lower())
    if not (match and match[1] and match[1][0] != "e" and match[2] in _SCALES):
        raise FirError(f"Cannot parse the cost '{text}'. Write 300000000, 300,000,000 or 300M.")
    return round(float(match[1].replace(",", "")) * _SCALES[match[2]], 2)


def _parse_fraction(text: str) -> float:
    digits = text.strip().removesuffix("%")
    try:
        return float(digits) if digits == text.strip() else float(f"{digits.strip()}e-2")
    except ValueError:
        raise FirError(f"Cannot parse the discount rate '{text}'. Write 0.07 or 7%.") from None
