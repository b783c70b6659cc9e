"""C-BiGRU: embeddings, convolutions, a bidirectional GRU, max-pooling and a dense layer.

`network` is the model in torch, for training and GPUs. `kernel` is the same arithmetic for CPUs,
with no torch and no padding. A test holds the two equal.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from worker.scorers.bundle import VOCABULARY, WEIGHTS, Bundle
from worker.scorers.device import choose_device
from worker.settings import Settings
from worker.text import Spans, Vocabulary, Windows

Weights = Mapping[str, NDArray[np.float32]]
Forward = Callable[[Spans], NDArray[np.float32]]


class CBiGRUScorer:
    def __init__(self, vocabulary: Vocabulary, forward: Forward, *, window: int) -> None:
        self._vocabulary = vocabulary
        self._forward = forward
        self._window = window

    @classmethod
    def load(cls, bundle: Bundle, settings: Settings) -> Self:
        forward: Forward
        if choose_device(settings.device) == "cuda":
            from worker.scorers.cbigru.network import CBiGRU

            forward = CBiGRU.from_weights(read_weights(bundle)).cuda().predict
        else:
            from worker.scorers.cbigru.cpu import CpuNetwork

            forward = CpuNetwork(read_weights(bundle), threads=settings.threads).predict
        return cls(read_vocabulary(bundle), forward, window=bundle.manifest.window)

    def logits(self, texts: Sequence[str]) -> NDArray[np.float32]:
        encoded = self._vocabulary.encode(texts)
        windows = Windows(encoded.lengths, self._window)
        return windows.worst(self._forward(windows.of_spans(encoded)))


def read_vocabulary(bundle: Bundle) -> Vocabulary:
    return Vocabulary(json.loads(bundle.read(VOCABULARY)), bundle.manifest.preprocessing)


def read_weights(bundle: Bundle) -> Weights:
    stored = safetensors.numpy.load(bundle.read(WEIGHTS))
    return {name: tensor.astype(np.float32) for name, tensor in stored.items()}


def bundle_files(vocabulary: Vocabulary, weights: Weights) -> dict[str, bytes]:
    """Weights are stored in half precision, and always computed with in single."""
    halves = {name: tensor.astype(np.float16) for name, tensor in weights.items()}
    return {
        WEIGHTS: safetensors.numpy.save(halves),
        VOCABULARY: json.dumps(vocabulary.tokens, ensure_ascii=False).encode(),
    }
