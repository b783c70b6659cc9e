"""Fine-tune a Hugging Face encoder, or adopt a Hugging Face classifier as it is."""

import re
from contextlib import nullcontext

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.utils.rnn import pad_sequence

from worker.errors import SettingsError, needs_extra
from worker.scorers.bundle import Bundle
from worker.scorers.device import prepare_torch
from worker.scorers.embeddings.fine_tuning import ENCODER, LORA_A, LORA_B
from worker.scorers.manifest import WEIGHTS
from worker.scorers.outputs import Output, leading_columns, output_width, widened
from worker.scorers.passages import PassageScorer
from worker.scorers.transformer import Adopted, FineTuned, encoder_of, fine_tuned
from worker.text import running_text
from worker.training.gradient_descent import fit_network
from worker.training.job import Fitted, Job
from worker.training.loss import loss_of
from worker.training.recipe import TransformerRecipe

_LAYER = re.compile(r"\.(\d+)\.")


def fit(recipe: TransformerRecipe, job: Job) -> Fitted:
    torch.manual_seed(recipe.seed)
    device = prepare_torch(job.settings)
    leaders = leading_columns(job.outputs)
    if recipe.hof_labels:
        adopted = Adopted(recipe.encoder, recipe.hof_labels, device).to(device).eval()
        scorer = PassageScorer(adopted.predict, recipe.preprocessing, recipe.parts, leaders)
        return Fitted(
            {}, job.rows, scorer.score(job.rows.texts.tolist()).logits, [adopted.encoder.spec]
        )

    if job.init:
        network = _adapt(job.init, job.outputs, device)
    else:
        network = FineTuned(recipe.encoder, len(leaders), device)
        _freeze(network, recipe.frozen_layers)
        if recipe.adapter_rank:
            _add_adapters(network, _trained_layers(network), recipe.adapter_rank)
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
        network.train(recipe.dropout)
        # On a CPU, the fused attention's backward pass takes a third of a step on short texts.
        with sdpa_kernel(SDPBackend.MATH) if device == "cpu" else nullcontext():
            vectors = network.encoder(ids.to(device), real.to(device))
        return loss_of(network.head(vectors), training[rows], job.outputs)

    logits = fit_network(
        network,
        recipe.descent,
        output_layer=network.head,
        lengths=lengths,
        batch_loss=batch_loss,
        scorer=lambda: PassageScorer(network.predict, recipe.preprocessing, recipe.parts, leaders),
        validation=validation,
        outputs=job.outputs,
        seed=recipe.seed,
    )
    tuned = {
        name: (weight.half() if name.endswith((LORA_A, LORA_B)) else weight)
        .detach()
        .cpu()
        .contiguous()
        for name, weight in network.named_parameters()
        if weight.requires_grad
    }
    return Fitted(
        {WEIGHTS: safetensors.torch.save(tuned)}, validation, logits, [network.encoder.spec]
    )


def _adapt(start: Bundle, outputs: list[Output], device: str) -> FineTuned:
    """Return `start`'s network, of which the same weights are trained as were before."""
    trained = safetensors.torch.load(start.read(WEIGHTS))
    if adapters := {name: len(a) for name, a in trained.items() if name.endswith(LORA_A)}:
        network = FineTuned(encoder_of(start), output_width(start.manifest.outputs), device)
        layers = [name.removeprefix(ENCODER).removesuffix(LORA_A) for name in adapters]
        _add_adapters(network, layers, max(adapters.values()))
        network.load_state_dict(trained, strict=False)
    else:
        network = fine_tuned(start, device)
    for name, weight in network.named_parameters():
        weight.requires_grad = name in trained
    for weight in network.head.parameters():
        weight.data = torch.from_numpy(
            widened(weight.data.numpy(), start.manifest.outputs, outputs)
        )
    return network


def _freeze(network: FineTuned, frozen_layers: int) -> None:
    """Freeze the embeddings and the lowest layers, which makes training faster and steadier."""
    for name, weight in network.encoder.named_parameters():
        layer = _LAYER.search(name)
        weight.requires_grad = int(layer[1]) >= frozen_layers if layer else "embed" not in name


def _trained_layers(network: FineTuned) -> list[str]:
    """Name the linear layers inside the encoder's numbered layers that are not frozen."""
    return [
        name
        for name, module in network.encoder.model.named_modules()
        if isinstance(module, torch.nn.Linear)
        and module.weight.requires_grad
        and _LAYER.search(name)
    ]


def _add_adapters(network: FineTuned, layers: list[str], rank: int) -> None:
    """Give `layers` low-rank adapters, and freeze the rest of the encoder."""
    if not layers:
        raise SettingsError("no layer is left for adapters: lower the recipe's frozen_layers")
    with needs_extra("adapter_rank", "train"):
        from peft import LoraConfig, inject_adapter_in_model

    # With alpha equal to the rank, an adapter adds B·A with no scale, as serving assumes.
    config = LoraConfig(r=rank, lora_alpha=rank, target_modules="|".join(map(re.escape, layers)))
    inject_adapter_in_model(config, network.encoder.model)
