"""The typed result of a study: a part from each analysis, and its inputs.

Longer lists are tables of the schema `results`. A change to these fields needs a migration of
the stored results, and a higher `format`.
"""

from datetime import datetime
from typing import Literal

from pydantic import Field, computed_field

from fir.study.analysis_output import ResultPart
from fir.study.effect_results import Effects, EffectVerdict
from fir.study.question import Question
from fir.study.settings import StudySettings
from fir.study.user_files import FileMatch

MaskInputs = tuple[str, ...]  # inputs, each a variable and its lag: ami_share@2


class FunnelStep(ResultPart):
    """The row count after dropping the rows that fail `needs`."""

    needs: Literal["filing", "group", "outcome", "lags", "input"]
    variable: str = ""
    rows: int


class RegimeFigures(ResultPart):
    """The fields of `fir.core.regime.Regime`. Entropy is in bits."""

    name: str
    rho: float | None
    lambda_: float = Field(alias="lambda")
    rows: int
    cells: int
    occupied: int
    entropy: float
    rows_needed: float | None
    ceiling_p: float
    recommended_classes: int | None
    empty_expected: float
    empty_actual: float


class PaperFigures(ResultPart):
    """Additional figures for the comparison with the paper."""

    rows_with_three_lags: int
    units_ever: int
    two_lags_rmse_minutes: float
    all_inputs_rmse_minutes: float


class Structure(ResultPart):
    """The complete rows, and the best mask by each criterion. A unit is a utility in a state."""

    rows: int
    units: int
    utilities: int
    first_year: int
    last_year: int
    funnel: tuple[FunnelStep, ...]
    regime: RegimeFigures
    masks: dict[str, MaskInputs]
    paper: PaperFigures | None = None  # if the run asks the paper's question


class Evidence(ResultPart):
    """`association` is the strictest of `nulls` that is rejected, or "none"."""

    nulls: tuple[str, ...]
    untested: tuple[str, ...]  # too few permutable rows for a p-value
    association: str


class ComparedGroup(ResultPart):
    """The row and cluster counts of the rule table's rows that satisfy `condition`."""

    condition: dict[str, str]
    rows: int
    entities: int


class ComparedGroups(ResultPart):
    """The two groups of the table `counterfactual`."""

    before: ComparedGroup
    after: ComparedGroup


class Rules(ResultPart):
    rule_mask: MaskInputs
    counterfactual: ComparedGroups | None = None  # None if the treatment has one class


class Verdict(ResultPart):
    association: str
    effect: EffectVerdict


class Result(Structure, Evidence, Rules, Effects):
    """A complete study. `inputs` holds the SHA-256 of every file that it read."""

    format: Literal[3] = 3
    version: str
    created: datetime
    simulated: bool
    settings: StudySettings
    question: Question
    inputs: dict[str, str]
    files: tuple[FileMatch, ...] = ()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict:
        return Verdict(association=self.association, effect=self.effect)
