"""C-BiGRU: embeddings, convolutions, a bidirectional GRU, max-pooling and a dense layer.

`network` is the model in torch, for training and GPUs. `kernel` is the same arithmetic for CPUs,
with no torch and no padding. A test holds the two equal.
"""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from worker.scorers.bundle import Bundle, Weights
from worker.scorers.device import choose_device
from worker.scorers.manifest import VOCABULARY, Parts
from worker.scorers.outputs import Output, leading_columns
from worker.scorers.scored import Logits, Scored
from worker.scorers.tokens import score_tokens
from worker.settings import Settings
from worker.text import UNKNOWN, Preprocessing, Slices, Vocabulary, grams_of, read_words

GRAMS = "grams.weight"


def spelling_of(words: Slices, buckets: int) -> Slices:
    """The rows of the n-gram table whose mean is added to each word's vector."""
    return grams_of(words, shortest=3, buckets=buckets)


def unseen_vectors(
    words: Slices, unknown: NDArray[np.float32], grams: NDArray[np.float32] | None
) -> NDArray[np.float32]:
    vectors = np.tile(unknown, (len(words), 1))
    return vectors if grams is None else vectors + spelling_of(words, len(grams)).means(grams)


class CBiGRUScorer:
    def __init__(
        self,
        tokens: Sequence[str],
        weights: Weights,
        preprocessing: Preprocessing,
        parts: Parts,
        outputs: Sequence[Output],
        *,
        device: Literal["cpu", "cuda"],
    ) -> None:
        self._grams = weights.get(GRAMS)
        self._unknown = weights["embedding.weight"][UNKNOWN]
        self._vocabulary = Vocabulary(tokens, guessing=self._grams is not None)
        self._preprocessing = preprocessing
        self._parts = parts
        self._leaders = leading_columns(outputs)
        self._predict: Callable[[NDArray[np.float32], Slices], Logits]
        if device == "cuda":
            from worker.scorers.cbigru.network import CBiGRU

            self._predict = CBiGRU.from_weights(weights).cuda().half().predict
        else:
            from worker.scorers.cbigru.cpu import CpuNetwork

            self._predict = CpuNetwork(weights).predict

    @classmethod
    def load(cls, bundle: Bundle, settings: Settings) -> Self:
        tokens, weights = read_tokens(bundle), bundle.weights()
        bundle.check_width(len(weights["output.bias"]))
        return cls(
            tokens,
            weights,
            bundle.manifest.preprocessing,
            bundle.manifest.parts,
            bundle.manifest.outputs,
            device=choose_device(settings.device),
        )

    def score(self, texts: Sequence[str]) -> Scored:
        words = read_words(texts, self._preprocessing)
        encoded = self._vocabulary.encode(words)
        forward = partial(self._predict, unseen_vectors(encoded.unseen, self._unknown, self._grams))
        return score_tokens(
            texts, words, encoded.ids, encoded.origins, forward, self._parts, self._leaders
        )


def read_tokens(bundle: Bundle) -> list[str]:
    tokens: list[str] = json.loads(bundle.read(VOCABULARY))
    return tokens


def token_file(tokens: Sequence[str]) -> dict[str, bytes]:
    return {VOCABULARY: json.dumps(tokens, ensure_ascii=False, separators=(",", ":")).encode()}
