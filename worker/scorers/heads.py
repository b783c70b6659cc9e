"""The three sub-tasks, and what their logits mean.

A: is the post hateful or offensive (HOF)? B: if so, which category? C: if so, is it targeted (TIN)?
"""

from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from worker.records import CATEGORIES

Head = Literal["A", "B", "C"]
OUTPUTS: dict[Head, tuple[str, ...]] = {"A": ("HOF",), "B": CATEGORIES, "C": ("TIN",)}


class Calibration(BaseModel):
    """Platt scaling of head A: the score is `sigmoid(slope * logit + intercept)`."""

    slope: float = Field(1, gt=0)
    intercept: float = 0

    def onto(self, other: "Calibration", logits: NDArray[np.floating]) -> NDArray[np.float64]:
        """The logits that have the same scores under `other`."""
        return np.asarray((self.slope * logits + self.intercept - other.intercept) / other.slope)

    def logits(self, scores: Sequence[float]) -> NDArray[np.float64]:
        """The logits that have these scores."""
        inside = np.clip(scores, 1e-9, 1 - 1e-9)
        return np.asarray((np.log(inside / (1 - inside)) - self.intercept) / self.slope)


def columns(heads: Collection[Head]) -> dict[Head, slice]:
    """Where each head's logits stand in a scorer's output."""
    found, start = {}, 0
    for head, outputs in OUTPUTS.items():
        if head in heads:
            found[head] = slice(start, start := start + len(outputs))
    return found


def output_width(heads: Collection[Head]) -> int:
    return sum(len(OUTPUTS[head]) for head in heads)


def widened(
    weights: NDArray[np.float32], heads: Collection[Head], more: Collection[Head]
) -> NDArray[np.float32]:
    """An output layer for `heads` as one for `more`, in which the new heads start at zero."""
    grown = np.zeros((output_width(more), *weights.shape[1:]), np.float32)
    for head, where in columns(heads).items():
        grown[columns(more)[head]] = weights[where]
    return grown


def probabilities(
    logits: NDArray[np.float32], heads: Collection[Head], calibration: Calibration
) -> dict[str, NDArray[np.float64]]:
    """Each output's probability for each text."""
    found: dict[str, NDArray[np.float64]] = {}
    for head, where in columns(heads).items():
        own = logits[:, where].astype(np.float64)
        if head == "A":
            own = calibration.slope * own + calibration.intercept
        if head == "B":
            own = np.exp(own - np.logaddexp.reduce(own, axis=1, keepdims=True))
        else:
            own = np.exp(-np.logaddexp(0, -own))
        found.update(zip(OUTPUTS[head], own.T, strict=True))
    return found
