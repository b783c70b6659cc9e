"""Find the words in folded text, undoing what hides them: s.p.a.c.i.n.g, l33t and stretchhhing."""

import numpy as np
from numpy.typing import NDArray

from worker.text.characters import BITS, LONGEST_FOLD
from worker.text.compiled import compiled, inlined

Codes = NDArray[np.uint32]
Integers = NDArray[np.int64]

LONGEST_WORD = 64
_FEWEST_SPACED = 3
_MARGIN = 4  # Spaces after a text, so that looking ahead needs no check.
_SPACE, _ZERO = ord(" "), ord("0")

# What an ASCII character can be. Any other is a letter by now.
_GAP, _STOP, _BANG, _STAR, _SIGN, _DIGIT, _LETTER = range(7)
_KINDS = np.full(129, _GAP, np.uint8)
_KINDS[128] = _LETTER
for _number, _members in enumerate(["", ".?", "!", "*", "@$", "0123456789"]):
    _KINDS[list(_members.encode())] = _number
_KINDS[ord("a") : ord("z") + 1] = _LETTER
_LEET = np.zeros(129, np.uint8)
_LEET[list(b"0134578@$!*")] = list(b"oieastbasi*")


@compiled
def scan(
    codes: Codes, starts: Integers, ends: Integers, folds: NDArray[np.uint64]
) -> tuple[Codes, Integers, NDArray[np.int32], Integers]:
    """Read each text, `codes[start:end]`. `.`, `!`, `?` and emoji count as words.

    Returns all words' letters, where each word ends in them, each word's start and end in its
    text, and where each text ends in the words.
    """
    letters = np.empty(LONGEST_FOLD * len(codes), np.uint32)
    word_ends = np.empty(2 * len(codes), np.int64)
    origins = np.empty((len(word_ends), 2), np.int32)
    text_ends = np.empty(len(starts), np.int64)
    longest = 0
    for text in range(len(starts)):
        longest = max(longest, ends[text] - starts[text])
    chars = np.empty(LONGEST_FOLD * longest + _MARGIN, np.uint32)
    places = np.empty(len(chars), np.int32)
    written = words = 0
    for text in range(len(starts)):
        size = _fold(codes[starts[text] : ends[text]], folds, chars, places)
        if _may_be_spaced(chars, size):
            size = _close_spacing(chars, places, size)
        start = 0
        while start < size:
            end = _copy_plain(chars, start, letters, written)
            if _kind(chars[end]) == _GAP:
                written += end - start
            else:
                end = _word_end(chars, start)
                written = _spell(chars, start, end, letters, written)
            if end > start:
                word_ends[words] = written
                origins[words, 0], origins[words, 1] = places[start], places[end - 1] + 1
                words += 1
            start = end + (end == start or chars[end] == _SPACE)
        text_ends[text] = words
    return letters[:written], word_ends[:words], origins[:words], text_ends


@inlined
def _kind(char: np.uint32) -> int:
    return int(_KINDS[min(char, np.uint32(128))])


@inlined
def _fold(text: Codes, folds: NDArray[np.uint64], chars: Codes, places: NDArray[np.int32]) -> int:
    size = 0
    for place in range(len(text)):
        packed = int(np.int64(folds[text[place]])) & ((1 << BITS * LONGEST_FOLD) - 1)
        if 0 < packed < 1 << BITS:
            chars[size], places[size] = packed, place
            size += 1
            continue
        while packed:
            chars[size], places[size] = packed & ((1 << BITS) - 1), place
            size += 1
            packed >>= BITS
    for n in range(_MARGIN):
        chars[size + n] = _SPACE
    return size


@inlined
def _may_be_spaced(chars: Codes, size: int) -> bool:
    """A quick look, with no branch, for one sign on both sides of a character."""
    second, third, found = chars[1:], chars[2:], False
    for at in range(size):
        gap = chars[at]
        found |= (gap < _ZERO) & (gap == third[at]) & (second[at] != gap)
    return found


