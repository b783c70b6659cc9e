"""Close up s p a c e d and d.o.t.t.e.d words in folded text.

`places` says where in the original each character stood. The two that ä folds to share one.
"""

import numpy as np
from numpy.typing import NDArray

from worker.text.compiled import inlined
from worker.text.kinds import LETTER, MARGIN, SIGN, SPACE, Codes, kind_of

Places = NDArray[np.int32]

_FEWEST = 3
_ZERO = ord("0")


@inlined
def may_be_spaced(chars: Codes, size: int) -> bool:
    """A quick look, with no branch, for one sign on both sides of a character."""
    second, third, found = chars[1:], chars[2:], False
    for at in range(size):
        gap = chars[at]
        found |= (gap < _ZERO) & (gap == third[at]) & (second[at] != gap)
    return found


@inlined
def close_spacing(chars: Codes, places: Places, size: int) -> int:
    """Join lone letters that have the same one sign between them. Lone digits may join in."""
    kept = at = 0
    while at < size:
        end = _lone_end(chars, places, at) if not at or kind_of(chars[at - 1]) < SIGN else 0
        gap, count, letters = chars[end], 1, int(kind_of(chars[at]) == LETTER)
        while end and gap < _ZERO and chars[end] == gap:
            after = _lone_end(chars, places, end + 1)
            # In `a f.o.o.l` the f opens a spacing of its own.
            if not after or (gap == SPACE != chars[after] and kind_of(chars[after + 1]) >= SIGN):
                break
            count, letters, end = count + 1, letters + (kind_of(chars[end + 1]) == LETTER), after
        joined, end = count >= _FEWEST and letters > 1, max(end, at + 1)
        for source in range(at, end):
            if not (joined and chars[source] == gap):
                chars[kept], places[kept] = chars[source], places[source]
                kept += 1
        at = end
    for n in range(MARGIN):
        chars[kept + n] = SPACE
    return kept


@inlined
def _lone_end(chars: Codes, places: Places, at: int) -> int:
    """Where the word at `at` ends, if it was one character; otherwise 0."""
    end = at
    while kind_of(chars[end]) >= SIGN and places[end] == places[at]:
        end += 1
    return end if end > at and kind_of(chars[end]) < SIGN else 0
