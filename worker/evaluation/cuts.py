"""What each threshold would flag in a sample, and how much of that is right."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from worker.evaluation.intervals import Count, Floats
from worker.evaluation.scoring import SampledPost, positives_and_negatives, seen_from, weights_of
from worker.policy import Policy
from worker.policy.rules import Levels

_SCORE_STEP = 1e-6
# Stand-ins for a threshold that is not chosen yet: no score reaches one, and all but 0 the other.
EXTREMES = 2.0, _SCORE_STEP


class Cuts(NamedTuple):
    """Thresholds, highest first, and for each the posts that are flagged and passed."""

    thresholds: Floats
    rows: Floats  # How many rows of the sample are flagged, whatever they weigh.
    flagged: Count
    passed: Count
    hits: Count
    false_alarms: Count
    misses: Count

    @classmethod
    def of(
        cls, scores: Floats, posts: Sequence[SampledPost], thresholds: Floats | None = None
    ) -> Self:
        """Try `thresholds`, or else every one that makes a difference.

        Those below what the sample can judge are left out.
        """
        if thresholds is None:
            movable = scores[(scores > 0) & (scores <= 1)]
            above_all = min(1, round(movable.max() + _SCORE_STEP, 6)) if len(movable) else 1
            thresholds = np.append(movable, above_all)
        tried = np.unique(thresholds[thresholds >= seen_from(posts)])[::-1]
        rising = np.argsort(scores, kind="stable")
        below = np.searchsorted(scores[rising], tried)
        flagged, passed = (rising[::-1], len(scores) - below), (rising, below)
        everything = Count.by_row(weights_of(posts))
        positives, negatives = positives_and_negatives(posts)
        return cls(
            tried,
            rows=flagged[1].astype(float),
            flagged=everything.of_first(*flagged),
            passed=everything.of_first(*passed),
            hits=positives.of_first(*flagged),
            false_alarms=negatives.of_first(*flagged),
            misses=positives.of_first(*passed),
        )


def ranks(strict: Policy, lax: Policy, posts: Sequence[SampledPost]) -> Floats:
    """Return each post's score, or a value past every threshold if another rule settles the post.

    `strict` and `lax` have the threshold that is being chosen at its two `EXTREMES`.
    """

    def rank(post: SampledPost) -> float:
        if strict.decide(post.denied_text, post.prediction).label == "HOF":
            return math.inf
        return post.prediction.score if lax.decide("", post.prediction).label == "HOF" else 0

    return np.array(list(map(rank, posts)), float)


def with_defaults(base: Policy, default: float, by_language: Mapping[str, float] | None) -> Policy:
    """Set the default threshold. `by_language`, if given, replaces every language's default."""
    own = base.rules.thresholds
    languages = own.languages
    if by_language is not None:
        tables = {
            tag: languages.get(tag, Levels()).model_copy(update={"default": by_language.get(tag)})
            for tag in sorted({*languages, *by_language})
        }
        languages = {tag: table for tag, table in tables.items() if table != Levels()}
    return base.with_rules(
        thresholds=own.model_copy(update={"default": default, "languages": languages})
    )
