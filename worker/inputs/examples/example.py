"""`Example`: a post with its labels."""

from dataclasses import dataclass, field

from worker.records import Category, Label, Post, Target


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

    @property
    def label(self) -> Label | None:
        """HOF if at least half of the labellers said so."""
        if self.hof_share is None:
            return None
        return "HOF" if self.hof_share >= 0.5 else "NOT"
