"""Measures of quality, from truths and predictions."""

import numpy as np
from numpy.typing import NDArray

from worker.evaluation.intervals import Floats

_RESAMPLES = 2000
_BINS = 10


def macro_f1(confusion: NDArray[np.float64] | NDArray[np.int64]) -> NDArray[np.float64]:
    """Return the mean F1 of the classes that occur in each [..., truth, prediction] matrix."""
    hits = np.diagonal(confusion, axis1=-2, axis2=-1)
    involved = confusion.sum(axis=-1) + confusion.sum(axis=-2)
    f1 = 2 * hits / np.where(involved, involved, 1)
    return np.asarray(f1.sum(axis=-1) / (involved > 0).sum(axis=-1))


def macro_f1_interval(confusion: Floats, squares: Floats) -> tuple[float, float]:
    """Return the 95% bootstrap interval, drawing each resample's cells from a multinomial.

    `confusion` holds the sum of each cell's weights, and `squares` the sum of their squares.
    """
    typical = np.divide(squares, confusion, out=np.ones(confusion.shape), where=confusion > 0)
    rows = (confusion / typical).ravel()
    draws = np.random.default_rng(0).multinomial(round(rows.sum()), rows / rows.sum(), _RESAMPLES)
    low, high = np.quantile(macro_f1(draws.reshape(-1, *typical.shape) * typical), [0.025, 0.975])
    return float(low), float(high)


def reliability(
    scores: Floats, truth: NDArray[np.bool_], weights: Floats | None = None
) -> tuple[Floats, Floats, Floats]:
    """Return each non-empty bin's mean score, share of positives, and share of all posts."""
    bins = np.minimum(scores * _BINS, _BINS - 1).astype(np.intp)
    ones = np.ones(len(scores)) if weights is None else weights
    counts, total, hits = (np.bincount(bins, each * ones, _BINS) for each in (1, scores, truth))
    used = counts > 0
    return total[used] / counts[used], hits[used] / counts[used], counts[used] / ones.sum()


def calibration_error(
    scores: Floats, truth: NDArray[np.bool_], weights: Floats | None = None
) -> float:
    """Return the expected calibration error: the mean gap between scores and true shares."""
    predicted, observed, shares = reliability(scores, truth, weights)
    return float(np.abs(predicted - observed) @ shares)
