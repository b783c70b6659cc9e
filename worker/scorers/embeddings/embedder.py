"""Several encoders side by side, behind the cache."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Protocol, Self

import numpy as np
import safetensors.torch
from numpy.typing import NDArray

from worker.scorers.device import prepare_torch
from worker.scorers.embeddings.cache import VectorCache
from worker.scorers.embeddings.fine_tuning import apply_tuning
from worker.scorers.embeddings.hub import HubModel
from worker.scorers.embeddings.laser import LaserEncoder
from worker.scorers.embeddings.specs import EncoderSpec, LaserSpec
from worker.settings import Settings
from worker.text import Preprocessing


class Encoder(Protocol):
    @property
    def spec(self) -> EncoderSpec: ...

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]: ...


class Embedder:
    """`tuned` has the stored weights of the encoders that were fine-tuned, by their position."""

    def __init__(
        self,
        encoders: Sequence[Encoder],
        preprocessing: Preprocessing,
        cache: VectorCache | None,
        tuned: Mapping[int, bytes] | None = None,
    ) -> None:
        self.encoders = encoders
        self._cache = cache
        self._identities = [f"{each.spec.model_dump_json()} {preprocessing} " for each in encoders]
        for position, weights in (tuned or {}).items():
            self._identities[position] = (
                hashlib.sha256(weights).hexdigest() + self._identities[position]
            )

    @classmethod
    def load(
        cls,
        specs: Sequence[EncoderSpec],
        preprocessing: Preprocessing,
        settings: Settings,
        tuned: Mapping[int, bytes] | None = None,
    ) -> Self:
        device = prepare_torch(settings)
        cache = None
        if url := settings.redis_url:
            cache = VectorCache(
                url.get_secret_value(), ttl=settings.redis_ttl, timeout=settings.redis_timeout
            )
        # LASER first, so that its missing folder is reported before any download starts.
        lasers = {
            spec: LaserEncoder(spec, settings.laser_dir, device=device)
            for spec in specs
            if isinstance(spec, LaserSpec)
        }
        encoders: list[Encoder] = []
        for position, spec in enumerate(specs):
            if isinstance(spec, LaserSpec):
                encoders.append(lasers[spec])
                continue
            encoder = HubModel(spec, device=device)
            if tuned and position in tuned:
                apply_tuning(encoder.model, safetensors.torch.load(tuned[position]))
            encoders.append(encoder.to(device))
        return cls(encoders, preprocessing, cache, tuned)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Each encoder's vectors for one or more cleaned texts, side by side."""
        keys = [[_key(identity, text) for text in texts] for identity in self._identities]
        wanted = list(dict.fromkeys(key for own in keys for key in own))
        cached = self._cache.read(wanted) if self._cache else {}
        fresh: dict[str, NDArray[np.float32]] = {}
        for encoder, own in zip(self.encoders, keys, strict=True):
            missing = {k: text for k, text in zip(own, texts, strict=True) if k not in cached}
            if missing:
                fresh.update(zip(missing, encoder.encode(list(missing.values())), strict=True))
        if self._cache:
            self._cache.write(fresh)
        vectors = {**cached, **fresh}
        return np.hstack([np.stack([vectors[key] for key in own]) for own in keys])


def _key(identity: str, text: str) -> str:
    return f"postsieve:vector:{hashlib.sha256((identity + text).encode()).hexdigest()}"
