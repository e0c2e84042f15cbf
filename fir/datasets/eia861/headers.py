"""Find columns by the text of their headers, never by position."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache

from fir.datasets.eia861.layouts import RawColumn

Row = Sequence[str | None]


@lru_cache(maxsize=4096)
def normalize_label(text: str | None) -> str:
    """The lowercase words of `text`, so that `BA_CODE` equals `BA Code`."""
    return " ".join(re.findall(r"[a-z0-9]+", (text or "").lower()))


@cache
def _split_paths(column: RawColumn) -> list[list[str]]:
    return [[normalize_label(part) for part in header.split(">")] for header in column.headers]


def find_label_row(rows: Sequence[Row], columns: Sequence[RawColumn]) -> int | None:
    """The index of the row with the most labels of `columns`, if any row has at least two."""
    labels = {path[-1] for column in columns for path in _split_paths(column)}
    words = (
        {normalize_label(cell) for cell in row if cell and not cell[-1].isdigit()} for row in rows
    )
    match_counts = [len(labels & row) for row in words]
    return match_counts.index(max(match_counts)) if max(match_counts, default=0) >= 2 else None


def locate_columns(
    header: Sequence[Row], columns: Sequence[RawColumn]
) -> dict[RawColumn, list[int]]:
    """The positions that match each of `columns`. The last row of `header` has the labels."""
    *above, labels = ([normalize_label(cell) for cell in row] for row in header)
    names = {group for column in columns for path in _split_paths(column) for group in path[:-1]}
    # Other text above an unlabeled column is that column's title, and does not start a group.
    headings = [
        [cell if label or cell in names else "" for cell, label in zip(row, labels, strict=True)]
        for row in above
        if names.intersection(row)
    ]
    groups = _assign_groups(headings, len(labels))
    positions = defaultdict(list)
    for position, label in enumerate(labels):
        positions[label].append(position)
    matches: dict[RawColumn, set[int]] = {column: set() for column in columns}
    for column in columns:
        for *path, label in _split_paths(column):
            matches[column].update(i for i in positions[label] if groups[i].issuperset(path))
    return {column: sorted(indices) for column, indices in matches.items()}


def _assign_groups(rows: list[list[str]], width: int) -> list[set[str]]:
    """The groups above each position. A group ends where one starts at its level or above."""
    current = [""] * len(rows)
    groups = []
    for position in range(width):
        for level, row in enumerate(rows):
            if row[position] and row[position] != current[level]:
                current[level:] = [row[position]] + [""] * (len(rows) - level - 1)
        groups.append(set(current))
    return groups
