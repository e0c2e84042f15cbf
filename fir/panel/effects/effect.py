"""What `fir.effect` returns, and how it is shown."""

import html
import math
from dataclasses import asdict, dataclass, field
from functools import cached_property

import polars as pl
from scipy.special import stdtrit

from fir.formats import format_count, format_list, format_number, format_p_value, format_percent
from fir.io.frames import replace_control_characters
from fir.panel.effects.agreement import is_consistent
from fir.panel.effects.dynamic import DynamicFit
from fir.panel.effects.event_study import compare_cohorts
from fir.panel.effects.hidden_trend import measure_drift
from fir.panel.effects.inference import Estimate
from fir.panel.effects.influential import find_influential_rows
from fir.panel.effects.observations import format_keys
from fir.panel.effects.regression import Estimator
from fir.panel.effects.result_types import (
    EffectPath,
    EventStudy,
    HiddenTrend,
    InfluentialRows,
    PathPoint,
    Placebo,
    Subgroups,
)
from fir.panel.effects.specification import Method, Specification
from fir.panel.effects.within import NotEstimable, WithinFit
from fir.panel.text_format import format_frame

POWER = 0.8
_MAX_NAMED_ROWS = 5


@dataclass(frozen=True, repr=False)
class Effect(Estimate):
    """The change in the outcome, the last of `lags` after a lasting rise of one unit.

    `left_out` counts the rows not used, by reason. The cached properties are computed when they
    are first read.
    """

    outcome: str
    treatment: str
    lags: tuple[int, ...]
    method: Method
    estimator: Estimator
    alpha: float
    rows: int
    entities: int
    changed: int
    clusters: int
    left_out: dict[str, int]
    subgroups: Subgroups | None
    placebo: Placebo | None
    event_periods: int
    _fit: WithinFit = field(compare=False)
    _fit_notes: tuple[str, ...]

    @cached_property
    def terms(self) -> dict[str, Estimate]:
        """What each of `lags` adds to the effect, then the coefficient of each control."""
        regression = self._fit.regression
        lags = {
            f"{self.treatment}, lag {lag}": term
            for lag, term in self._fit.compute_lag_terms().items()
        }
        controls = {
            name: regression.compute_influence([index])[0]
            for index, name in enumerate(self._fit.data.controls)
            if regression.equations.independent[index]
        }
        return {name: term.compute_interval(self.alpha) for name, term in (lags | controls).items()}

    @cached_property
    def path(self) -> EffectPath | None:
        """The effect at each lag up to `event_periods` or the last of `lags`; None for two_way."""
        if not isinstance(fit := self._fit, DynamicFit):
            return None
        last_lag = max(self.event_periods, self.lags[-1])
        path = fit.compute_path(lag for lag in fit.list_lags() if lag <= last_lag)
        return EffectPath(
            tuple(
                PathPoint(
                    **vars(influence.compute_interval(self.alpha)),
                    lag=lag,
                    changed=len(fit.find_changed_entities(lag=lag)),
                )
                for lag, influence in path.items()
            )
        )

    @property
    def event_study(self) -> EventStudy | None:
        """None where too few entities are seen before and after they adopt; `notes` says so."""
        result = self._event_study_or_reason
        return None if isinstance(result, str) else result

    @cached_property
    def _event_study_or_reason(self) -> EventStudy | str | None:
        if not self.event_periods:
            return None
        try:
            return compare_cohorts(self._fit, self.event_periods, self.alpha)
        except NotEstimable as error:
            return str(error)

    @cached_property
    def hidden_trend(self) -> HiddenTrend | None:
        """None where no entity is seen to adopt."""
        return measure_drift(self._fit, self.alpha) if self._fit.data.adopter.any() else None

    @cached_property
    def influential(self) -> InfluentialRows | None:
        """None unless a few entities with extreme values decide the estimate."""
        specification = Specification(self.lags, self.estimator, self.method, self.event_periods)
        return find_influential_rows(self._fit.data, specification, self, self.alpha)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What a reader of the estimate should know."""
        notes, event = list(self._fit_notes), self._event_study_or_reason
        if self.influential:
            notes.append(self._describe_influential(self.influential))
        if isinstance(event, str):
            notes.append(event)
        elif event and not is_consistent(
            (check := event.check).estimate, check.low, check.high, check.implied
        ):
            notes.append(
                f"The event study disagrees with the estimate: in period {check.period} it shows "
                f"{self._format_interval(check)}, where the estimate implies "
                f"{format_number(check.implied, self._digits)}."
            )
        return tuple(notes)

    @property
    def used(self) -> pl.DataFrame:
        """The rows behind the estimate, with the columns that were named."""
        return self._fit.data.panel.frame[self._fit.rows]

    @property
    def smallest_detectable(self) -> float:
        """The effect that these data would show four times in five, widened as the placebo asks."""
        if not self.freedom:
            return math.inf
        margin = (self.high - self.estimate) * (self.placebo.widening if self.placebo else 1)
        return margin + float(stdtrit(self.freedom, POWER)) * self.standard_error

    def table(self) -> pl.DataFrame:
        """Tabulate `terms`.

        Returns:
            A row for each lag of the treatment and each control.
        """
        return pl.DataFrame([{"term": name, **asdict(term)} for name, term in self.terms.items()])

    def __repr__(self) -> str:
        blocks = (
            block if isinstance(block, str) else format_frame(block)
            for block in self._build_blocks()
        )
        return replace_control_characters("\n".join(blocks))

    def _repr_html_(self) -> str:
        with pl.Config(tbl_hide_dataframe_shape=True, tbl_rows=-1):
            return "".join(
                f"<p>{html.escape(block)}</p>" if isinstance(block, str) else block._repr_html_()
                for block in self._build_blocks()
            )

    @property
    def _digits(self) -> int:
        """Enough decimals for two figures of the standard error, and three at least."""
        size = self.standard_error if 0 < self.standard_error < math.inf else abs(self.estimate)
        return min(12, max(3, 1 - math.floor(math.log10(size or 1))))

    def _format_interval(self, interval: Estimate) -> str:
        estimate, low, high = (
            format_number(v, self._digits) for v in (interval.estimate, interval.low, interval.high)
        )
        if not interval.freedom:
            return f"{estimate} (no interval)"
        level = f"{100 * (1 - self.alpha):g}%"
        return f"{estimate} ({level} interval {low} to {high}, p {_format_p(interval.p_value)})"

    def _describe_influential(self, influential: InfluentialRows) -> str:
        keys, row_count = self._fit.data.key_names, influential.rows.height
        columns = list(dict.fromkeys([influential.column, self.treatment, self.outcome]))
        rows = [
            f"{format_keys(row, keys)} ({format_keys(row, columns)})"
            for row in influential.rows.head(_MAX_NAMED_ROWS).fill_nan(None).iter_rows(named=True)
        ]
        rows += [f"{row_count - len(rows)} more in .influential.rows"] * (row_count > len(rows))
        return (
            f"{format_count(row_count, 'entity decides', 'entities decide')} the estimate. Check "
            f"{'; '.join(rows)}. Without {'them' if row_count > 1 else 'it'}, the estimate is "
            f"{self._format_interval(influential.without)}."
        )

    def _build_blocks(self) -> list[str | pl.DataFrame]:
        estimand = {
            "robust": "Robust: the effect on the typical entity",
            "least_squares": "Least squares: the mean effect",
            "poisson": "Poisson: the change in the log of the mean",
        }[self.estimator]
        if self.method == "dynamic":
            subject, when = "a lasting rise of one unit in", f"at lag {self.lags[-1]}"
        else:
            lags = (
                f"{'summed over lags' if len(self.lags) > 1 else 'at lag'} {format_list(self.lags)}"
            )
            subject, when = "one unit of", f"{lags}, by two-way regression"
        blocks: list[str | pl.DataFrame] = [
            f"Effect of {subject} {self.treatment} on {self.outcome}, {when}: "
            f"{self._format_interval(self)}",
            f"{estimand}. {format_count(self.rows, 'row')} of "
            f"{format_count(self.entities, 'entity', 'entities')} "
            f"in {format_count(self.clusters, 'cluster')}; the treatment changed in "
            f"{self.changed:,}.",
        ]
        if self.left_out:
            reasons = [f"{row_count:,} ({reason})" for reason, row_count in self.left_out.items()]
            blocks.append(f"Rows left out: {format_list(reasons)}.")
        if self.freedom:
            smallest = format_number(self.smallest_detectable, self._digits)
            blocks.append(f"Smallest effect found {POWER:.0%} of the time: {smallest}.")
        if self.placebo:
            blocks.append(
                f"Placebo: {format_percent(self.placebo.coverage, 1)} of {self.placebo.draws:,} "
                "intervals "
                f"hold zero{', so the interval is too narrow' * self.placebo.too_narrow}."
            )
        if len(self.terms) > 1:
            blocks.append(self.table().drop("freedom"))
        if self.path and len(self.path.points) > 1:
            blocks += ["The effect at each lag:", self.path.table()]
        if event := self.event_study:
            blocks += [
                f"Event study, periods {event.first} to {event.last} after adoption: "
                f"{self._format_interval(event)}.",
                f"Test of no difference before adoption: p {_format_p(event.pretrend_p)}.",
                event.table(),
            ]
        if self.subgroups:
            equal = _format_p(self.subgroups.p_value)
            blocks += [f"By group. Test that all are equal: p {equal}.", self.subgroups.table()]
        formatted = [
            block if isinstance(block, str) else self._round_columns(block) for block in blocks
        ]
        return [*formatted, *self.notes]

    def _round_columns(self, table: pl.DataFrame) -> pl.DataFrame:
        """With a fixed number of decimals in each column."""
        return table.with_columns(
            pl.col(pl.Float64).exclude("p_value").cast(pl.Decimal(38, self._digits), strict=False),
            pl.col("p_value").cast(pl.Decimal(38, 3)),
        )


def _format_p(p: float | None) -> str:
    if p is None:
        return "unknown"
    return format_p_value(p) if p < 0.001 else f"= {format_p_value(p)}"
