"""Translate a study's settings into the library's lags and classes."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import fir
from fir.errors import FirError
from fir.study.question import UNIT, StudyVariable
from fir.study.sample import Sample
from fir.study.settings import StudySettings

_GRADES = {
    2: ("good", "poor"),
    3: ("good", "middling", "poor"),
    4: ("good", "fair", "weak", "poor"),
    5: ("good", "fair", "middling", "weak", "poor"),
}


def expand_rule_mask(settings: StudySettings) -> list[str]:
    """The rule table's inputs by full name: ami_share@2 for A2."""
    names = {letter: name for name, letter in settings.letters.items()}
    return [f"{names[short[0]]}@{short[1]}" for short in settings.rule_inputs]


def build_fit_arguments(sample: Sample) -> dict[str, Any]:
    """The arguments of `fir.prepare` and `fir.fit`."""
    settings, grades = sample.settings, _GRADES[sample.settings.output_classes]
    labels = {"lower": grades, "higher": grades[::-1], "unknown": None}
    classes = {v.name: _choose_classes(v, settings) for v in sample.question.variables.values()}
    return {
        "data": sample.rows.select(
            *dict.fromkeys([*UNIT, "year", "ownership", "region", *classes])
        ),
        "output": settings.outcome,
        "entity": UNIT,
        "time": "year",
        "lags": {name: settings.get_lags(name) for name in settings.letters},
        "output_classes": fir.Quantiles(len(grades), labels=labels[sample.question.outcome.better]),
        "classes": classes | {settings.outcome: settings.history_classes},
    }


@lru_cache(maxsize=4)  # shared by the analyses of a sample
def prepare_design(sample: Sample) -> fir.Design:
    """Select the complete rows and classify them."""
    try:
        return fir.prepare(**build_fit_arguments(sample))
    except FirError as error:
        cause = str(error).removesuffix(" Use fewer lags or inputs, or more rows.")
        raise FirError(
            f"The study's group has {sample.rows.height:,} filings, too few to study. {cause} "
            "Widen the group, lower max_lag, or give the variables for more filings."
        ) from error


def recode_history(design: fir.Design, class_count: int) -> fir.Design:
    """Recode the outcome's lags in `class_count` classes, reusing the lagged rows."""
    codings = design.codings | {design.output_name: fir.Quantiles(class_count).fit(design.target)}
    return replace(design, codings=codings, inputs=design.layout.encode(design.numbers, codings))


def _choose_classes(variable: StudyVariable, settings: StudySettings) -> Any:
    declaration = settings.get_declaration(variable.name)
    if variable.kind == "category":
        return fir.Categorical()
    if declaration.edges:
        return fir.Edges(declaration.edges)
    if variable.kind == "yes_no":
        return fir.Edges([0.5], labels=("no", "yes"))
    return fir.Quantiles(declaration.classes, per_period=declaration.within_year)
