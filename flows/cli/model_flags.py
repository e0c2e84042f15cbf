"""Typer options for the fields of a pydantic model, so that each setting is declared once.

The model validates the values after they are merged with a settings file.
"""

import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, Any, Literal

import typer
from pydantic import BaseModel, TypeAdapter
from pydantic.fields import FieldInfo

type CommandFunction = Callable[..., None]

_METAVARS = {"array": "A,B", "integer": "N", "number": "N", "string": "X"}


@dataclass(frozen=True)
class _Flag:
    path: tuple[str, ...]  # the field's name, after that of the nested model if it is in one
    field: FieldInfo
    schema: dict[str, Any]


def add_model_flags(
    model: type[BaseModel], panel: str
) -> Callable[[CommandFunction], CommandFunction]:
    """Replace a command's parameter `overrides`, a nested dict, with a flag per model field."""
    flags = {"_".join(flag.path): flag for flag in _list_flags(model)}

    def decorate(command: CommandFunction) -> CommandFunction:
        @wraps(command)
        def wrapper(**arguments: Any) -> None:
            overrides: dict[str, Any] = {}
            for name, flag in flags.items():
                if (value := arguments.pop(name)) is not None:
                    section = overrides.setdefault(flag.path[0], {}) if flag.path[1:] else overrides
                    section[flag.path[-1]] = _parse_value(value, flag.schema)
            command(overrides=overrides, **arguments)

        signature = inspect.signature(command)
        parameters = [item for item in signature.parameters.values() if item.name != "overrides"]
        parameters += [_build_parameter(name, flag, panel) for name, flag in flags.items()]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {item.name: item.annotation for item in parameters}
        return wrapper

    return decorate


def _list_flags(model: type[BaseModel], *parents: str) -> Iterator[_Flag]:
    """A flag per field, except lists of models, which only a settings file can express."""
    for name, field in model.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from _list_flags(field.annotation, *parents, name)
        elif "$defs" not in (schema := TypeAdapter[Any](field.annotation or Any).json_schema()):
            yield _Flag((*parents, name), field, schema)


def _build_parameter(name: str, flag: _Flag, panel: str) -> inspect.Parameter:
    field, item_schema = flag.field, flag.schema.get("items")
    sentences = [field.description or ""]
    if choices := (item_schema or flag.schema).get("enum"):
        sentences.append(f"{'Any' if item_schema else 'One'} of {', '.join(choices)}.")
    if item_schema:
        sentences.append("May be repeated.")
    if field.default not in ("", []) and field.default is not False:
        sentences.append(f"Default: {_format_default(field.default)}.")
    option = typer.Option(  # Typer derives the flag from `name`
        help=" ".join(sentences),
        metavar=_METAVARS.get(flag.schema.get("type", "string")),
        show_default=False,
        case_sensitive=False,
        rich_help_panel=": ".join([panel, *flag.path[:-1]]),
    )
    value_type: Any = bool if field.annotation is bool else list[str] if item_schema else str
    if choices and not item_schema:
        value_type = Literal[tuple(choices)]
    kind, annotation = inspect.Parameter.KEYWORD_ONLY, Annotated[value_type | None, option]
    return inspect.Parameter(name, kind, default=None, annotation=annotation)


def _parse_value(value: Any, schema: dict[str, Any]) -> Any:
    """Split each occurrence of a list's flag into items, unless it is a condition."""
    if "items" not in schema:
        return value
    lists = [[raw] if re.search("[<=>]", raw) else raw.replace(",", " ").split() for raw in value]
    return lists if "items" in schema["items"] else [item for items in lists for item in items]


def _format_default(default: Any) -> str:
    if isinstance(default, list):
        return ", ".join(map(_format_default, default))
    return f"{default:.3g}" if isinstance(default, float) else str(default)
