"""Detect and remove the trend, seasons and autocorrelation of one series.

`values` (n,) are finite and in time order. `times` (n,) are increasing integers, with any gaps.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import fdtrc

from fir.arrays import FloatArray, IntArray

SAMPLE_ROWS = 20_000  # a pattern that is undetectable in this many rows is negligible
MAX_DEGREE = 5
MAX_BREAKS = 3
MAX_ORDER = 12
SEASONS = (*range(2, 61), 96, 168)  # includes quarter hours per day and hours per week


@dataclass(frozen=True)
class Pattern:
    """A deterministic function of time: a polynomial, level shifts, seasons and other cycles."""

    degree: int = 0
    seasons: tuple[int, ...] = ()
    cycles: tuple[float, ...] = ()
    breaks: tuple[int, ...] = ()  # the first time at each new level

    def __or__(self, other: Pattern) -> Pattern:
        seasons = tuple(sorted({*self.seasons, *other.seasons}))
        cycles, breaks = self.cycles + other.cycles, self.breaks + other.breaks
        return Pattern(max(self.degree, other.degree), seasons, cycles, breaks)

    @property
    def descriptions(self) -> list[str]:
        return [
            *["a trend"] * (self.degree > 0),
            *["shifts in level"] * bool(self.breaks),
            *(f"a season of {season} steps" for season in self.seasons),
            *(f"a cycle of {cycle:.3g} steps" for cycle in self.cycles),
        ]

    def remove(self, values: FloatArray, times: IntArray) -> FloatArray:
        """The residuals of `values` (n,) or (k, n). Amplitudes may change linearly with time."""
        scaled = _scale_times(times)
        terms = [legvander(scaled, self.degree).T, times >= np.reshape(self.breaks, (-1, 1))]
        for cycle in self.cycles:
            waves = np.array([np.sin(2 * np.pi * times / cycle), np.cos(2 * np.pi * times / cycle)])
            terms += [waves, waves * scaled]
        stacked = np.vstack([*terms, values])
        for season in self.seasons:
            phase = times % season
            stacked = np.array([demean(row, phase) for row in stacked])
            if np.ptp(times) >= 8 * season:
                drift = demean(scaled, phase)
                weight = np.maximum(np.bincount(phase, drift * drift), 1e-12)
                for row in stacked:
                    row -= drift * (np.bincount(phase, row * drift) / weight)[phase]
        term_count = sum(map(len, terms))
        return residualize(stacked[term_count:], stacked[:term_count]).reshape(np.shape(values))


def residualize(targets: FloatArray, terms: FloatArray) -> FloatArray:
    """The least-squares residuals of `targets` (n,) or (m, n) on `terms` (k, n)."""
    return targets - (targets @ terms.T @ np.linalg.pinv(terms @ terms.T, 1e-12)) @ terms


def demean(values: FloatArray, groups: IntArray) -> FloatArray:
    return values - (np.bincount(groups, values) / np.maximum(np.bincount(groups), 1))[groups]


def has_unequal_means(values: FloatArray, groups: IntArray, alpha: float = 0.001) -> bool:
    """Whether the F test rejects, at level `alpha`, that all `groups` have the same mean."""
    counts, centered = np.bincount(groups), values - values.mean()
    total, group_count = centered @ centered, np.count_nonzero(counts)
    between = np.square(np.bincount(groups, centered)) @ (1 / np.maximum(counts, 1))
    if not 1 < group_count < len(values) or total == 0:
        return False
    between_dof, within_dof = group_count - 1, len(values) - group_count
    statistic = between / between_dof / max(total - between, 1e-15 * total) * within_dof
    return bool(fdtrc(between_dof, within_dof, statistic) < alpha)


def find_pattern(values: FloatArray, times: IntArray, calendar_season: int = 1) -> Pattern:
    """The trend, seasons and cycles of `values`. `calendar_season` is a likely season length."""
    if len(values) < 8:
        return Pattern()
    recent, recent_times = values[-SAMPLE_ROWS:], times[-SAMPLE_ROWS:]
    trend, periodic = _find_trend(values, times), Pattern()
    for _ in range(6):
        residuals = (trend | periodic | Pattern(3)).remove(recent, recent_times)
        if residuals.std() <= 1e-9 * recent.std():
            return trend | periodic | Pattern(0 if periodic.descriptions else 3)
        can_add_season = len(periodic.seasons) < 2
        season = find_season(residuals, recent_times, calendar_season) if can_add_season else 1
        cycle = _find_cycle(residuals, recent_times)
        if cycle and len(values) > SAMPLE_ROWS:  # a precise length needs the full series
            cycle = _find_cycle((trend | periodic).remove(values, times), times) or cycle
        if season > 1 and not (cycle and _has_drift(cycle, season, int(np.ptp(recent_times)))):
            periodic |= Pattern(seasons=(season,))
        elif cycle := cycle or _find_slow_cycle(values, times, trend, periodic):
            periodic |= Pattern(cycles=(cycle,))
        else:
            break
        trend = _find_trend(periodic.remove(values, times), times)
    return trend | periodic


def _find_slow_cycle(
    values: FloatArray, times: IntArray, trend: Pattern, periodic: Pattern
) -> float | None:
    """A cycle that a nonlinear `trend` partly absorbed, if it fits better than `trend`."""
    if trend.degree < 3 and not trend.breaks:
        return None
    linear = periodic | Pattern(1)
    cycle = _find_cycle(linear.remove(values, times), times)
    if cycle is None:
        return None
    residuals = (linear | Pattern(cycles=(cycle,))).remove(values, times)
    return cycle if residuals.std() < (trend | periodic).remove(values, times).std() else None


def find_season(values: FloatArray, times: IntArray, calendar_season: int = 1) -> int:
    """The length of the strongest season that repeats three times; 1 if there is none."""
    if len(values) < 4:
        return 1
    whitened, times = _prewhiten(values[-SAMPLE_ROWS:]), times[-SAMPLE_ROWS:][1:]
    total, row_count = whitened @ whitened, min(len(values), SAMPLE_ROWS)
    best_gain, best_season = 0.0, 1
    for season in sorted({*SEASONS, calendar_season}):
        if 1 < season <= row_count / (2 if season == calendar_season else 3) and total > 0:
            phase = times % season
            sums, counts = np.bincount(phase, whitened), np.maximum(np.bincount(phase), 1)
            unexplained = max(float(1 - np.square(sums) @ (1 / counts) / total), 1e-12)
            # Under the null, the log-likelihood ratio is about `season`.
            penalty = 0 if season == calendar_season else 12
            gain = -(row_count - season / 2) * np.log(unexplained) - 2 * season - penalty
            if gain > best_gain:
                best_gain, best_season = gain, season
    return best_season


def _has_drift(cycle: float, season: int, span: int) -> bool:
    """Whether `cycle` drifts from the nearest harmonic of `season` by 0.1 cycles over `span`."""
    return abs(1 / cycle - round(season / cycle) / season) * span > 0.1


def _find_cycle(values: FloatArray, times: IntArray) -> float | None:
    """The length of the cycle whose periodogram peak far exceeds the local median, if any."""
    span = int(times[-1] - times[0]) + 1
    if not 24 <= len(values) <= span <= 4 * len(values):
        return None
    filled, oversampling = np.zeros(span), 8
    filled[times[1:] - times[0]] = _prewhiten(values)
    power = np.abs(np.fft.rfft(filled)) ** 2
    bands = np.array_split(power, min(max(len(power) // 50, 1), 32))
    ratio = np.concatenate([band * np.log(2) / max(np.median(band), 1e-300) for band in bands])
    peak = 2 + int(ratio[2:].argmax())
    if ratio[peak] < 1.3 * np.log(len(power)) + 7:
        return None
    # Refine the frequency by parabolic interpolation in a zero-padded spectrum.
    spectrum = np.fft.rfft(filled, oversampling * span)
    window = np.abs(spectrum[oversampling * (peak - 1) : oversampling * (peak + 1)])
    index = int(np.clip(window.argmax(), 1, len(window) - 2))
    before, center, after = window[index - 1 : index + 2]
    offset = np.clip((before - after) / (2 * (before - 2 * center + after) or 1), -1, 1)
    return float(span / (peak - 1 + (index + offset) / oversampling))


def _find_trend(values: FloatArray, times: IntArray) -> Pattern:
    """The degree and breaks of lowest BIC. The lagged value is a regressor, for random walks."""
    rows = np.arange(1, len(values), max(len(values) // SAMPLE_ROWS, 1))
    target, times, row_count = values[rows], times[rows], len(rows)
    polynomials = legvander(_scale_times(times), MAX_DEGREE if row_count >= 100 else 3)
    penalty, breaks = np.log(max(row_count, 400)), list[int]()
    while True:
        steps = times[:, None] >= np.array(breaks, np.int64)
        basis = np.linalg.qr(np.column_stack([values[rows - 1], steps, polynomials]))[0]
        # From here on, each column is one polynomial degree.
        degrees = slice(1 + len(breaks), None)
        residuals = target[:, None] - np.cumsum(basis * (target @ basis), axis=1)[:, degrees]
        errors = np.maximum(np.square(residuals).sum(axis=0), 1e-18 * row_count)
        scores = row_count * np.log(errors) + penalty * np.arange(len(errors))
        trend = Pattern(int(scores.argmin()), breaks=tuple(breaks))
        if len(breaks) == MAX_BREAKS or row_count < 30:
            return trend
        # The squared norm of a step at each row, inside the span of `basis` and orthogonal to it.
        spanned = np.cumsum(np.square(np.cumsum(basis, axis=0)), axis=1)[:, degrees]
        orthogonal = np.maximum(np.arange(1.0, row_count + 1)[:, None] - spanned, 1)
        gains = (np.square(np.cumsum(residuals, axis=0)) / orthogonal)[4:-5]
        break_errors = np.maximum(errors - gains.max(axis=0), 1e-18 * row_count)
        break_scores = row_count * np.log(break_errors) + penalty * (np.arange(len(errors)) + 4)
        if break_scores.min() >= scores.min():
            return trend
        breaks.append(int(times[5 + gains[:, break_scores.argmin()].argmax()]))


def _prewhiten(values: FloatArray) -> FloatArray:
    """AR(1) residuals (n - 1,), in which low frequencies do not mask a season."""
    centered = values - values.mean()
    residuals = centered[1:] - max(compute_autocorrelation(centered), 0) * centered[:-1]
    return residuals - residuals.mean()


def _scale_times(times: IntArray) -> FloatArray:
    return (times - times.min()) * (2 / max(int(np.ptp(times)), 1)) - 1


def compute_autocorrelation(centered: FloatArray, lag: int = 1) -> float:
    return float(centered[lag:] @ centered[:-lag] / max(float(centered @ centered), 1e-300))


def fit_autoregression(values: FloatArray) -> tuple[FloatArray, float]:
    """Burg's coefficients at the order of lowest BIC, and the steps per independent value."""
    forward = backward = values[-SAMPLE_ROWS:] - values[-SAMPLE_ROWS:].mean()
    row_count, unexplained, coefficients = len(forward), 1.0, np.empty(0)
    best = 0.0, coefficients, 1.0
    for order in range(1, min(MAX_ORDER, max(row_count // 10, 1)) + 1):
        forward, backward = forward[1:], backward[:-1]
        energy = max(float(forward @ forward + backward @ backward), 1e-300)
        reflection = 2 * (forward @ backward) / energy
        forward, backward = forward - reflection * backward, backward - reflection * forward
        coefficients = np.append(coefficients - reflection * coefficients[::-1], reflection)
        unexplained *= max(1 - float(reflection) ** 2, 1e-12)
        if (score := row_count * np.log(unexplained) + order * np.log(row_count)) < best[0]:
            best = score, coefficients, unexplained
    _, coefficients, unexplained = best
    # Use the spectrum's peak, not its value at 0: a slow oscillation also has a long memory.
    gain = np.abs(np.fft.rfft(np.append(1, -coefficients), 256)) ** 2
    return coefficients, float(unexplained / max(gain.min(), 1e-12))


def compute_innovations(values: FloatArray, coefficients: FloatArray) -> FloatArray:
    """The one-step prediction errors of an autoregression. The first is NaN."""
    padded = np.append(np.full(len(coefficients), values[0]), values)
    innovations = np.convolve(padded, np.append(1, -coefficients), "valid")
    innovations[0] = np.nan
    return innovations
