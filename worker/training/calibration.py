"""Calibrate a binary output and choose its threshold, on held-out rows."""

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from worker.evaluation.metrics import macro_f1
from worker.scorers.outputs import Calibration, Output
from worker.training.dataset import Dataset

_THRESHOLDS = np.arange(5, 96) / 100
# Macro-F1 is a noisy function of the threshold; its peak is sought after this smoothing.
_SMOOTHING = 0.05


def calibrate(
    output: Output, logits: NDArray[np.float32], rows: Dataset, threshold: float | None
) -> tuple[Output, float | None]:
    """Return `output` with its calibration and threshold, and macro-F1 at that threshold.

    The threshold is the one with the best macro-F1, unless one is given. If the rows do not have
    both classes, it is 0.5 and nothing is measured.
    """
    known = rows.validates & ~np.isnan(rows.targets[output.name][:, 0]) & np.isfinite(logits)
    logits, rows = logits[known], rows[known]
    output = output.model_copy(update={"calibration": _platt_scaling(output, logits, rows)})
    truth = rows.targets[output.name][:, 0] >= 0.5
    if truth.all() or not truth.any():
        return output.model_copy(update={"threshold": threshold or 0.5}), None
    scores = output.probabilities(logits)

    def f1_at(threshold: float) -> float:
        confusion = np.bincount(2 * truth + (scores >= threshold), rows.weights, 4)
        return float(macro_f1(confusion.reshape(2, 2)))

    if threshold is None:
        near = np.exp(-0.5 * ((_THRESHOLDS - _THRESHOLDS[:, None]) / _SMOOTHING) ** 2)
        smoothed = (near @ [f1_at(each) for each in _THRESHOLDS] / near.sum(axis=1)).round(4)
        peaks = _THRESHOLDS[smoothed == smoothed.max()]
        threshold = float(peaks[len(peaks) // 2])
    return output.model_copy(update={"threshold": threshold}), f1_at(threshold)


def _platt_scaling(output: Output, logits: NDArray[np.float32], rows: Dataset) -> Calibration:
    which, classes, weights = rows.weighted_classes(output)
    if len(set(classes)) < 2:
        return Calibration()
    fitted = LogisticRegression(C=10).fit(logits[which, None], classes, sample_weight=weights)
    slope, intercept = float(fitted.coef_[0, 0]), float(fitted.intercept_[0])
    # A handful of held-out rows can rank backwards by chance; that must not invert the model.
    return Calibration(slope=slope, intercept=intercept) if slope > 0 else Calibration()
