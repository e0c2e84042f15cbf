"""The validated roles of a frame's columns: keys, output, candidates and their schemes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fir.arrays import FloatArray
from fir.core.classes import Coding, KMeans, Quantiles, Scheme
from fir.errors import FirError
from fir.io.frames import validate_literal_names, validate_names
from fir.io.periods import find_time_column, find_time_columns
from fir.panel.default_inputs import select_default_inputs
from fir.panel.lags import build_panel
from fir.panel.variable_coding import Variable, make_variable

MAX_CANDIDATES = 5_000
FOLD_SAMPLE_ROWS = 50_000  # estimates a quantile to within 0.5% of the rows

Lags = int | Iterable[int] | Mapping[str, int | Iterable[int]]
Classes = int | Scheme | Mapping[str, int | Scheme]
Numbers = Mapping[str, FloatArray]


@dataclass(frozen=True)
class Candidate:
    """A variable at a lag, named like `price@2`."""

    variable: str
    lag: int

    @property
    def name(self) -> str:
        return f"{self.variable}@{self.lag}"


@dataclass(frozen=True)
class Layout:
    """The roles of a frame's columns. `output` has several variables only under k-means."""

    entity: tuple[str, ...]
    time: str | None
    output: tuple[Variable, ...]
    inputs: dict[str, Variable]
    candidates: tuple[Candidate, ...]

    @property
    def keys(self) -> list[str]:
        return [*self.entity, self.time] if self.time else list(self.entity)

    @property
    def lagged(self) -> bool:
        return any(candidate.lag for candidate in self.candidates)

    @property
    def serial(self) -> bool:
        """Whether the rows are ordered in time."""
        return self.time is not None or self.lagged

    @property
    def output_names(self) -> list[str]:
        return [variable.name for variable in self.output]

    def get_lag_columns(self, variable: str) -> list[int]:
        """The indices in `candidates` of all lags of `variable`."""
        return [index for index, c in enumerate(self.candidates) if c.variable == variable]

    def select_candidates(self, columns: Iterable[int]) -> Layout:
        candidates = tuple(self.candidates[column] for column in columns)
        inputs = {c.variable: self.inputs[c.variable] for c in candidates}
        return replace(self, inputs=inputs, candidates=candidates)

    def fit_codings(
        self, numbers: Numbers, target: NDArray, rows: NDArray[np.intp] | None = None
    ) -> tuple[dict[str, Coding], Coding]:
        """Fit one coding per input variable, pooling its lags, and one for the output.

        The coding of the lagged output is fitted to `target`. If `rows` gives the training rows
        of a fold, quantiles are estimated from a sample of them.
        """
        sample = rows
        if rows is not None and len(rows) > FOLD_SAMPLE_ROWS:
            rng = np.random.default_rng(0)
            sample = rows[np.sort(rng.integers(len(rows), size=FOLD_SAMPLE_ROWS))]

        def fit_coding(variable: Variable, columns: list[NDArray]) -> Coding:
            training = sample if isinstance(variable.scheme, Quantiles) else rows
            columns = columns if training is None else [column[training] for column in columns]
            return variable.fit_coding(columns[0] if len(columns) == 1 else np.concatenate(columns))

        output = self.output[0]
        codings, output_coding = {}, fit_coding(output, [target])
        for name, variable in self.inputs.items():
            is_per_period = variable.per_period or output.per_period
            if self.output_names != [name] or is_per_period or variable.is_categorical:
                lags = [numbers[c.name] for c in self.candidates if c.variable == name]
                codings[name] = fit_coding(variable, lags)
            elif variable == output:
                codings[name] = output_coding
            else:
                codings[name] = fit_coding(variable, [target])
        return codings, output_coding

    def encode(self, numbers: Numbers, codings: Mapping[str, Coding]) -> NDArray:
        """The classes (n, d) of every candidate, in the smallest integer dtype that fits."""
        dtype = np.min_scalar_type(max(len(coding.labels) for coding in codings.values()))
        classes = np.empty((len(self.candidates), len(numbers[self.candidates[0].name])), dtype)
        for row, candidate in zip(classes, self.candidates, strict=True):
            row[:] = codings[candidate.variable].encode(numbers[candidate.name], dtype)
        return classes.T


