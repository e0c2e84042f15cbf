"""The output of one analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl
from pydantic import BaseModel, ConfigDict


class ResultPart(BaseModel):
    """Numbers and codes of a result. It stores no display text."""

    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)


@dataclass(frozen=True)
class AnalysisOutput:
    """An analysis's fields of the `Result`, and its tables of the schema `results`."""

    part: ResultPart = field(default_factory=ResultPart)
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)
