"""The content of the study page. A figure is None if the run's data does not support it."""

from dataclasses import fields, replace
from functools import cached_property
from typing import Any

import polars as pl

from fir.charts import specs
from fir.core.factor_protocol import RELIABLE_CELL_COUNT
from fir.core.regime import Regime
from fir.formats import format_count, format_list
from fir.panel.counterfactual import Counterfactual
from fir.report.study import association, study_charts, study_tables, titles, words
from fir.report.study.effects_section import EffectsSection
from fir.report.study.forecast_section import ForecastSection
from fir.report.study.published import build_claim_table
from fir.report.study.study_charts import TitledChart
from fir.report.study.whatif_text import (
    build_comparison_table,
    format_comparison_title,
    format_group_level,
)
from fir.report.table_definition import Table
from fir.study.declarations import REVENUE
from fir.study.group_comparison import GroupComparison
from fir.study.level_comparison import compare_groups
from fir.study.runs import Study


class StudyPage:
    def __init__(self, study: Study) -> None:
        self.study, self.result, self.question = study, study.result, study.result.question
        self.effects, self.forecast = EffectsSection(study), ForecastSection(study)

    @cached_property
    def tables(self) -> dict[str, Table]:
        """The exported tables, by name."""
        study, comparisons = self.study, self.comparisons
        result_tables = [
            *self.effects.tables,
            association.build_sweep_table(study),
            association.build_evidence_table(study),
            study_tables.build_rules_table(study),
            *([build_comparison_table(self.question, comparisons)] if comparisons else []),
            study_tables.build_masks_table(study),
            study_tables.build_excess_risk_table(study),
            study_tables.build_factors_table(study),
            *([build_claim_table(study)] if self.result.paper else []),
            *([study_tables.build_unmatched_table(study)] if self.result.files else []),
        ]
        exported = [replace(table, is_study_table=True) for table in result_tables]
        return {table.name: table for table in (*exported, self.forecast.backtest_table)}

    @cached_property
    def variations(self) -> pl.DataFrame:
        return association.summarize_variations(self.study)

    @cached_property
    def sweep(self) -> TitledChart | None:
        if not self.variations["estimate"].count():
            return None
        outcome = self.question.outcome
        # A sweep may mix the indices, where lower is better, with a custom outcome.
        outcomes = {*self.study.table("sweep")["outcome"]}
        is_uniform = outcome.better == "lower" or outcomes == {outcome.name}
        title = f"Change{words.format_direction(outcome) * is_uniform}"
        chart = study_charts.build_sweep_spec(self.variations, self.effects.large_changes, title)
        return TitledChart(chart, titles.format_sweep_title(self.variations, self.question))

    @cached_property
    def nulls(self) -> Table:
        return association.build_nulls_table(self.study)

    @property
    def null_charts(self) -> list[tuple[Any, str, str]]:
        """Each null's chart, title and method. An untested null has no chart."""
        bins, tests = self.study.table("null_draws"), association.get_treatment_tests(self.study)
        observed = dict(tests.select("history_classes", "entropy_drop").rows())
        domain = (0, 1.1 * max(*bins["high"], *observed.values()))
        figures = []
        for row in self.nulls.frame.to_dicts():
            histogram, method = bins.filter(null=row["null"]), words.NULLS[row["null"]].method
            classes, chart = histogram["history_classes"][0], None
            if row["holds"] is not None:
                chart = specs.build_null_histogram(histogram, observed[classes], domain) | {
                    "height": 110
                }
                method += f" Drawn with the past in {classes} classes."
            figures.append((chart, titles.format_null_title(row), method))
        return figures

    @cached_property
    def rules(self) -> TitledChart:
        """A heat map of the cells with enough rows, or of all cells if there are none."""
        rows, mask = self.tables["rules"].frame, self.result.rule_mask
        displayed = rows if rows["too_few"].all() else rows.filter(~pl.col("too_few"))
        letters = (pl.col(name).alias(words.format_mask([name], self.question)) for name in mask)
        labeled = displayed.select("cell", *letters, pl.exclude("cell", *mask))
        title = titles.format_rules_title(rows, self.question)
        return TitledChart(specs.build_rule_heat_map(labeled), title)

    @property
    def classes(self) -> str:
        """Describe the class edges of the rule table."""
        parts, classes = [], self.study.table("classes")
        for (role, name), rows in classes.group_by("role", "variable", maintain_order=True):
            variable = self.question.variables[str(name)]
            label = variable.short if role == "output" else variable.letter
            edges = [words.format_variable_value(variable, e) for e in rows["high"].drop_nulls()]
            if rows.height == 1:
                parts.append(f"{label} has one class only, so it explains nothing")
            elif rows["per_period"].any():
                parts.append(f"{label} is ranked within its year")
            elif edges and variable.kind != "yes_no":
                parts.append(f"{label} is split at {format_list(edges)}")
        sparse_count = self.tables["rules"].frame.filter("too_few")["cell"].n_unique()
        note = f" {format_count(sparse_count, 'cell has', 'cells have')} too few years to read."
        return words.capitalize_first(f"{'; '.join(parts)}.{note if sparse_count else ''}")

    @cached_property
    def comparisons(self) -> list[Counterfactual]:
        """Low against high: among all utilities, then in the paper's subgroup."""
        if not self.result.counterfactual:
            return []
        variables = {name.partition("@")[0] for name in self.result.rule_mask}
        outcome, treatment = self.question.outcome.name, self.question.treatment.name
        subgroup = GroupComparison(
            history="high" if outcome in variables else "any",
            revenue="low" if REVENUE in variables - {outcome, treatment} else "any",
        )
        return compare_groups(self.study, subgroup)

    @property
    def comparison(self) -> TitledChart | None:
        if not self.comparisons:
            return None
        overall = self.comparisons[0]
        groups = overall.before, overall.after
        names = (words.capitalize_first(format_group_level(self.question, g)) for g in groups)
        chart = None if overall.too_few else specs.build_counterfactual_bars(overall.table, *names)
        return TitledChart(chart, format_comparison_title(self.question, overall))

    @property
    def mask_charts(self) -> list[TitledChart]:
        masks = self.study.table("masks").rename({"best_of_size": "criterion"})
        by_size = study_tables.abbreviate_masks(
            masks.explode("criterion", empty_as_null=False), self.result, "mask"
        ).with_columns(pl.concat_list("mask"))
        captions = {
            "entropy": "Uncertainty left, on the years it was fitted to",
            "mse": "Error on unseen years",
        }
        return [
            TitledChart(specs.build_score_by_size(by_size, criterion) | {"height": 190}, title)
            for criterion, title in captions.items()
        ]

    @cached_property
    def regime(self) -> Regime:
        """The library's `Regime`, which has the title and the advice."""
        return Regime(**{f.name: getattr(self.result.regime, f.name) for f in fields(Regime)})

    @property
    def regime_map(self) -> TitledChart:
        title = titles.format_regime_title(self.result.regime)
        return TitledChart(study_charts.build_regime_spec(self.result.regime), title)

    @property
    def factors(self) -> Table:
        """Every single input, and the pairs that are major factors."""
        table = self.tables["major-factors"]
        min_cell_count = min(table.frame["cell_count"], default=RELIABLE_CELL_COUNT)
        note = (
            f"The average cell of the largest table holds {min_cell_count:.1f} rows, under "
            f"{RELIABLE_CELL_COUNT}, so its entropy is biased: read the drops against noise."
        )
        rows = table.frame.filter((pl.col("order") == 1) | pl.col("major"))
        return replace(table, frame=rows, note=note * (min_cell_count < RELIABLE_CELL_COUNT))
