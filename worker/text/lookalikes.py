"""Read Cyrillic and Greek look-alikes as Latin letters, but only where they are a disguise.

`іdіоt` mixes two scripts, and is read as `idiot`. The Russian `рот` is left alone, though each of
its letters looks like a Latin one, if the rest of its post shows that the script is real.
"""

import numpy as np
from numpy.typing import NDArray

from worker.text.characters import NO_TWIN
from worker.text.compiled import compiled
from worker.text.kinds import Codes, Integers

_ASCII = 128
# These can pass for Latin letters, as they are or as capitals. Any other shows a real script.
_CLOSE = tuple(map(ord, "авекмнорстухіјѕԁһԛԝαβεηικμνορτυχ"))


@compiled
def latinise(
    letters: Codes, word_ends: Integers, text_ends: Integers, twins: NDArray[np.uint8]
) -> None:
    """Change `letters` in place. `twins` is `characters.TWINS`; the rest is what `scan` gives."""
    first = 0
    for last in text_ends:
        start = word_ends[first - 1] if first else 0
        end = word_ends[last - 1] if last > first else start
        foreign = False
        for at in range(start, end):
            foreign |= letters[at] >= _ASCII
        if foreign:
            _latinise_text(letters, start, word_ends[first:last], twins)
        first = last


@compiled
def _latinise_text(letters: Codes, start: int, ends: Integers, twins: NDArray[np.uint8]) -> None:
    real = False
    for at in range(start, ends[-1]):
        real |= twins[letters[at]] > 0 and letters[at] not in _CLOSE
    for end in ends:
        disguised = not real
        for at in range(start, end):
            disguised |= ord("a") <= letters[at] <= ord("z")
        for at in range(start, end if disguised else start):
            if twins[letters[at]] > NO_TWIN:
                letters[at] = twins[letters[at]]
        start = end
