"""The systems that are compared, behind one interface, and the test rows that they are given."""

import json
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from benchmarks.peers import alt_profanity_check
from benchmarks.peers.networks import Detoxify
from benchmarks.rig import data_folder
from worker import Classifier

Row = dict[str, Any]

OURS, PEERS = ("default", "fast", "accurate"), ("Detoxify", "alt-profanity-check")
_SLOW, _SAMPLE = ("accurate", "Detoxify"), 300
_DETOXIFY = "score", "severe", "profanity", "threat", "insult", "identity_attack"


class Answers(NamedTuple):
    """For each text: whether it is flagged, and its `score` and harms by name."""

    flagged: NDArray[np.bool_]
    scores: dict[str, NDArray[np.float64]]


@dataclass(frozen=True)
class System:
    """`classifier` is None for a peer. The peers read English only."""

    name: str
    answer: Callable[[Sequence[str]], Answers]
    classifier: Classifier | None = None

    @property
    def is_slow(self) -> bool:
        return self.name in _SLOW

    @property
    def is_slowest(self) -> bool:
        return self.name == "accurate"

    def reads(self, lang: str) -> bool:
        return lang in (self.classifier.bundle.manifest.languages if self.classifier else ["en"])

    def flags(self, texts: Sequence[str]) -> NDArray[np.bool_]:
        return self.answer(texts).flagged

    def some(self, rows: Sequence[Row]) -> list[Row]:
        """Return the rows, or for a slow system a fixed sample of them."""
        return sample(rows, _SAMPLE) if self.is_slow else list(rows)


def load(name: str) -> System:
    if name not in PEERS:
        return ours(name, Classifier.load(name))
    detoxify = Detoxify(torch.bfloat16) if name == "Detoxify" else None

    def answer(texts: Sequence[str]) -> Answers:
        if detoxify:
            scores = dict(zip(_DETOXIFY, detoxify.scores(texts).T, strict=True))
        else:
            scores = {"score": np.array(alt_profanity_check(texts)[0])}
        return Answers(scores["score"] >= 0.5, scores)

    return System(name, answer)


def ours(name: str, classifier: Classifier) -> System:
    def answer(texts: Sequence[str]) -> Answers:
        verdicts = classifier.classify(texts)
        scores = {harm: np.array([v.harms[harm] for v in verdicts]) for harm in verdicts[0].harms}
        scores["score"] = np.array([verdict.score for verdict in verdicts])
        return Answers(np.array([verdict.flagged for verdict in verdicts]), scores)

    return System(name, answer, classifier)


@cache
def rows_of(name: str) -> list[Row]:
    lines = (data_folder() / f"{name}.jsonl").read_bytes().splitlines()
    return [json.loads(line) for line in lines]


def sample(rows: Sequence[Row], most: int) -> list[Row]:
    return random.Random(0).sample(list(rows), min(most, len(rows)))


def texts_of(rows: Sequence[Row]) -> list[str]:
    return [row["text"] for row in rows]


def is_hof(rows: Sequence[Row]) -> NDArray[np.bool_]:
    return np.array([row["label"] == "HOF" for row in rows])


def decimal(value: float) -> str:
    return f"{value:.3f}".removeprefix("0")


def share(flags: NDArray[np.bool_]) -> str:
    return f"{flags.mean():.1%}"
