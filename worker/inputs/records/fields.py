"""Find a post's fields in someone else's JSON, and lay them out for `Post.from_fields`."""

from collections.abc import Collection, Mapping
from typing import Any

from worker.errors import BadPostError, Reason

Fields = dict[str, Any]

POST_FIELDS = ("text", "id", "lang", "author", "created_at")


def dig(value: Any, *path: str) -> Any:
    """Return the value at a path of keys and list indexes, or None if there is none."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


def first_filled(*values: Any) -> Any:
    """Return the first value that is neither null nor "". Failing that, "" wins over null."""
    filled = (value for value in values if value is not None and value != "")
    return next(filled, "" if "" in values else None)


def as_object(value: Any, what: str = "the record") -> Fields:
    if not isinstance(value, dict):
        raise BadPostError(Reason.NO_TEXT, f"{what} is not a JSON object")
    return value


def post_fields(record: Mapping[str, Any], omit: Collection[str], **found: Any) -> Fields:
    """Combine the fields that were `found` with the rest of the record, except those in `omit`.

    The rest ends up in the post's `meta`. A field whose name is taken, such as the `id` of a post
    known by its URI, gets the prefix `original_`.
    """
    rest = {
        f"original_{name}" if name in found else name: value
        for name, value in record.items()
        if name not in omit
    }
    return rest | found


class FieldPaths:
    """Reads a post's fields from dotted paths. A field with no path is read from its own name."""

    def __init__(self, paths: Mapping[str, str]) -> None:
        self._text_paths = paths.get("text", "text")
        self._paths = {
            field: [path.strip().split(".") for path in alternatives.split("|")]
            for field, alternatives in {"text": "text", **paths}.items()
        }
        # What surrounds the text may repeat it, so the whole branch stays out of `meta`.
        self._used = {path[0] for path in self._paths["text"]} | {
            path[0] for paths in self._paths.values() for path in paths if len(path) == 1
        }

    def __call__(self, record: Fields) -> Fields:
        found = {
            field: first_filled(*(dig(record, *path) for path in paths))
            for field, paths in self._paths.items()
        }
        if found["text"] is None:
            raise BadPostError(Reason.NO_TEXT, f"the record has no text at {self._text_paths}")
        copies = {name for name, value in record.items() if value and value == found["text"]}
        return post_fields(record, self._used | copies, **found)

    def id_of(self, record: Any) -> Any:
        """Return only the post's id, or None. The record need have no text."""
        return first_filled(*(dig(record, *path) for path in self._paths.get("id", [["id"]])))
