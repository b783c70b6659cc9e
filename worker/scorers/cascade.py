"""Two stages: a cheap model scores every post, and a costly one those that it is unsure of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from worker import metrics
from worker.errors import ModelError
from worker.scorers.bundle import Bundle, FirstStage
from worker.scorers.scored import Logits, Scored, Scorer

SecondStage = Callable[[Sequence[str], NDArray[np.float32]], Logits]


@dataclass(frozen=True)
class Cascade:
    """`second` turns the first stage's logit for head A into a better one, on the same scale.

    The other heads, and the evidence, are the first stage's.
    """

    first: Scorer
    second: SecondStage
    unsure: NDArray[np.float64]  # The lowest and the highest logit that goes on.

    def score(self, texts: Sequence[str]) -> Scored:
        scored = self.first.score(texts)
        logits = scored.logits.copy()
        rows = np.flatnonzero((self.unsure[0] <= logits[:, 0]) & (logits[:, 0] <= self.unsure[1]))
        if len(rows):
            logits[rows, 0] = self.second([texts[row] for row in rows], logits[rows, 0])[:, 0]
        metrics.CASCADE.labels("1").inc(len(texts))
        metrics.CASCADE.labels("2").inc(len(rows))
        return replace(scored, logits=logits)


def open_first_stage(stage: FirstStage) -> Bundle:
    bundle = Bundle.open(stage.model)
    if stage.sha256 not in (None, bundle.sha256):
        raise ModelError(
            f"this model was trained on top of another '{stage.model}' than {bundle.id}: "
            "put that one back, or train this one again"
        )
    return bundle
