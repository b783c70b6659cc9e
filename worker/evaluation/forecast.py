"""What a policy would do to a stream, judged from a scored sample, and how sure that is."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from worker.policy import Policy
from worker.records import Label

_Z = 1.96


class Scored(NamedTuple):
    """What a policy needs of a post. Its text is kept only if a deny term matched."""

    id: str
    denied_text: str
    lang: str
    score: float
    scores: Mapping[str, float]
    label: Label | None


class Estimate(NamedTuple):
    """A share, and its 95% interval."""

    share: float
    low: float
    high: float

    @classmethod
    def of(cls, count: int, total: int) -> Self:
        low, high = share_interval(count, total)
        return cls(count / max(total, 1), float(low), float(high))


class Forecast(NamedTuple):
    """The share of all posts in each queue and, from labels, the flags' precision and recall."""

    queues: dict[str, Estimate]
    quality: dict[str, Estimate]


def share_interval(
    count: ArrayLike, total: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Wilson's interval, which holds for the small shares that budgets are."""
    hits, tries = np.asarray(count, float), np.asarray(total, float)
    middle = (hits + _Z**2 / 2) / (tries + _Z**2)
    half = _Z * np.sqrt(hits * (tries - hits) / np.maximum(tries, 1) + _Z**2 / 4) / (tries + _Z**2)
    return (middle - half).clip(0), (middle + half).clip(max=1)


def forecast(policy: Policy, sample: Sequence[Scored]) -> Forecast:
    queued: Counter[str] = Counter()
    cells: Counter[tuple[Label | None, Label]] = Counter()
    for post_id, text, lang, score, scores, label in sample:
        decision = policy.decide(post_id, text, lang, score, scores)
        queued.update(decision.queues)
        cells[label, decision.label] += 1
    hits = cells["HOF", "HOF"]
    totals = {"precision": hits + cells["NOT", "HOF"], "recall": hits + cells["HOF", "NOT"]}
    return Forecast(
        {topic: Estimate.of(queued[topic], len(sample)) for topic in policy.topics},
        {name: Estimate.of(hits, total) for name, total in totals.items() if total},
    )
