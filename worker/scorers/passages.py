"""What the kinds of model that read running text through an encoder share: scoring by parts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from worker.scorers.manifest import Parts
from worker.scorers.parts import Logits, Rows, score_parts
from worker.scorers.scored import Scored
from worker.text import Preprocessing, Slices, running_text, split_sentences


@dataclass(frozen=True)
class PassageScorer:
    """A scorer whose `forward` gives a row of logits for each of one or more cleaned passages."""

    forward: Callable[[Sequence[str]], Logits]
    preprocessing: Preprocessing
    parts: Parts
    leaders: Rows

    def score(self, texts: Sequence[str]) -> Scored:
        split = split_sentences(texts) if self.parts.sentences else [[text] for text in texts]
        cleaned = running_text([each for own in split for each in own], self.preprocessing)
        owners = np.repeat(np.arange(len(texts)), [len(own) for own in split])
        kept = [row for row, sentence in enumerate(cleaned) if sentence]
        # All sentences stand in one string, so that any part is a slice of it.
        joined = " ".join(cleaned[row] for row in kept)
        lengths = np.array([len(cleaned[row]) for row in kept], np.int64)
        ends = (lengths + 1).cumsum() - 1

        def strings(spans: Slices) -> list[str]:
            return [joined[start:end] for start, end in spans.bounds()]

        def forward(spans: Slices) -> Logits:
            if not len(spans):
                return np.empty((0, len(self.leaders)), np.float32)
            return self.forward(strings(spans))

        sentences = Slices(np.empty(0), ends - lengths, ends)
        scored = score_parts(sentences, owners[kept], forward, self.parts)
        return Scored(
            len(texts), scored, self.leaders, lambda rows: strings(scored.spans.take(rows))
        )
