"""Appraise a proposed investment at one utility with a stored study's estimate."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import polars as pl

from fir.indices import SAIFI
from fir.study.result import Result
from fir.study.runs import Study
from fir.study.utility_assessment import get_national_effect, load_study_filings
from fir.utility.investment import Appraisal, appraise_investment
from fir.utility.proposal import Proposal


class Sensitivity(NamedTuple):
    """An alternative assumption under which the verdict of an appraisal may not hold."""

    kind: Literal[
        "lowest_rates", "highest_rates", "major_events", "reading_low", "reading_high", "rollout"
    ]
    fall: float = 0  # the reduction in outage duration that it requires or allows
    reading: str = ""


def appraise_proposal(
    study: Study, utility_id: int, state: str, proposal: Proposal, rates: pl.DataFrame
) -> Appraisal | None:
    """Return None if `study` has no estimate; raise FirError if the utility cannot be priced."""
    if (effect := get_national_effect(study.result)) is None:
        return None
    treatment = study.result.question.treatment
    return appraise_investment(
        load_study_filings(study),
        utility_id,
        state,
        effect,
        cost=proposal.cost,
        life=proposal.life,
        discount_rate=proposal.discount_rate,
        rates=rates,
        treatment=treatment.name,
        threshold=treatment.threshold or 0,
    )


def find_sensitivities(
    appraisal: Appraisal, result: Result, rollout_low: float | None
) -> Iterator[Sensitivity]:
    """`rollout_low` is the lower bound of the relative change after the utility's roll-out."""
    if appraisal.outcome.startswith(SAIFI.name):
        return  # the break-even is a reduction in duration, which a SAIFI study does not estimate
    required, treatment = appraisal.break_even, result.question.treatment
    share_change = appraisal.share_to - appraisal.share_from
    steps = share_change / treatment.step if treatment.kind == "share" else 1
    if appraisal.pays == "yes":
        if appraisal.break_even_high is None or appraisal.break_even_high > appraisal.smallest_fall:
            yield Sensitivity("lowest_rates")
        for reading in result.readings:
            if required and (fall := -math.expm1(steps * reading.high)) < required:
                yield Sensitivity("reading_low", fall, reading.name)
    elif appraisal.pays == "no":
        for alternative in (
            Sensitivity("highest_rates", appraisal.break_even_low or math.inf),
            Sensitivity("major_events", appraisal.break_even_all or math.inf),
        ):
            if alternative.fall <= appraisal.largest_fall:
                yield alternative
        for reading in result.readings:
            if required and (fall := -math.expm1(steps * reading.low)) >= required:
                yield Sensitivity("reading_high", fall, reading.name)
        if required and rollout_low and -rollout_low >= required:
            yield Sensitivity("rollout", -rollout_low)
