"""A post's language, where it declares none.

Naive Bayes over common words knows this product's languages, romanised Hindi among them, at almost
no cost. Only a post that fits none of them goes to CLD2, which knows some eighty.
"""

import csv
import io
import re
from collections.abc import Sequence

import numpy as np
import pycld2

from worker.records import UNKNOWN_LANGUAGE
from worker.text import UNKNOWN, Spans, Vocabulary, Words

# A word's cost is minus the log of its frequency. These are for words that a language lacks, and
# for any word in a language that is not in the lexicon.
RARE, _FOREIGN = 13, 10.5
_ENOUGH = 1000  # characters, for CLD2
_REFUSED_BY_CLD2 = re.compile("[^ -~\xa0-\ud7ff\ue000-\ufdcf\ufdf0-\ufffd]")
_RENAMED = {"un": UNKNOWN_LANGUAGE, "iw": "he", "jw": "jv"}


class LanguageDetector:
    def __init__(self, table: bytes) -> None:
        """`table` is a bundle's `languages.csv`: for each word, its cost in each language."""
        (_, *self._languages), *rows = csv.reader(io.StringIO(table.decode("utf-8-sig"), ""))
        self._vocabulary = Vocabulary([row[0] for row in rows], guessing=False)
        costs = np.array([row[1:] for row in rows], np.float32)
        self._odds = _FOREIGN - np.pad(costs, ((UNKNOWN + 1, 0), (0, 0)), constant_values=RARE)

    def detect(self, texts: Sequence[str], words: Words) -> list[str]:
        """A BCP 47 tag for each text. `words` are the texts', undisguised."""
        ids = self._vocabulary.encode(words).ids
        spelt = words.spellings
        # Numbers, punctuation, emoji and lone letters belong to no language.
        telling = (spelt.lengths > 1) & (spelt.values[spelt.starts] >= ord("a"))
        rows = np.where(ids.values < len(self._vocabulary), ids.values, UNKNOWN)[telling]
        before = np.concatenate([[0], telling.cumsum()])
        odds = Spans(rows, before[ids.starts], before[ids.ends]).sums(self._odds)
        found = [self._languages[best] for best in odds.argmax(axis=1).tolist()]
        for row in np.flatnonzero(odds.max(axis=1) <= 0).tolist():
            other = _ask_cld2(texts[row])
            if other != UNKNOWN_LANGUAGE or np.ptp(odds[row]) < RARE - _FOREIGN:
                found[row] = other
        return found


def _ask_cld2(text: str) -> str:
    reliable, _, guesses = pycld2.detect(
        _REFUSED_BY_CLD2.sub(" ", text[:_ENOUGH]), isPlainText=True
    )
    tag: str = guesses[0][1]
    return _RENAMED.get(tag, tag) if reliable and not tag.startswith("xx") else UNKNOWN_LANGUAGE
