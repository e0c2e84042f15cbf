"""Terminal output. Markup is disabled, so that user text is printed literally."""

import logging
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.status import Status
from rich.text import Text

from fir.errors import Message, render_message
from fir.warehouse.home import Home
from flows.cli.hints import format_cli_reference
from flows.progress import ACTIVITY_LEVEL, SIMULATED_NOTICE, logger

MAX_TEXT_WIDTH = 100

console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
error_console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def print_simulated_notice(home: Home) -> None:
    if home.demo:
        console.print(SIMULATED_NOTICE, style="bold yellow")


def print_heading(text: str) -> None:
    console.print(f"\n{text}", style="bold")


def print_paragraph(message: Message, bullet: str = "") -> None:
    """Print `message`, wrapped on a terminal and as one line in a pipe or a file."""
    text = bullet + render_message(message, format_cli_reference)
    if console.is_terminal:
        width = min(console.width, MAX_TEXT_WIDTH)
        text = textwrap.fill(text, width, subsequent_indent=" " * len(bullet))
    console.print(text)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], gap: int = 1) -> None:
    """Print a table whose columns are left-aligned."""
    from fir.report.terminal_tables import render_grid

    console.print(render_grid(header, rows, range(len(header)), gap), soft_wrap=False)


class _ProgressHandler(logging.Handler):
    def __init__(self, status: Status) -> None:
        super().__init__()
        self.status = status

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == ACTIVITY_LEVEL:
            self.status.update(Text(record.getMessage()))
        else:
            error_console.print(record.getMessage(), style="dim")


@contextmanager
def show_progress() -> Iterator[None]:
    """Show finished steps as lines, and the current one beside a spinner, on standard error."""
    with error_console.status("Starting") as status:
        handler = _ProgressHandler(status)
        logger.setLevel(ACTIVITY_LEVEL)
        logger.addHandler(handler)
        try:
            yield
        finally:
            logger.removeHandler(handler)
