"""Sentence vectors into LightGBM, with one booster for each output: the HateMonitors design."""

from collections.abc import Sequence

import lightgbm
import numpy as np
from numpy.typing import NDArray

from worker.scorers.bundle import Bundle
from worker.scorers.embeddings.embedder import Embedder
from worker.scorers.manifest import booster_file, encoder_file
from worker.scorers.outputs import Output, column_numbers, leading_columns
from worker.scorers.passages import PassageScorer
from worker.scorers.scored import Logits
from worker.settings import Settings


class Boosted:
    """A bundle's encoders and boosters. A cascade has boosters only for the outputs it refines."""

    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        self._manifest = manifest = bundle.manifest
        files = {
            booster_file(position): output
            for position, output in enumerate(manifest.outputs)
            if booster_file(position) in manifest.checksums
            or not (position and manifest.first_stage)
        }
        self._boosters = [lightgbm.Booster(model_str=bundle.read(name).decode()) for name in files]
        if not manifest.first_stage:
            bundle.check_width(sum(each.num_model_per_iteration() for each in self._boosters))
        self._leaders = leading_columns(list(files.values()))
        self._columns = column_numbers(list(files.values()), manifest.outputs)
        tuned = {
            position: bundle.read(encoder_file(position))
            for position in range(len(manifest.encoders))
            if encoder_file(position) in manifest.checksums
        }
        self._embedder = Embedder.load(manifest.encoders, manifest.preprocessing, settings, tuned)
        self._threads = settings.threads

    def alone(self) -> PassageScorer:
        """Return the scorer of a model that has no first stage."""

        def forward(passages: Sequence[str]) -> Logits:
            vectors = self._embedder.embed(passages)
            return boosted_logits(self._boosters, vectors, threads=self._threads)

        return PassageScorer(
            forward, self._manifest.preprocessing, self._manifest.parts, self._leaders
        )

    def after(self, passages: Sequence[str], first: Logits) -> Logits:
        """Return logits as a cascade's second stage, given the `first` stage's.

        The columns of the outputs that this stage does not refine are NaN.
        """
        known = first_stage_features(first, self._manifest.outputs)
        features = np.hstack([self._embedder.embed(passages), known])
        logits = np.full_like(first, np.nan)
        logits[:, self._columns] = boosted_logits(self._boosters, features, threads=self._threads)
        return logits


def first_stage_features(logits: Logits, outputs: Sequence[Output]) -> Logits:
    """Return what a second stage sees of the first: the logits of its parentless outputs."""
    return logits[:, column_numbers([each for each in outputs if not each.parent], outputs)]


def boosted_logits(
    boosters: Sequence[lightgbm.Booster], vectors: NDArray[np.float32], *, threads: int
) -> Logits:
    raw = [
        np.asarray(each.predict(vectors, raw_score=True, num_threads=threads)) for each in boosters
    ]
    return np.column_stack(raw).astype(np.float32)
