"""The gradient descent that every torch model shares: masked losses and early stopping."""

import copy
import logging
import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from tqdm import tqdm

from worker.errors import ModelError
from worker.scorers.outputs import Output, columns
from worker.scorers.scored import Scorer
from worker.training.dataset import Dataset
from worker.training.recipe import Descent

log = logging.getLogger(__name__)

# Rows are sorted by length within pools of this many batches: little padding, yet well mixed.
_POOL = 20
_SIDE_HEAD_WEIGHT = 0.5


def descend(
    model: nn.Module,
    plan: Descent,
    *,
    lengths: NDArray[np.int64],
    batch_loss: Callable[[NDArray[np.intp]], Tensor],
    scorer: Callable[[], Scorer],
    validation: Dataset,
    outputs: Sequence[Output],
    seed: int,
) -> NDArray[np.float32]:
    """Train on rows of the given `lengths`, and leave `model` as it was after its best epoch.

    `scorer()` is `model` as it is served. Returns its logits for `validation` at that epoch.
    """
    random = np.random.default_rng(seed)
    trained = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    optimiser = torch.optim.AdamW(
        trained.values(), lr=plan.learning_rate, weight_decay=plan.weight_decay, fused=True
    )
    steps = plan.epochs * math.ceil(len(lengths) / plan.batch_size)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: 1 if plan.schedule == "constant" else _ramp(step / steps)
    )
    best_loss, best_epoch, best = math.inf, 0, None
    for epoch in range(1, plan.epochs + 1):
        model.train()
        batches = _batches(lengths, plan.batch_size, random)
        for rows in tqdm(batches, f"epoch {epoch}", unit="batch", leave=False, disable=None):
            optimiser.zero_grad()
            torch.autograd.backward(batch_loss(rows))
            if plan.max_gradient:
                nn.utils.clip_grad_norm_(trained.values(), plan.max_gradient)
            optimiser.step()
            schedule.step()
        model.eval()
        logits = scorer().score(validation.texts.tolist()).logits
        loss = float(loss_of(torch.from_numpy(logits), validation, outputs))
        log.info("epoch %d: validation loss %.4f", epoch, loss)
        if loss < best_loss:
            best_loss, best_epoch, best = loss, epoch, (copy.deepcopy(trained), logits)
        elif epoch - best_epoch >= plan.patience:
            break
    if best is None:
        raise ModelError("training diverged: lower the recipe's learning_rate")
    model.load_state_dict(best[0], strict=False)
    return best[1]


def loss_of(logits: Tensor, rows: Dataset, outputs: Sequence[Output]) -> Tensor:
    """Mean weighted cross-entropy. An unknown label costs nothing, and so teaches nothing."""

    def tensor(column: NDArray[np.generic]) -> Tensor:
        return torch.from_numpy(column).to(logits.device)

    where = columns(outputs)
    logits = logits.float()
    loss = binary_cross_entropy_with_logits(logits[:, 0], tensor(rows.targets), reduction="none")
    if "category" in where:
        log_odds = logits[:, where["category"]].log_softmax(dim=1)
        possible = log_odds.masked_fill(~tensor(rows.categories), -torch.inf)
        loss = loss - _SIDE_HEAD_WEIGHT * possible.logsumexp(dim=1)
    if "TIN" in where:
        targeted = tensor(rows.targeted)
        loss = loss + _SIDE_HEAD_WEIGHT * ~targeted.isnan() * binary_cross_entropy_with_logits(
            logits[:, where["TIN"].start], targeted.nan_to_num(), reduction="none"
        )
    return (loss * tensor(rows.weights)).mean()


def _ramp(progress: float) -> float:
    """Up over the first twentieth of training, then down to zero."""
    return min((progress + 1e-3) * 20, 1 - progress)


def _batches(
    lengths: NDArray[np.int64], size: int, random: np.random.Generator
) -> list[NDArray[np.intp]]:
    order = random.permutation(len(lengths))
    order = order[np.lexsort((lengths[order], np.arange(len(order)) // (_POOL * size)))]
    batches = np.split(order, range(size, len(order), size))
    return [batches[n] for n in random.permutation(len(batches))]
