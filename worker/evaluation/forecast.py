"""Forecast what a policy would do to a stream, from a scored sample, with 95% intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from worker.evaluation.figures import Figures, figures
from worker.evaluation.intervals import NO, YES, Count, Estimate, share_of
from worker.evaluation.scoring import SampledPost, seen_from, weights_of
from worker.policy import Policy


class Forecast(NamedTuple):
    """The share of all posts in each queue, if the sample shows it, and the flags' quality."""

    queues: dict[str, Estimate]
    figures: Figures


def forecast(
    policy: Policy, posts: Sequence[SampledPost], per_weight: float | None, harm: str | None = None
) -> Forecast:
    """Run the policy over the sample. With `harm`, the figures are those of its `harms.flag`."""
    # The audit picks posts by id, and may have picked the sample's. So it is taken as a chance.
    review = policy.rules.review
    auditing = policy.with_rules(review=review.model_copy(update={"audit": 1}))
    decisions = [auditing.decide(post.denied_text, post.prediction) for post in posts]
    chances = np.array([review.audit if each.reason == "audit" else 1 for each in decisions])
    weights = weights_of(posts)
    queues = {}
    for topic in () if seen_from(posts) else policy.topics:
        sent = chances * [topic in each.queues for each in decisions]
        inside, outside = (Count.by_row(weights, np.outer(each, YES)) for each in (sent, 1 - sent))
        queues[topic] = share_of(inside.among(sent > 0), outside.among(sent < 1)) or NO
    if harm:
        flagged = [post.prediction.harms[harm] >= policy.rules.harms.flag[harm] for post in posts]
    else:
        flagged = [each.label == "HOF" for each in decisions]
    return Forecast(queues, figures("all", posts, np.array(flagged, bool), per_weight))
