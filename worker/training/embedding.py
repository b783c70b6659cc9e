"""C-BiGRU's input while it trains: a word's own vector, plus the mean of its n-grams' vectors.

A bundle holds the sum for each word of the vocabulary, and the n-grams for all other words.
"""

import numpy as np
import torch
from torch import Tensor, nn

from worker.scorers.bundle import Weights
from worker.scorers.cbigru import GRAMS
from worker.text import PADDING, UNKNOWN, Slices

_PROJECTION_WIDTH = 192


class Embedding(nn.Module):
    """`spellings` has the n-grams of each id: the vocabulary's, then the unseen words'."""

    def __init__(
        self, table: nn.Embedding, spellings: Slices | None, *, buckets: int, width: int
    ) -> None:
        super().__init__()
        self.table = table
        self._spellings = spellings
        self._spelt = nn.Dropout(0.5)
        self.grams = nn.Parameter(torch.zeros(buckets, width))
        # What is learnt of frozen vectors through this holds for words with no example too.
        self.project: nn.Module = nn.Identity()
        if (given := table.weight.shape[1]) != width:
            self.project = nn.Sequential(
                nn.Dropout(0.08),
                nn.Linear(given, _PROJECTION_WIDTH),
                nn.GELU(),
                nn.Linear(_PROJECTION_WIDTH, width),
            )

    def forward(self, ids: Tensor, hidden: Tensor) -> Tensor:
        """A `hidden` token is read as an unseen word is: by its spelling alone."""
        known = ids.masked_fill(hidden | (ids >= len(self.table.weight)), UNKNOWN)
        distinct, which = torch.unique(known, return_inverse=True)
        vectors: Tensor = nn.functional.embedding(which, self.project(self.table(distinct)))
        if self._spellings is not None:
            distinct, which = torch.unique(ids, return_inverse=True)
            grams = self._spellings.take(distinct.cpu().numpy())
            rows = torch.from_numpy(grams.values[grams.members()[1]]).to(ids.device)
            firsts = torch.from_numpy(grams.lengths.cumsum() - grams.lengths).to(rows)
            means = nn.functional.embedding_bag(rows, self.grams, firsts)
            # Now and then a known word goes without its n-grams, or "chutney" would lean on "chut".
            kept = self._spelt(torch.ones(ids.shape, device=ids.device)).masked_fill(
                known == UNKNOWN, 1
            )
            vectors = vectors + nn.functional.embedding(which, means) * kept[..., None]
        return vectors * (ids != PADDING)[..., None]

    @torch.no_grad()
    def weights(self) -> Weights:
        vectors = self.project(self.table.weight).cpu().numpy().copy()
        vectors[PADDING] = 0
        if self._spellings is None:
            return {"embedding.weight": vectors}
        grams = self.grams.cpu().numpy().copy()
        vectors += self._spellings.take(np.arange(len(vectors))).means(grams)
        return {"embedding.weight": vectors, GRAMS: grams}

    @torch.no_grad()
    def resume(self, grams: Tensor) -> None:
        """Undo `weights`, where the table is a bundle's."""
        self.grams.copy_(grams)
        summed = torch.from_numpy(self.weights()["embedding.weight"])
        self.table.weight -= summed - self.table.weight
