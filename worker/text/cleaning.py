"""Named recipes for cleaning text. A bundle names its recipe, so a recipe's output never changes.

Every step works inside one whitespace-separated word, so that a word's result can be remembered.
"""

import html
import re
import unicodedata
from collections.abc import Callable
from typing import Literal

import regex

from worker.text.markup import ENTITY, LINK_TAIL, MENTION

Cleaning = Literal["cbigru-paper", "hatemonitors-paper", "cased", "none"]
# These two undo disguises: see `read_words`. `multilingual` keeps more letters apart.
Preprocessing = Literal[Cleaning, "undisguised", "multilingual"]

_URL = re.compile(rf"(?i:https?://|\bwww\.|\bpic\.twitter\.com/){LINK_TAIL}")
_EMOJI = regex.compile(
    r"[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}][\ufe0f\u200d]*"
)
_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Emoji_Modifier}\p{Cc}]+")
_PIECE = re.compile(".{1,64}")


def clean(text: str, preprocessing: Cleaning) -> str:
    """The text as the recipe leaves it, with one space between words."""
    return " ".join(" ".join(map(_RECIPES[preprocessing], text.split())).split())


def _unescape(word: str) -> str:
    return ENTITY.sub(lambda entity: html.unescape(entity[0]), word) if "&" in word else word


def _normalise(piece: re.Match[str]) -> str:
    """NFKC is quadratic in a run of marks and can grow a text 18-fold, so both are bounded."""
    normal = unicodedata.normalize("NFKC", piece[0])
    return normal if len(normal) <= len(piece[0]) + 8 else piece[0]


def _cbigru_paper(word: str) -> str:
    return _EMOJI.sub(" ", _URL.sub("", _unescape(word))).lower()


def _hatemonitors_paper(word: str) -> str:
    return _FIGURE.sub("number", _URL.sub("", word).lower())


def _cased(word: str) -> str:
    """Drop links, who is addressed, and differences that a reader would not notice."""
    word = _URL.sub("", _unescape(word))
    if not word.isascii():
        word = _PIECE.sub(_normalise, _INVISIBLE.sub("", word)).replace("’", "'")
    return MENTION.sub(" ", word)


_RECIPES: dict[Cleaning, Callable[[str], str]] = {
    "cbigru-paper": _cbigru_paper,
    "hatemonitors-paper": _hatemonitors_paper,
    "cased": _cased,
    "none": str,
}
