"""Logistic regression over TF-IDF of tokens and their character n-grams.

Each occurrence of a feature counts apart, in the norm too. A text's logit is then
`Σ weight·idf / √(Σ idf²)`, and both sums can be remembered token by token.
"""

import json
from collections.abc import Sequence
from typing import Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from worker.scorers.bundle import VOCABULARY, WEIGHTS, Bundle
from worker.text import Preprocessing, TokenTable, Windows

_NGRAM_SIZES = (2, 3, 4, 5)


def features_of(token: str) -> list[str]:
    """The token and its n-grams, with a space to mark each end."""
    marked = f" {token} "
    sizes = (size for size in _NGRAM_SIZES if size < len(marked))
    return [
        marked,
        *(marked[n : n + size] for size in sizes for n in range(len(marked) - size + 1)),
    ]


class LinearScorer:
    def __init__(
        self,
        features: Sequence[str],
        weights: dict[str, NDArray[np.float32]],
        preprocessing: Preprocessing,
        *,
        window: int,
    ) -> None:
        idf = weights["idf"][:, None]
        self._terms = np.hstack([idf * weights["coefficients"], idf * idf])
        self._index = {feature: index for index, feature in enumerate(features)}
        self._bias = weights["bias"]
        self._window = window
        self._table = TokenTable(preprocessing, self._sums, (np.float32, self._terms.shape[1:]))

    @classmethod
    def load(cls, bundle: Bundle) -> Self:
        features = json.loads(bundle.read(VOCABULARY))
        weights = safetensors.numpy.load(bundle.read(WEIGHTS))
        return cls(features, weights, bundle.manifest.preprocessing, window=bundle.manifest.window)

    def logits(self, texts: Sequence[str]) -> NDArray[np.float32]:
        encoded = self._table.encode(texts)
        windows = Windows(encoded.lengths, self._window)
        spans = windows.of_spans(encoded)
        running = np.zeros((len(spans.values) + 1, self._terms.shape[1]))
        np.cumsum(spans.values, axis=0, dtype=np.float64, out=running[1:])
        sums = running[spans.ends] - running[spans.starts]
        norms = np.sqrt(np.maximum(sums[:, -1:], 1))
        return windows.worst((sums[:, :-1] / norms + self._bias).astype(np.float32))

    def _sums(self, token: str) -> bytes:
        known = [self._index[feature] for feature in features_of(token) if feature in self._index]
        return bytes(self._terms[known].sum(axis=0))
