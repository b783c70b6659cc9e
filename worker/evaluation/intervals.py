"""Counts and shares from a weighted sample, with 95% intervals."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

_Z = 1.96
_TINY = 1e-12
# Wilson's lower bound is too high for a count of 1 to 3. These factors bring it down to Poisson's.
_SMALL_COUNTS, _SMALL_FACTORS = (1, 2, 3, 4), (0.29, 0.65, 0.8, 1)


class Estimate(NamedTuple):
    """A figure, and its 95% interval."""

    estimate: float
    low: float
    high: float

    def times(self, factor: float) -> "Estimate":
        return Estimate(*(factor * each for each in self))


NO, YES = Estimate(0, 0, 0), Estimate(1, 1, 1)


class Count(NamedTuple):
    """How many posts of the stream are of some kind, such as abusive and flagged.

    The fields have one shape: one value for each row of a sample, for each threshold, or in all.
    """

    total: Floats
    least: Floats  # `total`, with the unreviewed rows at their lower bounds
    most: Floats  # and at their upper bounds
    squares: Floats  # the sum of the squared weights, which is the variance of `total`
    heaviest: Floats  # the largest weight of any row that could have been of the kind

    @classmethod
    def by_row(cls, weights: Floats, chances: ArrayLike = YES) -> Self:
        """Count each row by its chance of being of the kind: an `Estimate`, or one for each row."""
        total, least, most = np.reshape(chances, (-1, 3)).T * weights
        return cls(total, least, most, total * weights, weights)

    def among(self, rows: NDArray[np.bool_]) -> "Count":
        """Add up the rows that are selected."""
        *sums, heaviest = (each[rows] for each in self)
        return Count._make([*(each.sum() for each in sums), heaviest.max(initial=0)])

    def of_first(self, order: NDArray[np.intp], ends: NDArray[np.intp]) -> "Count":
        """Add up the first rows in `order`, once for each number in `ends`."""
        *sums, heaviest = (np.append(0, each[order]) for each in self)
        running = [*map(np.cumsum, sums), np.maximum.accumulate(heaviest)]
        return Count._make(each[ends] for each in running)

    def plus(self, other: "Count") -> "Count":
        sums = map(np.add, self[:-1], other[:-1])
        return Count._make([*sums, np.maximum(self.heaviest, other.heaviest)])

    def repeated(self, times: float) -> "Count":
        """Return the count that a sample `times` as large would give, if it were like this one."""
        return Count._make([*(times * each for each in self[:-1]), self.heaviest])


def shares(part: Count, rest: Count) -> Floats:
    """Return part / (part + rest) and its 95% interval, as [..., estimate low high].

    The interval is Wilson's, on each side's effective number of rows. With equal weights and no
    unreviewed row it is exactly Wilson's, but that it is wider for counts of 1 to 3.
    """
    share = part.total / np.maximum(part.total + rest.total, _TINY)
    low, high = np.minimum(_lowest(part, rest), share), np.maximum(1 - _lowest(rest, part), share)
    return np.stack([share, low, high], axis=-1)


def share_of(part: Count, rest: Count) -> Estimate | None:
    """Return `shares` for counts in all, or None if both are 0."""
    return Estimate(*shares(part, rest).tolist()) if part.total + rest.total else None


def share_interval(count: ArrayLike, total: ArrayLike) -> tuple[Floats, Floats]:
    """Return Wilson's 95% interval, which is accurate even for shares as small as budgets."""
    hits, tries = np.asarray(count, float), np.asarray(total, float)
    middle = hits + _Z**2 / 2
    half = _Z * np.sqrt(hits * (tries - hits) / np.maximum(tries, _TINY) + _Z**2 / 4)
    low, high = ((middle + each) / (tries + _Z**2) for each in (-half, half))
    return low.clip(0), high.clip(max=1)


def _lowest(part: Count, rest: Count) -> Floats:
    """Return the low end of a share's interval.

    Each count is taken as so many rows of one typical weight. A small audit may by luck hold no
    abusive post, which would leave only light rows to judge that weight by. So the weight of `rest`
    is taken as if it had one more of the heaviest rows that it could have had.
    """
    own = np.where(part.total > 0, part.squares / np.maximum(part.total, _TINY), 1)
    heaviest = np.maximum(rest.heaviest, 1)
    other = (rest.squares + heaviest**2) / (rest.total + heaviest)
    rows = part.least / own
    low, _ = share_interval(rows, rows + rest.most / other)
    least = low * own * np.interp(rows, _SMALL_COUNTS, _SMALL_FACTORS)
    return np.asarray(least / (least + (1 - low) * other))
