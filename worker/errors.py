"""The failures that postsieve explains itself. Anything else is a bug and keeps its traceback."""

from enum import StrEnum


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
