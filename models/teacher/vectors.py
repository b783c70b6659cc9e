"""Write `words.vec`: what the teachers know of each word, in one space for all three languages.

A word's vector joins LaBSE's own for it, the fine-tuned LaBSE's reading of it alone, and
toxic-bert's logits for it. The slow steps are kept, so a second run takes them up.
"""

from collections.abc import Callable

import numpy as np
from corpus import BUILD, derived
from numpy.typing import NDArray
from sklearn.decomposition import PCA

from worker.scorers.bundle import Bundle
from worker.scorers.embeddings.hub import HubModel
from worker.scorers.transformer import fine_tuned

Vectors = NDArray[np.float32]

words = derived("words")


def kept(name: str, encode: Callable[[list[str]], Vectors], texts: list[str]) -> Vectors:
    path = BUILD / f"{name}.npz"
    known = dict(zip(*np.load(path).values(), strict=True)) if path.exists() else {}
    if missing := sorted(set(texts) - set(known)):
        known |= zip(missing, encode(missing).astype(np.float16), strict=True)
        np.savez(path, list(known), list(known.values()))
    return np.stack([known[text] for text in texts]).astype(np.float32)


def narrowed(vectors: Vectors, width: int) -> Vectors:
    """PCA, half whitened: the weaker directions matter to a small model too."""
    reduced = PCA(width, svd_solver="covariance_eigh").fit_transform(vectors)
    reduced /= np.sqrt(reduced.std(axis=0))
    return reduced * 0.5 / reduced.std()


texts = [word["text"] for word in words]
labse = fine_tuned(Bundle.open(BUILD / "multilingual-2")).eval().encoder
table = labse.model.get_input_embeddings().weight.detach().numpy()
pieces = labse.tokenizer(texts, add_special_tokens=False)["input_ids"]
own = np.stack([table[ids or [labse.tokenizer.unk_token_id]].mean(axis=0) for ids in pieces])
own /= np.linalg.norm(own, axis=1, keepdims=True)

english = np.array([w["word"].isascii() and bool({"en", "like en"} & {*w["in"]}) for w in words])
[spec] = Bundle.open(BUILD / "toxic-bert").manifest.encoders
logits = kept(
    "toxic-bert-words", HubModel(spec, classifier=True).encode, np.array(texts)[english].tolist()
)
toxicity = np.zeros((len(words), logits.shape[1]), np.float32)
toxicity[english] = (logits - np.median(logits, axis=0)) / 2

read = kept("multilingual-words", labse.encode, texts)
vectors = np.hstack([narrowed(own, 96), narrowed(read, 154), toxicity])
with (BUILD / "words.vec").open("w", encoding="utf-8") as file:
    print(*vectors.shape, file=file)
    for word, vector in zip(words, vectors.astype(float).round(2).tolist(), strict=True):
        print(word["word"], *vector, file=file)
