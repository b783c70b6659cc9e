"""The paper's network at the paper's size, padded to 150. Its time does not depend on weights."""

import zlib
from collections.abc import Sequence

import torch
from nltk.tokenize import TweetTokenizer

from worker.scorers.cbigru.network import CBiGRU
from worker.scorers.cbigru.shape import Shape
from worker.text import PADDING, UNKNOWN, clean

LENGTH, TOKENS = 150, 50_000


class Padded:
    def __init__(self, device: str = "cpu") -> None:
        self._device = device
        self._network = CBiGRU(Shape(), tokens=TOKENS, outputs=1).to(device).eval()
        self._network.output.bias.data -= 10  # It flags nothing, and so has less to publish.
        self._tokenizer = TweetTokenizer()

    def ids(self, texts: Sequence[str]) -> torch.Tensor:
        rows = []
        for text in texts:
            tokens = self._tokenizer.tokenize(clean(text, "cbigru-paper"))[:LENGTH]
            row = [zlib.crc32(token.encode()) % (TOKENS - 1) + 1 for token in tokens] or [UNKNOWN]
            rows.append(row + [PADDING] * (LENGTH - len(row)))
        return torch.tensor(rows, device=self._device)

    @torch.inference_mode()
    def score(self, ids: torch.Tensor) -> list[float]:
        network = self._network
        logits = network.read(network.features(network.embedding(ids)), ids != PADDING)
        return list(logits[:, 0].sigmoid().tolist())
