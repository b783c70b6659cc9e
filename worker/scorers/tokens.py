"""What the kinds that read tokens share: windows, and evidence."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from worker.records import Span
from worker.scorers.manifest import Parts
from worker.scorers.scored import Logits, Scored
from worker.text import Spans, Windows, Words

Forward = Callable[[Spans], Logits]

_MOST_WORDS, _MOST_SPANS = 5, 20


def score_tokens(
    words: Words,
    tokens: Spans,
    origins: NDArray[np.int32],
    forward: Forward,
    parts: Parts,
    leaders: NDArray[np.intp],
) -> Scored:
    """Score texts by their worst windows of `tokens`. `forward` is given no empty span."""
    windows = Windows(tokens.lengths, parts.window)
    spans = windows.of_spans(tokens)
    by_window = forward(spans)
    logits = windows.worst(by_window, leaders)
    # The worst of many windows is high by chance alone.
    discounts = parts.discount_power * np.log(np.maximum(tokens.lengths / parts.discount_after, 1))
    logits[:, leaders == np.arange(len(leaders))] -= discounts[:, None]

    def explain(rows: NDArray[np.intp], floors: NDArray[np.float64]) -> list[list[Span]]:
        worst = spans.take(windows.worst_of(by_window[:, 0])[rows])
        owners, positions = worst.members()
        own = (logits[rows, 0] + discounts[rows]).astype(np.float32)
        drops = _drops(tokens.values[positions], owners, forward, own, floors + discounts[rows])
        found = np.flatnonzero(drops > 0)
        return _as_spans(owners[found], origins[positions[found]], drops[found], len(rows))

    return Scored(logits, explain, words if words.undisguised else None)


def _drops(
    ids: NDArray[np.int32],
    owners: NDArray[np.intp],
    forward: Forward,
    logits: Logits,
    floors: NDArray[np.float64],
) -> NDArray[np.float64]:
    """How far its text's logit falls as each token is taken out.

    Words go in the order of their scores alone, each with its repeats, until the text is under its
    floor. That takes about two passes of the model; leaving out each word in turn takes thirty.
    """
    distinct, which = np.unique(ids, return_inverse=True)
    alone = forward(Spans.ending(distinct, np.arange(len(distinct)) + 1))[which, 0]
    drops = np.zeros(len(ids))
    left = np.arange(len(ids))
    for _ in range(_MOST_WORDS):
        highest = np.full(len(logits), -np.inf, np.float32)
        np.maximum.at(highest, owners[left], alone[left])
        goes = alone[left] == highest[owners[left]]
        gone, left = left[goes], left[~goes]
        counts = np.bincount(owners[left], minlength=len(logits))
        after = np.minimum(logits, floors) - 1  # For a text with no word left.
        after[counts > 0] = forward(Spans.ending(ids[left], counts[counts > 0].cumsum()))[:, 0]
        repeats = np.bincount(owners[gone])[owners[gone]]
        drops[gone] = (logits - after)[owners[gone]] / repeats
        logits, left = after, left[(after >= floors)[owners[left]]]
        if not len(left):
            break
    return drops


def _as_spans(
    owners: NDArray[np.intp], origins: NDArray[np.int32], drops: NDArray[np.float64], texts: int
) -> list[list[Span]]:
    shares = drops / np.bincount(owners, drops)[owners]
    evidence: list[list[Span]] = [[] for _ in range(texts)]
    for owner, (start, end), share in zip(
        owners.tolist(), origins.tolist(), shares.round(3).tolist(), strict=True
    ):
        spans = evidence[owner]
        if spans and spans[-1]["start"] == start:  # Two parts of one word.
            spans[-1]["weight"] = round(spans[-1]["weight"] + share, 3)
        elif len(spans) < _MOST_SPANS:
            spans.append({"start": start, "end": end, "weight": share})
    return evidence
