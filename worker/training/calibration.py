"""Turn head A's logits into probabilities, and choose the threshold, on held-out rows."""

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
    logits: NDArray[np.float32], rows: Dataset, threshold: float | None
) -> tuple[Calibration, float, float | None]:
    """The calibration, the threshold (the best, unless one is given), and macro-F1 there."""
    if not len(rows):
        return Calibration(), threshold or 0.5, None
    fitted = LogisticRegression(C=10).fit(logits[:, None], rows.hof, sample_weight=rows.weights)
    slope, intercept = float(fitted.coef_[0, 0]), float(fitted.intercept_[0])
    # A handful of held-out rows can rank backwards by chance; that must not invert the model.
    calibration = Calibration(slope=slope, intercept=intercept) if slope > 0 else Calibration()
    scores = Output(name="HOF", calibration=calibration).probabilities(logits)
    if threshold is None:
        near = np.exp(-0.5 * ((_THRESHOLDS - _THRESHOLDS[:, None]) / _SMOOTHING) ** 2)
        smoothed = (near @ _macro_f1(scores, rows, _THRESHOLDS) / near.sum(axis=1)).round(4)
        peaks = _THRESHOLDS[smoothed == smoothed.max()]
        threshold = float(peaks[len(peaks) // 2])
    return calibration, threshold, float(_macro_f1(scores, rows, np.array([threshold]))[0])


def _macro_f1(
    scores: NDArray[np.float64], rows: Dataset, thresholds: NDArray[np.float64]
) -> NDArray[np.float64]:
    cells = 2 * rows.hof + (scores >= thresholds[:, None])
    return macro_f1(np.array([np.bincount(row, rows.weights, 4).reshape(2, 2) for row in cells]))
