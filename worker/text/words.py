"""Texts as arrays of words, each of which knows where in its text it stood."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from worker.text.characters import TWINS, folds_for
from worker.text.cleaning import Cleaning, Preprocessing
from worker.text.disguises import scan
from worker.text.hiding import Revealer
from worker.text.lookalikes import latinise
from worker.text.markup import blank_markup
from worker.text.slices import Slices

_WORD = re.compile(r"\S+")
_REVEAL = Revealer()


@dataclass(frozen=True)
class Words:
    """The words of a batch of texts, as one kind of preprocessing reads them."""

    spellings: Slices  # For each word, its code points.
    texts: Slices  # For each text, its words' origins: [word, (start, end)], in code points.
    written: Slices  # For each text, its code points, with blanks in place of any markup.
    undisguised: bool

    def letters_of(self, text: int) -> bytes:
        """Return a text's words run together: equal for texts that a reader would call the same."""
        first, end = self.texts.starts[text], self.texts.ends[text]
        if first == end:
            return b""
        spelt = self.spellings
        return spelt.values[spelt.starts[first] : spelt.ends[end - 1]].tobytes()

    def strings(self) -> list[list[str]]:
        words = self.spellings.strings()
        return [words[start:end] for start, end in self.texts.bounds()]


def read_words(texts: Sequence[str], preprocessing: Preprocessing) -> Words:
    """Split texts into words. `undisguised` and `multilingual` also undo disguises."""
    if preprocessing != "undisguised" and preprocessing != "multilingual":
        return _tweet_tokens(texts, preprocessing)
    # A line break keeps each text's markup to itself.
    written = _written(texts, blank_markup("\n".join(texts)))
    keep_letters = preprocessing == "multilingual"
    folds = folds_for(written.values, keep_letters=keep_letters)
    letters, word_ends, origins, ends = scan(written.values, written.starts, written.ends, folds)
    if keep_letters:
        latinise(letters, word_ends, ends, TWINS)
    return Words(Slices.ending(letters, word_ends), Slices.ending(origins, ends), written, True)


def undisguise(text: str) -> list[tuple[str, int, int]]:
    """Return each word with its disguises undone, and its start and end in `text`."""
    words = read_words(_REVEAL([text]), "undisguised")
    origins = words.texts.values.tolist()
    pairs = zip(words.spellings.strings(), origins, strict=True)
    return [(word, start, end) for word, (start, end) in pairs]


def spell(words: Sequence[str]) -> Slices:
    """Return words that are already clean as code points."""
    return Slices.ending(_code_points("".join(words)), _lengths(words).cumsum())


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
    written = _written(texts, "\n".join(texts))
    folds_for(written.values, keep_letters=False)  # It also learns which characters end sentences.
    return Words(spell(tokens), Slices.ending(places, np.array(ends, np.int64)), written, False)


def _written(texts: Sequence[str], joined: str) -> Slices:
    lengths = _lengths(texts)
    ends = (lengths + 1).cumsum() - 1
    return Slices(_code_points(joined), ends - lengths, ends)


def _lengths(strings: Sequence[str]) -> NDArray[np.int64]:
    return np.fromiter(map(len, strings), np.int64, len(strings))


def _code_points(text: str) -> NDArray[np.uint32]:
    # A bytearray gives a writable array, so that numba sees one type of array and compiles once.
    return np.frombuffer(bytearray(text, "utf-32-le", "surrogatepass"), np.uint32)
