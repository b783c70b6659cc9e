"""Measure one harm, over the examples in which it is known."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field
from sklearn.metrics import average_precision_score, roc_auc_score

from worker.evaluation.metrics import calibration_error
from worker.evaluation.quality import Judged


class HarmResult(BaseModel):
    """The quality of one harm in one language. A figure that is undefined is null."""

    lang: str
    harm: str
    posts: int = Field(description="Those in which the harm is known to be present or absent.")
    present: int
    threshold: float = Field(description="The policy's `harms.flag`, or else the model's own.")
    precision: float | None
    recall: float | None
    f1: float | None
    auc: float | None
    average_precision: float | None
    calibration_error: float | None


def measure_harm(
    lang: str, harm: str, threshold: float, known: Sequence[Judged], is_whole: bool
) -> HarmResult:
    """Measure a harm, which is truly present if at least half of the labellers said so.

    Unless the examples stand for the whole stream, only precision can be known.
    """
    truth = np.array([each.example.harms[harm] >= 0.5 for each in known])
    scores, weights = np.array([(each.verdict.harms[harm], each.weight) for each in known]).T
    called = scores >= threshold
    present, calls, hits = (float(weights @ each) for each in (truth, called, truth & called))
    can_rank = is_whole and 0 < truth.mean() < 1
    auc, average_precision = (
        measure(truth, scores, sample_weight=weights) if can_rank else None
        for measure in (roc_auc_score, average_precision_score)
    )
    return HarmResult(
        lang=lang,
        harm=harm,
        posts=len(known),
        present=int(truth.sum()),
        threshold=threshold,
        precision=hits / calls if calls else None,
        recall=hits / present if is_whole and present else None,
        f1=2 * hits / (calls + present) if is_whole and present else None,
        auc=auc,
        average_precision=average_precision,
        calibration_error=calibration_error(scores, truth, weights) if is_whole else None,
    )
