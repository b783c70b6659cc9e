"""What the kinds of model that read tokens share: scoring by parts, and evidence."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from worker.records import Span
from worker.scorers.evidence import find_evidence
from worker.scorers.manifest import Parts
from worker.scorers.parts import Logits, Rows, score_parts
from worker.scorers.scored import Scored
from worker.text import Slices, Words, sentence_openings


def score_tokens(
    texts: Sequence[str],
    words: Words,
    tokens: Slices,
    origins: NDArray[np.int32],
    forward: Callable[[Slices], Logits],
    parts: Parts,
    leaders: Rows,
) -> Scored:
    """Score `texts`, whose token ids are `tokens`. `forward` is given no empty span.

    `origins[n]` is the start and end in its text of token `tokens.values[n]`.
    """
    if parts.sentences:
        opens = sentence_openings(words.written, Slices(origins, tokens.starts, tokens.ends))
        starts = np.flatnonzero(opens)
    else:
        starts = tokens.starts[tokens.lengths > 0]
    sentences = Slices(tokens.values, starts, np.append(starts[1:], len(origins))[: len(starts)])
    scored = score_parts(sentences, np.searchsorted(tokens.ends, starts, "right"), forward, parts)

    def passages(chosen: Rows) -> list[str]:
        found = []
        owners = scored.owners[chosen].tolist()
        for owner, (first, end) in zip(owners, scored.spans.take(chosen).bounds(), strict=True):
            start = origins[first, 0] if first > tokens.starts[owner] else None
            stop = max(origins[end - 1, 1], origins[end, 0]) if end < tokens.ends[owner] else None
            found.append(texts[owner][start:stop])
        return found

    def evidence(chosen: Rows, floors: NDArray[np.float64], column: int) -> list[list[Span]]:
        own, logits = scored.spans.take(chosen), scored.logits[chosen, column]
        return find_evidence(own, origins, lambda spans: forward(spans)[:, column], logits, floors)

    return Scored(
        len(texts), scored, leaders, passages, evidence, words if words.undisguised else None
    )
