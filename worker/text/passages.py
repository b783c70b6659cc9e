"""Running text for encoders, cut into sentences."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from worker.text.cleaning import Preprocessing, clean
from worker.text.sentences import sentence_openings
from worker.text.words import Words, read_words

# A word of ordinary Latin letters, none of them three times in a row, or a run of stops.
_PLAIN = re.compile(r"(?i)(?:([a-zß-öø-ž])(?!\1\1))+|[.!?]{1,3}")


def running_text(texts: Sequence[str], preprocessing: Preprocessing) -> list[str]:
    """Clean each text as `preprocessing` says.

    The kinds that undo disguises give the `cased` text with only its disguised words rewritten, so
    `Du 1d10t, hör auf!` becomes `Du idiot, hör auf!`.
    """
    if preprocessing == "undisguised" or preprocessing == "multilingual":
        return [clean(text, "cased") for text in _rewritten(read_words(texts, preprocessing))]
    return [clean(text, preprocessing) for text in texts]


def split_sentences(texts: Sequence[str]) -> list[list[str]]:
    """Cut each text into sentences that, joined, give the text again."""
    words = read_words(texts, "undisguised")
    opens = sentence_openings(words.written, words.texts)
    found = []
    for text, (first, end) in zip(texts, words.texts.bounds(), strict=True):
        cuts = words.texts.values[first + np.flatnonzero(opens[first:end])[1:], 0].tolist()
        found.append([text[start:stop] for start, stop in pairwise([0, *cuts, len(text)])])
    return found


def _rewritten(words: Words) -> list[str]:
    spellings, origins = words.spellings.strings(), words.texts.values.tolist()
    found = []
    for text, (first, last) in zip(words.written.strings(), words.texts.bounds(), strict=True):
        pieces: list[str] = []
        done = 0
        for word, (start, end) in zip(spellings[first:last], origins[first:last], strict=True):
            # Other scripts have no disguises to undo, and their fold drops marks that matter.
            if word[0] < "\u0250" and start >= done and not _PLAIN.fullmatch(text, start, end):
                pieces += text[done:start], word
                done = end
        found.append("".join([*pieces, text[done:]]))
    return found
