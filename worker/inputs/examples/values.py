"""What the values in a labelled row mean. A value that cannot be understood is a `FileError`."""

import math
import shlex
from collections.abc import Iterable, Mapping
from statistics import fmean, multimode
from typing import Any, TypeVar

from worker.errors import FileError
from worker.inputs.examples.columns import HARM_NAMES
from worker.inputs.examples.label_studio import Votes
from worker.inputs.files.vocabulary import LABELS, key
from worker.inputs.records.decoding import parse_json
from worker.records import Category, Label, Target

T = TypeVar("T")

_UNKNOWN = ("", "null", "nan", "na")
_YES_OR_NO = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_CATEGORY_WORDS: dict[str, Category] = {
    "hate": "HATE",
    "abuse": "HATE",
    "offn": "OFFN",
    "insult": "OFFN",
    "prfn": "PRFN",
    "profanity": "PRFN",
}
_TARGET_WORDS: dict[str, Target] = {
    "tin": "TIN",
    "targeted": "TIN",
    "unt": "UNT",
    "untargeted": "UNT",
}
# Doccano's CSV joins a post's labels with this character.
_TAG_SEPARATOR = "#"


class LabelWords:
    """The words that label and category columns may hold: the usual ones, and a user's own."""

    def __init__(self, own_words: Mapping[str, Label | Category]) -> None:
        own = {key(word): meaning for word, meaning in own_words.items()}
        self._labels: dict[str, Label | Category] = {
            **dict.fromkeys(HARM_NAMES, "HOF"),
            **_CATEGORY_WORDS,
            **LABELS,
            **own,
        }
        self._categories = dict(_CATEGORY_WORDS)
        for word, meaning in own.items():
            if meaning != "HOF" and meaning != "NOT":
                self._categories[word] = meaning

    def label(self, value: Any, column: str) -> tuple[float | None, Category | None]:
        """The share of HOF that a label stands for, and the category that it implies, if any.

        A label is a word, a number from 0 to 1, several words that agree, or `Votes`.
        """
        if isinstance(value, Votes):
            shares, implied = zip(*(self.label(vote, column) for vote in value), strict=True)
            return _mean(shares), min(multimode(filter(None, implied)), default=None)
        if _word(value) not in self._labels and (share := as_share(value)) is not None:
            return share, None
        meanings = {self._meaning(tag, column) for tag in self._tags(value)} - {None}
        if "NOT" in meanings and len(meanings) > 1:
            raise FileError(f"{value!r:.40} in {column!r} says both HOF and NOT; keep one")
        if not meanings:
            return None, None
        categories = [each for each in self._categories.values() if each in meanings]
        return float("NOT" not in meanings), next(iter(categories), None)

    def category(self, values: Iterable[Any]) -> Category | None:
        """The first value that is a category. A column of this name may be about anything."""
        return _first_known(values, self._categories)

    def _tags(self, value: Any) -> list[Any]:
        match as_json(value):
            case {"choices": list(choices)}:  # as Label Studio's CSV and JSON-MIN have several
                value = choices
        if isinstance(value, list):
            return value or [None]
        if isinstance(value, str) and key(value) not in self._labels:
            tags = value.split(_TAG_SEPARATOR)
            return tags if all(tags) else [value]
        return [value]

    def _meaning(self, value: Any, column: str) -> Label | Category | None:
        word = _word(value)
        if word not in self._labels and word not in _UNKNOWN:
            mapping = shlex.quote(f"{value!s:.40}=HOF")
            raise FileError(
                f"{value!r:.40} in {column!r} is not a known label; say what it means with "
                f"--label {mapping} (or NOT), or choose another column with --label-column"
            )
        return self._labels.get(word)


def read_target(values: Iterable[Any]) -> Target | None:
    """The first value that is a target. A column of this name may be about anything."""
    return _first_known(values, _TARGET_WORDS)


def read_harm(value: Any, column: str) -> float | None:
    """The share of labellers who saw a harm, or None if the value is missing."""
    if isinstance(value, Votes):
        return _mean(read_harm(vote, column) for vote in value)
    word = _word(value)
    share = _YES_OR_NO.get(word, as_share(value))
    if share is None and word not in _UNKNOWN:
        raise FileError(
            f"{value!r:.40} in {column!r} is not a share of a harm; write a number from 0 to 1, "
            "or rename the column if it holds something else"
        )
    return share


def read_weight(value: Any, column: str) -> float:
    """How much a row counts. A missing value counts as 1."""
    if is_missing(value):
        return 1.0
    if not 0 < (weight := _number(value)) < math.inf:
        raise FileError(
            f"{value!r:.40} in {column!r} is not a row's weight; write a number above 0, "
            "or rename the column if it holds something else"
        )
    return weight


def is_missing(value: Any) -> bool:
    """Whether a cell is empty, or holds a word such as `null`."""
    return _word(value) in _UNKNOWN


def as_json(value: Any) -> Any:
    """Parse a table's cell if it holds a JSON object. Any other value is returned as it is."""
    return parse_json(value) if isinstance(value, str) and value.startswith("{") else value


def _first_known(values: Iterable[Any], known: Mapping[str, T]) -> T | None:
    for value in values:
        votes = value if isinstance(value, Votes) else [value]
        if words := [word for word in map(key, votes) if word in known]:
            return known[min(multimode(words))]
    return None


def _mean(shares: Iterable[float | None]) -> float | None:
    known = [share for share in shares if share is not None]
    return fmean(known) if known else None


def _word(value: Any) -> str:
    return "" if value is None else key(value)


def as_share(value: Any) -> float | None:
    """The value as a number from 0 to 1, or None if it is not one."""
    number = _number(value)
    return number if 0 <= number <= 1 else None


def _number(value: Any) -> float:
    """A number with a decimal point or comma. Anything else is NaN."""
    try:
        return float(str(value).replace(",", "."))
    except ValueError:
        return math.nan
