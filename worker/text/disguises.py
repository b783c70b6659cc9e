"""Find the words in folded text, undoing what hides them: s.p.a.c.i.n.g, l33t and stretchhhing."""

import numpy as np
from numpy.typing import NDArray

from worker.text.characters import BITS, LONGEST_FOLD
from worker.text.compiled import compiled, inlined
from worker.text.kinds import (
    BANG,
    DIGIT,
    GAP,
    LETTER,
    MARGIN,
    SIGN,
    SPACE,
    STAR,
    STOP,
    Codes,
    Integers,
    kind_of,
)
from worker.text.spacing import close_spacing, may_be_spaced

LONGEST_WORD = 64

_AFTER_A_NUMBER = tuple(int.from_bytes(each) for each in b"st nd rd th am pm km kg".split())
_LEET = np.zeros(129, np.uint8)
_LEET[list(b"0134578@$!*")] = list(b"oieastbasi*")


@compiled
def scan(
    codes: Codes, starts: Integers, ends: Integers, folds: NDArray[np.uint64]
) -> tuple[Codes, Integers, NDArray[np.int32], Integers]:
    """Read each text, `codes[start:end]`. `.`, `!`, `?` and emoji count as words.

    Returns all words' letters [letter], where each word ends in them [word], each word's start and
    end in its text [word, 2], and where each text ends in the words [text]. For the one text
    "U 1d10t", these are the letters of "uidiot", `[1, 6]`, `[[0, 1], [2, 7]]` and `[2]`.
    """
    letters = np.empty(LONGEST_FOLD * len(codes), np.uint32)
    word_ends = np.empty(len(letters), np.int64)
    origins = np.empty((len(word_ends), 2), np.int32)
    text_ends = np.empty(len(starts), np.int64)
    longest = 0
    for text in range(len(starts)):
        longest = max(longest, ends[text] - starts[text])
    chars = np.empty(LONGEST_FOLD * longest + MARGIN, np.uint32)
    places = np.empty(len(chars), np.int32)
    written = words = 0
    for text in range(len(starts)):
        size = _fold(codes[starts[text] : ends[text]], folds, chars, places)
        if may_be_spaced(chars, size):
            size = close_spacing(chars, places, size)
        start = 0
        while start < size:
            end = _copy_plain(chars, start, letters, written)
            if kind_of(chars[end]) == GAP:
                written += end - start
            else:
                end = _word_end(chars, start)
                written = _spell(chars, start, end, letters, written)
            if end > start:
                word_ends[words] = written
                origins[words, 0], origins[words, 1] = places[start], places[end - 1] + 1
                words += 1
            start = end + (end == start or chars[end] == SPACE)
        text_ends[text] = words
    return letters[:written], word_ends[:words], origins[:words], text_ends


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
    for n in range(MARGIN):
        chars[size + n] = SPACE
    return size


@inlined
def _copy_plain(chars: Codes, start: int, letters: Codes, written: int) -> int:
    """Copy letters for as long as there is nothing to undo, which for most words is to the end."""
    source, target = chars[start:], letters[written:]
    before = earlier = np.uint32(0)
    for n in range(LONGEST_WORD):
        char = source[n]
        if kind_of(char) != LETTER or char == before == earlier:
            return start + n
        target[n], before, earlier = char, char, before
    return start + LONGEST_WORD


@inlined
def _word_end(chars: Codes, start: int) -> int:
    """`start` if no word starts here."""
    end = start
    if STOP <= kind_of(chars[start]) <= BANG:
        while STOP <= kind_of(chars[end]) <= BANG:
            end += 1
        return end
    while end - start < LONGEST_WORD:
        kind, after = kind_of(chars[end]), end + 1
        if kind == STAR and end > start:  # f*ck and f***, but not a footnote*
            while kind_of(chars[after]) == STAR:
                after += 1
            if kind_of(chars[after]) < SIGN and (end - start > 2 or after - end < 2):
                break
        elif kind < SIGN and not (kind == BANG and kind_of(chars[after]) >= SIGN):
            break
        end = after
    return end


@inlined
def _spell(chars: Codes, start: int, end: int, letters: Codes, written: int) -> int:
    """Append the word, with no character more than twice in a row, unless it is a digit."""
    if start < end and kind_of(chars[start]) <= BANG:
        letters[written] = chars[start]
        return written + 1
    leet, first = _is_leet(chars, start, end), written
    for at in range(start, end):
        char = chars[at]
        if leet and kind_of(char) != LETTER:
            char = np.uint32(_LEET[char])
        third = written - first > 1 and letters[written - 1] == char == letters[written - 2]
        if not third or kind_of(char) == DIGIT:
            letters[written] = char
            written += 1
    return written


@inlined
def _is_leet(chars: Codes, start: int, end: int) -> bool:
    """`sh1t`, `a$$` and `1d107` are. `455`, `A55`, `100k`, `4th` and `covid19` are not."""
    letters = digits = 0
    for at in range(start, end):
        kind = kind_of(chars[at])
        letters += kind == LETTER
        if kind == DIGIT:
            digits += 1
            if not _LEET[chars[at]]:
                return False
    if letters == 2 and digits == end - start - 2 and kind_of(chars[end - 3]) == DIGIT:
        return (chars[end - 2] << 8 | chars[end - 1]) not in _AFTER_A_NUMBER
    if letters == 1:
        return not digits or LETTER not in (kind_of(chars[start]), kind_of(chars[end - 1]))
    return 1 < letters < end - start or (not letters and not digits and end - start > 2)
