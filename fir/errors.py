"""The user-facing error, as data that each interface (CLI, form or Python) renders.

A message is a string, or a template string that interpolates `Option` and `Command` objects:

    FirError(f"{source} has only early releases.", t"To load them, set {Option('early_release')}.")
"""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from string.templatelib import Interpolation, Template, convert

type Message = str | Template
# Returns None for a reference that the interface does not offer.
type ReferenceFormatter = Callable[[Option | Command], str | None]


@dataclass(frozen=True)
class Option:
    """A parameter of the current request, with an optional suggested value."""

    name: str
    value: object = None


class Command:
    """Another request, by its command's name, with its arguments and options."""

    def __init__(self, name: str, *arguments: object, **options: object) -> None:
        self.name, self.arguments = name, arguments
        self.options = [Option(*item) for item in options.items()]


@dataclass(frozen=True)
class Location:
    """The position of invalid input. `file` is a path or a URL."""

    file: str
    sheet: str | None = None
    row: int | None = None
    column: str | None = None


class FirError(ValueError):
    """An error that the user can correct.

    Args:
        message: What is wrong, and where.
        hints: Sentences on how to correct it. An interface omits one whose options it lacks.
        location: The input at fault, for programs to read.
    """

    def __init__(self, message: Message, *hints: Message, location: Location | None = None) -> None:
        super().__init__(message, *hints)
        self.message, self.hints, self.location = message, hints, location
        # What `str` uses. The interface that catches the error replaces it.
        self.format_reference: ReferenceFormatter = format_python_reference

    def __str__(self) -> str:
        return self.render(self.format_reference)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"

    def __reduce__(self) -> tuple[object, ...]:
        """Unpickle without `__init__`, whose parameters differ between subclasses."""
        return type(self).__new__, (type(self), *self.args), vars(self)

    def render(self, format_reference: ReferenceFormatter) -> str:
        """Return the message, and each hint whose references `format_reference` can express."""
        message = render_message(self.message, format_reference)
        hints = (_render(hint, format_reference) for hint in self.hints)
        return " ".join([message, *filter(None, hints)])


def render_message(message: Message, format_reference: ReferenceFormatter) -> str:
    """`message` as text. A reference that `format_reference` lacks is written as in Python."""
    return _render(message, lambda ref: format_reference(ref) or format_python_reference(ref))


def _render(message: Message, format_reference: ReferenceFormatter) -> str:
    """`message` as text; empty if `format_reference` cannot express one of its references."""
    parts: list[str | None] = []
    for part in [message] if isinstance(message, str) else message:
        match part:
            case str():
                parts.append(part)
            case Interpolation(Option() | Command() as reference):
                parts.append(format_reference(reference))
            case Interpolation(Template() as nested):
                parts.append(_render(nested, format_reference))
            case Interpolation(value, _, conversion, format_spec):
                parts.append(format(convert(value, conversion), format_spec))
    return "" if None in parts else "".join(filter(None, parts))


def format_python_reference(reference: Option | Command) -> str:
    """An option as a keyword argument, and a command as its command line."""
    if isinstance(reference, Command):
        return f"`{format_command_line(reference)}`"
    value = "" if reference.value is None else f"={reference.value!r}"
    return f"`{reference.name}{value}`"


def format_command_line(request: Option | Command) -> str:
    """`request` as it is typed in a shell. A list of values repeats the flag."""
    if isinstance(request, Command):
        command = shlex.join(["fir", request.name, *map(str, request.arguments)])
        return " ".join([command, *map(format_command_line, request.options)])
    if isinstance(request.value, list | tuple):
        return " ".join(format_command_line(Option(request.name, item)) for item in request.value)
    flag = f"--{request.name.replace('_', '-')}"
    is_switch = request.value is None or request.value is True
    return flag if is_switch else f"{flag} {shlex.quote(str(request.value))}"
