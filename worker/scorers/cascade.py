"""A cascade: a cheap model scores every part of a post, and a costly one the doubtful parts."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from worker import metrics
from worker.records import Span
from worker.scorers.manifest import Manifest
from worker.scorers.outputs import Calibration
from worker.scorers.parts import Logits, Rows
from worker.scorers.scored import Scored, Scorer
from worker.text import running_text

SecondStage = Callable[[Sequence[str], Logits], Logits]

_MOST_PARTS = 4  # of one post go on, so that no post can keep the second stage for long.


class Cascade:
    """Two models as one scorer.

    `second(passages, first_logits)` returns its own logits, with NaN where it has no answer. They
    are blended with the first stage's. Other parts and columns keep the first stage's probability.
    """

    def __init__(
        self, first: Scorer, first_manifest: Manifest, second: SecondStage, manifest: Manifest
    ) -> None:
        assert manifest.first_stage
        self._first, self._second, self._stage = first, second, manifest.first_stage
        self._manifest = manifest
        self._band = first_manifest.calibration.logits(self._stage.unsure)
        self._calibrations = list(
            zip(_by_column(first_manifest), _by_column(manifest), strict=True)
        )

    def score(self, texts: Sequence[str]) -> Scored:
        scored = self._first.score(texts)
        own = scored.parts.logits
        logits = np.empty_like(own)
        for column, (before, after) in enumerate(self._calibrations):
            logits[:, column] = before.onto(after, own[:, column])

        sent = self._doubtful(scored)
        cleaned = running_text(scored.passages(sent), self._manifest.preprocessing)
        sent = sent[np.array([bool(each) for each in cleaned], np.bool_)]
        if len(sent):
            window = self._manifest.parts.window
            better = self._second([each[:window] for each in cleaned if each], own[sent])
            blended = self._stage.blend(own[sent], better)
            logits[sent] = np.where(np.isnan(better), logits[sent], blended)
        metrics.CASCADE.labels("1").inc(len(texts))
        metrics.CASCADE.labels("2").inc(len(np.unique(scored.parts.owners[sent])))

        def evidence(parts: Rows, floors: NDArray[np.float64], column: int) -> list[list[Span]]:
            # The first stage finds the words, until it has lost the margin of the final decision.
            margins = logits[parts, column] - floors
            return scored.evidence(parts, own[parts, column] - margins, column)

        return replace(scored, parts=replace(scored.parts, logits=logits), evidence=evidence)

    def _doubtful(self, scored: Scored) -> Rows:
        """Return the highest parts in the band, of the posts that have no part above it."""
        low, high = self._band
        owners, own = scored.parts.owners, scored.parts.logits[:, 0]
        inside = np.flatnonzero((own >= low) & (scored.logits[owners, 0] <= high))
        inside = inside[np.lexsort((-own[inside], owners[inside]))]
        ranks = np.arange(len(inside)) - np.searchsorted(owners[inside], owners[inside])
        return inside[ranks < _MOST_PARTS]


def _by_column(manifest: Manifest) -> list[Calibration]:
    return [output.calibration for output in manifest.outputs for _ in output.labels]
