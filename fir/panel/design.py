"""The complete lagged rows of a frame and their classes, on which every mask is scored."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from fir.arrays import FloatArray, IntArray
from fir.core.classes import MAX_CLASSES, Categorical, Coding, Intervals, Levels, Scheme
from fir.errors import FirError
from fir.io.frames import to_frame, to_names, validate_names
from fir.panel.lags import Panel, build_panel, encode_groups
from fir.panel.layout import Classes, Lags, Layout, Numbers, make_layout
from fir.panel.text_format import format_frame

MIN_ROWS = 10
MAX_VALUES = 200_000_000  # rows x candidates
_GAP_CAUSE = "a lag reaches before the start or into a gap"

Names = str | Iterable[str]


@dataclass(frozen=True, repr=False)
class Design:
    """The rows on which the output and every candidate are observed, by entity and time."""

    layout: Layout
    panel: Panel
    complete_rows: IntArray  # indices into `panel`
    numbers: Numbers  # the input of each candidate's coding
    target: FloatArray  # the input of the output's coding
    codings: dict[str, Coding]
    output_coding: Coding
    inputs: NDArray  # classes (n, d)
    output: NDArray  # classes (n,)
    dropped: pl.DataFrame  # cause, rows
    notes: tuple[str, ...]

    @property
    def candidates(self) -> list[str]:
        return [candidate.name for candidate in self.layout.candidates]

    @property
    def row_count(self) -> int:
        return len(self.complete_rows)

    @property
    def row_entities(self) -> IntArray:
        return self.panel.entities[self.complete_rows]

    @property
    def row_periods(self) -> IntArray:
        return self.panel.periods[self.complete_rows]

    @cached_property
    def entity_count(self) -> int:
        return int(np.count_nonzero(np.diff(self.row_entities))) + 1

    @property
    def output_name(self) -> str:
        return ", ".join(self.layout.output_names)

    @cached_property
    def values(self) -> FloatArray | None:
        """The output in its original units; None for text or several columns."""
        first, *others = self.layout.output
        has_mean = not others and first.levels is None
        return first.get_values(self.panel)[self.complete_rows] if has_mean else None

    @cached_property
    def frame(self) -> pl.DataFrame:
        """The complete rows with all their columns, and each candidate's raw value."""
        source, candidates = self.panel.frame, self.layout.candidates
        rows = {lag: self.find_lagged_rows(lag) for lag in {c.lag for c in candidates}}
        lagged = (source[c.variable].gather(rows[c.lag]).alias(c.name) for c in candidates)
        return source[self.complete_rows].with_columns(lagged)

    @cached_property
    def legend(self) -> pl.DataFrame:
        """A row per class: role, variable, label, and the edges `low` <= value < `high`."""
        entries = [("output", self.output_name, self.layout.output[0], self.output_coding)]
        entries += [("input", n, v, self.codings[n]) for n, v in self.layout.inputs.items()]
        rows = []
        for role, name, variable, coding in entries:
            edges = [None] * (len(coding.labels) + 1)
            if isinstance(coding, Intervals) and not variable.per_period:
                edges[1:-1] = coding.edges.tolist()
            for label, low, high in zip(coding.labels, edges, edges[1:], strict=False):
                rows.append((role, name, label, low, high, variable.per_period))
        schema = {"role": str, "variable": str, "label": str, "low": float, "high": float}
        return pl.DataFrame(rows, schema | {"per_period": bool}, orient="row")

    def find_lagged_rows(self, lag: int) -> IntArray:
        """Return the panel row `lag` steps before each complete row, or -1 if there is none."""
        return self.panel.find_lagged_rows(lag)[self.complete_rows]

    def get_columns(self, names: Names) -> list[int]:
        """Return the indices in `inputs` of `names`. A variable's name means all its lags."""
        candidates, columns = self.candidates, []
        for name in to_names(names):
            # A candidate takes precedence over a variable of the same name.
            if name in candidates or name not in self.layout.inputs:
                validate_names([name], candidates, "candidate")
                columns.append(candidates.index(name))
            else:
                columns += self.layout.get_lag_columns(name)
        return list(dict.fromkeys(columns))

    def get_names(self, columns: Iterable[int]) -> tuple[str, ...]:
        """Return the names of the candidates at the indices `columns`."""
        return tuple(self.layout.candidates[column].name for column in columns)

    def get_labels(self, column: int) -> tuple[str, ...]:
        """Return the class labels of the candidate at the index `column`."""
        return self.codings[self.layout.candidates[column].variable].labels

    def encode_groups(self, columns: Names) -> IntArray:
        """Return a group code for each complete row, by its values in the frame's `columns`."""
        names = to_names(columns)
        validate_names(names, self.panel.frame.columns)
        return encode_groups(self.panel.frame.select(names)[self.complete_rows], names)

    def __repr__(self) -> str:
        rows = f"{self.row_count:,} complete rows"
        if self.layout.entity:
            rows += f" of {self.entity_count:,} entities"
        step = f"; one lag is {self.panel.step}" if self.layout.lagged else ""
        candidates = f"{len(self.candidates)} candidate{'s' * (len(self.candidates) > 1)}"
        lines = [f"{self.output_name}: {rows}, {candidates}{step}"]
        if self.dropped.height:
            lines += ["Rows dropped:", format_frame(self.dropped)]
        return "\n".join([*lines, *self.notes])


