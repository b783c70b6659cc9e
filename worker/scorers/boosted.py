"""Sentence vectors into LightGBM, one booster a head: the HateMonitors design."""

from collections.abc import Sequence

import lightgbm
import numpy as np
from numpy.typing import NDArray

from worker.scorers.bundle import Bundle
from worker.scorers.embeddings.embedder import Embedder
from worker.scorers.manifest import booster_file
from worker.scorers.outputs import leading_columns
from worker.scorers.passages import PassageScorer
from worker.scorers.scored import Logits
from worker.settings import Settings


class Boosted:
    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        self._manifest = manifest = bundle.manifest
        self._boosters = [
            lightgbm.Booster(model_str=bundle.read(booster_file(position)).decode())
            for position in range(1 if manifest.first_stage else len(manifest.outputs))
        ]
        self._embedder = Embedder.load(manifest.encoders, manifest.preprocessing, settings)
        self._threads = settings.threads

    def alone(self) -> PassageScorer:
        def forward(passages: Sequence[str]) -> Logits:
            vectors = self._embedder.embed(passages)
            return boosted_logits(self._boosters, vectors, threads=self._threads)

        manifest = self._manifest
        leaders = leading_columns(manifest.outputs)
        return PassageScorer(forward, manifest.preprocessing, manifest.parts, leaders)

    def after(self, passages: Sequence[str], first: Logits) -> Logits:
        """Return the score's logit as a cascade's second stage, given the `first` stage's."""
        features = np.column_stack([self._embedder.embed(passages), first[:, 0]])
        return boosted_logits(self._boosters, features, threads=self._threads)


def boosted_logits(
    boosters: Sequence[lightgbm.Booster], vectors: NDArray[np.float32], *, threads: int
) -> Logits:
    raw = [
        np.asarray(each.predict(vectors, raw_score=True, num_threads=threads)) for each in boosters
    ]
    return np.column_stack(raw).astype(np.float32)
