"""How arguments are read: as they were meant, or refused by name."""

import json
from contextlib import suppress
from datetime import date
from functools import partial
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from substrate.model import clock, limits
from substrate.model.errors import SubstrateError
from substrate.triggers.syntax import check_trigger


class TooLargeError(ValueError):
    pass


def _check_text(most: int, text: str) -> str:
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise ValueError("holds broken Unicode (a lone surrogate); send valid UTF-8") from None
    if size > most:
        raise TooLargeError(f"is {size:,} bytes, over the limit of {most:,}; shorten or split it")
    if not text.strip(" \u200b\ufeff\0").strip():
        raise ValueError("is blank; give it some text")
    return text


def _as_list(separator: str | None, value: object) -> object:
    """Models send a list as JSON text, and a single item bare."""
    if isinstance(value, str):
        try:
            decoded = json.loads(value)
        except (ValueError, RecursionError):
            decoded = None
        value = decoded if isinstance(decoded, list) else value.split(separator) if separator else [value]
    if not isinstance(value, list | tuple | set):
        return value
    if len(value) > limits.LIST_ITEMS:
        raise TooLargeError(f"has {len(value):,} items, over the limit of {limits.LIST_ITEMS:,}; send fewer")
    return [item for item in value if not _absent(item)]


def _absent(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _distinct(items: list[str]) -> list[str]:
    return list(dict.fromkeys(items))


def _checked_triggers(triggers: list[str]) -> list[str]:
    try:
        checked = _distinct([check_trigger(trigger) for trigger in triggers])
    except ValueError as error:
        raise ValueError(f"is not taken: {error}") from None
    # They are one key of an index, which stops at about 8 kB.
    _check_text(limits.TRIGGER_BYTES, ",".join(["when", *checked]))
    return checked


def _checked_globs(globs: list[str]) -> list[str]:
    checked = []
    for glob in globs:
        try:
            if glob.startswith("!"):
                raise ValueError("is no plain glob")
            checked.append(check_trigger(f"edit {glob.removeprefix('edit ')}").removeprefix("edit "))
        except ValueError:
            raise ValueError(f"has {glob!r}, which names no files; give each glob as an item, like '**/*.go'") from None
    return _distinct(checked)


def _as_objects(value: object) -> object:
    """Models send the list or its items as JSON text, and a single one bare."""
    value = _decoded(value)
    if isinstance(value, list | tuple):
        return list(map(_decoded, value))
    return [value]


def _decoded(value: object) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(value) if isinstance(value, str) else value
    raise ValueError("""must hold JSON objects, such as {"when": "run git commit", "needs": "run make test"}""")


def _lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _checked_zone(text: str) -> str:
    clock.read_zone(text)
    return text


def bare_tag(tag: str) -> str:
    """People write a tag with its hash or without, and mean the same one."""
    return tag.lstrip("# ").lower() or tag


Content = Annotated[str, AfterValidator(partial(_check_text, limits.CONTENT_BYTES))]
Query = Annotated[str, AfterValidator(partial(_check_text, limits.QUERY_BYTES))]
Text = Annotated[str, AfterValidator(partial(_check_text, limits.FIELD_BYTES))]
Name = Annotated[str, AfterValidator(partial(_check_text, limits.NAME_BYTES)), AfterValidator(str.strip)]
Id = Annotated[Name, AfterValidator(lambda text: text.strip("[]").lower())]
Time = Annotated[str, BeforeValidator(clock.parse_local)]
"""A request is first read on its caller's side, so a bare date is the caller's day."""
Zone = Annotated[Name, AfterValidator(_checked_zone)]
When = Annotated[Name, BeforeValidator(lambda value: value.isoformat() if isinstance(value, date) else value)]
"""A time or a period, which may be given in words."""
Importance = Annotated[int, Field(ge=1, le=10)]
Confidence = Annotated[float, Field(ge=0, le=1)]
Texts = Annotated[list[Text], BeforeValidator(partial(_as_list, None))]
Ids = Annotated[list[Id], BeforeValidator(partial(_as_list, ",")), AfterValidator(_distinct)]
Tags = Annotated[
    list[Annotated[Name, AfterValidator(bare_tag)]],
    BeforeValidator(partial(_as_list, ",")),
    AfterValidator(_distinct),
]
Names = Annotated[
    list[Name], BeforeValidator(partial(_as_list, None)), AfterValidator(_distinct), Field(max_length=limits.NAMES)
]
_FEW = Field(max_length=limits.TRIGGERS)
Triggers = Annotated[list[Name], BeforeValidator(partial(_as_list, None)), AfterValidator(_checked_triggers), _FEW]
Phrases = Annotated[list[Name], BeforeValidator(partial(_as_list, None)), AfterValidator(_distinct), _FEW]
Globs = Annotated[list[Name], BeforeValidator(partial(_as_list, None)), AfterValidator(_checked_globs), _FEW]
Objects = BeforeValidator(_as_objects)
AnyCase = BeforeValidator(_lowered)


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_what_was_not_given(cls, arguments: Any) -> Any:
        """Models send null or "" for an optional argument that they mean to leave out."""
        if not isinstance(arguments, dict):
            return arguments
        return {
            name: value
            for name, value in arguments.items()
            if name not in cls.model_fields
            or (value is not None and (cls.model_fields[name].is_required() or not _absent(value)))
        }

    @classmethod
    def read(cls, arguments: object) -> Self:
        try:
            return cls.model_validate(arguments)
        except ValidationError as error:
            problems = error.errors()
        too_large = any(isinstance(p.get("ctx", {}).get("error"), TooLargeError) for p in problems)
        message = "; ".join(cls._explain(problem) for problem in problems[:6])
        raise SubstrateError("TOO_LARGE" if too_large else "INVALID_ARGUMENT", message)

    @classmethod
    def _explain(cls, problem: ErrorDetails) -> str:
        name = ".".join(str(part)[:60] for part in problem["loc"]) or "the request"
        match problem["type"]:
            case "missing":
                return f"{name} is required"
            case "extra_forbidden":
                return f"{name} is not an argument here (known: {', '.join(cls.model_fields) or 'none'})"
            case "value_error":
                return f"{name} {problem['ctx']['error']}"
            case _:
                return f"{name}: {problem['msg'].replace('Input should', 'should')}"
