"""Tables for the terminal. Cells are never parsed as Rich markup."""

from collections.abc import Iterable, Sequence

import rich.table
from rich import box
from rich.text import Text

from fir.report.table_definition import Table


def render_table(table: Table, gap: int = 1) -> rich.table.Table:
    """Each heading has the column's group, if any, above its label."""
    headings = [f"{column.group}\n{column.label}".strip() for column in table.columns]
    text_indices = [index for index, column in enumerate(table.columns) if column.format == "text"]
    return render_grid(headings, table.format_rows(), text_indices, gap)


def render_grid(
    headings: Sequence[str], rows: Iterable[Sequence[str]], left: Sequence[int] = (0,), gap: int = 1
) -> rich.table.Table:
    """`left` has the indices of the left-aligned columns; the others are right-aligned."""
    grid = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, gap))
    for i, heading in enumerate(headings):
        grid.add_column(Text(heading), justify="left" if i in left else "right", overflow="fold")
    for row in rows:
        grid.add_row(*map(Text, row))
    return grid
