"""The embedding layer's starting point: word vectors, and uniform noise where there is none."""

import math
import tempfile
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import fasttext
import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA

from worker.errors import FileError
from worker.scorers.embeddings.hub import HubModel
from worker.scorers.embeddings.specs import HubSpec
from worker.text import PADDING, UNKNOWN
from worker.training.recipe import Vectors

Found = dict[str, NDArray[np.float32]]

_NGRAM_BUCKETS = 200_000
_SPREAD = 0.2  # About that of fastText's values.


def starting_vectors(
    tokens: list[str], corpus: Iterable[list[str]], plan: Vectors, *, width: int, seed: int
) -> tuple[list[str], NDArray[np.float32]]:
    """The vocabulary, and one row an id. A vectors file sets the width, whatever `width` says."""
    if not tokens:
        raise FileError("no word occurs twice in the training text: add more posts")
    if plan.file:
        found = _read(plan.file, None if plan.projected else set(tokens))
    elif plan.encoder:
        found = _from_word_pieces(plan.encoder, tokens, width=width)
    else:
        found = _train(tokens, corpus, width=width, epochs=plan.epochs)
    if plan.projected:
        tokens = list(dict.fromkeys([*(token for token in tokens if token in found), *found]))
    width = len(next(iter(found.values())))
    bound = math.sqrt(6 / width)
    matrix = np.random.default_rng(seed).uniform(-bound, bound, (UNKNOWN + 1 + len(tokens), width))
    for index, token in enumerate(tokens, UNKNOWN + 1):
        matrix[index] = found.get(token, matrix[index])
    matrix[PADDING] = 0
    return tokens, matrix.astype(np.float32)


def _train(tokens: Sequence[str], corpus: Iterable[list[str]], *, width: int, epochs: int) -> Found:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "corpus.txt")
        path.write_text("".join(" ".join(text) + "\n" for text in corpus), "utf-8")
        # More threads would race, and give other vectors each time.
        model = fasttext.train_unsupervised(
            str(path),
            model="skipgram",
            dim=width,
            epoch=epochs,
            minCount=2,
            bucket=_NGRAM_BUCKETS,
            thread=1,
            verbose=0,
        )
    return {token: model.get_word_vector(token) for token in tokens}


def _from_word_pieces(encoder: str, tokens: Sequence[str], *, width: int) -> Found:
    """The mean of each token's pieces in a pretrained model's input layer, reduced by PCA."""
    hub = HubModel(HubSpec(model=encoder))
    table = hub.model.get_input_embeddings().weight.detach().numpy()
    pieces = hub.tokenizer(list(tokens), add_special_tokens=False)["input_ids"]
    means = np.stack([table[ids or [0]].mean(axis=0) for ids in pieces])
    reduced = PCA(min(width, *means.shape), svd_solver="covariance_eigh").fit_transform(means)
    return dict(zip(tokens, reduced * _SPREAD / reduced.std(), strict=True))


def _read(path: Path, tokens: Collection[str] | None) -> Found:
    """The vectors of `tokens`, or else of all the file's words."""
    try:
        if path.suffix == ".bin":
            model = fasttext.load_model(str(path))
            return {token: model.get_word_vector(token) for token in tokens or model.words}
        with path.open(encoding="utf-8-sig", errors="replace") as lines:
            _, width = map(int, next(lines, "").split())
            found = {
                token: np.array(numbers.split(), np.float32).reshape(width)
                for token, _, numbers in (line.partition(" ") for line in lines)
                if tokens is None or token in tokens
            }
    except (OSError, ValueError) as error:
        raise FileError(f"cannot read {path} ({error}): give a fastText .bin or .vec") from None
    if not found:
        raise FileError(f"{path} has no word of the training text: give vectors for its language")
    return found
