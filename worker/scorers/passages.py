"""What the kinds that read text through an encoder share: cleaning, and windows of characters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from worker.scorers.manifest import Parts
from worker.scorers.scored import Logits, Scored
from worker.text import Cleaning, Windows, clean


def score_passages(
    texts: Sequence[str],
    forward: Callable[[Sequence[str], NDArray[np.intp]], Logits],
    cleaning: Cleaning,
    parts: Parts,
    leaders: NDArray[np.intp],
) -> Logits:
    """`forward` is given one or more cleaned passages, and which text each is from."""
    cleaned = [clean(text, cleaning) for text in texts]
    windows = Windows([len(text) for text in cleaned], parts.window)
    passages = windows.of_strings(cleaned)
    logits = (
        forward(passages, windows.owners) if passages else np.empty((0, len(leaders)), np.float32)
    )
    return windows.worst(logits, leaders)


@dataclass(frozen=True)
class PassageScorer:
    """`forward` gives a row of logits for each of one or more cleaned passages."""

    forward: Callable[[Sequence[str]], Logits]
    cleaning: Cleaning
    parts: Parts
    leaders: NDArray[np.intp]

    def score(self, texts: Sequence[str]) -> Scored:
        def forward(passages: Sequence[str], _: NDArray[np.intp]) -> Logits:
            return self.forward(passages)

        return Scored(score_passages(texts, forward, self.cleaning, self.parts, self.leaders))
