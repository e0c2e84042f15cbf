"""Format frames and values as plain text."""

from io import StringIO

import polars as pl


def format_frame(frame: pl.DataFrame) -> str:
    """An indented, untruncated table, with numbers right-aligned at four significant digits."""
    # Rich is slow to import, and most callers of this module never print.
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, padding=(0, 0, 0, 2))
    for name, dtype in frame.schema.items():
        header = Text(name.replace("_", " "))
        is_numeric = dtype.is_numeric() and not frame.is_empty()
        table.add_column(
            header, justify="right" if is_numeric else "left", min_width=header.cell_len + 2
        )
    for row in frame.iter_rows():
        table.add_row(*(Text(format_cell(value).strip().expandtabs()) for value in row))
    buffer = StringIO()
    Console(file=buffer, width=1_000_000, color_system=None, force_jupyter=False).print(table)
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def format_cell(value: object) -> str:
    """Format one value of a result."""
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:#.4g}"
        case list() | tuple():
            return (", " if any(" " in name for name in value) else " ").join(value) or "-"
    return str(value)
