"""Discretization schemes. `scheme.fit(values)` returns a coding, which maps values to classes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fir.arrays import FloatArray
from fir.errors import FirError

MAX_CLASSES = 10_000
_DEFAULT_LABELS = {1: ("all",), 2: ("low", "high"), 3: ("low", "middle", "high")}


@dataclass(frozen=True)
class Intervals:
    """Left-closed intervals between increasing `edges`."""

    edges: FloatArray
    labels: tuple[str, ...]

    def encode(self, values: ArrayLike, dtype: DTypeLike = np.int64) -> NDArray:
        values = np.asarray(values)
        if len(self.edges) > 16:
            return np.searchsorted(self.edges, values, side="right").astype(dtype, copy=False)
        codes = np.zeros(values.shape, np.uint8)
        for edge in self.edges:  # several times faster than a binary search
            codes += (values >= edge).view(np.uint8)
        return codes.astype(dtype, copy=False)


@dataclass(frozen=True)
class Levels:
    """One class per value. Any other value gets the code `len(values)`."""

    values: FloatArray
    labels: tuple[str, ...]

    def encode(self, values: ArrayLike, dtype: DTypeLike = np.int64) -> NDArray:
        indices = np.searchsorted(self.values, np.asarray(values))
        is_level = self.values.take(indices, mode="clip") == values
        return np.where(is_level, indices, len(self.values)).astype(dtype, copy=False)


@dataclass(frozen=True)
class Clusters:
    """Classes of rows (n, m), by the nearest centroid after dividing each column by `scale`."""

    centroids: FloatArray
    scale: FloatArray
    labels: tuple[str, ...]

    def encode(self, values: ArrayLike, dtype: DTypeLike = np.int64) -> NDArray:
        from scipy.cluster.vq import vq

        return vq(np.asarray(values) / self.scale, self.centroids)[0].astype(dtype)


Coding = Intervals | Levels | Clusters


@dataclass(frozen=True)
class _FixedCountScheme:
    count: int = 3
    labels: Sequence[str] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.count, int | np.integer) or not 2 <= self.count <= MAX_CLASSES:
            raise FirError(f"The class count must be 2 to {MAX_CLASSES:,}, not {self.count!r}.")
        _validate_class_labels(self.labels, self.count)


@dataclass(frozen=True)
class Quantiles(_FixedCountScheme):
    """Equal-frequency classes, interpolated linearly. Ties share a class, so there may be fewer.

    Args:
        count: The number of classes.
        labels: One name per class.
        per_period: Rank each value among all the frame's rows of the same time.
    """

    per_period: bool = field(default=False, kw_only=True)

    def fit(self, values: ArrayLike) -> Intervals:
        """Return the classes of `values`."""
        ordered = np.sort(_validate_values(values))
        is_distinct = ordered[1:] != ordered[:-1]
        if np.count_nonzero(is_distinct) < self.count:
            return _build_intervals(ordered[1:][is_distinct], self.labels)
        # Equals np.quantile, but exploits that the values are sorted.
        index, share = np.divmod((len(ordered) - 1) * (np.arange(1, self.count) / self.count), 1)
        low, high = ordered[index.astype(int)], ordered[index.astype(int) + 1]
        edges = np.where(share < 0.5, low + (high - low) * share, high - (high - low) * (1 - share))
        # A tie that spans the minimum and an edge, or two edges, becomes a separate class.
        next_value = ordered.take(np.searchsorted(ordered, edges, side="right"), mode="clip")
        edges = np.where(np.diff(edges, prepend=ordered[0]) > 0, edges, next_value)
        _, distinct = np.unique(np.searchsorted(ordered, edges), return_index=True)
        return _build_intervals(edges[distinct], self.labels)


@dataclass(frozen=True)
class EqualWidth(_FixedCountScheme):
    """Equal-width classes from the minimum to the maximum.

    Args:
        count: The number of classes.
        labels: One name per class.
    """

    def fit(self, values: ArrayLike) -> Intervals:
        """Return the classes of `values`."""
        values = _validate_values(values)
        low, high = values.min(), values.max()
        edges = np.linspace(low, high, self.count + 1)[1:-1]
        return _build_intervals(edges if high > low else [], self.labels)


@dataclass(frozen=True)
class Tails:
    """1+K+1 classes: equal widths between the 5% and 95% quantiles, and the two tails.

    Args:
        inner: K, the number of equal-width classes.
    """

    inner: int = 10

    def __post_init__(self) -> None:
        if not 1 <= self.inner <= MAX_CLASSES - 2:
            raise FirError(f"`inner` must be 1 to {MAX_CLASSES - 2:,}, not {self.inner}.")

    @property
    def count(self) -> int:
        return self.inner + 2

    def fit(self, values: ArrayLike) -> Intervals:
        """Return the classes of `values`."""
        low, high = np.quantile(_validate_values(values), [0.05, 0.95])
        return _build_intervals(np.unique(np.linspace(low, high, self.inner + 1)), None)


@dataclass(frozen=True)
class Edges:
    """Classes between fixed edges. A value on an edge belongs to the upper class.

    Args:
        edges: Strictly increasing boundaries.
        labels: One name per class.
    """

    edges: Sequence[float]
    labels: Sequence[str] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        edges = np.asarray(self.edges, float)
        if edges.ndim != 1 or not edges.size or not (np.diff(edges, prepend=-np.inf) > 0).all():
            raise FirError(f"`edges` must be a list of increasing numbers, not {self.edges!r}.")
        _validate_class_labels(self.labels, self.count)

    @property
    def count(self) -> int:
        return len(self.edges) + 1

    def fit(self, values: ArrayLike) -> Intervals:
        """Return the classes of `values`."""
        return _build_intervals(self.edges, self.labels)


@dataclass(frozen=True)
class KMeans(_FixedCountScheme):
    """Seeded k-means clusters of one column (n,), or of several standardized columns (n, m).

    Args:
        count: The number of clusters.
        labels: One name per cluster.
    """

    def fit(self, values: ArrayLike) -> Intervals | Clusters:
        """Return the classes of `values`."""
        from scipy.cluster.vq import kmeans, kmeans2

        values = _validate_values(values, allow_2d=True)
        points = values.reshape(len(values), -1)
        scale = np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), 1.0)
        points = points / scale
        # The initial centroids come from a sample, since k-means++ is slow on many points.
        sample = np.random.default_rng(0).permutation(points)[: max(2000, 20 * self.count)]
        k = min(self.count, len(np.unique(sample, axis=0)))
        initial, _ = kmeans2(sample, k, iter=1, minit="++", rng=0)
        centroids = np.unique(kmeans(points, initial, thresh=1e-4)[0], axis=0) if k > 1 else initial
        if values.ndim == 1:
            return _build_intervals((centroids[1:, 0] + centroids[:-1, 0]) / 2 * scale, self.labels)
        labels = self.labels or [f"cluster {i + 1}" for i in range(len(centroids))]
        return Clusters(centroids, scale, _resolve_labels(len(centroids), labels))


@dataclass(frozen=True)
class Categorical:
    """One class per distinct value."""

    def fit(self, values: ArrayLike) -> Levels:
        """Return the classes of `values`."""
        distinct = np.unique(_validate_values(values))
        return Levels(distinct, tuple(str(value).removesuffix(".0") for value in distinct))


Scheme = Quantiles | EqualWidth | Tails | Edges | KMeans | Categorical


def _build_intervals(edges: Sequence[float] | NDArray, labels: Sequence[str] | None) -> Intervals:
    return Intervals(np.asarray(edges, float), _resolve_labels(len(edges) + 1, labels))


def _resolve_labels(class_count: int, labels: Sequence[str] | None) -> tuple[str, ...]:
    """`labels` if there is one per class; otherwise low, middle, high, or numbers from 1."""
    if labels is not None and len(labels) == class_count:
        return tuple(labels)
    return _DEFAULT_LABELS.get(class_count) or tuple(str(i + 1) for i in range(class_count))


def _validate_class_labels(labels: Sequence[str] | None, class_count: int) -> None:
    if labels is not None and not len(labels) == len(set(labels)) == class_count:
        raise FirError(f"`labels` must be {class_count} distinct labels, not {list(labels)}.")


def _validate_values(values: ArrayLike, *, allow_2d: bool = False) -> FloatArray:
    array = np.asarray(values, float)
    if array.ndim != 1 and not allow_2d:
        raise FirError(f"`values` has shape {array.shape}. Only KMeans accepts several columns.")
    if not array.size or not np.isfinite(array).all():
        raise FirError("`values` must be non-empty and finite. Drop the missing values first.")
    return array
