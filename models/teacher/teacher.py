"""Run the teacher in 8-bit integers, and keep its answers so that no text is read twice."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from models.teacher.posts import Labelled
from worker.scorers.bundle import Bundle
from worker.scorers.manifest import WEIGHTS
from worker.scorers.quantised import GRAPH, TOKENIZER, VECTORS, QuantisedEncoder
from worker.scorers.transformer import FineTuned, encoder_of, fine_tuned
from worker.text import running_text
from worker.training.quantised import quantise

Floats = NDArray[np.float32]

_TEXTS_A_STEP = 8000
_STEPS_A_LOGIT = 12  # Kept logits are bytes, which so reach to about ±10.


class Teacher:
    """A fine-tuned bundle whose harms were learnt from HOF posts only.

    Its probability of a harm is therefore that of HOF, times that of the harm given HOF. `scores`
    is the folder in which its logits are kept, and `cache` the one for its vectors.
    """

    def __init__(self, bundle: Bundle, scores: Path, cache: Path) -> None:
        self.bundle = bundle
        self._name = bundle.manifest.checksums[WEIGHTS][:8]
        self._scores, self._cache = scores, cache

    def label(self, posts: Sequence[Labelled], offsets: Mapping[str, float]) -> list[Labelled]:
        """Return the posts with the teacher's labels in place of their own.

        `offsets` are added to the logits of the harms that they name.
        """
        if not posts:
            return []
        logits = _kept(self._scores / f"scores-{self._name}.npz", self._logits, _texts(posts))
        names = self.bundle.manifest.harms
        shifted = logits / _STEPS_A_LOGIT + [0, *(offsets.get(name, 0) for name in names)]
        found = 1 / (1 + np.exp(-shifted))
        found[:, 1:] *= found[:, :1]
        return [
            replace(post, label=label, harms=dict(zip(names, harms, strict=True)))
            for post, (label, *harms) in zip(posts, found.round(3).tolist(), strict=True)
        ]

    def readings(self, words: Sequence[str]) -> Floats:
        """Return the fine-tuned encoder's vector for each word alone."""
        return self._vectors(f"readings-{self._name}", lambda: self._tuned, words)

    def meanings(self, words: Sequence[str]) -> Floats:
        """Return the pretrained encoder's vector for each word, alike for its translations."""
        return self._vectors("meanings", lambda: self._pretrained, words)

    @cached_property
    def _tuned(self) -> QuantisedEncoder:
        return _in_int8(fine_tuned(self.bundle))

    @cached_property
    def _pretrained(self) -> QuantisedEncoder:
        return _in_int8(FineTuned(encoder_of(self.bundle), 1))

    def _logits(self, texts: list[str]) -> NDArray[np.int8]:
        logits = self._tuned.predict(running_text(texts, self.bundle.manifest.preprocessing))
        return np.round(logits * _STEPS_A_LOGIT).clip(-127, 127).astype(np.int8)

    def _vectors(
        self, name: str, encoder: Callable[[], QuantisedEncoder], words: Sequence[str]
    ) -> Floats:
        def encode(some: list[str]) -> NDArray[np.float16]:
            return encoder().predict(some, VECTORS).astype(np.float16)

        return _kept(self._cache / f"{name}.npz", encode, words).astype(np.float32)


def _in_int8(network: FineTuned) -> QuantisedEncoder:
    files = quantise(network)
    return QuantisedEncoder(files[GRAPH], files[TOKENIZER])


def _texts(posts: Sequence[Labelled]) -> list[str]:
    return [post.text for post in posts]


def _kept(
    path: Path, compute: Callable[[list[str]], NDArray[Any]], texts: Sequence[str]
) -> NDArray[Any]:
    """Return a row for each text. The file has rows by a hash of their text, and grows in steps."""
    keys = [int.from_bytes(hashlib.sha256(text.encode()).digest()[:7]) for text in texts]
    known = dict(zip(*np.load(path).values(), strict=True)) if path.exists() else {}
    missing = list(
        {key: text for key, text in zip(keys, texts, strict=True) if key not in known}.items()
    )
    for first in tqdm(range(0, len(missing), _TEXTS_A_STEP), path.stem, disable=not missing):
        step = dict(missing[first : first + _TEXTS_A_STEP])
        known.update(zip(step, compute(list(step.values())), strict=True))
        np.savez(partial := path.with_suffix(".partial.npz"), list(known), list(known.values()))
        partial.replace(path)
    return np.array([known[key] for key in keys])
