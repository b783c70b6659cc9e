"""What the kinds that read text through an encoder share: cleaning, and windows of characters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from worker.scorers.scored import Logits, Scored
from worker.text import Cleaning, Windows, clean


def score_passages(
    texts: Sequence[str],
    forward: Callable[[Sequence[str], NDArray[np.intp]], Logits],
    cleaning: Cleaning,
    window: int,
    outputs: int,
) -> Logits:
    """`forward` is given one or more cleaned passages, and which text each is from."""
    cleaned = [clean(text, cleaning) for text in texts]
    windows = Windows([len(text) for text in cleaned], window)
    passages = windows.of_strings(cleaned)
    logits = forward(passages, windows.owners) if passages else np.empty((0, outputs), np.float32)
    return windows.worst(logits)


@dataclass(frozen=True)
class PassageScorer:
    """`forward` gives `outputs` logits for each of one or more cleaned passages."""

    forward: Callable[[Sequence[str]], Logits]
    cleaning: Cleaning
    window: int
    outputs: int

    def score(self, texts: Sequence[str]) -> Scored:
        def forward(passages: Sequence[str], _: NDArray[np.intp]) -> Logits:
            return self.forward(passages)

        return Scored(score_passages(texts, forward, self.cleaning, self.window, self.outputs))
