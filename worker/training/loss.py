"""The loss of the torch models: cross-entropy with soft targets, in which NaN is unknown."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from worker.scorers.outputs import Output, columns
from worker.training.dataset import Dataset

_SIDE_WEIGHT = 0.5  # of every output but the first


def loss_of(logits: Tensor, rows: Dataset, outputs: Sequence[Output]) -> Tensor:
    """Return the mean weighted loss. An unknown label costs nothing, and so teaches nothing."""
    total = logits.new_zeros((), dtype=torch.float32)
    for output, where in zip(outputs, columns(outputs).values(), strict=True):
        targets = torch.from_numpy(rows.targets[output.name]).to(logits.device)
        weights = torch.from_numpy(rows.weights_for(output)).to(logits.device)
        losses = (_exclusive if output.classes else _binary)(logits[:, where].float(), targets)
        total = total + (_SIDE_WEIGHT if where.start else 1) * (losses * weights).mean()
    return total


def _binary(logits: Tensor, targets: Tensor) -> Tensor:
    losses = binary_cross_entropy_with_logits(logits, targets.nan_to_num(), reduction="none")
    return losses.masked_fill(targets.isnan(), 0)[:, 0]


def _exclusive(logits: Tensor, targets: Tensor) -> Tensor:
    """A row with unknown classes is right if any of those is predicted."""
    log_shares, unknown = logits.log_softmax(dim=1), targets.isnan()
    ruled_out = ~unknown & unknown.any(dim=1, keepdim=True)
    any_unknown = log_shares.masked_fill(ruled_out, -torch.inf).logsumexp(dim=1)
    return -(targets.nan_to_num() * log_shares).sum(dim=1) - any_unknown
