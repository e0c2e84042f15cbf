"""A fitted model: mask scores, the regime, and tests of the inputs."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from fir import charts
from fir.core.mask_search import SearchResult
from fir.core.regime import Regime
from fir.errors import FirError
from fir.formats import format_list
from fir.panel import rules
from fir.panel.counterfactual import Condition, Counterfactual, compare
from fir.panel.design import Design, Names
from fir.panel.folds import Folds
from fir.panel.input_tests import InputTest, shuffle_test
from fir.panel.layout import Candidate
from fir.panel.mask_scores import (
    CRITERIA,
    cross_validate_masks,
    find_best_row,
    tabulate_excess_risk,
)
from fir.panel.text_format import format_frame

# The methods import these modules on first use, since they import SciPy.
if TYPE_CHECKING:
    import altair as alt

    from fir.panel.forecast.frame_forecast import ForecastTarget
    from fir.panel.forecast.method_comparison import Backtest
    from fir.panel.response_curves import Values, WhatIf
    from fir.panel.screening import Screening


@dataclass(frozen=True, repr=False)
class Model:
    """The result of `fit`.

    Every `mask` parameter defaults to the BIC mask or, if that is empty, the mask of lowest BIC.
    """

    design: Design
    masks: pl.DataFrame
    regime: Regime
    folds: Folds
    log_mse: bool
    draws: int
    seed: int
    search: SearchResult
    max_size: int | None
    bic_row: int | None  # the BIC mask's index in `masks`; None if no variable is confirmed
    fit_screening: "Screening | None"  # None under `adjust=False`

    def best(self, criterion: str = "bic", size: int | None = None) -> tuple[str, ...]:
        """Return the best mask by `criterion`, of any size or of exactly `size` inputs.

        The BIC mask of any size has only confirmed variables, and is empty if there are none.
        """
        if criterion == "bic" and size is None:
            return () if self.bic_row is None else tuple(self.masks["mask"][self.bic_row])
        masks = self.masks if size is None else self.masks.filter(pl.col("size") == size)
        if masks.is_empty():
            raise FirError(f"No mask of {size} inputs was scored.")
        return tuple(masks["mask"][find_best_row(masks, criterion)])

    @property
    def selected(self) -> tuple[Candidate, ...]:
        """The BIC mask as candidates, each with its `variable` and `lag`."""
        return tuple(self.design.layout.candidates[i] for i in self.design.get_columns(self.best()))

    @property
    def _default_row(self) -> int:
        return find_best_row(self.masks, "bic") if self.bic_row is None else self.bic_row

    def _resolve_mask(self, mask: Names | None) -> Names:
        return mask or tuple(self.masks["mask"][self._default_row])

    @cached_property
    def criteria(self) -> list[str]:
        """The applicable criteria: all but MSE if the output has no mean."""
        return [name for name in CRITERIA if not self.masks[name].has_nulls()]

    @property
    def holdout_criterion(self) -> str:
        return "mse" if "mse" in self.criteria else "log_loss"

    @cached_property
    def selections(self) -> pl.DataFrame:
        """Each criterion's best mask, with all its scores. An empty BIC mask has no row."""
        return self._select_best_masks(self.masks, bic=self.bic_row)

    @cached_property
    def by_size(self) -> pl.DataFrame:
        """Each criterion's best mask at each size, with all its scores."""
        groups = self.masks.partition_by("size", maintain_order=True)
        return pl.concat(map(self._select_best_masks, groups))

    def _select_best_masks(self, masks: pl.DataFrame, **overrides: int | None) -> pl.DataFrame:
        all_rows = {name: find_best_row(masks, name) for name in self.criteria} | overrides
        rows = {name: row for name, row in all_rows.items() if row is not None}
        return masks[list(rows.values())].insert_column(0, pl.Series("criterion", list(rows)))

    @cached_property
    def _screening(self) -> Screening:
        from fir.panel.screening import screen_variables

        options = self.max_size, self.draws, self.seed
        return self.fit_screening or screen_variables(self.design, self.search.scores, *options)

    @property
    def tests(self) -> pl.DataFrame:
        """A permutation test of each variable, conditional on the rest of the BIC mask."""
        return self._screening.tests

    @property
    def adjustments(self) -> list[str]:
        """Sentences on what the tests removed or controlled for."""
        return self._screening.adjustments

    @cached_property
    def sizes(self) -> pl.DataFrame:
        """The effect size of each confirmed input: input, direction, the input values `from` and
        `to`, the outcome, and its `change` with a 95% interval, low to high."""
        from fir.panel.response_curves import tabulate_effect_sizes

        return tabulate_effect_sizes(self._screening)

    def what_if(self, before: "Values", after: "Values", given: "Values | None" = None) -> "WhatIf":
        """Predict the output at two settings, controlling for the rest of the BIC mask and for
        whatever the tests removed.

        Args:
            before, after: Raw values by candidate, or by variable for its lags in the BIC mask.
            given: Values of other inputs, the same in both settings.

        Returns:
            The expected output at each setting, and the change with its 95% interval.
        """
        from fir.panel.response_curves import compare_settings

        return compare_settings(self._screening, before, after, given or {})

    @cached_property
    def excess_risk(self) -> pl.DataFrame:
        """Theorem 2's excess risk of each larger mask, and the excess on held-out rows."""
        return tabulate_excess_risk(self.masks, self.folds, self._default_row)

    def compute_mse(self, *, log: bool) -> pl.Series:
        """Return the held-out MSE of each row of `masks`, on the log of the output if `log`."""
        return cross_validate_masks(self.design, self.folds, self.search, log)["mse"]

    def test(self, tested: Names, given: Names = (), **options: Any) -> InputTest:
        """Return `fir.shuffle_test` of `tested` conditional on `given`, with its `options`."""
        return shuffle_test(self.design, tested, given, **{"seed": self.seed, **options})

    def rules(self, mask: Names | None = None, cluster: Names | None = None) -> pl.DataFrame:
        """Return the rule table of `mask`: each output class's count and probability in each
        occupied cell. `cluster` names the columns to count as entities."""
        return rules.build_rule_table(self.design, self._resolve_mask(mask), cluster)

    def cases(self, mask: Names | None = None, cluster: Names | None = None) -> pl.DataFrame:
        """Return the rule table's counts for `mask` by `cluster`: the input of `fir.compare`."""
        return rules.count_cases(self.design, self._resolve_mask(mask), cluster)

    def counterfactual(
        self,
        before: Condition,
        after: Condition,
        given: Condition | None = None,
        *,
        cluster: Names | None = None,
    ) -> Counterfactual:
        """Compare the output's classes in two groups of rows.

        Args:
            before, after, given: As in `fir.compare`. A number selects the class that contains it.
            cluster: The columns whose groups are resampled; by default the entity.

        Returns:
            The class shares of both groups, and their differences with 95% intervals.
        """
        before, after, given = (
            rules.label_condition(self.design, c or {}) for c in (before, after, given)
        )
        cases = rules.count_cases(self.design, [*given, *before, *after], cluster)
        return compare(cases, before, after, given, seed=self.seed)

    def predict(self, data: Any, mask: Names | None = None) -> pl.DataFrame:
        """Predict each row of `data` from `mask`. An unseen cell uses all training rows.

        Lags are read from `data`, so include the earlier rows; a row that lacks one gets nulls.

        Returns:
            For each row, in order: its keys, the `prediction` by fuzzy inference, `cell_mean`, the
            likeliest class (`outcome`), each class's probability (`p_<label>`) and `cell_rows`.
        """
        return rules.predict_rows(self.design, self._resolve_mask(mask), data, self.log_mse)

    @cached_property
    def _series(self) -> ForecastTarget:
        from fir.panel.forecast.frame_forecast import build_forecast_target

        return build_forecast_target(self.design, self.selected, self.log_mse)

    def forecast(self, horizon: int, future: Any = None) -> pl.DataFrame:
        """Forecast the `horizon` steps after each entity's last observed output.

        Args:
            future: The inputs' values at those steps; missing ones are forecast too. Without a
                time column its rows are the steps, and without an entity they apply to all.

        Returns:
            The entity, the time, `forecast`, and an 80% interval from `low` to `high`.
        """
        from fir.panel.forecast.frame_forecast import forecast_frame

        if not self.design.layout.serial:
            raise FirError("These rows have no order in time. Name a time column, or use predict.")
        return forecast_frame(self._series, horizon, future)

    @cached_property
    def _backtest(self) -> Backtest:
        from fir.panel.forecast.method_comparison import run_backtest

        mask = self.best(self.holdout_criterion)
        return run_backtest(self.design, self.folds, self._series, self.selected, mask)

    @property
    def scores(self) -> pl.DataFrame:
        """Held-out errors one step ahead, with those of baselines on the same rows."""
        return self._backtest.scores

    @property
    def advice(self) -> str:
        """The recommended prediction method, by `scores`."""
        return self._backtest.advice

    def plot(self) -> "alt.TopLevelMixin":
        """Return a chart of the best scores at each mask size."""
        return charts.scores_by_size(self.by_size)

    def to_dict(self) -> dict[str, Any]:
        """Return the main results as JSON-serializable values."""
        return {
            "rows": self.design.row_count,
            "regime": self.regime.to_dict(),
            "masks": {name: list(self.best(name)) for name in self.criteria},
            "lag": self.design.panel.step,
            "tests": self.tests.to_dicts(),
            "adjustments": self.adjustments,
            "sizes": self.sizes.to_dicts(),
            "search": self.search_summary,
            "scores": self.scores.to_dicts(),
            "dropped": self.design.dropped.to_dicts(),
            "notes": list(self.design.notes),
        }

    def __repr__(self) -> str:
        criteria = ["entropy", "bic", self.holdout_criterion]
        best = self.selections.filter(pl.col("criterion").is_in(criteria))
        tests = self.tests.select("variable", "entropy_drop", "p_value", "p_holm", "swap", "given")
        recommendation = "The BIC mask is recommended."
        if self.bic_row is None:
            recommendation = "No variable is confirmed, so none is recommended."
        lines = [
            f"{self.design!r}\n\n{self.regime}\n",
            f"{self.search_summary} {recommendation}",
            format_frame(best.select("criterion", *criteria, "mask")),
            f"{self.holdout_summary}\n\n{self._backtest}\n",
            f"Permutation tests, of each variable's best lag:\n{format_frame(tests)}",
            *self.adjustments,
            *self.caveats,
        ]
        if self.sizes.height:
            sizes = self.sizes if self.design.values is None else self.sizes.drop("outcome")
            lines += [
                f"\nHow {self.design.output_name} moves, with 95% intervals:",
                format_frame(sizes),
            ]
        return "\n".join(lines)

    @property
    def search_summary(self) -> str:
        """A sentence on which masks were scored."""
        search, size = self.search, self.search.exhaustive_size
        if search.used_beam_search:
            return (
                f"All masks up to size {size} were scored, and the best "
                f"were grown to size {search.scores.size[-1]}: {search.scored_count:,} in all."
            )
        limit = f" up to size {size}" if size < len(self.design.candidates) else ""
        return f"Every mask{limit} was scored: {search.scored_count:,} in all."

    @property
    def holdout_summary(self) -> str:
        """A sentence on how the held-out scores were computed."""
        kind = "rolling-origin" if self.folds.rolling else "seeded"
        log = ", and MSE is on the log of the output" if self.log_mse else ""
        return f"Held-out scores pool {self.folds.fold.max()} {kind} folds{log}."

    @property
    def caveats(self) -> list[str]:
        """Sentences that qualify `tests`."""
        lowest_bic_mask = self.masks["mask"][find_best_row(self.masks, "bic")]
        is_in_mask = pl.col("variable").is_in([name.rpartition("@")[0] for name in lowest_bic_mask])
        unconfirmed = self.tests.filter(is_in_mask, confirmed=False)["variable"].to_list()
        sentences = []
        if unconfirmed and self.bic_row is not None:
            sentences.append(f"BIC alone takes {format_list(unconfirmed)}, which no test confirms.")
        if approximate := self.tests.filter("after_selection")["variable"].to_list():
            sentences.append(
                f"For {format_list(approximate)}, p is approximate: the given inputs were selected "
                f"together with the variable."
            )
        untested = self.tests.drop_nulls("reason").group_by("reason", maintain_order=True)
        for reason, names in untested.agg("variable").iter_rows():
            sentences.append(f"There is no p for {format_list(names)}: {reason}.")
        return [*sentences, "These test association, not cause."]
