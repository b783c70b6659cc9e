"""Named recipes for cleaning text. A bundle names its recipe, so a recipe's output never changes.

Every step works inside one whitespace-separated word, so that a word's result can be remembered.
"""

import html
import re
import unicodedata
from collections.abc import Callable
from typing import Literal

import regex

Preprocessing = Literal["cbigru-paper", "hatemonitors-paper", "social", "cased", "none"]

# A link ends at a quote, a comma, an angle bracket or anything but ASCII: a word may follow.
_URL = re.compile(r"""(?i:https?://|\bwww\.|\bpic\.twitter\.com/)[^",<>\x7f-\U0010ffff]*""")
_ENTITY = re.compile(r"&#?\w{1,32};")
_EMOJI = regex.compile(
    r"[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}][\ufe0f\u200d]*"
)
_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Emoji_Modifier}\p{Cc}]+")
_PIECE = re.compile(".{1,64}")
_MENTION = re.compile(r"(?<!\w)@[a-zA-Z0-9_]+")
_MARKUP = re.compile(r"""[#_<>"“”„«»]+""")
_STRETCHED = re.compile(r"(\D)(?=\1\1)")


def clean(text: str, preprocessing: Preprocessing) -> str:
    """The text as the recipe leaves it, with one space between words."""
    return " ".join(" ".join(map(_RECIPES[preprocessing], text.split())).split())


def _unescape(word: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), word) if "&" in word else word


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
    return _MENTION.sub(" ", word)


def _social(word: str) -> str:
    """As `cased`, then without case, quotes, hash signs or stretched letters. Emoji stay."""
    if not (word.isascii() and word.isalpha()):
        word = _MARKUP.sub(" ", _cased(word))
    return _STRETCHED.sub("", word.casefold())


_RECIPES: dict[Preprocessing, Callable[[str], str]] = {
    "cbigru-paper": _cbigru_paper,
    "hatemonitors-paper": _hatemonitors_paper,
    "social": _social,
    "cased": _cased,
    "none": str,
}
