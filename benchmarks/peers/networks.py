"""The neural peers, each run the way that its users run it."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

_BATCH = 32


class Detoxify:
    """`unitary/toxic-bert`, in batches sorted by length. bfloat16 is fastest on a recent CPU."""

    def __init__(self, precision: torch.dtype = torch.float32) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained("unitary/toxic-bert")
        self._model = AutoModelForSequenceClassification.from_pretrained("unitary/toxic-bert")
        self._model.to(precision)

    def score(self, texts: Sequence[str]) -> NDArray[np.float64]:
        return self.scores(texts)[:, 0]

    @torch.inference_mode()
    def scores(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """Return [text, label]: toxic, severe, obscene, threat, insult and identity hate."""
        order = np.argsort([len(ids) for ids in self._tokenizer(list(texts))["input_ids"]])
        scores = np.empty((len(texts), self._model.num_labels))
        for rows in np.split(order, range(_BATCH, len(order), _BATCH)):
            batch = self._tokenizer(
                [texts[row] for row in rows], padding=True, truncation=True, return_tensors="pt"
            )
            scores[rows] = self._model(**batch).logits.float().sigmoid().numpy()
        return scores


class PlainEncoder:
    """A plain transformers loop: mean-pooled vectors, in batches in arrival order."""

    def __init__(self, name: str) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(name)
        self._model = AutoModel.from_pretrained(name)

    @torch.inference_mode()
    def encode(self, texts: list[str]) -> NDArray[np.float32]:
        vectors = []
        for n in range(0, len(texts), _BATCH):
            batch = self._tokenizer(
                texts[n : n + _BATCH], padding=True, truncation=True, return_tensors="pt"
            )
            real = batch["attention_mask"][:, :, None]
            vectors.append((self._model(**batch).last_hidden_state * real).sum(1) / real.sum(1))
        return torch.cat(vectors).numpy()
