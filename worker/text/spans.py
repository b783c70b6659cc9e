"""Many texts' tokens in one array, and the windows in which long texts are scored."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Spans:
    """Span `n` is `values[starts[n]:ends[n]]`, with one value a token."""

    values: NDArray[Any]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def lengths(self) -> NDArray[np.int64]:
        return self.ends - self.starts

    def take(self, rows: NDArray[np.intp]) -> "Spans":
        return Spans(self.values, self.starts[rows], self.ends[rows])

    def padded(self, width: int) -> NDArray[Any]:
        """One row a span, clipped to `width` or padded with zeros."""
        positions = self.starts[:, None] + np.arange(width)
        inside = positions < self.ends[:, None]
        matrix = np.zeros(positions.shape, self.values.dtype)
        matrix[inside] = self.values[positions[inside]]
        return matrix


class Windows:
    """Overlapping windows of at most `width` that cover texts of the given lengths.

    A text's worst window speaks for it. An empty text has no window.
    """

    def __init__(self, lengths: NDArray[np.int64] | Sequence[int], width: int) -> None:
        lengths = np.asarray(lengths, np.int64)
        stride = width - width // 10
        self._counts = (lengths > 0) + np.maximum(lengths - width + stride - 1, 0) // stride
        self._owners = np.repeat(np.arange(len(lengths)), self._counts)
        self._firsts = self._counts.cumsum() - self._counts
        nth = np.arange(len(self._owners)) - self._firsts[self._owners]
        self._ends = np.minimum(nth * stride + width, lengths[self._owners])
        self._starts = np.maximum(self._ends - width, 0)

    def of_spans(self, texts: Spans) -> Spans:
        offsets = texts.starts[self._owners]
        return Spans(texts.values, offsets + self._starts, offsets + self._ends)

    def of_strings(self, texts: Sequence[str]) -> list[str]:
        bounds = zip(self._owners.tolist(), self._starts, self._ends, strict=True)
        return [texts[owner][start:end] for owner, start, end in bounds]

    def worst(self, logits: NDArray[np.float32]) -> NDArray[np.float32]:
        """For each text, the row of the window whose first logit is highest; -inf if empty."""
        result = np.zeros((len(self._counts), logits.shape[1]), np.float32)
        result[:, 0] = -np.inf
        # A NaN sorts last, so it is chosen and not hidden.
        ranked = np.lexsort((logits[:, 0], self._owners))
        scored = self._counts > 0
        result[scored] = logits[ranked[(self._firsts + self._counts - 1)[scored]]]
        return result
