"""The failures that postsieve explains itself. Anything else is a bug and keeps its traceback."""

import difflib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple, get_args, get_origin

if TYPE_CHECKING:
    from pydantic import ValidationError

# Control characters, and the ones that reorder or break a line.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line that is safe on a terminal, whoever wrote the text."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


class PostsieveError(Exception):
    """A failure whose message is one line that names the cause and the fix."""


class SettingsError(PostsieveError):
    """A setting or a recipe has a value that cannot be used."""


class ModelError(PostsieveError):
    """A bundle is missing or damaged, or its model cannot run."""


class BrokerError(PostsieveError):
    """Kafka cannot be reached, or refuses what is asked of it."""


class FileError(PostsieveError):
    """A file of posts cannot be read at all, or is ambiguous."""


class MissingExtraError(PostsieveError):
    """A feature needs packages that the light install leaves out."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs the '{extra}' extra: in the postsieve checkout, "
            f"run pip install '.[{extra}]'"
        )


@contextmanager
def exiting_on_error() -> Iterator[None]:
    """End the program with the error's one line, and no traceback."""
    try:
        yield
    except PostsieveError as error:
        raise SystemExit(f"postsieve: {printable(str(error))}") from None


@contextmanager
def needs_extra(feature: str, extra: str) -> Iterator[None]:
    """Turn a failed import into the command that installs what is missing."""
    try:
        yield
    except ModuleNotFoundError as missing:
        raise MissingExtraError(f"{feature} (module {missing.name})", extra) from None


class Problem(NamedTuple):
    """The first thing that pydantic found wrong: at which key, what, and with which value."""

    key: str
    message: str
    value: Any

    def __str__(self) -> str:
        return f"'{self.key}' {self.message}" if self.key else self.message


def first_problem(invalid: "ValidationError", schema: Any = None, *, toml: bool = False) -> Problem:
    """Describe a validation error in one line.

    `schema` is the type that was validated. With it, a misspelt key is given the right spelling.
    `toml` says that the input was TOML, which calls an object a table.
    """
    error = invalid.errors()[0]
    path, keys = _follow(schema, error["loc"])
    message = error["msg"].removeprefix("Value error, ")
    if error["type"].startswith("union_tag"):
        path.append("kind")
    if error["type"] == "extra_forbidden" and keys:
        spellings = {key.lower(): key for key in keys}
        close = difflib.get_close_matches(path[-1].lower(), spellings, n=1)
        hint = f"did you mean {spellings[close[0]]}?" if close else f"use {', '.join(keys)}"
        message = f"is not a key: {hint}"
    elif path:
        if error["type"] in {"model_type", "dict_type"}:
            table = f"it should be a table, as [{'.'.join(path)}]"
            message = table if toml else "Input should be an object"
        message = f"is wrong: {message}"
    return Problem(".".join(path), message, error["input"])


def _follow(schema: Any, location: tuple[int | str, ...]) -> tuple[list[str], list[str]]:
    """Return the keys that lead to an error's location, and all the keys of its table."""
    path: list[str] = []
    keys: list[str] = []
    for step in location:
        choices = _alternatives(schema)
        tables = [
            each for each in choices if isinstance(each, type) and hasattr(each, "model_fields")
        ]
        if len(tables) > 1:  # The step is the `kind` that chose among them, and is not a key.
            schema = next(t for t in tables if step in get_args(t.model_fields["kind"].annotation))
            continue
        if step != "[key]":
            path.append(str(step))
        if tables:
            fields = tables[0].model_fields
            keys, schema = list(fields), fields[step].annotation if step in fields else None
        else:
            items = (get_args(each)[-1] for each in choices if get_origin(each) in (list, dict))
            schema = next(items, None)
    return path, keys


def _alternatives(schema: Any) -> list[Any]:
    """Unwrap unions and `Annotated`."""
    if get_origin(schema) in (None, list, dict):
        return [schema]
    return [each for argument in get_args(schema) for each in _alternatives(argument)]


class Reason(StrEnum):
    """Why a record got no verdict. Dead letters carry these names, so they never change."""

    INVALID_JSON = "invalid_json"
    INVALID_ENCODING = "invalid_encoding"
    BINARY_FORMAT = "binary_format"
    NO_TEXT = "no_text"
    TOO_LONG = "too_long"
    TOO_DEEP = "too_deep"
    MALFORMED_ROW = "malformed_row"
    MODEL_ERROR = "model_error"


class BadPostError(PostsieveError, ValueError):
    """One record cannot be given a verdict; the others can. The message never quotes the post."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason
