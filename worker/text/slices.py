"""Many sequences in one array, such as the tokens of all the texts in a batch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worker.text.compiled import compiled


@dataclass(frozen=True)
class Slices:
    """Slices of one array: span `n` is `values[starts[n]:ends[n]]`. Slices may overlap.

    Two texts with the token ids `[7, 8, 9]` and `[4]` are
    `Slices(values=[7, 8, 9, 4], starts=[0, 3], ends=[3, 4])`.
    """

    values: NDArray[Any]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]

    @classmethod
    def ending(cls, values: NDArray[Any], ends: NDArray[np.int64]) -> "Slices":
        """Slices that follow one another."""
        starts = np.zeros_like(ends)
        starts[1:] = ends[:-1]
        return cls(values, starts, ends)

    def __len__(self) -> int:
        return len(self.starts)

    def __add__(self, other: "Slices") -> "Slices":
        """Return these spans and then those, which are of the same values."""
        starts, ends = [self.starts, other.starts], [self.ends, other.ends]
        return Slices(self.values, np.concatenate(starts), np.concatenate(ends))

    @property
    def lengths(self) -> NDArray[np.int64]:
        return self.ends - self.starts

    def take(self, rows: NDArray[np.intp]) -> "Slices":
        return Slices(self.values, self.starts[rows], self.ends[rows])

    def bounds(self) -> Iterator[tuple[int, int]]:
        return zip(self.starts.tolist(), self.ends.tolist(), strict=True)

    def windows(self, width: int, stride: int) -> tuple["Slices", NDArray[np.intp]]:
        """Cover each span with windows of at most `width`, and say which span each is from."""
        lengths = self.lengths
        if lengths.max(initial=0) <= width:
            return self, np.arange(len(self))
        counts = 1 + np.maximum(lengths - width + stride - 1, 0) // stride
        sources = np.repeat(np.arange(len(self)), counts)
        nth = np.arange(len(sources)) - (counts.cumsum() - counts)[sources]
        starts = self.starts[sources]
        ends = np.minimum(starts + nth * stride + width, self.ends[sources])
        return Slices(self.values, np.maximum(ends - width, starts), ends), sources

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