@inlined
def _copy_plain(chars: Codes, start: int, letters: Codes, written: int) -> int:
    """Copy letters for as long as there is nothing to undo, which for most words is to the end."""
    source, target = chars[start:], letters[written:]
    before = earlier = np.uint32(0)
    for n in range(LONGEST_WORD):
        char = source[n]
        if _kind(char) != _LETTER or char == before == earlier:
            return start + n
        target[n], before, earlier = char, char, before
    return start + LONGEST_WORD


@inlined
def _close_spacing(chars: Codes, places: NDArray[np.int32], size: int) -> int:
    """Join lone letters that have the same one character between them. Lone digits may join in."""
    kept = at = 0
    while at < size:
        gap, last, letters = chars[at + 1], at, 0
        if gap < _ZERO and _kind(gap) < _SIGN <= _kind(chars[at]) and (not at or _kind(chars[at - 1]) < _SIGN):
            letters = int(_kind(chars[at]) == _LETTER)
            while (
                chars[last + 1] == gap
                and _kind(chars[last + 3]) < _SIGN <= _kind(chars[last + 2])
                and (gap != _SPACE or not _opens_own_spacing(chars, last + 2))
            ):
                last += 2
                letters += _kind(chars[last]) == _LETTER
        joined = last - at >= 2 * (_FEWEST_SPACED - 1) and letters > 1
        for source in range(at, last + 1, 2 if joined else 1):
            chars[kept], places[kept] = chars[source], places[source]
            kept += 1
        at = last + 1
    for n in range(_MARGIN):
        chars[kept + n] = _SPACE
    return kept


@inlined
def _opens_own_spacing(chars: Codes, at: int) -> bool:
    """As the f does in `a f.o.o.l`."""
    return bool(chars[at + 1] != _SPACE and _kind(chars[at + 2]) >= _SIGN)


@inlined
def _word_end(chars: Codes, start: int) -> int:
    """`start` if no word starts here."""
    end = start
    if _STOP <= _kind(chars[start]) <= _BANG:
        while _STOP <= _kind(chars[end]) <= _BANG:
            end += 1
        return end
    while end - start < LONGEST_WORD:
        kind, after = _kind(chars[end]), end + 1
        if kind == _STAR and end > start:  # f*ck and f***, but not a footnote*
            while _kind(chars[after]) == _STAR:
                after += 1
            if _kind(chars[after]) < _SIGN and (end - start > 2 or after - end < 2):
                break
        elif kind < _SIGN and not (kind == _BANG and _kind(chars[after]) >= _SIGN):
            break
        end = after
    return end


@inlined
def _spell(chars: Codes, start: int, end: int, letters: Codes, written: int) -> int:
    """Append the word, with no character more than twice in a row, unless it is a digit."""
    if start < end and _kind(chars[start]) <= _BANG:
        letters[written] = chars[start]
        return written + 1
    leet, first = _is_leet(chars, start, end), written
    for at in range(start, end):
        char = chars[at]
        if leet and _kind(char) != _LETTER:
            char = np.uint32(_LEET[char])
        third = written - first > 1 and letters[written - 1] == char == letters[written - 2]
        if not third or _kind(char) == _DIGIT:
            letters[written] = char
            written += 1
    return written


@inlined
def _is_leet(chars: Codes, start: int, end: int) -> bool:
    """`sh1t`, `a$$` and `1d107` are. `455`, `A55`, `100k` and `covid19` are not."""
    letters = digits = 0
    for at in range(start, end):
        kind = _kind(chars[at])
        letters += kind == _LETTER
        if kind == _DIGIT:
            digits += 1
            if not _LEET[chars[at]]:
                return False
    if letters == 1:
        return not digits or _LETTER not in (_kind(chars[start]), _kind(chars[end - 1]))
    return 1 < letters < end - start or (not letters and not digits and end - start > 2)
