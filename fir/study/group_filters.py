"""Parse the conditions that select a study's group, such as `state = MI, OH`."""

import re
from dataclasses import dataclass
from operator import ge, gt, le, lt
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

COMPARISONS = {">=": ge, "<=": le, ">": gt, "<": lt}
SUBSETS = {
    "all": [],
    "investor_owned": ["ownership = Investor Owned"],
    "cooperative": ["ownership = Cooperative"],
    "municipal": ["ownership = Municipal"],
    "over_100k": ["customers >= 100000"],
    "under_100k": ["customers < 100000"],
}
_CONDITION = re.compile(r"([^<>=!]+)(>=|<=|!=|==?|>|<)([^<>=]+)")


@dataclass(frozen=True)
class GroupFilter:
    """`=` and `!=` take several values; the other operators take one number."""

    column: str
    operator: str
    values: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.column} {self.operator} {', '.join(self.values)}"


def parse_condition(text: str) -> GroupFilter:
    if not (match := _CONDITION.fullmatch(text)):
        raise ValueError(f"write {text!r} like 'state = MI, OH' or 'customers >= 50000'")
    column, operator, operand = (part.strip() for part in match.groups())
    if operator in COMPARISONS:
        if not re.fullmatch(r"-?(\d{1,3}(,\d{3})+|\d*)\.?\d*", operand) or not operand.strip("-."):
            raise ValueError(f"in {text!r}, {operator} must be followed by one number")
        return GroupFilter(column, operator, (operand.replace(",", ""),))
    values = tuple(value for part in operand.split(",") if (value := part.strip(" '\"")))
    if not values:
        raise ValueError(f"{text!r} names no value")
    return GroupFilter(column, operator.replace("==", "="), values)


def _normalize_conditions(group: Any) -> Any:
    """Also accept a single condition, or a TOML table of each column's values."""
    if isinstance(group, dict):
        return [
            f"{column} = {', '.join(map(str, values)) if isinstance(values, list) else values}"
            for column, values in group.items()
        ]
    return [group] if isinstance(group, str) else group


GroupFilters = Annotated[
    list[Annotated[str, AfterValidator(lambda text: str(parse_condition(text)))]],
    BeforeValidator(_normalize_conditions),
]
