"""The parameters of a what-if question, from which the flags and the form are generated."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Level = Literal["low", "middle", "high"]


class GroupComparison(BaseModel):
    """Which two levels of the treatment to compare, and among which utilities."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    treatment_from: Level = Field(
        "low", description="The treatment's level in the first group. For a yes or no, low is no."
    )
    treatment_to: Level = Field("high", description="Its level in the second group.")
    history: Literal["any", Level] = Field(
        "any",
        description="Also compare among those whose earlier outcome was in this class.",
        # The default study has two classes. `update_forms` adds those of a home's runs.
        json_schema_extra={"enum": ["any", "low", "high"]},
    )
    revenue: Literal["any", Level] = Field(
        "any", description="Also compare among those in this class of revenue per customer."
    )
    given: list[Annotated[str, Field(pattern="^[^=]+=[^=]+$")]] = Field(
        [], description="The class of another variable of the rule table: storm_days = high."
    )
