"""Many texts' tokens in one array, and the windows in which long texts are scored."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worker.text.compiled import compiled


@dataclass(frozen=True)
class Spans:
    """Span `n` is `values[starts[n]:ends[n]]`, with one value a token."""

    values: NDArray[Any]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]

    @classmethod
    def ending(cls, values: NDArray[Any], ends: NDArray[np.int64]) -> "Spans":
        """Spans that follow one another."""
        starts = np.zeros_like(ends)
        starts[1:] = ends[:-1]
        return cls(values, starts, ends)

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def lengths(self) -> NDArray[np.int64]:
        return self.ends - self.starts

    def take(self, rows: NDArray[np.intp]) -> "Spans":
        return Spans(self.values, self.starts[rows], self.ends[rows])

    def bounds(self) -> Iterator[tuple[int, int]]:
        return zip(self.starts.tolist(), self.ends.tolist(), strict=True)

    def sums(self, table: NDArray[np.float32]) -> NDArray[np.float32]:
        """For each span, the sum of the rows of `table` that its values name."""
        return _row_summer(table.shape[1])(table, self.values, self.starts, self.ends)

    def means(self, table: NDArray[np.float32]) -> NDArray[np.float32]:
        sums = self.sums(table)
        sums /= np.maximum(self.lengths, 1)[:, None]
        return sums

    def members(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """For each value of each span in turn: which span it is in, and where in `values`."""
        lengths = self.lengths
        owners = np.repeat(np.arange(len(self)), lengths)
        return owners, np.arange(len(owners)) + (self.ends - lengths.cumsum())[owners]

    def strings(self) -> list[str]:
        """Where the values are code points."""
        letters = self.values.tobytes().decode("utf-32-le", "surrogatepass")
        return [letters[start:end] for start, end in self.bounds()]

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
        self.owners = np.repeat(np.arange(len(lengths)), self._counts)
        self._firsts = self._counts.cumsum() - self._counts
        nth = np.arange(len(self.owners)) - self._firsts[self.owners]
        self._ends = np.minimum(nth * stride + width, lengths[self.owners])
        self._starts = np.maximum(self._ends - width, 0)

    def of_spans(self, texts: Spans) -> Spans:
        offsets = texts.starts[self.owners]
        return Spans(texts.values, offsets + self._starts, offsets + self._ends)

    def of_strings(self, texts: Sequence[str]) -> list[str]:
        bounds = zip(self.owners.tolist(), self._starts, self._ends, strict=True)
        return [texts[owner][start:end] for owner, start, end in bounds]

    def worst_of(self, logits: NDArray[np.float32]) -> NDArray[np.intp]:
        """For each text that is not empty, its window whose logit is highest."""
        lasts: NDArray[np.intp] = self._firsts + self._counts - 1
        if self._counts.max(initial=0) < 2:
            return lasts
        # A NaN sorts last, so it is chosen and not hidden.
        return np.lexsort((logits, self.owners))[lasts]

    def worst(self, logits: NDArray[np.float32], leaders: NDArray[np.intp]) -> NDArray[np.float32]:
        """Reduce [window, column] logits to [text, column].

        Column `n` is read from the window in which column `leaders[n]` is highest. For an empty
        text, the columns that lead themselves are -inf and the others are 0.
        """
        result = np.zeros((len(self._counts), len(leaders)), np.float32)
        leading = np.unique(leaders)
        result[:, leading] = -np.inf
        scored = np.flatnonzero(self._counts)
        if len(scored) == len(logits):
            result[scored] = logits
            return result
        for leader in leading:
            chosen, led = self.worst_of(logits[:, leader])[scored], leaders == leader
            result[np.ix_(scored, led)] = logits[np.ix_(chosen, led)]
        return result


@cache
def _row_summer(width: int) -> Callable[..., NDArray[np.float32]]:
    """Compiled for one width, so that a row is added in one step."""

    @compiled
    def sum_rows(
        table: NDArray[np.float32],
        rows: NDArray[np.int32],
        starts: NDArray[np.int64],
        ends: NDArray[np.int64],
    ) -> NDArray[np.float32]:
        sums = np.zeros((len(starts), width), np.float32)
        for span in range(len(starts)):
            for at in range(starts[span], ends[span]):
                row = np.uint32(rows[np.uint64(at)])
                for column in range(width):
                    sums[span, column] += table[row, column]
        return sums

    return sum_rows
