"""Match the columns of a table, or the keys of a flat JSON object, to the fields of a post."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from worker.inputs.files.vocabulary import OPTIONAL_NAMES, key
from worker.inputs.records.fields import Fields, post_fields

# A spreadsheet writes a number of twelve or more digits this way, and drops its last digits.
_ROUNDED_NUMBER = re.compile(r"\d(?:[.,]\d+)?[eE]\+[1-9]\d")


class PostColumns:
    """Turns rows with the columns `names` into a post's fields. `text` is the text's column."""

    def __init__(self, names: Sequence[str], text: str) -> None:
        self._names = {"text": text}
        others = [name for name in names if name != text]
        for field, usual in OPTIONAL_NAMES.items():
            found = [name for wanted in usual for name in others if key(name) == wanted]
            if found:
                self._names[field] = field if field in found else found[0]

    def fields(self, row: Mapping[str, Any]) -> Fields:
        """Return the fields of one row, with its other columns for `meta`."""
        found = {field: _unless_blank(row.get(name)) for field, name in self._names.items()}
        found["text"] = row[self._names["text"]]
        used = set(self._names.values())
        if isinstance(post_id := found.get("id"), str) and _ROUNDED_NUMBER.fullmatch(post_id):
            found["id"] = None  # It would name another post, or none.
            used.remove(self._names["id"])
        return post_fields(row, used, **found)


def _unless_blank(value: Any) -> Any:
    return None if isinstance(value, str) and not value.strip() else value
