"""FIR on the study's rows: the regime, the masks, the major factors and the rule table."""

import math
from dataclasses import asdict
from typing import Any

import polars as pl

import fir
from fir.panel.input_tests import Swap
from fir.panel.rules import build_rule_table, count_cases
from fir.study.analysis_output import AnalysisOutput
from fir.study.declarations import REVENUE
from fir.study.level_comparison import compare_levels
from fir.study.question import UNIT
from fir.study.result import (
    ComparedGroups,
    FunnelStep,
    PaperFigures,
    RegimeFigures,
    Rules,
    Structure,
)
from fir.study.sample import Sample, lag_column
from fir.study.settings import StudySettings
from fir.study.study_design import build_fit_arguments, expand_rule_mask, prepare_design

MASK_CRITERIA = ("entropy", "mse", "bic")
MAX_MASKS = 100_000
_SETTINGS_UNUSED_BY_PAPER = {
    "effect_lag",
    "adoption_share",
    "event_years",
    "large_benefit",
    "alpha",
}


def select_masks(sample: Sample) -> AnalysisOutput:
    """Score every mask and diagnose the regime."""
    settings, candidate_count = sample.settings, len(prepare_design(sample).candidates)
    model = fir.fit(
        **build_fit_arguments(sample),
        max_size=_limit_mask_size(candidate_count, settings.max_mask_size),
        folds=settings.holdout_years,
        adjust=False,  # the paper's method, on unadjusted data
        # Without logs, one erroneous filing can be half of the squared error.
        log_mse=not sample.question.outcome.has_zeros,
        seed=settings.seed,
    )
    design = model.design
    first, last = design.frame["year"].sort()[[0, -1]]
    sizes = model.by_size.group_by("mask").agg(best_of_size="criterion")
    masks = model.masks.join(sizes, on="mask", how="left", maintain_order="left")
    structure = Structure(
        rows=design.row_count,
        units=design.entity_count,
        utilities=design.frame["utility_id"].n_unique(),
        first_year=first,
        last_year=last,
        funnel=_build_funnel(sample),
        regime=RegimeFigures(**model.regime.to_dict()),
        masks={criterion: model.best(criterion) for criterion in MASK_CRITERIA},
        paper=_compute_paper_figures(sample, model),
    )
    masks = masks.with_columns(pl.col("best_of_size").fill_null([]))
    used = design.frame.select(*UNIT, "year", sample=pl.lit("masks"))
    tables = {"masks": masks, "excess_risk": model.excess_risk, "samples": used}
    return AnalysisOutput(structure, tables)


def find_major_factors(sample: Sample) -> AnalysisOutput:
    """Find the inputs and pairs that exceed noise on a table of the same size."""
    # With swap=None, the library permutes entire states for a state-level variable.
    levels = {variable.level for variable in sample.question.variables.values()}
    swap: Swap | None = None if "state" in levels else "histories"
    factors = fir.major_factors(prepare_design(sample), swap=swap, seed=sample.settings.seed)
    return AnalysisOutput(tables={"major_factors": factors.table})


def tabulate_rules(sample: Sample) -> AnalysisOutput:
    """The rule table, and the paper's comparison: given a high outcome and low revenue."""
    settings, design = sample.settings, prepare_design(sample)
    mask = expand_rule_mask(settings)
    case_counts = count_cases(design, mask, cluster=sample.question.cluster)

    def pack_classes(table: pl.DataFrame) -> pl.DataFrame:
        return table.with_columns(classes=pl.concat_list(pl.col(mask).cast(pl.String))).drop(mask)

    tables = {
        "classes": design.legend,
        "rules": pack_classes(build_rule_table(design, mask, cluster=sample.question.cluster)),
        "cases": pack_classes(case_counts),
    }
    other_variables = {name.partition("@")[0] for name in mask} - {settings.treatment}
    levels = ((settings.outcome, "high"), (REVENUE, "low"))
    conditions = {name: level for name, level in levels if name in other_variables}
    if design.legend.filter(role="input", variable=settings.treatment).height < 2:
        return AnalysisOutput(Rules(rule_mask=tuple(mask)), tables)
    comparison = compare_levels(
        case_counts, settings.treatment, "low", "high", conditions, settings.seed
    )
    groups = ComparedGroups.model_validate(
        {"before": asdict(comparison.before), "after": asdict(comparison.after)}
    )
    rules = Rules(rule_mask=tuple(mask), counterfactual=groups)
    return AnalysisOutput(rules, tables | {"counterfactual": comparison.table})


def _limit_mask_size(candidate_count: int, max_size: int) -> int:
    """The largest mask size up to `max_size` that gives at most `MAX_MASKS` masks."""
    return max(
        size
        for size in range(1, max_size + 1)
        if sum(math.comb(candidate_count, smaller) for smaller in range(1, size + 1)) <= MAX_MASKS
    )


def _build_funnel(sample: Sample) -> tuple[FunnelStep, ...]:
    """The row count after each filter that drops rows."""
    rows, settings = sample.rows, sample.settings

    def has_lags(column: str, lags: list[int]) -> pl.Series:
        lagged = (lag_column(rows, column, lag).is_not_null() for lag in lags)
        return pl.select(pl.all_horizontal(lagged)).to_series()

    lags = {name: settings.get_lags(name) for name in settings.letters}
    filters: list[tuple[Any, str, pl.Series]] = [
        ("group", "", pl.repeat(True, rows.height, eager=True)),
        ("outcome", settings.outcome, rows[settings.outcome].is_not_null()),
        ("lags", "", has_lags("year", sorted(set().union(*lags.values())))),
        *(("input", name, has_lags(name, input_lags)) for name, input_lags in lags.items()),
    ]
    steps = [FunnelStep(needs="filing", rows=sample.data.rows.height)]
    remaining = filters[0][2]
    for needs, variable, passes in filters:
        remaining = remaining & passes
        if (row_count := int(remaining.sum())) < steps[-1].rows:
            steps.append(FunnelStep(needs=needs, variable=variable, rows=row_count))
    return tuple(steps)


def _compute_paper_figures(sample: Sample, model: fir.Model) -> PaperFigures | None:
    """None unless the run is of real data, with the rows and classes of the paper's Section V."""
    defaults = StudySettings()
    reset = defaults.model_dump(include=_SETTINGS_UNUSED_BY_PAPER)
    normalized = sample.settings.model_copy(update=reset)
    if sample.data.simulated or not normalized.has_same_question(defaults):
        return None
    masks, errors = model.masks["mask"].to_list(), model.compute_mse(log=False).sqrt()
    candidates, year = model.design.candidates, pl.col("year")
    return PaperFigures(
        rows_with_three_lags=sample.rows.filter(year >= year.min() + 3).height,
        units_ever=sample.rows.n_unique(UNIT),
        two_lags_rmse_minutes=errors[masks.index(candidates[:2])],
        all_inputs_rmse_minutes=errors[masks.index(candidates)],
    )
