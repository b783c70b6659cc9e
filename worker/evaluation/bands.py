"""Split a queue into bands of posts that moderators were equally likely to review."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from worker.evaluation.intervals import Estimate, Floats, share_interval

Rows = NDArray[np.intp]

_MOST_BANDS = 20
# A group is set apart only if this many decisions are expected in it. It is then all but
# impossible that moderators who pick at random leave it with none.
FEWEST_DECIDED = 10
_NO_ACCIDENT = 0.001  # A gap in the decisions that is less likely than this was skipped.
_MOST_UNREVIEWED = 500  # rows that keep weight, in one band
_NEIGHBOURS = 50  # The decided posts on each side that bound an unreviewed band.


def bands_of(
    rows: Rows, languages: NDArray[np.str_], scores: Floats, known: NDArray[np.bool_]
) -> Iterator[Rows]:
    """Split one queue's rows by language, and each language into bands of score."""
    _, group, sizes = np.unique(languages[rows], return_inverse=True, return_counts=True)
    rare = (sizes * (known[rows].mean() or 1) < FEWEST_DECIDED)[group]
    # Rare languages are pooled, and join the commonest if even together they are rare.
    group[rare] = -1 if rare.sum() * known[rows].mean() >= FEWEST_DECIDED else sizes.argmax()
    for number in np.unique(group):
        for part in _without_skipped_ends(rows[group == number], scores, known):
            count = np.clip((known[part].sum() or len(part)) // FEWEST_DECIDED, 1, _MOST_BANDS)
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


def representatives(scores: Floats) -> NDArray[np.bool_]:
    """Choose the rows that stand for an unreviewed band, so that a long queue is not all scored."""
    step = math.ceil(len(scores) / _MOST_UNREVIEWED)
    return np.asarray(np.argsort(np.argsort(scores, kind="stable")) % step == step // 2)


def share_between(score: float, scores: Floats, positive: NDArray[np.bool_]) -> Estimate:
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
