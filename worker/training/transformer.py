"""Fine-tune a Hugging Face encoder, or adopt a Hugging Face classifier as it is."""

import re

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch.nn.utils.rnn import pad_sequence

from worker.scorers.bundle import Bundle
from worker.scorers.device import prepare_torch
from worker.scorers.manifest import WEIGHTS
from worker.scorers.outputs import Output, leading_columns, widened
from worker.scorers.passages import PassageScorer
from worker.scorers.transformer import Adopted, FineTuned, fine_tuned
from worker.text import running_text
from worker.training.descent import descend, loss_of
from worker.training.job import Fitted, Job
from worker.training.recipe import TransformerRecipe


def fit(recipe: TransformerRecipe, job: Job) -> Fitted:
    torch.manual_seed(recipe.seed)
    device = torch.device(prepare_torch(job.settings))
    leaders = leading_columns(job.outputs)
    if recipe.hof_labels:
        adopted = Adopted(recipe.encoder, recipe.hof_labels).to(device).eval()
        scorer = PassageScorer(adopted.predict, recipe.preprocessing, recipe.parts, leaders)
        return Fitted(
            {}, job.rows, scorer.score(job.rows.texts.tolist()).logits, [adopted.encoder.spec]
        )

    if job.init:
        network = _adapt(job.init, job.outputs)
    else:
        network = FineTuned(recipe.encoder, len(leaders))
        _freeze(network, recipe.frozen_layers)
    network.to(device)
    training, validation = job.rows.split(recipe.validation_share, recipe.seed)
    texts = running_text(training.texts.tolist(), recipe.preprocessing)
    cleaned = [text[: recipe.parts.window] for text in texts]
    sequences = [torch.tensor(ids) for ids in network.encoder.token_ids(cleaned)]
    lengths = np.array([len(ids) for ids in sequences])
    padding = network.encoder.tokenizer.pad_token_id or 0

    def batch_loss(rows: NDArray[np.intp]) -> torch.Tensor:
        ids = pad_sequence([sequences[row] for row in rows], True, padding)
        real = torch.arange(ids.shape[1]) < torch.from_numpy(lengths[rows, None])
        vectors = network.encoder(ids.to(device), real.to(device))
        return loss_of(network.head(vectors), training[rows], job.outputs)

    logits = descend(
        network,
        recipe.descent,
        lengths=lengths,
        batch_loss=batch_loss,
        scorer=lambda: PassageScorer(network.predict, recipe.preprocessing, recipe.parts, leaders),
        validation=validation,
        outputs=job.outputs,
        seed=recipe.seed,
    )
    tuned = {
        name: weight.detach().cpu().contiguous()
        for name, weight in network.named_parameters()
        if weight.requires_grad
    }
    return Fitted(
        {WEIGHTS: safetensors.torch.save(tuned)}, validation, logits, [network.encoder.spec]
    )


def _adapt(start: Bundle, heads: list[Output]) -> FineTuned:
    """`start`'s network, of which the same weights are trained as were before."""
    network, trained = fine_tuned(start), safetensors.torch.load(start.read(WEIGHTS))
    for name, weight in network.named_parameters():
        weight.requires_grad = name in trained
    for weight in network.head.parameters():
        weight.data = torch.from_numpy(widened(weight.data.numpy(), start.manifest.outputs, heads))
    return network


def _freeze(network: FineTuned, frozen_layers: int) -> None:
    """Hold the embeddings and the lowest layers still: it halves the work, and steadies it."""
    for name, weight in network.encoder.named_parameters():
        layer = re.search(r"\.(\d+)\.", name)
        weight.requires_grad = int(layer[1]) >= frozen_layers if layer else "embed" not in name
