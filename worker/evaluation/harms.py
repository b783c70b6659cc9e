"""Measure one harm, over the examples in which it is known."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field
from sklearn.metrics import average_precision_score, roc_auc_score

from worker.evaluation.metrics import calibration_error
from worker.inputs import Example
from worker.records import Verdict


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
    calibration_error: float


def measure_harm(
    lang: str, harm: str, threshold: float, judged: Sequence[tuple[Example, Verdict]]
) -> HarmResult | None:
    """Return the result, or None if the harm is known in none of the examples.

    A harm is truly present if at least half of the labellers said so.
    """
    if not (known := [pair for pair in judged if harm in pair[0].harms]):
        return None
    truth = np.array([example.harms[harm] >= 0.5 for example, _ in known])
    scores = np.array([verdict.harms[harm] for _, verdict in known])
    called = scores >= threshold
    present, calls, hits = (int(each.sum()) for each in (truth, called, truth & called))
    has_both = 0 < present < len(known)
    return HarmResult(
        lang=lang,
        harm=harm,
        posts=len(known),
        present=present,
        threshold=threshold,
        precision=hits / calls if calls else None,
        recall=hits / present if present else None,
        f1=2 * hits / (calls + present) if present else None,
        auc=roc_auc_score(truth, scores) if has_both else None,
        average_precision=average_precision_score(truth, scores) if has_both else None,
        calibration_error=calibration_error(scores, truth),
    )
