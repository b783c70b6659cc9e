"""Measures of quality, from truths and predictions."""

import numpy as np
from numpy.typing import NDArray

_RESAMPLES = 2000
_BINS = 10


def macro_f1(confusion: NDArray[np.float64] | NDArray[np.int64]) -> NDArray[np.float64]:
    """Return the mean F1 of the classes that occur in each [..., truth, prediction] matrix."""
    hits = np.diagonal(confusion, axis1=-2, axis2=-1)
    involved = confusion.sum(axis=-1) + confusion.sum(axis=-2)
    f1 = 2 * hits / np.where(involved, involved, 1)
    return np.asarray(f1.sum(axis=-1) / (involved > 0).sum(axis=-1))


def macro_f1_interval(confusion: NDArray[np.int64]) -> tuple[float, float]:
    """Return the 95% bootstrap interval, drawing each resample's cells from a multinomial."""
    rows = confusion.sum()
    draws = np.random.default_rng(0).multinomial(rows, confusion.ravel() / rows, _RESAMPLES)
    low, high = np.quantile(macro_f1(draws.reshape(-1, *confusion.shape)), [0.025, 0.975])
    return float(low), float(high)


def reliability(
    scores: NDArray[np.float64], truth: NDArray[np.bool_]
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """Return each non-empty bin's mean score, share of positives, and share of all posts."""
    bins = np.minimum(scores * _BINS, _BINS - 1).astype(np.intp)
    counts, total, hits = (np.bincount(bins, each, _BINS) for each in (None, scores, truth))
    used = counts > 0
    return total[used] / counts[used], hits[used] / counts[used], counts[used] / len(scores)


def calibration_error(scores: NDArray[np.float64], truth: NDArray[np.bool_]) -> float:
    """Return the expected calibration error: the mean gap between scores and true shares."""
    predicted, observed, shares = reliability(scores, truth)
    return float(np.abs(predicted - observed) @ shares)
