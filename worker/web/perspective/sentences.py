"""Cut a text into sentences, with offsets as Perspective counts them."""

import re
from typing import NamedTuple

# After a full stop, a danda or a line, and the space that follows it.
_END = re.compile(r"[.!?…][\"'”’»)]?\s+|[।॥\n]\s*")


class Sentence(NamedTuple):
    """A sentence. `begin` and `end` count UTF-16 code units, and `end` is exclusive."""

    text: str
    begin: int
    end: int


def sentences(text: str, *, at_most: int) -> list[Sentence]:
    """Return sentences that cover the text. If there would be too many, neighbours are joined."""
    ends = [match.end() for match in _END.finditer(text) if match.end() < len(text)]
    joined = len(ends) // at_most + 1
    found, start, begin = [], 0, 0
    for stop in *ends[joined - 1 :: joined], len(text):
        end = begin + len(text[start:stop].encode("utf-16-le")) // 2
        found.append(Sentence(text[start:stop], begin, end))
        start, begin = stop, end
    return found
