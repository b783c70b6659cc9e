"""Choose the errors that the page quotes, and the part of each post to show."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from worker.evaluation.quality import Judged
from worker.records import Label, Span

_ERRORS_SHOWN = 20
_WHOLE = 600  # A post of up to this many characters is shown whole.
_CONTEXT = 120  # Of a longer one, this many are shown on each side of its evidence.
_PLACES = 3
_REASONS = {"deny_term": "has a deny term", "harm": "flagged for a harm"}


def worst(judged: Sequence[Judged], label: Label) -> list[Judged]:
    """Return the wrong verdicts on posts with this label, the most confident first."""
    wrong = (each for each in judged if each.example.label == label != each.verdict.label)
    return heapq.nlargest(
        _ERRORS_SHOWN, wrong, key=lambda each: abs(each.verdict.score - each.verdict.threshold)
    )


def remarks(judged: Judged) -> Iterator[str]:
    """Yield what else a reader should know of a quoted post."""
    example, verdict = judged.example, judged.verdict
    if verdict.reason in _REASONS:
        yield _REASONS[verdict.reason]
    yield from verdict.likely_harms()
    if example.sampling and example.sampling.reported:
        yield "reported by a user"
    if verdict.text and len(verdict.text) > _WHOLE:
        yield f"{len(verdict.text):,} characters"


def excerpt(text: str, evidence: Sequence[Span]) -> Iterator[tuple[str, bool]]:
    """Yield the pieces of a post to show, each with whether it is evidence.

    A long post is cut down to the surroundings of its weightiest evidence, or else to its start.
    """
    shown, marked = np.zeros((2, len(text)), bool)
    for span in evidence:
        marked[span["start"] : span["end"]] = True
    if len(text) <= _WHOLE or not evidence:
        shown[:_WHOLE] = True
    for span in heapq.nlargest(_PLACES, evidence, key=lambda each: each["weight"]):
        end = min(span["end"], span["start"] + _WHOLE)
        shown[max(span["start"] - _CONTEXT, 0) : end + _CONTEXT] = True
    characters = zip(text, shown.tolist(), (shown & marked).tolist(), strict=True)
    for (is_shown, is_marked), run in groupby(characters, lambda each: each[1:]):
        yield "".join(each[0] for each in run) if is_shown else "[…]", is_marked
