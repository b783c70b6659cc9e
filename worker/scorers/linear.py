"""Logistic regression over TF-IDF of words and their character n-grams, hashed into buckets.

Each occurrence of a feature counts apart, in the norm too. A text's logit is then
`Σ weight·idf / √(Σ idf² + PRIOR)`, and both sums can be taken word by word.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np

from worker.scorers.bundle import Bundle, Weights
from worker.scorers.manifest import Parts
from worker.scorers.outputs import Output, leading_columns
from worker.scorers.scored import Logits, Scored
from worker.scorers.tokens import score_tokens
from worker.text import Preprocessing, Slices, Words, grams_of, read_words

# About one rare word's worth. Without it, a lone "you" would be as sure a sign as a whole insult.
PRIOR = 600


def features_of(words: Words, buckets: int) -> Slices:
    return grams_of(words.spellings, shortest=2, buckets=buckets)


class LinearScorer:
    def __init__(
        self,
        weights: Weights,
        preprocessing: Preprocessing,
        parts: Parts,
        outputs: Sequence[Output],
    ) -> None:
        idf = weights["idf"][:, None]
        self._terms = np.hstack([idf * weights["coefficients"], idf * idf])
        self._bias = weights["bias"]
        self._preprocessing = preprocessing
        self._parts = parts
        self._leaders = leading_columns(outputs)

    @classmethod
    def load(cls, bundle: Bundle) -> Self:
        manifest, weights = bundle.manifest, bundle.weights()
        bundle.check_width(len(weights.get("bias", ())))
        return cls(weights, manifest.preprocessing, manifest.parts, manifest.outputs)

    def score(self, texts: Sequence[str]) -> Scored:
        words = read_words(texts, self._preprocessing)
        by_word = features_of(words, len(self._terms)).sums(self._terms)

        def forward(spans: Slices) -> Logits:
            sums = spans.sums(by_word)
            norms = np.sqrt(sums[:, -1:] + PRIOR)
            return np.asarray(sums[:, :-1] / norms + self._bias, np.float32)

        numbers = np.arange(len(by_word), dtype=np.int32)
        tokens = Slices(numbers, words.texts.starts, words.texts.ends)
        return score_tokens(
            texts, words, tokens, words.texts.values, forward, self._parts, self._leaders
        )
