"""The names that people give to columns, and the values that they put in label columns."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from worker.errors import FileError
from worker.records import Label

_PUNCTUATION = re.compile(r"[\W_]+")
_WHOLE_NUMBER = re.compile(r"(-?\d+)(?:[.,]0+)?")


@lru_cache(maxsize=1024)
def _fold(word: str) -> str:
    return _PUNCTUATION.sub("", unicodedata.normalize("NFKC", word).casefold())


def key(value: Any) -> str:
    """Reduce a name or value to what is compared, so that `Task 1` matches `task_1`."""
    word = str(value).strip()
    if len(word) > 64:  # no name, and not worth a place in the cache
        return word
    if number := _WHOLE_NUMBER.fullmatch(word):
        return number[1]
    folded = _fold(word)
    return word if folded.isdecimal() or not folded else folded  # 1.5 is not 15


def _keys(words: str) -> tuple[str, ...]:
    return tuple(map(key, words.split()))


TEXT_NAMES = _keys(
    "text full_text tweet tweets tweet_text comment comments comment_text post posts post_text "
    "body content message sentence kommentar"
)
OPTIONAL_NAMES = {
    "id": _keys("id id_str post_id tweet_id text_id comment_id message_id"),
    "lang": _keys("lang language"),
    "author": _keys("author username user screen_name author_id user_id"),
    "created_at": _keys("created_at timestamp created date"),
}
LABEL_NAMES = _keys(
    "label labels task_1 subtask_a class gold_label hof offensive is_offensive toxic is_toxic "
    "abusive is_abusive"
)
CATEGORY_NAMES = _keys("category task_2 column_3")  # GermEval's files have no header
TARGET_NAMES = _keys("target task_3 subtask_b")

_POSITIVE = _keys(
    "HOF 1 true yes OFF offense offence offensive toxic abusive abuse hate hateful hate_speech "
    "profane OFFN PRFN"
)
_NEGATIVE = _keys(
    "NOT 0 false no other normal neither neutral clean not_offensive non_offensive not_toxic "
    "non_toxic not_abusive non_abusive not_hate no_hate non_hateful"
)
LABELS: dict[str, Label] = {}
LABELS.update(dict.fromkeys(_POSITIVE, "HOF"))
LABELS.update(dict.fromkeys(_NEGATIVE, "NOT"))

# A word such as "toxic" is a value as often as a name, so it is no sign of a header.
_HEADER_NAMES = frozenset((*TEXT_NAMES, *LABEL_NAMES, *CATEGORY_NAMES, *TARGET_NAMES)).union(
    *OPTIONAL_NAMES.values()
) - set(LABELS)


def usual_names(cells: Iterable[str], *given: str | int | None) -> set[str]:
    """Return those of a row's cells that are usual column names, or among the names `given`."""
    named = {key(name) for name in given if name is not None and not str(name).isdecimal()}
    words = (key(cell) for cell in cells if "@" not in cell)  # @USER is a mention
    return {name for name in words if name in _HEADER_NAMES or name in named}


def find_column(names: Sequence[str], usual: Sequence[str]) -> str | None:
    """Find the one column with a usual name. `usual[0]` wins a tie; any other is an error."""
    found = [name for name in names if key(name) == usual[0]]
    found = found or [name for name in names if key(name) in usual]
    if len(found) > 1:
        raise FileError(
            f"the {usual[0]} could be in {' or '.join(map(repr, found))}; "
            f"choose with --{usual[0]}-column"
        )
    return found[0] if found else None


def named_column(names: Iterable[str], given: str | int) -> str | None:
    """Find the column with the name `given`. An exact match wins over a looser one."""
    matches = [name for name in names if key(name) == key(given)]
    return str(given) if str(given) in matches else next(iter(matches), None)
