"""Sentence vectors into LightGBM, one booster a head: the HateMonitors design."""

from collections.abc import Sequence

import lightgbm
import numpy as np
from numpy.typing import NDArray

from worker.scorers.bundle import Bundle
from worker.scorers.embeddings.embedder import Embedder
from worker.scorers.manifest import booster_file
from worker.scorers.outputs import leading_columns
from worker.scorers.passages import PassageScorer, score_passages
from worker.scorers.scored import Logits
from worker.settings import Settings


class Boosted:
    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        self._manifest = manifest = bundle.manifest
        self._boosters = [
            lightgbm.Booster(model_str=bundle.read(booster_file(position)).decode())
            for position in range(1 if manifest.first_stage else len(manifest.outputs))
        ]
        self._embedder = Embedder.load(manifest.encoders, manifest.cleaning, settings)
        self._threads = settings.threads

    def alone(self) -> PassageScorer:
        def forward(passages: Sequence[str]) -> Logits:
            vectors = self._embedder.embed(passages)
            return boosted_logits(self._boosters, vectors, threads=self._threads)

        manifest = self._manifest
        leaders = leading_columns(manifest.outputs)
        return PassageScorer(forward, manifest.cleaning, manifest.parts, leaders)

    def after(self, texts: Sequence[str], first: NDArray[np.float32]) -> Logits:
        """Head A's logit as a cascade's second stage, given the `first` stage's."""
        stage = self._manifest.first_stage
        assert stage

        def forward(passages: Sequence[str], owners: NDArray[np.intp]) -> Logits:
            features = np.column_stack([self._embedder.embed(passages), first[owners]])
            own = boosted_logits(self._boosters, features, threads=self._threads)
            return stage.blend(features[:, -1:], own)

        manifest = self._manifest
        leaders = leading_columns(manifest.outputs[:1])
        return score_passages(texts, forward, manifest.cleaning, manifest.parts, leaders)


def boosted_logits(
    boosters: Sequence[lightgbm.Booster], vectors: NDArray[np.float32], *, threads: int
) -> Logits:
    raw = [
        np.asarray(each.predict(vectors, raw_score=True, num_threads=threads)) for each in boosters
    ]
    return np.column_stack(raw).astype(np.float32)
