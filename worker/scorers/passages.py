"""What the kinds that read text through an encoder share: cleaning, and windows of characters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from worker.scorers.scored import Scored
from worker.text import Cleaning, Windows, clean


@dataclass(frozen=True)
class PassageScorer:
    """`forward` gives `outputs` logits for each of one or more cleaned passages."""

    forward: Callable[[Sequence[str]], NDArray[np.float32]]
    preprocessing: Cleaning
    window: int
    outputs: int

    def score(self, texts: Sequence[str]) -> Scored:
        cleaned = [clean(text, self.preprocessing) for text in texts]
        windows = Windows([len(text) for text in cleaned], self.window)
        passages = windows.of_strings(cleaned)
        logits = self.forward(passages) if passages else np.empty((0, self.outputs), np.float32)
        return Scored(windows.worst(logits))
