"""Put posts word for word into another language, by the nearest word vectors.

The results are not grammatical. They bring everyday subjects and real abuse to the languages whose
own sets lack them.
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

import numpy as np

from models.teacher.plan import Plan
from models.teacher.posts import Labelled
from models.teacher.teacher import Floats
from models.teacher.words import PREPROCESSING, Word, WordCounts
from worker.text import read_words

_SOURCE_WORDS, _NEAREST, _CHOICES = 12_000, 8, 3
_SPELLING, _COMMONNESS, _CLOSE = 0.12, 0.02, 0.04  # Each is in units of cosine similarity.
_LONGEST = 140  # characters
_WEIGHT = 0.4


def glossed(
    plan: Plan,
    posts: Sequence[Labelled],
    words: Sequence[Word],
    vectors: Floats,
    corpus: WordCounts,
) -> Iterator[Labelled]:
    chance = random.Random(0)
    for source, target, count in plan.recipe.glosses:
        glosses = _glossary(words, vectors, corpus, source, target)
        own = [post for post in posts if post.lang == source and len(post.text) <= _LONGEST]
        chosen = chance.sample(own, min(count, len(own)))
        read = read_words([post.text for post in chosen], PREPROCESSING).strings()
        for post, tokens in zip(chosen, read, strict=True):
            text = " ".join(chance.choice(glosses.get(token, [token])) for token in tokens)
            yield replace(post, text=text, lang=target, weight=_WEIGHT)


def _glossary(
    words: Sequence[Word], vectors: Floats, corpus: WordCounts, source: str, target: str
) -> dict[str, list[str]]:
    """Return the likeliest translations of each common word of the source language."""
    commoner = Counter(dict(corpus.counts[source].most_common(_SOURCE_WORDS)))
    froms = [n for n, w in enumerate(words) if w.token in commoner and w.token[0].isalpha()]
    known = corpus.counts[target]
    intos = [n for n, w in enumerate(words) if w.token in known and w.token[0].isalpha()]

    def directions(rows: list[int]) -> Floats:
        centred = vectors[rows] - vectors[rows].mean(axis=0)
        return np.asarray(centred / np.linalg.norm(centred, axis=1, keepdims=True))

    # A word of the source language that strayed into the target's text is no translation.
    scale = known.total() / corpus.counts[source].total()
    stray = [known[words[n].token] < 0.05 * scale * commoner[words[n].token] for n in intos]
    prior = _COMMONNESS * np.log1p([known[words[n].token] for n in intos]) - np.array(stray)
    glosses = {}
    for row, nearness in zip(froms, directions(froms) @ directions(intos).T, strict=True):
        token, nearness = words[row].token, nearness + prior
        rated = {}
        for n in np.argpartition(-nearness, min(_NEAREST, len(intos) - 1))[:_NEAREST]:
            other = words[intos[n]].token
            rated[other] = nearness[n] + _SPELLING * SequenceMatcher(None, token, other).ratio()
        best = sorted(rated, key=rated.__getitem__, reverse=True)[:_CHOICES]
        glosses[token] = [each for each in best if rated[each] > rated[best[0]] - _CLOSE]
    return glosses