def prepare(
    data: Any,
    output: str | Sequence[str] | ArrayLike,
    inputs: Names | None = None,
    *,
    entity: Names | None = None,
    time: str | None = None,
    lags: Lags | None = None,
    classes: Classes = 3,
    output_classes: int | Scheme | None = None,
) -> Design:
    """Lag and classify `data`, and drop the rows that lack the output or a candidate.

    Args:
        data: A Polars or pandas frame, a dict of columns, or an (n, d) array.
        output: The column to explain, several under `KMeans`, or an array of its values.
        inputs: Candidate columns. By default all but the keys, including the lagged output.
        entity: The column or columns that identify a series.
        time: A column of integers, quarters, months or dates. By default it is inferred; if
            there is none, lags count rows.
        lags: `3` for lags 1 to 3, a list, or either by column. By default 3 with an explicit
            `time`, 0 to 3 with an inferred one, else 0.
        classes: A number of quantile classes or a scheme, for all numeric columns or by column.
        output_classes: The output's classes, if they differ from those of its lags.

    Returns:
        The complete rows and their classes.
    """
    frame, names = _attach_output(to_frame(data), output)
    input_names = None if inputs is None else to_names(inputs)
    layout, notes = make_layout(
        frame, names, input_names, to_names(entity), time, lags, classes, output_classes
    )
    if frame.height * len(layout.candidates) > MAX_VALUES:
        raise FirError(
            f"{frame.height:,} rows of {len(layout.candidates):,} candidates (inputs x lags) "
            f"exceed the memory limit of {MAX_VALUES:,} values. Use at most "
            f"{MAX_VALUES // frame.height:,} candidates, or fewer rows."
        )
    panel = build_panel(frame, layout.entity, layout.time)
    notes += panel.times.notes if panel.times else ()
    target = np.column_stack([variable.compute_numbers(panel) for variable in layout.output])
    numbers = compute_lagged_numbers(layout, panel)
    rows, dropped = _find_complete_rows(layout, panel, numbers, target, frame.height)
    numbers = {name: column[rows] for name, column in numbers.items()}
    target = target[rows] if len(names) > 1 else target[rows, 0]
    codings, output_coding = layout.fit_codings(numbers, target)
    x, y = layout.encode(numbers, codings), output_coding.encode(target)
    _validate_output(", ".join(names), y, output_coding)
    notes += _describe_missing_classes(layout, codings, output_coding)
    return Design(
        layout, panel, rows, numbers, target, codings, output_coding, x, y, dropped, tuple(notes)
    )


def compute_lagged_numbers(layout: Layout, panel: Panel) -> dict[str, FloatArray]:
    """Each candidate's numbers on all rows of `panel`, NaN where they are missing."""
    rows = {lag: panel.find_lagged_rows(lag) for lag in {c.lag for c in layout.candidates}}
    # The index -1 of a missing row selects the NaN that is appended here.
    padded = {n: np.append(v.compute_numbers(panel), np.nan) for n, v in layout.inputs.items()}
    return {c.name: padded[c.variable][rows[c.lag]] for c in layout.candidates}


