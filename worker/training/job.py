"""What each kind's `fit` is given, and what it gives back."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from worker.scorers.bundle import Bundle
from worker.scorers.embeddings.specs import EncoderSpec
from worker.scorers.outputs import Output
from worker.settings import Settings
from worker.training.dataset import Dataset


@dataclass(frozen=True)
class Job:
    """Fit `outputs` to `rows`, which are distinct and not empty after preprocessing.

    `init` is the model whose weights training starts from, and `first_stage` a cascade's.
    """

    rows: Dataset
    outputs: list[Output]
    settings: Settings
    init: Bundle | None
    first_stage: Bundle | None


@dataclass(frozen=True)
class Fitted:
    """A bundle's files, and logits for `held_out` from a model that was not fitted to those rows.

    The logits are laid out by the job's outputs. Only those of parentless outputs are read.
    """

    files: dict[str, bytes]
    held_out: Dataset
    logits: NDArray[np.float32]
    encoders: list[EncoderSpec] = field(default_factory=list)
