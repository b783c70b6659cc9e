"""Weight reviewed posts, so that together they stand for the stream that they came from.

A queued post stands for 1 / `sample_rate` posts. Moderators may skip part of a queue, and seldom
at random, so each queue is split by language and then into bands of score (post-stratification).
The decided posts of a band share the weight of its undecided ones.

For example, a band of a 5% audit has 30 posts, of which 10 were decided. Each of those stands for
20 * 30 / 10 = 60 posts. If none was decided, the band is unreviewed: its posts keep their weight
of 20, and the share of them that is abusive is bounded by the decided posts on either side.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from worker.evaluation.intervals import NO, YES, Estimate, Floats, share_interval
from worker.inputs import Example, Sampling

_MOST_BANDS = 20
# A group is set apart only if this many decisions are expected in it. It is then all but
# impossible that moderators who pick at random leave it with none.
_FEWEST_DECIDED = 10
_NO_ACCIDENT = 0.001  # A gap in the decisions that is less likely than this was skipped.
_MOST_UNREVIEWED = 500  # rows that keep weight, in one band
_NEIGHBOURS = 50  # The decided posts on each side that bound an unreviewed band.
_BY_SCORE = "score", "near_miss", "audit"
_UNQUEUED = Sampling(rate=None, reason=None, score=0, reported=True)

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Sample:
    """What each example of a file says about the stream. A row is an example's index."""

    # How many posts each example stands for. It is 0 for one that is no sample, and for an
    # undecided one whose weight went to others.
    weights: Floats
    positive: NDArray[np.bool_]
    from_queues: bool = False
    # The undecided rows that have weight, and the chance that each is positive.
    unreviewed: Mapping[int, Estimate] = field(default_factory=dict)
    audited: Set[int] = frozenset()  # The decided rows that stand for the posts in no queue.
    days: float | None = None  # How long the stream took to bring these posts.
    skipped: int = 0  # How many rows are in unreviewed bands, apart from a wholly undecided audit.
    unsampled: int = 0  # How many labelled rows are no sample, such as users' reports.
    before_audit: int = 0  # How many rows are left out, as their policy alone had no audit.

    @cached_property
    def rows(self) -> list[int]:
        """The rows that have weight."""
        return np.flatnonzero(self.weights).tolist()

    @property
    def has_audit(self) -> bool:
        """Whether the labelled rows show what was missed, as those of an ordinary file do."""
        return bool(self.audited) or not self.from_queues

    @property
    def is_whole(self) -> bool:
        """Whether the labelled rows alone stand for the whole stream."""
        return self.has_audit and not self.unreviewed

    def truth(self, row: int) -> Estimate:
        """Return the chance that a row is positive."""
        return self.unreviewed.get(row) or (YES if self.positive[row] else NO)

    def per_weight(self, per_day: float | None) -> float | None:
        """Return the posts a day that a weight of 1 stands for, from `per_day` or the period."""
        if per_day and self.has_audit and self.rows:
            return per_day / float(self.weights.sum())
        return 1 / self.days if self.days else None


def weigh(examples: Sequence[Example], harm: str | None = None) -> Sample:
    """Weight all the rows of a file, the undecided ones included. An ordinary row counts once.

    With `harm`, a row is decided if that harm is known in it, and positive if it is present.
    """
    shares = np.array([each.share_of(harm) for each in examples], float)
    known, positive = ~np.isnan(shares), shares >= 0.5
    if not is_from_queues(examples):
        return Sample(known.astype(float), positive)
    samplings = _with_audit_rates([example.sampling or _UNQUEUED for example in examples])
    # Of the copies of one post, as in files that overlap, the last decided one counts.
    order = np.argsort(known, kind="stable").tolist()
    latest = {(examples[row].post.id or row, examples[row].post.text): row for row in order}
    queued = {row: samplings[row] for row in sorted(latest.values()) if samplings[row].rate}
    unaudited = _unaudited_policies(queued.values())
    kept = {row: each for row, each in queued.items() if each.policy not in unaudited}

    weights = np.zeros(len(examples))
    weights[list(kept)] = [1 / each.rate for each in kept.values() if each.rate]
    queues = defaultdict(list)
    for row, each in kept.items():
        # A reported post that was in a queue anyway takes no weight from the undecided ones.
        if not (each.reported and known[row]):
            queues[each.reason, each.rate].append(row)
    decided = np.array([row for rows in queues.values() for row in rows if known[row]], np.intp)
    languages = np.array([example.post.lang or "" for example in examples])
    reasons = np.array([each.reason or "" for each in samplings])
    scores = np.array([each.score for each in samplings])

    unreviewed: dict[int, Estimate] = {}
    skipped = 0
    audited = set(decided[reasons[decided] == "audit"].tolist())
    for rows in queues.values():
        for band in _bands(np.array(rows), languages, scores, known):
            chosen = known[band]
            if not chosen.any():
                skipped += len(band) if audited or reasons[band[0]] != "audit" else 0
                chosen = _evenly(scores[band])
                alike = _BY_SCORE if reasons[band[0]] in _BY_SCORE else reasons[band[0]]
                peers = decided[np.isin(reasons[decided], alike)]
                peers = peers[np.isin(languages[peers], languages[band])]
                chance = _between(float(scores[band].mean()), scores[peers], positive[peers])
                unreviewed |= dict.fromkeys(band[chosen].tolist(), chance)
            weights[band] *= chosen / chosen.mean()
    return Sample(
        weights,
        positive,
        from_queues=True,
        unreviewed=unreviewed,
        audited=audited,
        days=None if unaudited else _days(kept.values()),
        skipped=skipped,
        unsampled=int(sum(known[row] for row in latest.values() if row not in queued)),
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


def _with_audit_rates(samplings: list[Sampling]) -> list[Sampling]:
    """Give an audited verdict from before `sample_rate` the rate that its policy has elsewhere."""
    rates = {each.policy: each.rate for each in samplings if each.reason == "audit" and each.rate}
    return [
        replace(each, rate=rates.get(each.policy))
        if each.reason == "audit" and not each.rate
        else each
        for each in samplings
    ]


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


def _evenly(scores: Floats) -> NDArray[np.bool_]:
    """Choose the rows that stand for an unreviewed band, so that a long queue is not all scored."""
    step = math.ceil(len(scores) / _MOST_UNREVIEWED)
    return np.asarray(np.argsort(np.argsort(scores, kind="stable")) % step == step // 2)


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
