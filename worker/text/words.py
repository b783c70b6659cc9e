"""Texts as arrays of words, each of which knows where in its text it stood."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from worker.text.characters import folds_for
from worker.text.cleaning import Cleaning, Preprocessing
from worker.text.disguises import scan
from worker.text.markup import blank_markup
from worker.text.spans import Spans

_WORD = re.compile(r"\S+")


@dataclass(frozen=True)
class Words:
    spellings: Spans  # For each word, its code points.
    texts: Spans  # For each text, its words' origins: start and end, in code points.
    undisguised: bool

    def letters_of(self, text: int) -> bytes:
        """A text's words run together: equal for texts that a reader would call the same."""
        first, end = self.texts.starts[text], self.texts.ends[text]
        if first == end:
            return b""
        spelt = self.spellings
        return spelt.values[spelt.starts[first] : spelt.ends[end - 1]].tobytes()

    def strings(self) -> list[list[str]]:
        words = self.spellings.strings()
        return [words[start:end] for start, end in self.texts.bounds()]


def read_words(texts: Sequence[str], preprocessing: Preprocessing) -> Words:
    if preprocessing != "undisguised":
        return _tweet_tokens(texts, preprocessing)
    # A line break keeps each text's markup to itself.
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    ends = (lengths + 1).cumsum() - 1
    codes = _code_points(blank_markup("\n".join(texts)))
    letters, word_ends, origins, text_ends = scan(codes, ends - lengths, ends, folds_for(codes))
    return Words(Spans.ending(letters, word_ends), Spans.ending(origins, text_ends), True)


def undisguise(text: str) -> list[tuple[str, int, int]]:
    """Each word as a model reads it, with its start and end in `text`."""
    words = read_words([text], "undisguised")
    origins = words.texts.values.tolist()
    pairs = zip(words.spellings.strings(), origins, strict=True)
    return [(word, start, end) for word, (start, end) in pairs]


def spell(words: Sequence[str]) -> Spans:
    """Words that are already clean, as code points."""
    ends = np.fromiter(map(len, words), np.int64, len(words)).cumsum()
    return Spans.ending(_code_points("".join(words)), ends)


def _tweet_tokens(texts: Sequence[str], preprocessing: Cleaning) -> Words:
    from worker.text.tokens import tokenise  # Importing NLTK takes seconds.

    tokens: list[str] = []
    origins, ends = [], []
    for text in texts:
        for word in _WORD.finditer(text):
            tokens += (own := tokenise(word[0], preprocessing))
            origins += [word.span()] * len(own)
        ends.append(len(tokens))
    places = np.array(origins, np.int32).reshape(-1, 2)
    return Words(spell(tokens), Spans.ending(places, np.array(ends, np.int64)), False)


def _code_points(text: str) -> NDArray[np.uint32]:
    # A bytearray gives a writable array, so that numba sees one type of array and compiles once.
    return np.frombuffer(bytearray(text, "utf-32-le", "surrogatepass"), np.uint32)
