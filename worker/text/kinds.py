"""What a folded character can be to the word that it is in."""

import string

import numpy as np
from numpy.typing import NDArray

from worker.text.compiled import inlined

Codes = NDArray[np.uint32]
Integers = NDArray[np.int64]

SPACE = ord(" ")
MARGIN = 8  # Spaces after a folded text, so that looking ahead needs no check.
# From `SIGN` on, a character is always part of a word.
GAP, STOP, BANG, STAR, SIGN, DIGIT, LETTER = range(7)

_KINDS = np.full(129, GAP, np.uint8)
for _kind, _members in enumerate(["", ".?", "!", "*", "@$", string.digits, string.ascii_lowercase]):
    _KINDS[list(_members.encode())] = _kind
_KINDS[128] = LETTER


@inlined
def kind_of(char: np.uint32) -> int:
    """Folding leaves nothing but letters and emoji outside ASCII."""
    return int(_KINDS[min(char, np.uint32(128))])
