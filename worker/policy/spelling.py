"""Split text into the words that terms are matched against, as written and without disguises."""

import html
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

import regex

from worker.text import undisguise

Word = tuple[str, int, int]  # A spelling, and its start and end in the text.

# No more of a word is compared, as Unicode normalisation is quadratic in a run of marks.
LONGEST_WORD = 200
WILDCARD = "*"  # At the end of a deny term, it stands for the rest of the word.

_TATWEEL = "\u0640"  # Arabic stretches a word with this character, which has no sound.
_IGNORED = rf"\p{{Cf}}\p{{Default_Ignorable_Code_Point}}{_TATWEEL}"
# The letters of Chinese, Japanese, Thai and the other scripts that put no space between words.
_UNSPACED = r"[\p{L}&&[\p{Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Line_Break=SA}]]"
_SPACED = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}--[{_IGNORED}]]"
_FLAG = (
    r"\p{Regional_Indicator}{2}|🏴[\U000e0020-\U000e007e]{3,8}\U000e007f"
    r"|🏳\ufe0f?\u200d[🌈⚧]|🏴\u200d☠"
)
# A flag, or an unspaced letter with its marks. Each counts as one word.
_UNIT = regex.compile(rf"{_FLAG}|{_UNSPACED}[\p{{M}}\p{{Grapheme_Extend}}]*+", regex.V1)
# Marks belong to their word, as Devanagari's vowel signs do, and an invisible character does not
# end one. An emoji is a word by itself.
_WORD = regex.compile(
    rf"{_UNIT.pattern}|{_SPACED}(?:[{_IGNORED}]*+[{_SPACED}\p{{M}}]++)*+|\p{{So}}", regex.V1
)
_ASCII_WORD = regex.compile("[a-z0-9]+")
_INVISIBLE = regex.compile(f"[{_IGNORED}]")
# Marks that are no part of a flag or of an unspaced script. Kana's two voicing marks are.
_FOREIGN_MARK = regex.compile(r"[\p{Inherited}--[\u3099\u309a]]", regex.V1)
_STRETCH = regex.compile(r"(\p{L})\1\1", regex.IGNORECASE)
_NAME_PREFIX = regex.compile(r"(?<!\w)(?:@|www\.)")
_NO_UMLAUTS = str.maketrans("äöüÄÖÜ\u0308", "aouAOU\u200b")
_UMLAUT = regex.compile("[äöüÄÖÜ\u0308]")
# A letter with its accents, or a Latin letter such as ø, whose accent Unicode does not split off.
_ACCENTED = regex.compile(r"(\P{M})([\u0300-\u036f]+)|([øłđħØŁĐĦ])")
_REST_OF_LETTER = regex.compile(r"(?<=&)#?\w{1,32};|\p{M}{0,32}")


def words(text: str) -> list[Word]:
    """Return the words of `text` as they are written, in lower case."""
    if text.isascii():
        return [(match[0], *match.span()) for match in _ASCII_WORD.finditer(text.lower())]
    return [(_normalised(match[0]), *match.span()) for match in _WORD.finditer(text)]


def undisguised_words(text: str) -> list[Word]:
    """Return the words of `text` with leetspeak, spacing, look-alikes and accents undone."""
    # `undisguise` would run unspaced letters together, and take flags apart.
    units = [] if text.isascii() else list(_UNIT.finditer(text))
    if units:
        text = _UNIT.sub(lambda unit: " " * len(unit[0]), text)
    found = undisguise(text.replace(_TATWEEL, "\u200b"))
    found = [word for word in found if word[0] not in (".", "!", "?")]
    found += ((_normalised(unit[0]), *unit.span()) for unit in units)
    return sorted(found, key=itemgetter(1)) if units else found


def undisguised_readings(text: str) -> Iterator[list[Word]]:
    """Yield each way to read `text` without its disguises.

    `undisguise` reads ü as ue and leaves two of a stretched letter, where a term may have a
    plain u or a single letter. It also skips what follows `@` or `www.`.
    """
    versions = [text]
    if (bare := _NAME_PREFIX.sub(lambda prefix: " " * len(prefix[0]), text)) != text:
        versions.append(bare)
    if _UMLAUT.search(text):
        versions += [each.translate(_NO_UMLAUTS) for each in versions]
    for version in versions:
        yield (found := undisguised_words(version))
        if _STRETCH.search(version):
            yield _unstretched(version, found)


def accents(text: str, start: int, end: int) -> frozenset[tuple[int, str]]:
    """Return each accent in `text[start:end]`, with the position of its letter.

    Umlauts are left out, because undisguised words keep them as ae, oe and ue. So is Turkish ı,
    whose capital is a plain I. The time taken is quadratic, so the span must be short.
    """
    rest = _REST_OF_LETTER.match(text, end)
    text = unicodedata.normalize("NFD", html.unescape(text[start : rest.end() if rest else end]))
    found = set()
    for match in _ACCENTED.finditer(text):
        letter, marks, stroked = match.groups()
        if letter and letter in "aouAOU":
            marks = marks.replace("\u0308", "")
        so_far = "".join(word for word, _, _ in undisguised_words(text[: match.end()]))
        position = len(list(groupby(so_far)))  # A stretched letter counts once.
        found |= {(position, mark) for mark in (stroked.lower() if stroked else marks)}
    return frozenset(found)


def _normalised(word: str) -> str:
    if _UNIT.match(word):
        return unicodedata.normalize("NFKC", _FOREIGN_MARK.sub("", word)[:LONGEST_WORD])
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", word)[:LONGEST_WORD].casefold())


def _unstretched(text: str, found: list[Word]) -> list[Word]:
    plain: list[Word] = []
    for word, start, end in found:
        for letter in sorted(set(map(_folded, _STRETCH.findall(text, start, end)))):
            word = word.replace(2 * letter, letter)
        if plain and plain[-1][0] == word and plain[-1][2] == start:  # An unspaced letter again.
            start = plain.pop()[1]
        plain.append((word, start, end))
    return plain


@lru_cache(maxsize=1024)
def _folded(letter: str) -> str:
    """Return a letter as an undisguised word has it, so that `Ç` is `c`."""
    return "".join(word for word, _, _ in undisguised_words(letter)) or letter.lower()