def make_layout(
    frame: pl.DataFrame,
    output: tuple[str, ...],
    inputs: tuple[str, ...] | None,
    entity: tuple[str, ...],
    time: str | None,
    lags: Lags | None,
    classes: Classes,
    output_classes: int | Scheme | None,
) -> tuple[Layout, list[str]]:
    """Validate the arguments of `prepare`. Return the layout, and notes on inferred choices."""
    if frame.is_empty():
        raise FirError("There are no rows.")
    validate_literal_names(frame.columns)
    notes: list[str] = []
    lag_keys = tuple(lags) if isinstance(lags, Mapping) else ()
    if time is None:
        validate_names([*output, *entity], frame.columns)
        time, lags = _infer_time(frame, [*output, *(inputs or lag_keys)], entity, lags, notes)
    keys = (*entity, time) if time else entity
    schemes, default_scheme = (classes, 3) if isinstance(classes, Mapping) else ({}, classes)
    if inputs is None and isinstance(lags, Mapping):
        inputs = lag_keys
    validate_names([*output, *keys, *(inputs or ()), *schemes, *lag_keys], frame.columns)
    if not output or len({*output, *keys}) < len(output) + len(keys):
        raise FirError("The output, the entity and the time must be different columns.")
    is_explicit, time_invariant = inputs is not None, tuple[str, ...]()
    if inputs is None:
        inputs, time_invariant = select_default_inputs(frame, output, entity, time, notes)
    input_lags = _get_input_lags(inputs, lags, time)
    input_lags |= {name: input_lags[name][:1] for name in time_invariant}  # other lags are copies
    candidates = _make_candidates(input_lags, output, is_explicit)
    is_lagged = any(c.lag for c in candidates)
    if is_lagged and time is None:
        _validate_row_order(frame, entity, output)
    if is_lagged and not set(output) & set(inputs):
        notes.append(f"The past of {output[0]} is not a candidate. To add it, name it as an input.")
    if len(output) > 1 and not isinstance(output_classes, KMeans):
        raise FirError("An output of several columns needs output_classes=KMeans(count).")
    output_schemes = schemes if output_classes is None else dict.fromkeys(output, output_classes)
    targets = [make_variable(frame[n], output_schemes.get(n), default_scheme) for n in output]
    variables = {
        name: make_variable(frame[name], schemes.get(name), default_scheme)
        for name in dict.fromkeys(c.variable for c in candidates)
    }
    if time is None and any(v.per_period for v in (*targets, *variables.values())):
        raise FirError("Quantiles within each period need a time column.")
    return Layout(entity, time, tuple(targets), variables, candidates), notes


def _infer_time(
    frame: pl.DataFrame,
    excluded: list[str],
    entity: tuple[str, ...],
    lags: Lags | None,
    notes: list[str],
) -> tuple[str | None, Lags | None]:
    """Return a time column that is not in `excluded`, and `lags` or the default for that column."""
    time = find_time_column(frame, excluded, entity)
    if time is None:
        return None, lags
    if lags is None:
        try:
            panel = build_panel(frame.select(*entity, time), entity, time)
        except FirError as error:  # without requested lags, invalid times need not stop the fit
            notes.append(f"{time} is not used as the time. {error}")
            return None, None
        # Lag 0 is always included. Lags 1 to 3 need times with few gaps.
        has_lags = np.all([panel.find_lagged_rows(lag) >= 0 for lag in (1, 2, 3)], axis=0)
        lags = range(4) if has_lags.mean() > 0.5 and has_lags.sum() >= 20 else 0
    notes.append(f"{time} is taken as the time.")
    return time, lags


def _validate_row_order(frame: pl.DataFrame, entity: Sequence[str], output: Sequence[str]) -> None:
    """Raise unless row order can be used as time."""
    if entity:
        raise FirError("Lags within an entity need a time column. Name one, or use lag 0 alone.")
    for name in find_time_columns(frame, output):
        times = frame[name].drop_nulls()
        # Sorted numbers may repeat, as a year column does in monthly rows.
        if times.n_unique() < 2 or (times.dtype.is_numeric() and times.is_sorted()):
            continue
        if times.is_duplicated().any() and not times.dtype.is_numeric():
            raise FirError(
                f"Several rows have the same {name!r}, so a lag by rows would mix series or look "
                "ahead. Name the column that distinguishes those rows as the entity."
            )
        if times.is_sorted(descending=True):
            raise FirError(
                f"By {name!r} the newest row comes first, so a lag by rows would look ahead. Name "
                "that column as the time."
            )


def _get_input_lags(
    inputs: Sequence[str], lags: Lags | None, time: str | None
) -> dict[str, list[int]]:
    default = (1, 2, 3) if time else (0,)
    if isinstance(lags, Mapping):
        validate_names(lags, inputs, "input")
        return {name: _normalize_lags(lags.get(name, default)) for name in inputs}
    return dict.fromkeys(inputs, _normalize_lags(default if lags is None else lags))


def _normalize_lags(lags: int | Iterable[int]) -> list[int]:
    if isinstance(lags, int | np.integer):
        lags = range(1, lags + 1) if lags > 0 else [lags]
    values = list(islice(lags, MAX_CANDIDATES + 1)) if isinstance(lags, Iterable) else []
    if not values or not all(isinstance(lag, int | np.integer) and lag >= 0 for lag in values):
        raise FirError(f"Lags are non-negative integers, such as 3 or [0, 1, 12], not {lags!r}.")
    return sorted({int(lag) for lag in values})


def _make_candidates(
    input_lags: Mapping[str, list[int]], output: Sequence[str], is_explicit: bool
) -> tuple[Candidate, ...]:
    for name in output:
        if is_explicit and input_lags.get(name) == [0]:
            raise FirError(
                f"{name!r} is the output, so it cannot be an input at lag 0. Give it a lag of 1 "
                f"or more."
            )
    pairs = ((name, lag) for name, lags in input_lags.items() for lag in lags)
    candidates = tuple(Candidate(name, lag) for name, lag in pairs if lag or name not in output)
    if not candidates:
        raise FirError(
            "There are no inputs. Name some, or give a time column or lags to use the output's "
            "own past."
        )
    if len(candidates) > MAX_CANDIDATES:
        raise FirError(f"There are over {MAX_CANDIDATES:,} candidates (inputs x lags). Use fewer.")
    return candidates
