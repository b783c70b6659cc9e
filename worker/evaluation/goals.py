"""The goals that `tune` can meet: a budget of flags, or a precision."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from worker.errors import FileError
from worker.evaluation.cuts import Cuts
from worker.evaluation.intervals import Estimate, Floats, shares
from worker.evaluation.scoring import SampledPost, seen_from, weights_of
from worker.evaluation.wording import ADD_AN_AUDIT, percent

# With ten flags, the true rate may still be half or double; fewer say nothing.
FEWEST_FLAGS = 10
_LARGER_SAMPLES = np.geomspace(1.02, 1000, 200)  # as multiples of the sample that was given


@dataclass(frozen=True)
class Budget:
    """Flag as many posts as `share` allows."""

    share: float

    def __str__(self) -> str:
        return f"a budget of {100 * self.share:.4g}%"

    def choose(self, scores: Floats, posts: Sequence[SampledPost]) -> float:
        """Return the threshold on `scores`. Raises `FileError` if the sample cannot give one."""
        if seen_from(posts):
            raise FileError(
                "these rows are only the queues, which do not show what share of all posts is "
                f"flagged: give a random sample of posts, or {ADD_AN_AUDIT}"
            )
        weights = weights_of(posts)
        allowed = self.share * weights.sum() + 1e-9
        # The rows with the highest scores, as far as the budget goes, are all that it rests on.
        affordable = (weights[np.argsort(-scores)].cumsum() <= allowed).sum()
        if affordable < FEWEST_FLAGS:
            lightest = weights.min() if len(posts) else 1
            rows_to_a_post = len(posts) / weights.sum() if len(posts) else 1
            needed = math.ceil(FEWEST_FLAGS * lightest * rows_to_a_post / self.share - 1e-9)
            advice = f"{needed:,} or more" if needed > len(posts) else "more"
            raise FileError(f"{len(posts):,} posts are too few for {self}: give {advice}")
        cuts = Cuts.of(scores, posts)
        if (always := cuts.flagged.total[0]) > allowed:
            raise FileError(
                f"{always / weights.sum():.2%} of the sample is flagged at any threshold, by deny "
                "terms, harms, the policy's other thresholds or a score of 1: raise --budget"
            )
        return float(cuts.thresholds[cuts.flagged.total <= allowed][-1])


@dataclass(frozen=True)
class Precision:
    """Flag as many posts as possible while the precision's whole interval reaches `share`."""

    share: float

    def __str__(self) -> str:
        return f"a precision of {100 * self.share:.4g}%"

    def choose(self, scores: Floats, posts: Sequence[SampledPost]) -> float:
        """Return the threshold on `scores`. Raises `FileError` if the sample cannot assure one."""
        cuts = Cuts.of(scores, posts)
        if not len(cuts.thresholds):
            raise FileError(
                "these rows are the queues of another model or rule, and do not show what this "
                f"one would flag outside them: {ADD_AN_AUDIT}"
            )
        precision = shares(cuts.hits, cuts.false_alarms)
        if (assured := precision[:, 1] >= self.share).any():
            return float(cuts.thresholds[assured][-1])
        labels = sum(post.truth.low == post.truth.high for post in posts)
        raise FileError(
            f"these {labels:,} labelled posts can assure a precision of at most "
            f"{math.floor(100 * precision[:, 1].max())}%. {self._advice(cuts, precision, labels)}"
        )

    def _advice(self, cuts: Cuts, precision: Floats, labels: int) -> str:
        """Give the best estimate, and the number of further labels that would assure the goal."""
        if not cuts.rows[-1]:
            return "No threshold flags any of them: label more"
        usable = np.flatnonzero(cuts.rows >= min(FEWEST_FLAGS, cuts.rows[-1]))
        reaching = usable[precision[usable, 0] >= self.share]
        best = reaching[-1] if len(reaching) else usable[precision[usable, 0].argmax()]
        said = (
            f"The best estimate is {percent(Estimate(*precision[best]))}, "
            f"at a threshold of {cuts.thresholds[best]:g}"
        )
        if not len(reaching):
            return f"{said}, so more labels are unlikely to help: ask for less, or train the model"
        for times in _LARGER_SAMPLES:
            larger = shares(cuts.hits.repeated(times), cuts.false_alarms.repeated(times))
            if (larger[reaching, 1] >= self.share).any():
                more = math.ceil(labels * (times - 1))
                rounded = round(more, 2 - len(str(more)))
                return f"{said}. To assure the goal, label about {rounded:,} more posts like these"
        return (
            f"{said}. To assure the goal, label the posts with the highest scores, or ask for less"
        )


Goal = Budget | Precision
