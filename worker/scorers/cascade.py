"""A cascade: a cheap model scores every part of a post, and a costly one the doubtful parts."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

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

# So much of one post goes on at most, so that no post can keep the second stage for long.
_MOST_PARTS, _MOST_CHARACTERS = 24, 2000
# What word pieces cannot spell: a stretched word, a spaced one, and the rude gesture.
_UNSPELLABLE = re.compile(r"(?i)([a-vx-z])\1\1|(?:\b[a-z][ .]){3}[a-z]\b|🖕")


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

        sent, passages, disguised = self._doubtful(scored)
        if passages:
            better = self._second(passages, own[sent])
            blended = self._stage.blend(own[sent], better)
            # The first stage reads disguised words best, so it is not talked down on those.
            stands = np.isnan(better) | (disguised[:, None] & (blended < logits[sent]))
            logits[sent] = np.where(stands, logits[sent], blended)
        metrics.CASCADE.labels("1").inc(len(texts))
        metrics.CASCADE.labels("2").inc(len(np.unique(scored.parts.owners[sent])))

        def evidence(parts: Rows, floors: NDArray[np.float64], column: int) -> list[list[Span]]:
            # The first stage takes words out until the final decision would be another: its share
            # of the blend has lost the margin, or the part would no longer have been passed on.
            first, margins = own[parts, column], logits[parts, column] - floors
            lowest = first - margins / max(self._stage.share, 1e-3)
            lowest = np.maximum(lowest, self._band[0]) if column == 0 else first - margins
            alone = self._calibrations[column][1].onto(self._calibrations[column][0], floors)
            return scored.evidence(parts, np.where(np.isin(parts, sent), lowest, alone), column)

        return replace(scored, parts=replace(scored.parts, logits=logits), evidence=evidence)

    def _doubtful(self, scored: Scored) -> tuple[Rows, list[str], NDArray[np.bool_]]:
        """Return the highest parts in the band, of the posts that have none above it.

        Also returns their cleaned texts, and whether each has something `_UNSPELLABLE`.
        """
        low, high = self._band
        owners, own = scored.parts.owners, scored.parts.logits[:, 0]
        inside = np.flatnonzero((own >= low) & (scored.logits[owners, 0] <= high))
        inside = inside[np.lexsort((-own[inside], owners[inside]))]
        inside = inside[_before(owners[inside], np.ones(len(inside))) < _MOST_PARTS]
        written = scored.passages(inside)
        cleaned = running_text(written, self._manifest.preprocessing)
        passages = [each[: self._manifest.parts.window] for each in cleaned]
        lengths = np.array([len(each) for each in passages])
        kept = (lengths > 0) & (_before(owners[inside], lengths) < _MOST_CHARACTERS)
        disguised = np.array([bool(_UNSPELLABLE.search(t)) for t in written], np.bool_)
        return inside[kept], list(compress(passages, kept)), disguised[kept]


def _before(owners: Rows, sizes: NDArray[Any]) -> NDArray[Any]:
    """For each item, sum the sizes of its owner's earlier items. Owners are sorted."""
    earlier = sizes.cumsum() - sizes
    return np.asarray(earlier - earlier[np.searchsorted(owners, owners)])


def _by_column(manifest: Manifest) -> list[Calibration]:
    return [output.calibration for output in manifest.outputs for _ in output.labels]
