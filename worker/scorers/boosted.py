"""Sentence vectors into LightGBM, one booster a head: the HateMonitors design."""

from collections.abc import Sequence

import lightgbm
import numpy as np
from numpy.typing import NDArray

from worker.scorers.bundle import Bundle
from worker.scorers.embeddings.embedder import Embedder
from worker.scorers.heads import Head, columns, output_width
from worker.scorers.passages import PassageScorer
from worker.settings import Settings


def booster_file(head: Head) -> str:
    return f"head-{head}.txt"


def load_boosted(bundle: Bundle, settings: Settings) -> PassageScorer:
    manifest = bundle.manifest
    boosters = [
        lightgbm.Booster(model_str=bundle.read(booster_file(head)).decode())
        for head in columns(manifest.heads)
    ]
    embedder = Embedder.load(manifest.encoders, manifest.preprocessing, settings)

    def forward(passages: Sequence[str]) -> NDArray[np.float32]:
        return boosted_logits(boosters, embedder.embed(passages), threads=settings.threads)

    return PassageScorer(
        forward, manifest.preprocessing, manifest.window, output_width(manifest.heads)
    )


def boosted_logits(
    boosters: Sequence[lightgbm.Booster], vectors: NDArray[np.float32], *, threads: int
) -> NDArray[np.float32]:
    raw = [
        np.asarray(each.predict(vectors, raw_score=True, num_threads=threads)) for each in boosters
    ]
    return np.column_stack(raw).astype(np.float32)
