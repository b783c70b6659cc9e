"""Two stages: a cheap model scores every post, and a costly one those that it is unsure of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from worker import metrics
from worker.records import Span
from worker.scorers.outputs import Calibration
from worker.scorers.scored import Logits, Scored, Scorer

_LONGEST = 2000  # characters. Encoders would spend minutes on a text at the limit.

SecondStage = Callable[[Sequence[str], NDArray[np.float32]], Logits]


@dataclass(frozen=True)
class Cascade:
    """`second` is given texts and the first stage's logits for head A, and gives better ones.

    A post that the first stage is sure of keeps that stage's score. So do the other heads, and the
    evidence is the first stage's too.
    """

    first: Scorer
    second: SecondStage
    unsure: tuple[float, float]
    first_calibration: Calibration
    calibration: Calibration

    def score(self, texts: Sequence[str]) -> Scored:
        scored = self.first.score(texts)
        own, (low, high) = scored.logits[:, 0], self.first_calibration.logits(self.unsure)
        logits = scored.logits.copy()
        logits[:, 0] = self.first_calibration.onto(self.calibration, own)
        unsure = np.flatnonzero((low <= own) & (own <= high)).tolist()
        if rows := [row for row in unsure if len(texts[row]) <= _LONGEST]:
            better = self.second([texts[row] for row in rows], own[rows])[:, 0]
            # Where the second stage finds no text, the first has the last word.
            logits[rows, 0] = np.where(better == -np.inf, logits[rows, 0], better)
        metrics.CASCADE.labels("1").inc(len(texts))
        metrics.CASCADE.labels("2").inc(len(rows))

        def explain(rows: NDArray[np.intp], floors: NDArray[np.float64]) -> list[list[Span]]:
            return scored.explain(rows, self.calibration.onto(self.first_calibration, floors))

        return Scored(logits, explain, scored.words)
