"""The references in a message, as flags and command lines."""

from fir.errors import Command, Option, format_command_line


def format_cli_reference(reference: Option | Command) -> str:
    text = format_command_line(reference)
    return f"`{text}`" if isinstance(reference, Command) else text
