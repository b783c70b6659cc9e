"""For kinds that are quick to fit: each row is held out once, and the model is fitted to all."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedKFold
from tqdm import tqdm

from worker.training.dataset import Dataset

Model = TypeVar("Model")
Rows = NDArray[np.intp]


def cross_fit(
    rows: Dataset,
    fit: Callable[[Rows], Model],
    predict: Callable[[Model, Rows], NDArray[np.float32]],
    *,
    folds: int,
    seed: int,
) -> tuple[Model, NDArray[np.float32]]:
    """The model of all rows, and each row's logits from a model that never saw it."""
    splits = list(StratifiedKFold(folds, shuffle=True, random_state=seed).split(rows.hof, rows.hof))
    progress = tqdm(splits, "folds", leave=False, disable=None)
    logits = np.concatenate([predict(fit(seen), unseen) for seen, unseen in progress])
    order = np.concatenate([unseen for _, unseen in splits]).argsort()
    return fit(np.arange(len(rows))), logits[order]
