"""The failures that postsieve explains itself. Anything else is a bug and keeps its traceback."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum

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
