"""What each character is read as: lower case, with no style left and few accents.

The answers are kept in tables that compiled loops index by code point. A table is filled as
characters are met, because working out all of Unicode would take seconds.
"""

import unicodedata
from functools import cache

import numpy as np
import regex
from anyascii import anyascii
from numpy.typing import NDArray

LONGEST_FOLD = 3
BITS = 21
_CODE_POINTS = 0x110000

# For each code point, what it folds to, in `BITS` bits a character. The top bit says "worked out".
# The first row folds as far as it can. The second keeps the letters that tell words apart.
_FOLDS = np.zeros((2, _CODE_POINTS), np.uint64)
_KNOWN = 1 << 63

ENDS_SENTENCE, IS_EMOJI = 1, 2
TRAITS = np.zeros(_CODE_POINTS, np.uint8)
# For each letter of a script that has look-alikes: its Latin twin, or else `NO_TWIN`.
NO_TWIN = 1
TWINS = np.zeros(_CODE_POINTS, np.uint8)

# Without their marks, `año`, `piç`, `şık` and `sık` would be other words, some of them rude.
DISTINCT = {"ñ": "n", "ç": "c", "ş": "s", "ı": "i"}

# Markdown's marks count as invisible, and so does the nukta, which Hindi writers use or omit.
_INVISIBLE = regex.compile(
    r"(?!\s)[\p{Default_Ignorable_Code_Point}\p{Emoji_Modifier}\p{Cc}\p{Inherited}\u093c_~`|]"
)
_EMOJI = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}]")
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}…\n\r\u2028\u2029]")
_LIKE_LATIN = regex.compile(r"[\p{Cyrillic}\p{Greek}\p{Coptic}\p{Armenian}\p{Cherokee}\p{Lisu}]")
# An umlaut is its vowel and an e, as Germans type it when they must.
_NO_UMLAUT = regex.compile("(?<=[^aouAOU])\u0308")
_SPECIAL = {"\u0308": "e", "।": ".", "ँ": "ं", "’": "'"}


def folds_for(codes: NDArray[np.uint32], *, keep_letters: bool) -> NDArray[np.uint64]:
    """Return a table of folds, once it, `TRAITS` and `TWINS` hold all of `codes`."""
    table: NDArray[np.uint64] = _FOLDS[int(keep_letters)]
    for code in np.unique(codes[table.take(codes) == 0]).tolist():
        character = chr(code)
        folded = fold(character, keep_letters=keep_letters)[:LONGEST_FOLD]
        if _SENTENCE_END.match(character):
            TRAITS[code] = ENDS_SENTENCE
        elif folded == f" {character} ":
            TRAITS[code] = IS_EMOJI
        for letter in filter(_LIKE_LATIN.match, folded if keep_letters else ""):
            twin = fold(letter, keep_letters=False)
            TWINS[ord(letter)] = ord(twin) if len(twin) == 1 and twin.isascii() else NO_TWIN
        table[code] = _KNOWN + sum(ord(each) << BITS * n for n, each in enumerate(folded))
    return table


def fold(character: str, *, keep_letters: bool) -> str:
    """Return letters, ASCII digits or punctuation, an emoji between spaces, a space, or nothing.

    With `keep_letters`, the `DISTINCT` letters and Cyrillic and Greek ones do not become ASCII.
    """
    if keep_letters and character.lower() in DISTINCT:
        return character.lower()
    name = unicodedata.name(character, "")
    if name.startswith(("PARENTHESIZED LATIN", "NEGATIVE CIRCLED LATIN", "NEGATIVE SQUARED LATIN")):
        return name[-1].lower()
    if _EMOJI.match(character) and "LATIN" not in name:
        return f" {character} "
    parts = _NO_UMLAUT.sub("", unicodedata.normalize("NFKD", character))
    return "".join(_fold_part(part, keep_letters) for part in parts)


def _fold_part(part: str, keep_letters: bool) -> str:
    if part in _SPECIAL:
        return _SPECIAL[part]
    if _INVISIBLE.match(part):
        return ""
    if part.isdecimal():
        return str(int(part))
    if unicodedata.category(part)[0] not in "LM":
        return part if "!" <= part <= "~" else " "
    if _LIKE_LATIN.match(part) and not keep_letters:
        part = _latin_twin(part) or _latin_twin(part.swapcase()) or part
    return (anyascii(part) if _is_latin(part) else part).casefold()


@cache
def _latin_twin(letter: str) -> str | None:
    """Return the Latin letter that Unicode lists as confusable with this one."""
    from confusable_homoglyphs.confusables import confusables_data

    twins = (twin["c"][0] for twin in confusables_data.get(letter, ()))
    twin = next(filter(_is_latin, twins), None)
    return "i" if twin == "l" and letter.isupper() else twin


def _is_latin(letter: str) -> bool:
    return unicodedata.name(letter, "").startswith("LATIN")
