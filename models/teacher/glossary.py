"""For each common English word, its nearest words in another language."""

import numpy as np
from corpus import BUILD, derived

_ENGLISH_WORDS, _NEAREST = 15_000, 3


def glossary(lang: str) -> dict[str, list[str]]:
    words = derived("words")
    columns = range(1, 251)
    vectors = np.loadtxt(BUILD / "words.vec", np.float32, None, " ", skiprows=1, usecols=columns)
    english = [n for n, w in enumerate(words) if "en" in w["in"] and w["word"].isalpha()]
    english = english[:_ENGLISH_WORDS]
    own = [
        n for n, w in enumerate(words) if lang in w["in"] and (lang == "de") == w["word"].isascii()
    ]
    # A word that both sets have is German only if LaBSE puts it nearer to the German ones.
    axis = vectors[own].mean(axis=0) - vectors[english].mean(axis=0)
    middle = (vectors[own].mean(axis=0) + vectors[english].mean(axis=0)) / 2
    own = [n for n in own if (vectors[n] - middle) @ axis > 0]

    def directions(rows: list[int]) -> np.ndarray:
        centred = vectors[rows] - vectors[rows].mean(axis=0)
        return centred / np.linalg.norm(centred, axis=1, keepdims=True)

    glosses = {}
    for row, nearness in zip(english, directions(english) @ directions(own).T, strict=True):
        best = sorted(np.argpartition(-nearness, _NEAREST)[:_NEAREST], key=lambda n: -nearness[n])
        close = (n for n in best if nearness[n] > 0.85 * nearness[best[0]])
        glosses[words[row]["word"]] = [words[own[n]]["word"] for n in close]
    return glosses
