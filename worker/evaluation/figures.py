"""The figures that a moderation team asks for: precision, recall, flags and misses."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, PlainSerializer

from worker.evaluation.cuts import EXTREMES, Cuts, ranks, with_defaults
from worker.evaluation.goals import FEWEST_FLAGS
from worker.evaluation.intervals import Count, Estimate, share_of, shares
from worker.evaluation.scoring import SampledPost, positives_and_negatives, seen_from, weights_of
from worker.policy import Policy

Figure = Annotated[Estimate, PlainSerializer(Estimate._asdict)] | None

_ROUND_THRESHOLDS = 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99
_PRECISION_GOALS = 0.8, 0.9, 0.95
_FINE_THRESHOLDS = np.arange(1, 1000) / 1000


class Figures(BaseModel):
    """What is flagged and what is missed in one language. A figure that is unknown is null."""

    lang: str
    posts: int = Field(description="The labelled rows that the figures rest on.")
    precision: Figure
    recall: Figure
    flagged_share: Figure = Field(description="Of all posts in the language.")
    missed_share: Figure = Field(description="Abusive and not flagged, of all its posts.")
    flagged_per_day: Figure
    missed_per_day: Figure


class ThresholdFigures(Figures):
    """The figures if one threshold applied. The policy's other rules stay as they are."""

    threshold: float
    reaches: float | None = Field(description="The precision that no lower threshold reaches.")


def figures(
    lang: str, posts: Sequence[SampledPost], flagged: NDArray[np.bool_], per_weight: float | None
) -> Figures:
    """Measure the flags. `per_weight` is how many posts a day a weight of 1 stands for."""
    return Figures(lang=lang, **_Measurer(posts, per_weight).fields(flagged))


def by_threshold(
    lang: str, policy: Policy, posts: Sequence[SampledPost], per_weight: float | None
) -> Iterator[ThresholdFigures]:
    """Measure round thresholds, and the lowest that reach a precision of 80%, 90% and 95%."""
    strict, lax = (with_defaults(policy, each, {}) for each in EXTREMES)
    scores = ranks(strict, lax, posts)
    cuts = Cuts.of(scores, posts, _FINE_THRESHOLDS)
    precision = shares(cuts.hits, cuts.false_alarms)[:, 0]
    chosen: dict[float, float | None] = {
        each: None for each in _ROUND_THRESHOLDS if each in cuts.thresholds
    }
    for goal in _PRECISION_GOALS:
        if (enough := (precision >= goal) & (cuts.rows >= FEWEST_FLAGS)).any():
            chosen[float(cuts.thresholds[enough][-1])] = goal
    measurer = _Measurer(posts, per_weight)
    for threshold, reaches in sorted(chosen.items()):
        fields = measurer.fields(scores >= threshold)
        yield ThresholdFigures(lang=lang, threshold=threshold, reaches=reaches, **fields)


class _Measurer:
    """Measures any choice of flags on one sample."""

    def __init__(self, posts: Sequence[SampledPost], per_weight: float | None) -> None:
        self._weights = weights_of(posts)
        self._positives, self._negatives = positives_and_negatives(posts)
        self._labelled = int((self._positives.least == self._positives.most).sum())
        self._shows_misses = not seen_from(posts)
        self._per_day = per_weight * self._weights.sum() if per_weight else None

    def fields(self, flagged: NDArray[np.bool_]) -> dict[str, Any]:
        hits, misses = self._positives.among(flagged), self._positives.among(~flagged)
        everything = Count.by_row(self._weights)
        flags, passed = everything.among(flagged), self._negatives.among(~flagged)
        volume = share_of(flags, everything.among(~flagged))
        missed = share_of(misses, flags.plus(passed)) if self._shows_misses else None
        return {
            "posts": self._labelled,
            "precision": share_of(hits, self._negatives.among(flagged)),
            "recall": share_of(hits, misses) if self._shows_misses else None,
            "flagged_share": volume if self._shows_misses else None,
            "missed_share": missed,
            "flagged_per_day": self._daily(volume),
            "missed_per_day": self._daily(missed),
        }

    def _daily(self, share: Estimate | None) -> Estimate | None:
        return share.times(self._per_day) if share and self._per_day else None
