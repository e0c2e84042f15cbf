"""Sensitivity analysis: repeat the study under alternative settings."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import polars as pl

from fir.errors import FirError
from fir.study.declarations import AMI, MEASURES
from fir.study.effect_analysis import estimate_sweep_effect, summarize_for_sweep
from fir.study.evidence import (
    HISTORY_CLASSES,
    build_designs,
    find_strictest_rejected,
    run_treatment_tests,
)
from fir.study.result import Result
from fir.study.sample import select_sample
from fir.study.settings import StudySettings, Sweep
from fir.study.study_data import StudyData

MAX_VARIATIONS = 2_000

SweepRow = dict[str, Any]


@dataclass(frozen=True)
class Variation:
    """`changes` holds the outcome, the standard, and whatever else differs from the study."""

    study: StudySettings
    changes: Mapping[str, Any]

    @property
    def is_study(self) -> bool:
        return self.changes == {"outcome": self.study.outcome, "standard": self.study.standard}

    @property
    def settings(self) -> StudySettings:
        changes = dict(self.changes)
        changes.pop("without_listed", None)
        if condition := changes.pop("condition", None):
            changes["group"] = [*self.study.group, condition]
        return self.study.model_copy(update=changes | {"draws": self.study.sweep.draws})

    def __str__(self) -> str:
        return ", ".join(f"{setting} {value}" for setting, value in self.changes.items())


def list_variations(settings: StudySettings) -> list[Variation]:
    """Every combination of the sweep's choices."""
    axes = _build_axes(settings)
    if (total := math.prod(map(len, axes))) > MAX_VARIATIONS:
        raise FirError(
            f"The sweep has {total:,} combinations, and the limit is {MAX_VARIATIONS:,}. "
            "Shorten some of its lists."
        )
    return [
        Variation(settings, {key: value for choice in choices for key, value in choice.items()})
        for choices in product(*axes)
    ]


def _build_axes(settings: StudySettings) -> list[list[SweepRow]]:
    sweep, outcomes = settings.sweep, list[str](settings.sweep.outcomes)
    if settings.outcome not in MEASURES and outcomes == Sweep().outcomes:
        outcomes = [settings.outcome]  # the default indices do not apply to a custom outcome
    in_other_roles = settings.letters.keys() - {settings.outcome}

    def build_axis(key: str, values: Iterable[Any], study_value: Any = None) -> list[SweepRow]:
        distinct = {str(value): value for value in values if value != study_value}
        return [{}, *({key: value} for value in distinct.values())]

    return [
        [{"outcome": name} for name in dict.fromkeys(outcomes) if name not in in_other_roles],
        [{"standard": standard} for standard in dict.fromkeys(sweep.standards)],
        build_axis("max_lag", sweep.max_lags, settings.max_lag),
        build_axis("effect_lag", sweep.effect_lags, settings.effect_lag),
        build_axis("ami_edges", sweep.ami_edges * (AMI in settings.letters), settings.ami_edges),
        build_axis("subset", sweep.subsets, settings.subset),
        build_axis("condition", sweep.groups),
        build_axis(
            "leave_out_flagged", [True] * sweep.leave_out_flagged, settings.leave_out_flagged
        ),
        build_axis("without_listed", [True] * bool(sweep.exclusions)),
    ]


def run_variation(data: StudyData, variation: Variation) -> list[SweepRow]:
    """Estimate the effect and run the tests. Returns a row for each of `HISTORY_CLASSES`."""
    shared = {**variation.changes, "is_study": variation.is_study}
    rows = [shared | {"history_classes": class_count} for class_count in HISTORY_CLASSES]
    if variation.is_study:  # `build_sweep_table` fills in the study's figures
        return rows
    sample = select_sample(data, variation.settings, "without_listed" in variation.changes)
    effect = estimate_sweep_effect(sample)
    try:
        by_class_count = build_designs(sample)
    except FirError:  # too few complete rows: skip this variation's tests only
        return [row | effect for row in rows]
    tests = run_treatment_tests(sample, by_class_count)
    association = find_strictest_rejected(sample.settings.alpha, *tests.values())
    return [
        row
        | effect
        | {"rows": by_class_count[class_count].row_count, "association": association}
        | {f"p_{null}": test.p_value for null, test in tests[class_count].items()}
        for row, class_count in zip(rows, HISTORY_CLASSES, strict=True)
    ]


def build_sweep_table(
    variation_rows: list[list[SweepRow]], result: Result, evidence: pl.DataFrame
) -> pl.DataFrame:
    """Concatenate the rows of `run_variation`. `evidence` is the study's table of that name."""
    rows = [
        {
            "variation": number,
            **row,
            **(_get_study_figures(row, result, evidence) if row["is_study"] else {}),
        }
        for number, variation in enumerate(variation_rows, start=1)
        for row in variation
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


def _get_study_figures(row: SweepRow, result: Result, evidence: pl.DataFrame) -> SweepRow:
    tests = evidence.filter(
        variable=result.settings.treatment,
        statistic="largest_drop",
        history_classes=row["history_classes"],
    )
    figures: SweepRow = {f"p_{null}": p for null, p in tests.select("null", "p_value").rows()}
    return (
        figures | summarize_for_sweep(result) | result.model_dump(include={"rows", "association"})
    )
