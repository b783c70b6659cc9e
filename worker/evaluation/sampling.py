"""Weight reviewed posts, so that together they stand for the stream that they came from.

A queued post stands for 1 / `sample_rate` posts. Moderators may skip part of a queue, and seldom
at random, so each queue is split by language and then into bands of score (post-stratification).
The decided posts of a band share the weight of its undecided ones.

For example, a band of a 5% audit has 30 posts, of which 10 were decided. Each of those stands for
20 * 30 / 10 = 60 posts. If none was decided, the band is unreviewed: its posts keep their weight
of 20, and the share of them that is abusive is bounded by the decided posts on either side.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from worker.evaluation.bands import FEWEST_DECIDED, bands_of, representatives, share_between
from worker.evaluation.intervals import NO, YES, Estimate, Floats
from worker.inputs import Example, Sampling

_BY_SCORE = "score", "near_miss", "audit"
_FEWEST_DAYS = 1 / 24
_UNQUEUED = Sampling(rate=None, reason=None, score=0, reported=True)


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
    undecided: int = 0  # How many queued rows have no decision.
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

    @property
    def is_brief(self) -> bool:
        """Whether the period is too short to say what a day brings, as that of a trial is."""
        return self.days is not None and self.days < _FEWEST_DAYS

    def truth(self, row: int) -> Estimate:
        """Return the chance that a row is positive."""
        return self.unreviewed.get(row) or (YES if self.positive[row] else NO)

    def per_weight(self, per_day: float | None) -> float | None:
        """Return the posts a day that a weight of 1 stands for, from `per_day` or the period."""
        if per_day and self.has_audit and self.rows:
            return per_day / float(self.weights.sum())
        return 1 / self.days if self.days and not self.is_brief else None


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
        for band in bands_of(np.array(rows), languages, scores, known):
            chosen = known[band]
            if not chosen.any():
                skipped += len(band) if audited or reasons[band[0]] != "audit" else 0
                chosen = representatives(scores[band])
                alike = _BY_SCORE if reasons[band[0]] in _BY_SCORE else reasons[band[0]]
                peers = decided[np.isin(reasons[decided], alike)]
                peers = peers[np.isin(languages[peers], languages[band])]
                chance = share_between(float(scores[band].mean()), scores[peers], positive[peers])
                unreviewed |= dict.fromkeys(band[chosen].tolist(), chance)
            weights[band] *= chosen / chosen.mean()
    return Sample(
        weights,
        positive,
        from_queues=True,
        unreviewed=unreviewed,
        audited=audited,
        days=None if unaudited else _days(kept.values()),
        undecided=int(sum(not known[row] for row in queued)),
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
        if policy not in audited and count * audits / max(others, 1) >= FEWEST_DECIDED / 2
    }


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
