"""Find the words that cause a flag, by taking words out and scoring what is left."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from worker.records import MAX_EVIDENCE, Span
from worker.scorers.parts import Rows
from worker.text import Slices

Forward = Callable[[Slices], NDArray[np.float32]]

_MOST_WORDS = 5


def find_evidence(
    parts: Slices,
    origins: NDArray[np.int32],
    forward: Forward,
    logits: NDArray[np.float32],
    floors: NDArray[np.float64],
) -> list[list[Span]]:
    """Return, for each part, the spans of its text without which its logit is under its floor.

    `parts` are spans of token ids, and `origins[n]` is the start and end in its text of token
    `parts.values[n]`. `forward` returns one logit for each span, as it did for `logits`.
    """
    owners, positions = parts.members()
    drops = _drops(parts.values[positions], owners, forward, logits, floors)
    found = np.flatnonzero(drops > 0)
    return _as_spans(owners[found], origins[positions[found]], drops[found], len(parts))


def _drops(
    ids: NDArray[np.int32],
    owners: Rows,
    forward: Forward,
    logits: NDArray[np.float32],
    floors: NDArray[np.float64],
) -> NDArray[np.float64]:
    """Return how far its part's logit falls as each token is taken out.

    `ids` and `owners` have one value a token, and `logits` and `floors` one a part. Words go in the
    order of their scores alone, each with its repeats, until the part is under its floor. That
    takes about two passes of the model; leaving out each word in turn takes thirty.

    If "you stupid idiot" has the logit 5, "you stupid" 3 and "you" -2, and the floor is 0, the
    result is `[0, 5, 2]`.
    """
    distinct, which = np.unique(ids, return_inverse=True)
    alone = forward(Slices.ending(distinct, np.arange(len(distinct)) + 1))[which]
    drops = np.zeros(len(ids))
    left = np.arange(len(ids))
    for _ in range(_MOST_WORDS):
        highest = np.full(len(logits), -np.inf, np.float32)
        np.maximum.at(highest, owners[left], alone[left])
        goes = alone[left] == highest[owners[left]]
        gone, left = left[goes], left[~goes]
        counts = np.bincount(owners[left], minlength=len(logits))
        after = np.minimum(logits, floors) - 1  # For a part with no word left.
        after[counts > 0] = forward(Slices.ending(ids[left], counts[counts > 0].cumsum()))
        repeats = np.bincount(owners[gone])[owners[gone]]
        drops[gone] = (logits - after)[owners[gone]] / repeats
        logits, left = after, left[(after >= floors)[owners[left]]]
        if not len(left):
            break
    return drops


def _as_spans(
    owners: Rows, origins: NDArray[np.int32], drops: NDArray[np.float64], parts: int
) -> list[list[Span]]:
    shares = drops / np.bincount(owners, drops)[owners]
    evidence: list[list[Span]] = [[] for _ in range(parts)]
    for owner, (start, end), share in zip(
        owners.tolist(), origins.tolist(), shares.round(3).tolist(), strict=True
    ):
        spans = evidence[owner]
        if spans and spans[-1]["start"] == start:  # Two parts of one word.
            spans[-1]["weight"] = round(spans[-1]["weight"] + share, 3)
        elif len(spans) < MAX_EVIDENCE:
            spans.append({"start": start, "end": end, "weight": share})
    return evidence
