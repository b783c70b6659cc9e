"""What each kind's `fit` is given, and what it gives back."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from worker.scorers.bundle import Bundle
from worker.scorers.embeddings.specs import EncoderSpec
from worker.scorers.manifest import FirstStage
from worker.scorers.outputs import Output
from worker.settings import Settings
from worker.training.dataset import Dataset


@dataclass(frozen=True)
class Job:
    """`rows` are distinct, and each has something left after the recipe's preprocessing."""

    rows: Dataset
    outputs: list[Output]
    settings: Settings
    init: Bundle | None


@dataclass(frozen=True)
class Fitted:
    """A bundle's files, and logits for `held_out` from a model that was not fitted to them."""

    files: dict[str, bytes]
    held_out: Dataset
    logits: NDArray[np.float32]
    encoders: list[EncoderSpec] = field(default_factory=list)
    first_stage: FirstStage | None = None
