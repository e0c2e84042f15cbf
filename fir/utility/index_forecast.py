"""One-year-ahead forecasts of an index: for next year, and for past years as a backtest."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fir.arrays import BoolArray, FloatArray
from fir.core.fuzzy import Votes
from fir.panel.forecast.forecaster import Forecaster, History
from fir.utility.utility_filings import UNIT, select_index

STALE_YEARS = 3  # an index that has been missing for this long gets no forecast
BACKTEST_YEARS = 5


@dataclass(frozen=True)
class Forecasts:
    """A row for each utility and year: `forecast`, `low`, `high` (80%) and `years_known`."""

    frame: pl.DataFrame
    votes: Votes  # in logs

    def compute_exceedance(self, limits: FloatArray) -> FloatArray:
        """Each row's probability of exceeding its limit; NaN where the limit is NaN."""
        below = self.votes.evaluate_cdf(np.log(limits))
        return np.where(np.isnan(limits), np.nan, (1 - below).clip(0, 1))


class IndexHistory:
    """One index's logs as a (year, utility) matrix. `rows` is sorted by utility and state."""

    def __init__(self, rows: pl.DataFrame, outcome: str) -> None:
        observations = rows.select(pl.struct(UNIT).rle_id(), "year", select_index(outcome).log())
        unit, year, logs = (column.to_numpy() for column in observations)
        self._units = rows.select(*UNIT, "still_files")[np.flatnonzero(np.diff(unit, prepend=-1))]
        self._first_year = int(year.min())
        self._logs = np.full((year.max() - year.min() + 1, self._units.height), np.nan)
        self._logs[year - year.min(), unit] = logs
        self._is_observed = ~np.isnan(self._logs)
        self._counts = self._is_observed.cumsum(axis=0)
        # The indices of years with an observation that directly follows another.
        has_lag = self._is_observed[1:] & self._is_observed[:-1]
        self._training_years = 1 + np.flatnonzero(has_lag.any(axis=1))
        earlier_counts = np.pad(self._counts, ((STALE_YEARS, 0), (0, 0)))[:-STALE_YEARS]
        self._is_current = self._counts > earlier_counts

    def forecast_next_year(self) -> Forecasts | None:
        """Forecast the active filers; None if the data have no two consecutive years."""
        origins = np.zeros_like(self._is_observed)
        origins[-1] = self._is_current[-1] & self._units["still_files"].to_numpy()
        return self._forecast(origins, len(origins)) if len(self._training_years) else None

    def forecast_past_years(self) -> Forecasts | None:
        """Forecast the last five years, or the later half of a shorter history.

        The model is trained on the years before the first of them.
        """
        test_count = min(BACKTEST_YEARS, len(self._training_years) // 2)
        if not test_count:
            return None
        first = self._training_years[-test_count]
        origins = np.zeros_like(self._is_observed)
        origins[first - 1 : -1] = self._is_current[first - 1 : -1] & self._is_observed[first:]
        return self._forecast(origins, first)

    def _forecast(self, origins: BoolArray, train_count: int) -> Forecasts | None:
        """Forecast the year after each cell of `origins`, training on the first `train_count`."""
        years, units = np.nonzero(origins)
        if not len(years):
            return None
        history = History(self._logs, np.zeros((len(origins) + 1, origins.shape[1]), int), log=True)
        training = np.indices(origins.shape)[0] < train_count
        (votes,) = Forecaster(history, training).predict_votes((years, units), 1)
        # The median minimizes the absolute error.
        median, low, high = (np.exp(votes.quantile(share)) for share in (0.5, 0.1, 0.9))
        frame = self._units.select(UNIT)[units].with_columns(
            year=(self._first_year + years + 1).astype(np.int32),
            forecast=median,
            low=low,
            high=high,
            years_known=self._counts[years, units],
        )
        return Forecasts(frame, votes)
