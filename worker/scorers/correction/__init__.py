"""An adapted model: a frozen model of any kind, and a small correction to its logits.

Each part of a post is corrected by its own words and in its own language, before the worst part is
chosen. So what is written around a sentence does not change that sentence's correction.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from worker.records import MAX_EVIDENCE, Span
from worker.scorers.bundle import Bundle
from worker.scorers.correction.languages import LanguageChooser
from worker.scorers.correction.terms import Table, read_tables, strongest, word_weights
from worker.scorers.manifest import LANGUAGES
from worker.scorers.outputs import column_numbers, leading_columns
from worker.scorers.parts import Rows
from worker.scorers.scored import Scored, Scorer
from worker.text import Words

_TELLING = 1.0  # A word is evidence if the correction raises a logit by so much for it.


class CorrectedScorer:
    """`frozen` scores with `bundle.uncorrected`. An output that it lacks starts from 0."""

    def __init__(self, frozen: Scorer, bundle: Bundle) -> None:
        manifest, tables = bundle.manifest, read_tables(bundle)
        assert manifest.correction
        self._frozen = frozen
        self._chooser = LanguageChooser(bundle.read(LANGUAGES), manifest.preprocessing)
        self._languages = manifest.correction.languages
        self._leaders = leading_columns(manifest.outputs)
        # All terms stand side by side in one table, so that a word's n-grams are looked up once.
        self._table = np.hstack(list(tables.values()))
        outputs = {output.name: output for output in manifest.outputs}
        self._columns = column_numbers([outputs[term.output] for term in tables], manifest.outputs)
        # [language, column of the table], with a last row for every other language.
        languages = [term.language for term in tables for _ in outputs[term.output].labels]
        self._applies = np.array(
            [[own in (lang, None) for own in languages] for lang in [*self._languages, None]]
        )

    def score(self, texts: Sequence[str]) -> Scored:
        scored = self._frozen.score(texts)
        own = scored.parts.logits
        logits = np.zeros((len(own), len(self._leaders)), np.float32)
        logits[:, : own.shape[1]] = own
        passages = scored.passages(np.arange(len(own)))
        words = self._chooser.read(passages)
        applies = self._applies[self._chooser.choose(passages, words, self._languages)]
        weights = word_weights(words.spellings, self._table)
        shifts = strongest(weights, words.texts.starts, words.texts.ends) + self._table[-1]
        for column, shift in zip(self._columns, (shifts * applies).T, strict=True):
            logits[:, column] += shift

        def evidence(parts: Rows, floors: NDArray[np.float64], column: int) -> list[list[Span]]:
            """Share each margin between the word that was learnt and the frozen model's words."""
            terms = applies[parts] & np.equal(self._columns, column)
            learnt, gains = _learnt_words(words, weights, parts, terms)
            margins = logits[parts, column] - floors
            rest = np.flatnonzero((gains == 0) | (gains < margins))
            found: list[list[Span]] = [[] for _ in parts]
            if column < own.shape[1] and len(rest):
                lowered = own[parts[rest], column] - (margins - gains)[rest]
                spans = scored.evidence(parts[rest], lowered, column)
                for row, each in zip(rest.tolist(), spans, strict=True):
                    found[row] = each
            for row in np.flatnonzero(gains).tolist():
                places = self._places(learnt[row], texts[scored.parts.owners[parts[row]]])
                share = float(gains[row] / margins[row]) if found[row] else 1
                found[row] = _joined(found[row], places, share)
            return found

        parts = replace(scored.parts, logits=logits)
        return replace(scored, parts=parts, leaders=self._leaders, evidence=evidence)

    def _places(self, word: str, text: str) -> list[tuple[int, int]]:
        """Return the start and end of each of the word's occurrences, however it is disguised."""
        words = self._chooser.read([text])
        found = zip(words.spellings.strings(), words.texts.values.tolist(), strict=True)
        return [(start, end) for each, (start, end) in found if each == word]


def _learnt_words(
    words: Words, weights: Table, parts: Rows, terms: NDArray[np.bool_]
) -> tuple[list[str], NDArray[np.float64]]:
    """Return the word that each part's `terms` weigh most, and its weight, or 0 if that is low."""
    learnt, gains = [""] * len(parts), np.zeros(len(parts))
    for row, (first, end) in enumerate(words.texts.take(parts).bounds()):
        own = weights[first:end] @ terms[row]
        if (gain := own.max(initial=0)) >= _TELLING:
            word, spellings = first + own.argmax(), words.spellings
            letters = spellings.values[spellings.starts[word] : spellings.ends[word]]
            learnt[row], gains[row] = "".join(map(chr, letters.tolist())), gain
    return learnt, gains


def _joined(spans: list[Span], places: list[tuple[int, int]], share: float) -> list[Span]:
    """Return `spans` and `places` in the text's order, with `share` of the weight on `places`."""
    if not (places := places[: max(MAX_EVIDENCE - len(spans), 1)]):
        return spans
    kept = spans[: MAX_EVIDENCE - len(places)]
    weights = {(span["start"], span["end"]): span["weight"] * (1 - share) for span in kept}
    for start, end in places:
        # The frozen model may have marked the same word, with slightly other ends.
        place = next(((a, b) for a, b in weights if a < end and start < b), (start, end))
        weights[place] = weights.get(place, 0) + share / len(places)
    return [
        {"start": start, "end": end, "weight": round(weight, 3)}
        for (start, end), weight in sorted(weights.items())
    ]
