"""Detect a post's language by naive Bayes over its words, with the table in a model's bundle.

The table, `languages.csv`, has a column for each language. A row is a word, or a hyphen and the
last letters of the words that have no row. A cell is a cost: the lower, the more the word suggests
that language. An empty cell is `RARE`.
"""

import io
from collections.abc import Sequence

import numpy as np
import regex
from numpy.typing import NDArray

from worker.records import UNKNOWN_LANGUAGE
from worker.text import UNKNOWN, Preprocessing, Slices, Vocabulary, Words, read_words

# The cost of a word that a language lacks, and the cost that says nothing for or against it.
RARE, NEUTRAL = 13, 10.5
ENDING = 3  # letters
_ENOUGH = 200  # characters, to tell a script
# Scripts that are mostly written in one language, which the table need not have.
_SCRIPTS = {
    "ja": "Hiragana", "ko": "Hangul", "zh": "Han", "th": "Thai", "el": "Greek", "he": "Hebrew",
    "bn": "Bengali", "ta": "Tamil", "te": "Telugu", "gu": "Gujarati", "pa": "Gurmukhi",
    "kn": "Kannada", "ml": "Malayalam", "ka": "Georgian", "hy": "Armenian", "am": "Ethiopic",
    "my": "Myanmar", "km": "Khmer", "si": "Sinhala", "ru": "Cyrillic", "ar": "Arabic",
}  # fmt: skip
_IN_SCRIPT = {tag: regex.compile(rf"\p{{{script}}}{{2}}") for tag, script in _SCRIPTS.items()}


class LanguageDetector:
    """Names the languages of texts. `word in detector` says whether a word is a common one."""

    def __init__(self, table: bytes, preprocessing: Preprocessing) -> None:
        """`preprocessing` is the model's. If it undoes disguises, its words are used again."""
        self._preprocessing: Preprocessing = (
            "undisguised" if preprocessing == "undisguised" else "multilingual"
        )
        header, _, body = table.decode("utf-8-sig").partition("\n")
        self._languages = header.strip().split(",")[1:]
        keys = [line.partition(",")[0] for line in body.splitlines()]
        columns = range(1, len(self._languages) + 1)
        filled = "\n".join([*body.splitlines(), ""]).replace(",\n", f",{RARE}\n")
        filled = filled.replace(",,", f",{RARE},").replace(",,", f",{RARE},")
        costs = np.loadtxt(io.StringIO(filled), np.float32, None, ",", usecols=columns, ndmin=2)

        # The keys are folded as posts are, so that one table serves either preprocessing.
        read = self.read(keys)
        spellings = read.spellings.strings()
        words: dict[str, int] = {}
        endings: dict[str, int] = {}
        for row, (first, end) in enumerate(read.texts.bounds()):
            if end == first + 1:
                (endings if keys[row].startswith("-") else words).setdefault(spellings[first], row)
        self._words = Vocabulary(list(words), guessing=False)
        self._endings = Vocabulary(list(endings), guessing=False)
        # Row 0 says nothing. Row `UNKNOWN` is for a word that is foreign to every language.
        firsts = np.full((UNKNOWN + 1, len(columns)), [[NEUTRAL], [RARE]], np.float32)
        self._odds = NEUTRAL - np.vstack([firsts, costs[[*words.values(), *endings.values()]]])

    def __contains__(self, word: object) -> bool:
        found = self._words.exact_ids(self.read([str(word)]).spellings)
        return len(found) == 1 and bool(found[0])

    def read(self, texts: Sequence[str]) -> Words:
        return read_words(texts, self._preprocessing)

    def detect(self, texts: Sequence[str], words: Words | None = None) -> list[str]:
        """Return a BCP 47 tag for each text. `words` are the texts', if they have been read."""
        if not texts:
            return []
        words = words or self.read(texts)
        rows = self._rows(words.spellings)
        odds = Slices(rows, words.texts.starts, words.texts.ends).sums(self._odds)
        found = [self._languages[best] for best in odds.argmax(axis=1).tolist()]
        doubtful = np.flatnonzero(odds.max(axis=1) <= 0)
        leaning = np.ptp(odds[doubtful], axis=1) >= RARE - NEUTRAL
        for row, leans in zip(doubtful.tolist(), leaning.tolist(), strict=True):
            found[row] = _by_script(texts[row]) or (found[row] if leans else UNKNOWN_LANGUAGE)
        return found

    def _rows(self, spellings: Slices) -> NDArray[np.int32]:
        """Return each word's row of the odds."""
        rows = self._words.exact_ids(spellings)
        # Numbers, punctuation, emoji and unknown lone letters belong to no language.
        telling = (spellings.lengths > 1) & (spellings.values[spellings.starts] >= ord("a"))
        unknown = np.flatnonzero((rows == 0) & telling)
        ends = spellings.ends[unknown]
        tails = Slices(spellings.values, np.maximum(ends - ENDING, spellings.starts[unknown]), ends)
        endings = self._endings.exact_ids(tails)
        rows[unknown] = np.where(endings, endings + len(self._words.tokens), UNKNOWN)
        return rows


def _by_script(text: str) -> str | None:
    if text.isascii():
        return None
    return next((tag for tag, each in _IN_SCRIPT.items() if each.search(text, 0, _ENOUGH)), None)
