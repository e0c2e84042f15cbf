"""The forecaster, on (periods, series) arrays.

1. Each series is seasonally adjusted, and smoothed into a level and a slope.
2. If there are inputs, a local model predicts the next value from them, recursively.
3. The errors of that path at past origins with a similar level and spread give the distribution.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fir.arrays import BoolArray, FloatArray, IntArray
from fir.core.fuzzy import Votes, collect_votes
from fir.errors import FirError
from fir.panel.forecast.local_model import MAX_TRAINING_ROWS, Features, LocalModel, select_model
from fir.panel.forecast.seasons import Season, fit_season
from fir.panel.forecast.smoothing import Smoothed, compute_ewma, shift_periods, smooth_series

Origins = tuple[IntArray, IntArray]  # (periods, series)

NEIGHBOR_COUNT = 100
MIN_PANEL_SERIES = 30  # with fewer, all past errors have equal weight
MAX_LOG_SPREAD = 1.0  # keeps one outlier from widening every later interval of its series
MAX_SCALED_ERROR = 50.0  # in spreads; the first change of a constant series would be infinite
_MAX_MODEL_ORIGINS = 3_000  # past origins from which a local model is run


@dataclass(frozen=True)
class InputSeries:
    values: FloatArray  # includes the forecast horizon
    lags: tuple[int, ...]
    has_future: bool = False  # whether the values in the horizon are supplied


@dataclass(frozen=True)
class History:
    output: FloatArray
    phases: IntArray  # includes the forecast horizon
    season_length: int = 1
    output_lags: tuple[int, ...] = ()
    inputs: list[InputSeries] = field(default_factory=list)
    log: bool = False  # whether `output` is on the log scale


class Forecaster:
    """Fitted on the `training` periods. A forecast uses only the outputs up to its origin."""

    def __init__(self, history: History, training: BoolArray | None = None) -> None:
        self._history = history
        self._training = np.ones(history.output.shape, bool) if training is None else training
        self._season, self._output, self.smoothed = self._decompose_series(history.output)
        self._spread = np.minimum(self.smoothed.spread, MAX_LOG_SPREAD if history.log else np.inf)
        self._imputed = np.where(np.isnan(self._output), self.smoothed.level, self._output)
        self._inputs = []  # seasonally adjusted, with missing past values imputed
        for variable in history.inputs:
            _, values, smoothed = self._decompose_series(variable.values)
            past = values[: len(self._training)]
            np.copyto(past, smoothed.level, where=np.isnan(past))
            self._inputs.append((replace(variable, values=values), smoothed))
        self._lag_sets = _list_lag_sets(history.output_lags, len(history.output))
        self._output_lags = sorted(set().union(*self._lag_sets))
        self._training_row = np.full(history.output.shape, -1)  # of each target in the local model
        self._model = self._fit_model() if history.inputs or history.output_lags else None

    @property
    def has_past_origins(self) -> bool:
        return len(self.past_origins[0]) > 0

    @property
    def has_season(self) -> bool:
        return bool(self._season.shift.any() or (self._season.factor != 1).any())

    @cached_property
    def past_origins(self) -> Origins:
        """A sample of the origins, oldest first, whose next value is observed and in training."""
        has_target = self._training[1:] & ~np.isnan(self._output[1:])
        periods, series = np.nonzero((self.smoothed.observed_count[:-1] > 0) & has_target)
        limit = _MAX_MODEL_ORIGINS if self._model else MAX_TRAINING_ROWS
        sample = np.sort(np.random.default_rng(0).permutation(len(periods))[:limit])
        return periods[sample], series[sample]

    def compute_median_error(self, origins: Origins) -> float:
        """The median absolute error one step ahead, on the seasonally adjusted scale."""
        (path,) = self._predict_path(origins, 1)
        return float(np.median(np.abs(path - self._get_targets(origins, 1))))

    def predict_votes(self, origins: Origins, horizon: int) -> Iterator[Votes]:
        """The predictive distribution of the output at each step after `origins`."""
        if not self.has_past_origins:
            raise FirError("A forecast needs two values of at least one series.")
        past, (periods, series) = self.past_origins, origins
        past_paths, paths = self._predict_path(past, horizon), self._predict_path(origins, horizon)
        factors, shifts = self._season.get_components(self._history.phases)
        for step, (past_path, path) in enumerate(zip(past_paths, paths, strict=True), 1):
            scale = self._spread * np.sqrt(1 + (step - 1) * self.smoothed.gain**2)
            errors = (self._get_targets(past, step) - past_path) / scale[past]
            errors = errors.clip(-MAX_SCALED_ERROR, MAX_SCALED_ERROR)
            if step == 1 or np.isfinite(errors).sum() >= 10:  # otherwise reuse the previous step's
                error_votes = self._predict_errors(errors, origins, step)
            width = scale[origins] * self._season.inflation[series]
            adjusted = path[:, None] + width[:, None] * error_votes.outputs
            targets = periods + step, series, None
            yield Votes(adjusted * factors[targets] + shifts[targets], error_votes.weights)

    def _decompose_series(self, values: FloatArray) -> tuple[Season, FloatArray, Smoothed]:
        """The season, the seasonally adjusted `values`, and their smoothed state."""
        history, n = self._history, len(self._training)
        train_values = np.where(self._training, values[:n], np.nan)
        season = fit_season(
            train_values, history.phases[:n], history.season_length, not history.log
        )
        factor, shift = season.get_components(history.phases[: len(values)])
        adjusted = (values - shift) / factor
        return season, adjusted, smooth_series(adjusted[:n], self._training, not history.log)

    @cached_property
    def _decay(self) -> FloatArray:
        """(series,) the decay of the output's smoother at the end of training."""
        last = np.maximum(self._training.sum(axis=0) - 1, 0)
        return np.nan_to_num(1 - self.smoothed.gain[last, np.arange(len(last))], nan=1)

    @cached_property
    def _moving_averages(self) -> FloatArray:
        """(periods, series, 2, 1 + lagged inputs) EWMAs of the output and the inputs, with the
        decays `_decay` and 0."""
        inputs = [shift_periods(x.values, lag) for x, _ in self._inputs for lag in x.lags]
        columns = np.array([self._output, *(values[: len(self._output)] for values in inputs)])
        complete = np.where(np.isnan(columns).any(axis=0), np.nan, columns)
        means = [[compute_ewma(x, decay) for x in complete] for decay in (self._decay, 0.0)]
        return np.transpose(means, (2, 3, 0, 1))

    def _get_targets(self, origins: Origins, step: int) -> FloatArray:
        """The adjusted output `step` periods after `origins`; NaN outside the training periods."""
        index = np.minimum(origins[0] + step, len(self._output) - 1), origins[1]
        is_training = (origins[0] + step == index[0]) & self._training[index]
        return np.where(is_training, self._output[index], np.nan)

    def _build_columns(self, origins: Origins, path: list[FloatArray]) -> FloatArray:
        """(n, d) the output's lags and then the inputs' lags, for the step after `path`."""
        step = len(path) + 1

        def get_lag(values: FloatArray, lag: int) -> FloatArray:
            periods = origins[0] + step - lag
            lagged = values[periods.clip(0, len(values) - 1), origins[1]]
            return np.where((periods >= 0) & (periods < len(values)), lagged, np.nan)

        columns = [path[-k] if k < step else get_lag(self._imputed, k) for k in self._output_lags]
        for x, smoothed in self._inputs:
            for lag in x.lags:
                forecast = smoothed.level[origins] + (step - lag) * smoothed.slope[origins]
                columns.append(get_lag(x.values, lag) if x.has_future or lag >= step else forecast)
        return np.column_stack(columns)

    def _build_feature_sets(
        self, columns: FloatArray, means: FloatArray, base: FloatArray, spread: FloatArray
    ) -> list[Features]:
        """One set per lag set, and a last one that corrects the smoother's forecast `base`. In it
        the moving averages `means` separate a series' level from the effects of its inputs."""
        lag_count = len(self._output_lags)
        inputs = range(lag_count, columns.shape[1])
        sets = [
            columns[:, [*map(self._output_lags.index, lags), *inputs]] for lags in self._lag_sets
        ]
        # The output's lags are relative to `base`, so that a nonstationary level fits too.
        past = np.c_[sets[0][:, : len(self._lag_sets[0])], means[:, :, 0]] - base[:, None]
        regressors = np.c_[past, columns[:, lag_count:], means[:, 0, 1:], means[:, 1, 1:]]
        return [*map(Features.from_inputs, sets), Features(sets[0], regressors, base, spread)]

    def _fit_model(self) -> tuple[int, LocalModel] | None:
        periods, series = np.nonzero(self._training[1:] & ~np.isnan(self._output[1:]))
        origins = periods, series
        base = (self.smoothed.level + self.smoothed.slope)[origins]
        columns, means = self._build_columns(origins, []), self._moving_averages[origins]
        sets = self._build_feature_sets(columns, means, base, self._spread[origins])
        is_complete = np.isfinite(np.c_[columns, sets[-1].regressors]).all(axis=1)
        rows = np.flatnonzero(is_complete)[-MAX_TRAINING_ROWS:]
        targets = periods[rows] + 1, series[rows]
        self._training_row[targets] = np.arange(len(rows))
        # The smoother already uses the output's lags, so a model of only those must beat it.
        benchmark = None if self._inputs else base[rows]
        return select_model([features[rows] for features in sets], self._output[targets], benchmark)

    def _predict_path(self, origins: Origins, horizon: int) -> Iterator[FloatArray]:
        """The adjusted output at each step. A row with a missing input follows its smoother."""
        level, slope = self.smoothed.level[origins], self.smoothed.slope[origins]
        gain, path = self.smoothed.gain[origins], list[FloatArray]()
        means = self._moving_averages[origins] if self._model else np.empty(0)
        for step in range(1, horizon + 1):
            value = base = level + slope
            if self._model:
                index, model = self._model
                columns, spread = self._build_columns(origins, path), self._spread[origins]
                features = self._build_feature_sets(columns, means, base, spread)[index]
                rows = np.flatnonzero(np.isfinite(features.regressors).all(axis=1))
                periods, last = origins[0] + step, len(self._output) - 1
                excluded = self._training_row[np.minimum(periods, last), origins[1]]
                value, excluded = base.copy(), np.where(periods <= last, excluded, -1)
                if len(rows):
                    value[rows] = model.predict(features[rows], excluded[rows])
                current = np.column_stack([value, columns[:, len(self._output_lags) :]])
                gains = np.c_[1 - self._decay[origins[1]], np.ones(len(gain))][..., None]
                means = means + gains * np.nan_to_num(current[:, None] - means)
            level = base + gain * (value - base)
            path.append(value)
            yield value

    @cached_property
    def _error_features(self) -> FloatArray:
        """(periods, series, 2) the level minus that period's mean level, and the spread."""
        level, series_count = self.smoothed.level, (self.smoothed.observed_count > 0).sum(axis=1)
        relative = level - (np.nansum(level, axis=1) / np.maximum(series_count, 1))[:, None]
        # Rounded, so that floating-point differences between machines do not reorder neighbors.
        mantissa, exponent = np.frexp(np.stack([relative, self._spread], axis=-1))
        return np.ldexp(mantissa.round(8), exponent)

    def _predict_errors(self, errors: FloatArray, origins: Origins, step: int) -> Votes:
        """The distribution of scaled errors at `origins`, from the `errors` at `past_origins`."""
        is_finite = np.isfinite(errors)
        errors = errors[is_finite]
        periods, series = (indices[is_finite] for indices in self.past_origins)
        if len(np.unique(series)) >= MIN_PANEL_SERIES:
            # A series' errors overlap for `step` periods, so later steps need more neighbors.
            x, k = self._error_features, int(NEIGHBOR_COUNT * np.sqrt(step))
            return collect_votes(x[periods, series], errors, x[origins], class_count=2, k=k)
        # Too few series to estimate a bias: errors are symmetrized, and inflated if they are few.
        sizes = np.abs(errors) * (1 + step / max(len(errors), 1))
        probabilities = np.linspace(0, 1, 2 * NEIGHBOR_COUNT + 3)[1:-1]
        outputs = np.quantile(np.concatenate([-sizes, [0], sizes]), probabilities)
        shape = len(origins[0]), len(outputs)
        return Votes(np.broadcast_to(outputs, shape), np.broadcast_to(1 / len(outputs), shape))


def fit_forecaster(history: History, training: BoolArray | None = None) -> Forecaster:
    """Omits the season if that halves the error, since near-periodic dynamics can mimic one."""
    seasonal = Forecaster(history, training)
    if not (history.output_lags and seasonal.has_season and seasonal.has_past_origins):
        return seasonal
    nonseasonal = Forecaster(replace(history, phases=0 * history.phases, season_length=1), training)
    errors = [f.compute_median_error(nonseasonal.past_origins) for f in (nonseasonal, seasonal)]
    return nonseasonal if errors[0] < errors[1] / 2 else seasonal


def _list_lag_sets(selected: tuple[int, ...], period_count: int) -> list[tuple[int, ...]]:
    """The output's `selected` lags, and the sets 1..n for n up to 3: a search on classes is too
    coarse to identify the lags of a deterministic system."""
    max_lag = min(max([*selected, 2 if period_count > 30 else 1]), 3) if selected else 0
    return list(dict.fromkeys([selected, *(tuple(range(1, n + 1)) for n in range(1, max_lag + 1))]))
