"""A weighted sample that is scored once, so that many thresholds can be tried on it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np

from worker.classifier import Classifier
from worker.evaluation.intervals import NO, Count, Estimate, Floats
from worker.evaluation.sampling import Sample, weigh
from worker.inputs import Example
from worker.policy import Policy, Prediction
from worker.records import Post

T = TypeVar("T")

_BATCH = 1000
_NO_POST = Post(text="")
# The verdicts are another model's if over this share of their scores moved by over this much.
_MOVED = 0.02


class SampledPost(NamedTuple):
    """A post of the sample. To save memory, its text is kept only if it has a deny term."""

    denied_text: str
    prediction: Prediction
    truth: Estimate = NO  # The chance that it is HOF or, when a harm is tuned, has that harm.
    weight: float = 1
    # The score from which the sample holds the posts that are like this one. It is 0 in a random
    # sample and in an audit, and infinite in the queue of another model.
    seen_from: float = 0


def seen_from(posts: Sequence[SampledPost]) -> float:
    """Return the lowest threshold that these posts can judge. It is 0 if they show the misses."""
    floors = [post.seen_from for post in posts]
    return max(floors, default=0) if all(floors) else 0


def weights_of(posts: Sequence[SampledPost]) -> Floats:
    return np.array([post.weight for post in posts], float)


def positives_and_negatives(posts: Sequence[SampledPost]) -> tuple[Count, Count]:
    """Count each post by its truth."""
    weights, truths = weights_of(posts), np.reshape([post.truth for post in posts], (-1, 3))
    return Count.by_row(weights, truths), Count.by_row(weights, 1 - truths[:, [0, 2, 1]])


def in_batches(items: Iterable[T]) -> Iterator[list[T]]:
    waiting = iter(items)
    while batch := list(islice(waiting, _BATCH)):
        yield batch


def score_sample(
    classifier: Classifier, examples: Iterable[Example], harm: str | None = None
) -> tuple[list[SampledPost], Sample]:
    """Score and weight the examples. With `harm`, the truth is about that harm."""
    kept: list[Example] = []
    scored: dict[int, SampledPost] = {}

    def score(rows: Iterable[tuple[int, Post]]) -> None:
        for batch in in_batches(rows):
            predictions = classifier.predict([post for _, post in batch])
            for (row, post), prediction in zip(batch, predictions, strict=True):
                scored[row] = as_sampled(classifier.policy, post.text, prediction)

    def ordinary() -> Iterator[tuple[int, Post]]:
        """Score ordinary rows as they are read. A verdict waits, as it may turn out to weigh 0."""
        for row, each in enumerate(examples):
            kept.append(without_meta(each) if each.sampling else replace(each, post=_NO_POST))
            if not each.sampling and each.share_of(harm) is not None:
                yield row, each.post

    score(ordinary())
    sample = weigh(kept, harm)
    score((row, kept[row].post) for row in sample.rows if row not in scored)
    return list(weighted(classifier.policy, kept, sample, scored, harm).values()), sample


def as_sampled(policy: Policy, text: str, prediction: Prediction) -> SampledPost:
    denied = policy.decide(text, prediction).reason == "deny_term"
    return SampledPost(text if denied else "", prediction)


def without_meta(example: Example) -> Example:
    """Drop the post's other fields, which in a verdict take most of the memory."""
    return replace(example, post=example.post.model_copy(update={"meta": {}}))


def weighted(
    policy: Policy,
    examples: Sequence[Example],
    sample: Sample,
    scored: dict[int, SampledPost],
    harm: str | None = None,
) -> dict[int, SampledPost]:
    """Return the rows that have weight, each with its truth and its weight."""
    floors = _floors(policy, examples, sample, scored, harm) if sample.from_queues else {}
    return {
        row: scored[row]._replace(
            truth=sample.truth(row), weight=float(sample.weights[row]), seen_from=floors.get(row, 0)
        )
        for row in sample.rows
    }


def _floors(
    policy: Policy,
    examples: Sequence[Example],
    sample: Sample,
    scored: dict[int, SampledPost],
    harm: str | None,
) -> dict[int, float]:
    """Return `seen_from` for each row that is not a decided post of the audit."""
    queued = {
        row: sampling
        for row in sample.rows
        if (sampling := examples[row].sampling) and row not in sample.audited
    }
    moved = sum(
        abs(each.score - scored[row].prediction.score) > _MOVED for row, each in queued.items()
    )
    if moved > _MOVED * len(queued):
        return dict.fromkeys(queued, math.inf)
    if harm:
        return dict.fromkeys(queued, policy.rules.harms.flag.get(harm, math.inf))
    thresholds = {
        row: each.threshold or policy.decide("", scored[row].prediction).threshold
        for row, each in queued.items()
    }
    gaps = (
        thresholds[row] - each.score for row, each in queued.items() if each.reason == "near_miss"
    )
    band = max(gaps, default=0)
    return {row: max(threshold - band, math.ulp(0)) for row, threshold in thresholds.items()}
