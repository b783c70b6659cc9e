"""Forecast what a policy would do to a stream, from a scored sample, with 95% intervals."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

from worker.evaluation.intervals import share_interval
from worker.policy import Policy, Prediction


class SampledPost(NamedTuple):
    """A post of the sample. To save memory, its text is kept only if it has a deny term."""

    denied_text: str
    prediction: Prediction
    truth: bool | None  # Whether it is HOF or, when a harm is tuned, has that harm.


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


def forecast(policy: Policy, sample: Sequence[SampledPost], harm: str | None = None) -> Forecast:
    """Run the policy over the sample. With `harm`, the quality is that of its `harms.flag`."""
    queued: Counter[str] = Counter()
    cells: Counter[tuple[bool | None, bool]] = Counter()
    for text, prediction, truth in sample:
        decision = policy.decide(text, prediction)
        queued.update(decision.queues)
        if harm:
            cells[truth, prediction.harms[harm] >= policy.rules.harms.flag[harm]] += 1
        else:
            cells[truth, decision.label == "HOF"] += 1
    hits = cells[True, True]
    totals = {"precision": hits + cells[False, True], "recall": hits + cells[True, False]}
    return Forecast(
        {topic: Estimate.of(queued[topic], len(sample)) for topic in policy.topics},
        {name: Estimate.of(hits, total) for name, total in totals.items() if total},
    )
