"""Weight reviewed posts, so that together they stand for the stream that they came from.

A queued post stands for 1 / `sample_rate` posts. Moderators may skip part of a queue, and seldom
at random, so each queue is split by language and then into bands of score (post-stratification).
The decided posts of a band share the weight of its undecided ones.

For example, a band of a 5% audit has 30 posts, of which 10 were decided. Each of those stands for
20 * 30 / 10 = 60 posts. If none was decided, the band is unreviewed: its posts keep their weight
of 20, and the share of them that is abusive is bounded by the decided posts on either side.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from worker.evaluation.intervals import Estimate, Floats, share_interval
from worker.inputs import Example, Sampling

_MOST_BANDS = 20
# A group is set apart only if this many decisions are expected in it. It is then all but
# impossible that moderators who pick at random leave it with none.
_FEWEST_DECIDED = 10
_NO_ACCIDENT = 0.001  # A gap in the decisions that is less likely than this was skipped.
_NEIGHBOURS = 50  # The decided posts on each side that bound an unreviewed band.
_BY_SCORE = "score", "near_miss", "audit"
_UNQUEUED = Sampling(rate=None, reason=None, score=0, reported=True)

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Sample:
    """What each example of a file says about the stream."""

    # How many posts each example stands for. It is 0 for one that is no sample, and for an
    # undecided one whose weight went to the decided ones.
    weights: Floats
    # By row, the undecided examples that kept their weight, and the chance that each is positive.
    unreviewed: Mapping[int, Estimate] = field(default_factory=dict)
    from_queues: bool = False
    has_audit: bool = True  # Whether any decided example stands for the posts in no queue.
    days: float | None = None  # How long the stream took to bring these posts.
    before_audit: int = 0  # The rows left out, because their policy had no audit and others did.


def weigh(examples: Sequence[Example], harm: str | None = None) -> Sample:
    """Weight all the rows of a file, the undecided ones included. An ordinary row counts once.

    With `harm`, a row is decided if that harm is known in it, and positive if it is present.
    """
    shares = [each.harms.get(harm) if harm else each.hof_share for each in examples]
    known = np.array([share is not None for share in shares], bool)
    if not is_from_queues(examples):
        return Sample(known.astype(float))
    samplings = [example.sampling or _UNQUEUED for example in examples]
    # Of the copies of one post, as in files that overlap, the last decided one counts.
    order = np.argsort(known, kind="stable").tolist()
    latest = {(examples[row].post.id or row, examples[row].post.text): row for row in order}
    queued = {row: samplings[row] for row in sorted(latest.values()) if samplings[row].rate}
    unaudited = _unaudited_policies(queued.values())
    kept = {row: each for row, each in queued.items() if each.policy not in unaudited}

    weights = np.zeros(len(examples))
    weights[list(kept)] = [1 / each.rate for each in kept.values() if each.rate]
    # A reported post that was in a queue anyway stands only for the posts that are like it.
    strata = defaultdict(list)
    for row, each in kept.items():
        if not (each.reported and known[row]):
            strata[each.reason, each.rate].append(row)
    languages = np.array([example.post.lang or "" for example in examples])
    scores = np.array([each.score for each in samplings])
    skipped = []
    for stratum in strata.values():
        for band in _bands(np.array(stratum), languages, scores, known):
            if known[band].any():
                weights[band] *= known[band] / known[band].mean()
            else:
                skipped.append(band)

    decided = [row for stratum in strata.values() for row in stratum if known[row]]
    positive = np.array([share is not None and share >= 0.5 for share in shares])
    unreviewed: dict[int, Estimate] = {}
    for band in skipped:
        reason = samplings[band[0]].reason
        alike = _BY_SCORE if reason in _BY_SCORE else (reason,)
        peers = np.array([row for row in decided if samplings[row].reason in alike], np.intp)
        peers = peers[np.isin(languages[peers], languages[band])]
        chance = _between(float(scores[band].mean()), scores[peers], positive[peers])
        unreviewed |= dict.fromkeys(band.tolist(), chance)
    return Sample(
        weights,
        unreviewed,
        from_queues=True,
        has_audit=any(samplings[row].reason == "audit" for row in decided),
        days=None if unaudited else _days(kept.values()),
        before_audit=len(queued) - len(kept),
    )


def is_from_queues(examples: Sequence[Example]) -> bool:
    """Whether the rows are reviewed verdicts.

    They are not if a post in no queue has a label that is no moderator's `decision`: then the
    labels came with the posts, as when a labelled file was run through `classify`.
    """
    verdicts = [(each.sampling, each) for each in examples if each.sampling]
    labelled = [sampling for sampling, each in verdicts if each.label or each.harms]
    return bool(labelled) and all(each.reason or each.reported for each in labelled)


def _unaudited_policies(queued: Iterable[Sampling]) -> set[str | None]:
    """Name the policies that plainly had no audit, if others had one.

    Their flags would be counted without their misses, which would overstate the recall.
    """
    counts = Counter((each.policy, each.reason == "audit") for each in queued)
    audited = {policy for policy, is_audit in counts if is_audit}
    audits, others = (sum(counts[policy, side] for policy in audited) for side in (True, False))
    return {
        policy
        for (policy, _), count in counts.items()
        if policy not in audited and count * audits / max(others, 1) >= _FEWEST_DECIDED / 2
    }


def _bands(
    rows: Rows, languages: NDArray[np.str_], scores: Floats, known: NDArray[np.bool_]
) -> Iterator[Rows]:
    """Split one queue's rows by language, and each language into bands of score."""
    _, group, sizes = np.unique(languages[rows], return_inverse=True, return_counts=True)
    rare = (sizes * (known[rows].mean() or 1) < _FEWEST_DECIDED)[group]
    # Rare languages are pooled, and join the commonest if even together they are rare.
    group[rare] = -1 if rare.sum() * known[rows].mean() >= _FEWEST_DECIDED else sizes.argmax()
    for number in np.unique(group):
        for part in _without_skipped_ends(rows[group == number], scores, known):
            count = np.clip((known[part].sum() or len(part)) // _FEWEST_DECIDED, 1, _MOST_BANDS)
            # Equal scores stay together, since their order in the file means nothing.
            edges = np.quantile(scores[part], np.arange(1, count) / count)
            band = np.searchsorted(edges, scores[part])
            yield from (part[band == each] for each in np.unique(band))


def _without_skipped_ends(rows: Rows, scores: Floats, known: NDArray[np.bool_]) -> Iterator[Rows]:
    """Set apart the lowest and the highest scores if moderators never got to them."""
    seen, rest = scores[rows[known[rows]]], np.ones(len(rows), bool)
    if len(seen):
        for end in scores[rows] < seen.min(), scores[rows] > seen.max():
            if (1 - end.mean()) ** len(seen) < _NO_ACCIDENT:
                rest &= ~end
                yield rows[end]
    yield rows[rest]


def _between(score: float, scores: Floats, positive: NDArray[np.bool_]) -> Estimate:
    """Bound the share of positives at `score`, given that it does not fall as the score rises."""
    order = np.argsort(scores, kind="stable")
    place = np.searchsorted(scores[order], score)
    below, above = order[:place][-_NEIGHBOURS:], order[place:][:_NEIGHBOURS]
    low, _ = share_interval(positive[below].sum(), len(below))
    _, high = share_interval(positive[above].sum(), len(above))
    ends = [
        (scores[side].mean(), positive[side].mean()) if len(side) else (end, end)
        for side, end in ((below, 0.0), (above, 1.0))
    ]
    guess = float(np.interp(score, *zip(*ends, strict=True)))
    return Estimate(guess, min(float(low), guess), max(float(high), guess))


def _days(samplings: Iterable[Sampling]) -> float | None:
    """Return the time that the rows' periods cover together, if every row has one."""
    periods = {each.period for each in samplings}
    if None in periods or not (ordered := sorted(filter(None, periods))):
        return None
    covered, reached = timedelta(), ordered[0][0]
    for start, end in ordered:
        covered += max(end, reached) - max(start, reached)
        reached = max(end, reached)
    return covered / timedelta(days=1) or None
