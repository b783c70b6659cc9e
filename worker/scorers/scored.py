"""What every kind of model gives for a batch of texts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from worker.records import Span
from worker.scorers.parts import Logits, PartLogits, Rows
from worker.text import Slices, Words

__all__ = ["Logits", "Scored", "Scorer"]

Evidence = Callable[[Rows, NDArray[np.float64], int], list[list[Span]]]


def _no_evidence(parts: Rows, floors: NDArray[np.float64], column: int) -> list[list[Span]]:
    return [[] for _ in parts]


@dataclass(frozen=True)
class Scored:
    """The scored parts of `texts` texts. No text's result depends on the other texts.

    `leaders` is `outputs.leading_columns`. `passages(parts)` returns those parts as strings.
    `evidence(parts, floors, column)` returns the spans that hold their logits above `floors`.
    `words` are the texts' words, if the model has read them with their disguises undone.
    """

    texts: int
    parts: PartLogits
    leaders: Rows
    passages: Callable[[Rows], list[str]]
    evidence: Evidence = _no_evidence
    words: Words | None = None

    @classmethod
    def of_whole_texts(cls, texts: Sequence[str], logits: Logits) -> Self:
        """Return the result of a model that gives one row of logits for each text, uncut."""
        rows = np.arange(len(texts))
        parts = PartLogits(rows, Slices.ending(rows, rows + 1), logits)
        leaders = np.zeros(logits.shape[1], np.intp)
        return cls(len(texts), parts, leaders, lambda chosen: [texts[row] for row in chosen])

    @cached_property
    def logits(self) -> Logits:
        """One row for each text, laid out by `outputs.columns`."""
        return self.parts.by_text(self.texts, self.leaders)

    def worst_passages(self, rows: Rows) -> list[str]:
        """Return the part that gave each of these texts its score. None of them may be empty."""
        return self.passages(self.parts.worst(self.texts, 0)[rows])

    def explain(self, rows: Rows, floors: NDArray[np.float64], column: int = 0) -> list[list[Span]]:
        """Return the spans that hold these texts' logits in `column` above `floors`."""
        return self.evidence(self.parts.worst(self.texts, column)[rows], floors, column)


class Scorer(Protocol):
    def score(self, texts: Sequence[str]) -> Scored: ...
