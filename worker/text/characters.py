"""What each character is read as: lower case, with no style, accent or look-alike left."""

import unicodedata
from functools import cache

import numpy as np
import regex
from anyascii import anyascii
from numpy.typing import NDArray

LONGEST_FOLD = 3
BITS = 21

# For each code point, what it folds to, in `BITS` bits a character. The top bit says "worked out".
_FOLDS = np.zeros(0x110000, np.uint64)
_KNOWN = 1 << 63

# Markdown's marks count as invisible, and so does the nukta, which Hindi writers use or omit.
_INVISIBLE = regex.compile(
    r"(?!\s)[\p{Default_Ignorable_Code_Point}\p{Emoji_Modifier}\p{Cc}\p{Inherited}\u093c_~`|]"
)
_EMOJI = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}]")
_LIKE_LATIN = regex.compile(r"[\p{Cyrillic}\p{Greek}\p{Coptic}\p{Armenian}\p{Cherokee}\p{Lisu}]")
# An umlaut is its vowel and an e, as Germans type it when they must.
_NO_UMLAUT = regex.compile("(?<=[^aouAOU])\u0308")
_SPECIAL = {"\u0308": "e", "।": ".", "ँ": "ं", "’": "'"}


def folds_for(codes: NDArray[np.uint32]) -> NDArray[np.uint64]:
    """The table, once it holds all of `codes`."""
    for code in np.unique(codes[_FOLDS.take(codes) == 0]).tolist():
        folded = fold(chr(code))[:LONGEST_FOLD]
        _FOLDS[code] = _KNOWN + sum(ord(each) << BITS * n for n, each in enumerate(folded))
    return _FOLDS


def fold(character: str) -> str:
    """Letters, ASCII digits and punctuation, an emoji between spaces, a space, or nothing."""
    name = unicodedata.name(character, "")
    if name.startswith(("PARENTHESIZED LATIN", "NEGATIVE CIRCLED LATIN", "NEGATIVE SQUARED LATIN")):
        return name[-1].lower()
    if _EMOJI.match(character) and "LATIN" not in name:
        return f" {character} "
    parts = _NO_UMLAUT.sub("", unicodedata.normalize("NFKD", character))
    return "".join(map(_fold_part, parts))


def _fold_part(part: str) -> str:
    if part in _SPECIAL:
        return _SPECIAL[part]
    if _INVISIBLE.match(part):
        return ""
    if part.isdecimal():
        return str(int(part))
    if unicodedata.category(part)[0] not in "LM":
        return part if "!" <= part <= "~" else " "
    if _LIKE_LATIN.match(part):
        part = _latin_twin(part) or _latin_twin(part.swapcase()) or part
    return (anyascii(part) if _is_latin(part) else part).casefold()


@cache
def _latin_twin(letter: str) -> str | None:
    """The Latin letter that Unicode lists as confusable with this one."""
    from confusable_homoglyphs.confusables import confusables_data

    twins = (twin["c"][0] for twin in confusables_data.get(letter, ()))
    twin = next(filter(_is_latin, twins), None)
    return "i" if twin == "l" and letter.isupper() else twin


def _is_latin(letter: str) -> bool:
    return unicodedata.name(letter, "").startswith("LATIN")
