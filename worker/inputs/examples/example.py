"""`Example`: a post with its labels."""

from dataclasses import dataclass, field
from datetime import datetime

from worker.records import Category, Label, Post, QueueReason, Target

Period = tuple[datetime, datetime]


@dataclass(frozen=True, slots=True)
class Sampling:
    """How a post came to be reviewed, as its verdict recorded it."""

    rate: float | None  # The chance that it reached a queue. None if it did not, or if unknown.
    reason: QueueReason | None
    score: float  # The score that moderators saw, which may have decided what they reviewed.
    threshold: float | None = None
    policy: str | None = None
    reported: bool = False  # A user reported it, so it stands for no other post.
    period: Period | None = None  # The time whose queues the file holds.


@dataclass(frozen=True, slots=True)
class Example:
    """A post and what its labellers said of it. None, or a missing harm, means unknown.

    A share is the part of the labellers who said yes, from 0 to 1. A plain HOF has a `hof_share`
    of 1, and a plain NOT of 0. An example may have harms and no label.
    """

    post: Post
    hof_share: float | None = None
    category: Category | None = None
    target: Target | None = None
    harms: dict[str, float] = field(default_factory=dict)
    weight: float = 1.0
    sampling: Sampling | None = None  # Only a verdict has it.

    def share_of(self, harm: str | None) -> float | None:
        """The share of labellers who saw `harm` or, if that is None, who said HOF."""
        return self.harms.get(harm) if harm else self.hof_share

    @property
    def label(self) -> Label | None:
        """HOF if at least half of the labellers said so."""
        if self.hof_share is None:
            return None
        return "HOF" if self.hof_share >= 0.5 else "NOT"
