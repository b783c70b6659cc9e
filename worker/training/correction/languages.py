"""Find the languages that a correction is for, from the rows that teach it."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from worker.policy.thresholds import prefixes
from worker.records import UNKNOWN_LANGUAGE
from worker.scorers.correction.languages import LanguageChooser
from worker.text import Words

FEWEST_OF_A_LANGUAGE = 30
# In the language table's costs. The longest is about the most that one word can say.
_SHORTEST_START, _LONGEST_START = 1, 8
_COVERED = 0.97


def head_starts(
    chooser: LanguageChooser,
    texts: Sequence[str],
    words: Words,
    tags: Sequence[tuple[str, str]],
    known: Mapping[str, float],
) -> dict[str, float]:
    """Return the `known` languages and those that enough rows are plainly in, with head starts.

    `tags` are each row's declared and detected language. A head start covers nearly all of its
    language's rows. Short chat needs a long one, and plain prose hardly any, so that its correction
    then reaches fewer passages of other languages.
    """
    languages = _languages(chooser, texts, words, tags, list(known))
    behind = chooser.behind(texts, words, languages)
    found = {}
    for position, lang in enumerate(languages):
        own = behind[behind.argmin(axis=1) == position, position]
        needed = np.quantile(np.append(own[own <= _LONGEST_START], 0), _COVERED, method="higher")
        found[lang] = max(float(needed), known.get(lang, _SHORTEST_START))
    return found


def _languages(
    chooser: LanguageChooser,
    texts: Sequence[str],
    words: Words,
    tags: Sequence[tuple[str, str]],
    known: list[str],
) -> list[str]:
    """A row is in its declared language, unless its words plainly say otherwise.

    A language that the table lacks is `und`, so that it teaches none of those it is mistaken for.
    """

    def could_be(languages: list[str]) -> NDArray[np.bool_]:
        return np.asarray(chooser.behind(texts, words, languages).min(axis=1) <= _LONGEST_START)

    declared, claimed = np.array(tags, object).T
    in_table = np.array([chooser.has(each) for each in claimed])
    for tag in set(declared) - {UNKNOWN_LANGUAGE}:
        if lang := next(filter(chooser.has, prefixes(tag)), None):
            claimed[(declared == tag) & could_be([lang])] = lang
        else:
            claimed[(declared == tag) & in_table] = UNKNOWN_LANGUAGE
    found, fewest = known, min(FEWEST_OF_A_LANGUAGE, len(texts) / 2)
    for lang, count in Counter(claimed).most_common():
        if not found:
            found = [lang]
        elif lang not in found and count >= fewest:
            # The table is never sure of a language that it lacks, so there the declaration counts.
            foreign = (lang == UNKNOWN_LANGUAGE) & (declared != UNKNOWN_LANGUAGE)
            if ((claimed == lang) & (foreign | ~could_be(found))).sum() >= fewest:
                found = [*found, lang]
    return found
