"""Counts and shares from a weighted sample, with 95% intervals."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

Z = 1.96


class Estimate(NamedTuple):
    """A figure, and its 95% interval."""

    estimate: float
    low: float
    high: float


def share_interval(count: ArrayLike, total: ArrayLike) -> tuple[Floats, Floats]:
    """Return Wilson's 95% interval, which is accurate even for shares as small as budgets."""
    hits, tries = np.asarray(count, float), np.asarray(total, float)
    middle = (hits + Z**2 / 2) / (tries + Z**2)
    half = Z * np.sqrt(hits * (tries - hits) / np.maximum(tries, 1e-12) + Z**2 / 4) / (tries + Z**2)
    return (middle - half).clip(0), (middle + half).clip(max=1)
