"""Word vectors that all the languages share, so that what is learnt in one holds in the others."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA

from models.teacher.teacher import Floats, Teacher
from models.teacher.words import Word

_MEANING_WIDTH, _READING_WIDTH = 160, 96


def word_vectors(teacher: Teacher, words: Sequence[Word]) -> Floats:
    """Join each word's meaning to the teacher's reading of it, which says how abusive it is."""
    texts = [word.text for word in words]
    meanings = teacher.meanings(texts)
    meanings /= np.linalg.norm(meanings, axis=1, keepdims=True)
    readings = teacher.readings(texts)
    return np.hstack([_narrowed(meanings, _MEANING_WIDTH), _narrowed(readings, _READING_WIDTH)])


def write_vectors(path: Path, words: Sequence[Word], vectors: Floats) -> None:
    """Write them in fastText's text format."""
    numbers = " %.2f" * vectors.shape[1]
    with path.open("w", encoding="utf-8") as file:
        print(*vectors.shape, file=file)
        for word, vector in zip(words, vectors, strict=True):
            print(word.token + numbers % tuple(vector.tolist()), file=file)


def _narrowed(vectors: Floats, width: int) -> Floats:
    """Reduce by PCA, half whitened, since the weaker directions matter to a small model too."""
    reduced = PCA(min(width, *vectors.shape), svd_solver="covariance_eigh").fit_transform(vectors)
    reduced /= np.sqrt(reduced.std(axis=0) + 1e-9)
    return np.asarray(reduced * 0.5 / reduced.std(), np.float32)
