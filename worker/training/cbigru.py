"""Fit C-BiGRU, from word vectors or from another bundle."""

import logging
from collections import Counter
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from worker.scorers.bundle import Bundle, Weights, weights_file
from worker.scorers.cbigru import (
    GRAMS,
    CBiGRUScorer,
    read_tokens,
    spelling_of,
    token_file,
    unseen_vectors,
)
from worker.scorers.cbigru.network import CBiGRU
from worker.scorers.device import prepare_torch
from worker.scorers.outputs import output_width, widened
from worker.text import PADDING, UNKNOWN, Encoded, Slices, Vocabulary, read_words, spell
from worker.training.embedding import Embedding
from worker.training.gradient_descent import fit_network
from worker.training.job import Fitted, Job
from worker.training.loss import loss_of
from worker.training.recipe import CBiGRURecipe, Descent
from worker.training.vectors import starting_vectors

log = logging.getLogger(__name__)


def fit(recipe: CBiGRURecipe, job: Job) -> Fitted:
    torch.manual_seed(recipe.seed)
    device = prepare_torch(job.settings)
    training, validation = job.rows.split(recipe.validation_share, recipe.seed)
    words = read_words(training.texts.tolist(), recipe.preprocessing)
    corpus = words.strings()
    counts = Counter(token for text in corpus for token in text).most_common(recipe.max_vocabulary)
    tokens = [token for token, count in counts if count >= recipe.min_count]
    if job.init:
        tokens, network, grams = _adapt(job.init, tokens, job)
    else:
        tokens, network = _create(recipe, tokens, corpus, job)
        grams = None
    buckets = len(grams) if grams is not None else 0 if job.init else recipe.buckets
    encoded = Vocabulary(tokens, guessing=buckets > 0).encode(words)
    embedding = Embedding(
        network.embedding,
        _spellings(tokens, encoded, buckets) if buckets else None,
        buckets=buckets,
        width=network.embedding_width,
    )
    if grams is not None:
        embedding.resume(torch.from_numpy(grams))
    network.dropout.p = recipe.dropout
    network.embedding.weight.requires_grad = not recipe.vectors.frozen
    model = torch.nn.ModuleList([network, embedding]).to(device)
    # A post of only unknown emoji has no token, and so nothing to teach.
    readable = np.flatnonzero(encoded.ids.lengths)
    training, encoded = training[readable], replace(encoded, ids=encoded.ids.take(readable))
    lengths = encoded.ids.lengths.clip(max=recipe.parts.window)

    def batch_loss(rows: NDArray[np.intp]) -> torch.Tensor:
        ids = torch.from_numpy(encoded.ids.take(rows).padded(lengths[rows].max())).to(device)
        real = ids != PADDING
        hidden = real & (torch.rand(ids.shape, device=device) < recipe.token_dropout)
        features = network.features(embedding(ids, hidden))
        loss = loss_of(network.read(features, real), training[rows], job.outputs)
        return loss + recipe.sparsity * (features.mean(dim=2) * real).sum() / real.sum()

    def weights() -> Weights:
        return {**network.weights(), **embedding.weights()}

    logits = fit_network(
        model,
        _descent(recipe, job),
        output_layer=network.output,
        lengths=lengths,
        batch_loss=batch_loss,
        scorer=lambda: CBiGRUScorer(
            tokens, weights(), recipe.preprocessing, recipe.parts, job.outputs, device=device
        ),
        validation=validation,
        outputs=job.outputs,
        seed=recipe.seed,
    )
    final = weights()
    tables = {"embedding.weight", GRAMS} & set(final) if recipe.int8_vectors else ()
    return Fitted(token_file(tokens) | weights_file(final, in_bytes=tables), validation, logits)


def _descent(recipe: CBiGRURecipe, job: Job) -> Descent:
    """A new harm starts from nothing, so it needs larger steps than adapting a known label does."""
    if job.init and recipe.descent_for_new_harms:
        added = job.outputs[len(job.init.manifest.outputs) :]
        if any(not output.parent for output in added):
            return recipe.descent_for_new_harms
    return recipe.descent


def _spellings(tokens: list[str], encoded: Encoded, buckets: int) -> Slices:
    """Each id's n-grams. `PADDING` and `UNKNOWN` have none."""
    spellings = spelling_of(spell([*tokens, *encoded.unseen.strings()]), buckets)
    return Slices.ending(spellings.values, np.pad(spellings.ends, (UNKNOWN + 1, 0)))


def _create(
    recipe: CBiGRURecipe, tokens: list[str], corpus: list[list[str]], job: Job
) -> tuple[list[str], CBiGRU]:
    log.info("finding vectors for %d tokens", len(tokens))
    shape = recipe.network
    tokens, vectors = starting_vectors(
        tokens, corpus, recipe.vectors, width=shape.embedding_width, seed=recipe.seed
    )
    if not recipe.vectors.projected:
        shape = shape.model_copy(update={"embedding_width": vectors.shape[1]})
    network = CBiGRU(shape, tokens=len(vectors), outputs=output_width(job.outputs))
    network.embedding.weight.data = torch.from_numpy(vectors)
    return tokens, network


def _adapt(
    start: Bundle, tokens: list[str], job: Job
) -> tuple[list[str], CBiGRU, NDArray[np.float32] | None]:
    """`start`'s network, in which new tokens begin as unseen words do, and new outputs at zero."""
    known = read_tokens(start)
    tokens = list(dict.fromkeys([*known, *tokens]))
    weights = dict(start.weights())
    grams, embeddings = weights.get(GRAMS), weights["embedding.weight"]
    added = unseen_vectors(spell(tokens[len(known) :]), embeddings[UNKNOWN], grams)
    weights["embedding.weight"] = np.vstack([embeddings, added])
    for name in "output.weight", "output.bias":
        weights[name] = widened(weights[name], start.manifest.outputs, job.outputs)
    return tokens, CBiGRU.from_weights(weights), grams
