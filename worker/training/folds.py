"""Cross-validation, for the kinds of model that are quick to fit."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from worker.training.dataset import Dataset, Rows

Model = TypeVar("Model")


def cross_fit(
    rows: Dataset,
    fit: Callable[[Rows], Model],
    predict: Callable[[Model, Rows], NDArray[np.float32]],
    *,
    folds: int,
    seed: int,
) -> tuple[Model, NDArray[np.float32]]:
    """Return the model of all rows, and each row's logits from a model that never saw it."""
    fold_of = rows.folds(folds, seed)
    logits = [
        predict(fit(np.flatnonzero(fold_of != fold)), np.flatnonzero(fold_of == fold))
        for fold in tqdm(range(folds), "folds", leave=False, disable=None)
    ]
    order = fold_of.argsort(kind="stable").argsort()
    return fit(np.arange(len(rows))), np.concatenate(logits)[order]
