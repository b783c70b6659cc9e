"""How far a flagged post's score falls without its evidence, and without as many other words."""

import random
import re

import numpy as np

from worker import Classifier, Verdict

Bounds = list[tuple[int, int]]


def falls(classifier: Classifier, texts: list[str]) -> dict[str, float]:
    flagged = [verdict for verdict in classifier.classify(texts) if verdict.flagged]
    chance = random.Random(0)

    def words(verdict: Verdict) -> Bounds:
        return [word.span() for word in re.finditer(r"(?<!\S)(?!@|http)\S+", verdict.text)]

    ways = {
        "its evidence": lambda v: [(span["start"], span["end"]) for span in v.evidence],
        "as many random words": lambda v: sorted(words(v), key=lambda _: chance.random()),
        "as many of its longest words": lambda v: sorted(words(v), key=lambda w: w[0] - w[1]),
    }
    before, found = np.mean([verdict.score for verdict in flagged]), {}
    for name, way in ways.items():
        shortened = [_without(each.text, way(each)[: len(each.evidence)]) for each in flagged]
        found[name] = before - np.mean([each.score for each in classifier.classify(shortened)])
    return found


def _without(text: str, spans: Bounds) -> str:
    for start, end in spans:
        text = text[:start] + " " * (end - start) + text[end:]
    return text
