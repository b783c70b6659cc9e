"""Decide which language's correction a passage gets."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from worker.records import UNKNOWN_LANGUAGE
from worker.scorers.language import LanguageDetector
from worker.text import Slices, Words


class LanguageChooser(LanguageDetector):
    """A detector that expects some languages, so that "gg wp" in an English chat is English.

    In its methods, `words` are `self.read(texts)`, and `und` stands for any language that the
    table lacks.
    """

    def has(self, lang: str) -> bool:
        return lang in self._languages

    def choose(
        self, texts: Sequence[str], words: Words, head_starts: Mapping[str, float]
    ) -> NDArray[np.intp]:
        """Return the position of each text's language in `head_starts`, or -1 for another one.

        A language counts if it is no further behind the likeliest than its head start.
        """
        behind = self.behind(texts, words, list(head_starts))
        behind[behind > list(head_starts.values())] = np.inf
        return np.where(np.isfinite(behind).any(axis=1), behind.argmin(axis=1), -1)

    def behind(self, texts: Sequence[str], words: Words, among: list[str]) -> NDArray[np.float64]:
        """Return how far each language is behind the likeliest, as [text, language] in costs."""
        rows = Slices(self._rows(words.spellings), words.texts.starts, words.texts.ends)
        odds = rows.sums(self._odds)
        best = odds.max(axis=1)
        behind = np.full((len(texts), len(among)), np.inf)
        for position, lang in enumerate(among):
            if self.has(lang):
                behind[:, position] = best - odds[:, self._languages.index(lang)]
            elif lang == UNKNOWN_LANGUAGE:
                behind[:, position] = best
        # The table has no words of some languages, such as Thai, which only their script tells.
        foreign = [row for row in np.flatnonzero(best <= 0).tolist() if not texts[row].isascii()]
        for row, lang in zip(foreign, self.detect([texts[row] for row in foreign]), strict=True):
            if lang != UNKNOWN_LANGUAGE and not self.has(lang):
                behind[row] = [0 if each == lang else np.inf for each in among]
        return behind
