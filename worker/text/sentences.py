"""Find where sentences begin, for any way of splitting text into tokens."""

import string

import numpy as np
from numpy.typing import NDArray

from worker.text.characters import ENDS_SENTENCE, IS_EMOJI, TRAITS
from worker.text.compiled import compiled, inlined
from worker.text.kinds import Codes, Integers
from worker.text.slices import Slices

_EMOJI_ROW = 3  # So many emoji in a row are a sentence of their own.
_WORD_ROW = 5  # So is one word, said so many times in a row.
_ZERO, _NINE = ord(string.digits[0]), ord(string.digits[-1])


def sentence_openings(written: Slices, tokens: Slices) -> NDArray[np.bool_]:
    """Say for each token whether it is the first of a sentence.

    `written` has each text's code points, and `tokens` each text's tokens as [token, (start, end)]
    in that text. A sentence ends at a full stop, a question or exclamation mark, or a line break.
    A row of emoji or of one repeated word is padding, and so a sentence of its own.
    For "Go away. Now", whose tokens are `go away . now`, the result is `[1, 0, 0, 1]`.
    """
    return _openings(
        written.values, written.starts, tokens.values, tokens.starts, tokens.ends, TRAITS
    )


@compiled
def _openings(
    codes: Codes,
    offsets: Integers,
    origins: NDArray[np.int32],
    starts: Integers,
    ends: Integers,
    traits: NDArray[np.uint8],
) -> NDArray[np.bool_]:
    opens = np.zeros(len(origins), np.bool_)
    for text in range(len(starts)):
        own = codes[offsets[text] :]
        ended, emoji, repeats = True, 0, 1
        for token in range(starts[text], ends[text]):
            start = origins[token, 0]
            if token > starts[text]:
                # The token before counts from its last character, for tokenisers that keep stops.
                for at in range(origins[token - 1, 1] - 1, start):
                    ended |= _ends_sentence(own, at, traits)
                again = _same(own, origins[token - 1], origins[token])
                ended |= repeats >= _WORD_ROW and not again
                repeats = repeats + 1 if again else 1
            trait = traits[own[start]]
            if trait == IS_EMOJI:
                emoji += 1
                if emoji == _EMOJI_ROW:
                    opens[token + 1 - _EMOJI_ROW] = True
                    ended = True
            else:
                emoji = 0
                if repeats == _WORD_ROW and trait != ENDS_SENTENCE:
                    opens[token + 1 - _WORD_ROW] = True
            # Stops and a few emoji belong to the sentence before them.
            if token == starts[text] or (ended and trait != IS_EMOJI and trait != ENDS_SENTENCE):
                opens[token], ended = True, False
    return opens


@inlined
def _same(codes: Codes, one: NDArray[np.int32], other: NDArray[np.int32]) -> bool:
    """Say whether two tokens are written alike, and are not parts of one word."""
    length = one[1] - one[0]
    if other[1] - other[0] != length or other[0] == one[0]:
        return False
    at = 0
    while at < length and codes[one[0] + at] == codes[other[0] + at]:
        at += 1
    return bool(at == length)


@inlined
def _ends_sentence(codes: Codes, at: int, traits: NDArray[np.uint8]) -> bool:
    """The point in a number does not."""
    if traits[codes[at]] != ENDS_SENTENCE:
        return False
    return not (at > 0 and _ZERO <= codes[at - 1] <= _NINE and _ZERO <= codes[at + 1] <= _NINE)