def _attach_output(frame: pl.DataFrame, output: Any) -> tuple[pl.DataFrame, tuple[str, ...]]:
    """Return `frame`, with `output` appended if it is an array, and the output's column names."""
    if isinstance(output, int | str):  # pandas labels unnamed columns with integers
        return frame, (str(output),)
    # A list of strings holds column names, unless it has one value per row.
    is_text = isinstance(output, list | tuple) and all(isinstance(item, str) for item in output)
    if is_text and (len(output) != frame.height or set(output) <= set(frame.columns)):
        return frame, to_names(output)
    values = to_frame(np.asanyarray(output))
    if values.height != frame.height:
        raise FirError(f"The output has {values.height:,} rows, but the inputs {frame.height:,}.")
    names = ["y"] if values.width == 1 else [f"y{i + 1}" for i in range(values.width)]
    if set(names) & set(frame.columns):
        raise FirError(f"The data already has a column {names[0]!r}. Give the output by its name.")
    return frame.hstack(values.rename(dict(zip(values.columns, names, strict=True)))), tuple(names)


def _find_complete_rows(
    layout: Layout, panel: Panel, numbers: Numbers, target: NDArray, total_rows: int
) -> tuple[IntArray, pl.DataFrame]:
    """Return the complete rows, and the counts of the others by the first cause that applies."""
    output = ", ".join(layout.output_names)
    lacks_output = np.isnan(target).any(axis=1)
    if lacks_output.all():
        raise FirError(f"The output {output!r} is missing in every row.")
    failures = {f"the output {output} is missing": lacks_output}
    lacks_lag = [panel.find_lagged_rows(lag) < 0 for lag in {c.lag for c in layout.candidates}]
    failures[_GAP_CAUSE] = np.logical_or.reduce(lacks_lag)
    for name in layout.inputs:
        is_missing = [np.isnan(numbers[c.name]) for c in layout.candidates if c.variable == name]
        failures[f"the input {name} is missing"] = np.logical_or.reduce(is_missing)
    is_complete = np.ones(len(target), bool)
    off_calendar_count = panel.times.excluded_count if panel.times else 0
    counts = {
        f"{' or '.join(layout.keys)} is missing": total_rows - len(target) - off_calendar_count,
        f"{layout.time} is off the calendar": off_calendar_count,
    }
    for cause, fails in failures.items():
        counts[cause] = int((is_complete & fails).sum())
        is_complete &= ~fails
    causes = [(cause, row_count) for cause, row_count in counts.items() if row_count]
    if is_complete.sum() < MIN_ROWS:
        details = "".join(f" {n:,} are dropped because {cause}." for cause, n in causes)
        if layout.time and counts[_GAP_CAUSE] > total_rows / 2:
            details += (
                f" One lag is {panel.step}: if the times are uneven, number them 1, 2, 3, ..."
            )
        raise FirError(
            f"Only {is_complete.sum()} of {total_rows:,} rows are complete, and {MIN_ROWS} are "
            f"needed.{details} Use fewer lags or inputs, or more rows."
        )
    dropped = pl.DataFrame(causes, {"cause": str, "rows": int}, orient="row")
    return np.flatnonzero(is_complete), dropped


def _validate_output(name: str, classes: NDArray, coding: Coding) -> None:
    if classes.min() == classes.max():
        raise FirError(f"The output {name!r} has one class on all {len(classes):,} complete rows.")
    if isinstance(coding, Levels) and len(coding.labels) > min(len(classes) / 2, MAX_CLASSES):
        raise FirError(
            f"The output {name!r} is read as {len(coding.labels):,} categories, such as "
            f"{coding.labels[0]!r}, in {len(classes):,} rows. Give numbers, or fewer categories."
        )


def _describe_missing_classes(
    layout: Layout, codings: dict[str, Coding], output_coding: Coding
) -> list[str]:
    """A note for each variable that has one class, or fewer than its scheme requests."""
    pairs = [(variable, codings[name]) for name, variable in layout.inputs.items()]
    notes = []
    for variable, coding in [(layout.output[0], output_coding), *pairs]:
        name, scheme, actual = variable.name, variable.scheme, len(coding.labels)
        if actual == 1:
            notes.append(f"{name} is constant on the complete rows, so it explains nothing.")
        elif not isinstance(scheme, Categorical) and actual < scheme.count:
            notes.append(
                f"{name} has {actual} classes, not {scheme.count}: equal values stay together."
            )
    return list(dict.fromkeys(notes))
