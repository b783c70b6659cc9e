"""What every kind of model gives for a batch of texts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from worker.records import Span
from worker.text import Words

Logits = NDArray[np.float32]
Explain = Callable[[NDArray[np.intp], NDArray[np.float64]], list[list[Span]]]


def _no_evidence(rows: NDArray[np.intp], floors: NDArray[np.float64]) -> list[list[Span]]:
    return [[] for _ in rows]


@dataclass(frozen=True)
class Scored:
    """`logits` has one row a text, laid out by `outputs.columns`. No row depends on other texts.

    `explain(rows, floors)` finds the spans that hold those texts' first logits above `floors`.
    `words` are the texts', undisguised, if the model has read them so.
    """

    logits: Logits
    explain: Explain = _no_evidence
    words: Words | None = None


class Scorer(Protocol):
    def score(self, texts: Sequence[str]) -> Scored: ...
