"""C-BiGRU in torch. Padding is masked at every layer, so it never reaches a score."""

from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from worker.scorers.bundle import Weights
from worker.scorers.cbigru.shape import KERNEL_SIZES, Shape, left_reach
from worker.text import PADDING, Slices

_TOKENS_A_BATCH = 131_072  # Halved for good whenever memory runs out.


class CBiGRU(nn.Module):
    def __init__(self, shape: Shape, *, tokens: int, outputs: int) -> None:
        super().__init__()
        feature_width = len(KERNEL_SIZES) * shape.filters
        self.embedding_width = shape.embedding_width
        self.embedding = nn.Embedding(tokens, shape.embedding_width, padding_idx=PADDING)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(shape.embedding_width, shape.filters, size) for size in KERNEL_SIZES
        )
        self.onward = nn.GRU(feature_width, shape.hidden_width, batch_first=True)
        self.backward = nn.GRU(feature_width, shape.hidden_width, batch_first=True)
        self.dense = nn.Linear(2 * shape.hidden_width, shape.dense_width)
        self.output = nn.Linear(shape.dense_width, outputs)
        self.dropout = nn.Dropout(0)
        self._tokens_a_batch = _TOKENS_A_BATCH

    @classmethod
    def from_weights(cls, weights: Weights) -> Self:
        tokens, outputs = len(weights["embedding.weight"]), len(weights["output.bias"])
        network = cls(Shape.of(weights), tokens=tokens, outputs=outputs)
        network.load_state_dict(
            {name: torch.tensor(weights[name]) for name in network.state_dict()}
        )
        return network.eval()

    def weights(self) -> Weights:
        return {name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}

    def forward(self, ids: Tensor, unseen: Tensor) -> Tensor:
        """Logits for `ids[text, position]`, padded on the right. Each text has a token.

        The rows of `unseen`, of which there is at least one, continue the embeddings.
        """
        past = ids - len(self.embedding.weight)
        known = self.embedding(ids.masked_fill(past >= 0, PADDING))
        embedded = torch.where(past[:, :, None] < 0, known, unseen[past.clamp(min=0)])
        return self.read(self.features(embedded), ids != PADDING)

    def features(self, embedded: Tensor) -> Tensor:
        embedded = self.dropout(embedded).transpose(1, 2)
        maps = [
            convolve(nn.functional.pad(embedded, (left_reach(size), size - 1 - left_reach(size))))
            for size, convolve in zip(KERNEL_SIZES, self.convolutions, strict=True)
        ]
        return torch.cat(maps, dim=1).relu().transpose(1, 2)

    def read(self, features: Tensor, real: Tensor) -> Tensor:
        # Mirroring each text within its own length leaves the padding last in both directions.
        # The states need no mirroring back, because their maximum ignores order.
        positions = torch.arange(real.shape[1], device=real.device)
        mirror = (real.sum(dim=1, keepdim=True) - 1 - positions).clamp(min=0)
        mirrored = features.gather(1, mirror[:, :, None].expand_as(features))
        states = torch.cat([self.onward(features)[0], self.backward(mirrored)[0]], dim=2)
        pooled = states.masked_fill(~real[:, :, None], -torch.inf).amax(dim=1)
        logits: Tensor = self.output(self.dropout(self.dense(pooled).relu()))
        return logits

    @torch.inference_mode()
    def predict(self, unseen: NDArray[np.float32], spans: Slices) -> NDArray[np.float32]:
        """Logits for any number of spans, in batches of like length."""
        logits = np.empty((len(spans), self.output.out_features), np.float32)
        lengths = spans.lengths
        vectors = torch.from_numpy(np.pad(unseen, ((0, 1), (0, 0)))).to(self.output.weight)
        waiting = np.argsort(-lengths)
        while len(waiting):
            width = int(lengths[waiting[0]])
            rows = waiting[: max(self._tokens_a_batch // width, 1)]
            try:
                ids = torch.from_numpy(spans.take(rows).padded(width)).to(vectors.device)
                logits[rows] = self(ids, vectors).cpu().numpy()
            except torch.OutOfMemoryError:
                if len(rows) == 1:
                    raise
                self._tokens_a_batch = len(rows) * width // 2
            else:
                waiting = waiting[len(rows) :]
        return logits
