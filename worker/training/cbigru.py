"""Fit C-BiGRU, from fastText vectors or from another bundle."""

import logging
from collections import Counter

import numpy as np
import torch
from numpy.typing import NDArray

from worker.scorers.bundle import Bundle
from worker.scorers.cbigru import CBiGRUScorer, bundle_files, read_vocabulary, read_weights
from worker.scorers.cbigru.network import CBiGRU
from worker.scorers.device import prepare_torch
from worker.scorers.heads import columns, output_width
from worker.text import PADDING, UNKNOWN, Vocabulary, tokenise
from worker.training.descent import descend, loss_of
from worker.training.job import Fitted, Job
from worker.training.recipe import CBiGRURecipe
from worker.training.vectors import embedding_matrix

log = logging.getLogger(__name__)


def fit(recipe: CBiGRURecipe, job: Job) -> Fitted:
    torch.manual_seed(recipe.seed)
    device = prepare_torch(job.settings)
    training, validation = job.rows.split(recipe.validation_share, recipe.seed)
    corpus = [tokenise(text, recipe.preprocessing) for text in training.texts]
    counts = Counter(token for text in corpus for token in text).most_common(recipe.max_vocabulary)
    tokens = [token for token, count in counts if count >= recipe.min_count]
    if job.init:
        tokens, network = _adapt(job.init, tokens, job)
    else:
        network = _create(recipe, tokens, corpus, job)
    network.dropout.p = recipe.dropout
    network.embedding.weight.requires_grad = not recipe.vectors.frozen
    network.to(device)
    vocabulary = Vocabulary(tokens, recipe.preprocessing)
    encoded = vocabulary.encode(training.texts.tolist())
    lengths = encoded.lengths.clip(max=recipe.window)

    def batch_loss(rows: NDArray[np.intp]) -> torch.Tensor:
        ids = torch.from_numpy(encoded.take(rows).padded(lengths[rows].max())).to(device)
        real = ids != PADDING
        dropped = real & (torch.rand(ids.shape, device=device) < recipe.token_dropout)
        features = network.features(ids.masked_fill(dropped, UNKNOWN))
        loss = loss_of(network.read(features, real), training[rows], job.heads)
        return loss + recipe.sparsity * (features.mean(dim=2) * real).sum() / real.sum()

    logits = descend(
        network,
        recipe.descent,
        lengths=lengths,
        batch_loss=batch_loss,
        scorer=CBiGRUScorer(vocabulary, network.predict, window=recipe.window),
        validation=validation,
        heads=job.heads,
        seed=recipe.seed,
    )
    return Fitted(bundle_files(vocabulary, network.weights()), validation, logits)


def _create(recipe: CBiGRURecipe, tokens: list[str], corpus: list[list[str]], job: Job) -> CBiGRU:
    log.info("finding vectors for %d tokens", len(tokens))
    embeddings = embedding_matrix(
        tokens, corpus, recipe.vectors, width=recipe.network.embedding_width, seed=recipe.seed
    )
    shape = recipe.network.model_copy(update={"embedding_width": embeddings.shape[1]})
    network = CBiGRU(shape, tokens=len(embeddings), outputs=output_width(job.heads))
    network.embedding.weight.data = torch.from_numpy(embeddings)
    return network


def _adapt(start: Bundle, tokens: list[str], job: Job) -> tuple[list[str], CBiGRU]:
    """`start`'s network, in which new tokens begin as the unknown one, and new heads at zero."""
    known = read_vocabulary(start).tokens
    tokens = list(dict.fromkeys([*known, *tokens]))
    weights = dict(read_weights(start))
    embeddings = weights["embedding.weight"]
    added = embeddings[[UNKNOWN] * (len(tokens) - len(known))]
    weights["embedding.weight"] = np.vstack([embeddings, added])
    for name in "output.weight", "output.bias":
        grown = np.zeros((output_width(job.heads), *weights[name].shape[1:]), np.float32)
        for head, where in columns(start.manifest.heads).items():
            grown[columns(job.heads)[head]] = weights[name][where]
        weights[name] = grown
    return tokens, CBiGRU.from_weights(weights)
