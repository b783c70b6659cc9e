"""Score the parts of posts, so that a post is at least as bad as its worst part.

The parts of a post are each of its sentences, the whole post, and the runs of a few sentences
around any sentence that looks suspect. No part is longer than the model's window: a longer
sentence is read in overlapping windows, and a longer run or post is left out.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from worker.scorers.manifest import Parts
from worker.text import Slices
from worker.text.compiled import compiled

Rows = NDArray[np.intp]
Logits = NDArray[np.float32]

_SUSPECT = -2.0  # A logit: a score of about 0.12.
_NARROWER, _NARROWEST = 4, 16  # A piece of under 16 is too short to judge.


@dataclass(frozen=True)
class PartLogits:
    """For each part: the text that it is from, its span of that text's tokens, and its logits."""

    owners: Rows
    spans: Slices
    logits: Logits

    def worst(self, texts: int, column: int) -> Rows:
        """Return each text's part with the highest logit in `column`, or -1 if it has none."""
        return _worst(self.owners, self.logits, texts, column)

    def by_text(self, texts: int, leaders: Rows) -> Logits:
        """Reduce the logits from [part, column] to [text, column].

        Column `n` is read from the part in which column `leaders[n]` is highest. For a text with
        no part, the columns that lead themselves are -inf and the others are 0.
        """
        return _by_text(self.owners, self.logits, texts, leaders)


def score_parts(
    sentences: Slices, owners: Rows, forward: Callable[[Slices], Logits], parts: Parts
) -> PartLogits:
    """Cut texts into parts and score them. `forward` is given no empty span.

    `sentences` are in order and none is empty; `owners` says which text each is from.
    """
    windows, sources = _windows(sentences, parts)
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    lasts = np.flatnonzero(np.diff(owners, append=-1))
    wholes, whole_owners = _joined(sentences, owners, firsts, lasts, parts.window)
    spans = windows + wholes
    logits = forward(spans)
    found = PartLogits(np.concatenate([owners[sources], whole_owners]), spans, logits)

    suspect = np.zeros(len(sentences), np.bool_)
    suspect[sources[logits[: len(sources), 0] >= _SUSPECT]] = True
    runs, run_owners = _joined(sentences, owners, *_runs(owners, suspect, parts.run), parts.window)
    if not len(runs):
        return found
    return PartLogits(
        np.concatenate([found.owners, run_owners]), spans + runs, np.vstack([logits, forward(runs)])
    )


def _windows(sentences: Slices, parts: Parts) -> tuple[Slices, Rows]:
    """Cover the sentences with windows, and say which sentence each is from.

    A sentence of over two windows is often padding with abuse inside, so it gets narrow ones too.
    """
    if not parts.sentences:
        return sentences.windows(parts.window, parts.window - parts.window // 10)
    wide, sources = sentences.windows(parts.window, parts.window - parts.window // 2)
    long, width = np.flatnonzero(sentences.lengths > 2 * parts.window), parts.window // _NARROWER
    if not len(long) or width < _NARROWEST:
        return wide, sources
    narrow, theirs = sentences.take(long).windows(width, width - width // 2)
    return wide + narrow, np.concatenate([sources, long[theirs]])


def _joined(
    sentences: Slices, owners: Rows, firsts: Rows, lasts: Rows, window: int
) -> tuple[Slices, Rows]:
    """Return the spans from sentence `first` to `last` that have several and fit the window."""
    spans = Slices(sentences.values, sentences.starts[firsts], sentences.ends[lasts])
    kept = np.flatnonzero((lasts > firsts) & (spans.lengths <= window))
    return spans.take(kept), owners[firsts[kept]]


@compiled
def _runs(owners: Rows, suspect: NDArray[np.bool_], longest: int) -> tuple[Rows, Rows]:
    """Return the first and last sentence of each run that has a suspect one and is not a whole."""
    firsts = np.empty(len(owners) * longest, np.intp)
    lasts = np.empty_like(firsts)
    count = 0
    for first in range(len(owners)):
        opens, wanted = first == 0 or owners[first - 1] != owners[first], suspect[first]
        for last in range(first + 1, min(first + longest, len(owners))):
            if owners[last] != owners[first]:
                break
            wanted |= suspect[last]
            closes = last + 1 == len(owners) or owners[last + 1] != owners[last]
            if wanted and not (opens and closes):
                firsts[count], lasts[count] = first, last
                count += 1
    return firsts[:count], lasts[:count]


@compiled
def _worst(owners: Rows, logits: Logits, texts: int, column: int) -> Rows:
    worst = np.full(texts, -1, np.intp)
    for part, owner in enumerate(owners):
        logit = logits[part, column]
        # A NaN is chosen, so that a broken model is noticed.
        if worst[owner] < 0 or logit > logits[worst[owner], column] or np.isnan(logit):
            worst[owner] = part
    return worst


@compiled
def _by_text(owners: Rows, logits: Logits, texts: int, leaders: Rows) -> Logits:
    found = np.zeros((texts, len(leaders)), np.float32)
    for column, leader in enumerate(leaders):
        for text, part in enumerate(_worst(owners, logits, texts, leader)):
            if part >= 0:
                found[text, column] = logits[part, column]
            elif leader == column:
                found[text, column] = -np.inf
    return found
