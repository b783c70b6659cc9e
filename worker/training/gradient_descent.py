"""The training loop that every torch model shares: AdamW, batches by length and early stopping."""

import copy
import logging
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from tqdm import tqdm

from worker.errors import ModelError
from worker.scorers.outputs import Output
from worker.scorers.scored import Scorer
from worker.training.dataset import Dataset
from worker.training.loss import loss_of
from worker.training.recipe import Descent

log = logging.getLogger(__name__)

# Rows are sorted by length within pools of this many batches: little padding, yet well mixed.
_POOL = 20


def fit_network(
    model: nn.Module,
    plan: Descent,
    *,
    output_layer: nn.Module,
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
    last = set(output_layer.parameters())
    groups: list[dict[str, Any]] = [
        {"params": [weight for weight in trained.values() if weight not in last]},
        {"params": list(output_layer.parameters()), "lr": plan.learning_rate * plan.output_rate},
    ]
    optimiser = torch.optim.AdamW(
        groups, lr=plan.learning_rate, weight_decay=plan.weight_decay, fused=True
    )
    steps = plan.epochs * math.ceil(len(lengths) / plan.batch_size)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: 1 if plan.schedule == "constant" else _linear_schedule(step / steps)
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
        read = logits[:, 0] != -np.inf  # The model found something to read in these.
        loss = float(loss_of(torch.from_numpy(logits[read]), validation[read], outputs))
        log.info("epoch %d: validation loss %.4f", epoch, loss)
        if loss < best_loss:
            best_loss, best_epoch, best = loss, epoch, (copy.deepcopy(trained), logits)
        elif epoch - best_epoch >= plan.patience:
            break
    if best is None:
        raise ModelError("training diverged: lower the recipe's learning_rate")
    model.load_state_dict(best[0], strict=False)
    return best[1]


def _linear_schedule(progress: float) -> float:
    """Scale the learning rate up over the first twentieth of training, then down to zero."""
    return min((progress + 1e-3) * 20, 1 - progress)


def _batches(
    lengths: NDArray[np.int64], size: int, random: np.random.Generator
) -> list[NDArray[np.intp]]:
    order = random.permutation(len(lengths))
    order = order[np.lexsort((lengths[order], np.arange(len(order)) // (_POOL * size)))]
    batches = np.split(order, range(size, len(order), size))
    return [batches[n] for n in random.permutation(len(batches))]
