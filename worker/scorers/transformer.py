"""A fine-tuned Hugging Face encoder, or a Hugging Face sequence classifier as it is.

A bundle holds only the weights that training changed; the rest are the named revision's.
"""

from collections.abc import Sequence

import numpy as np
import safetensors.torch
from numpy.typing import NDArray
from torch import Tensor, nn

from worker.errors import ModelError
from worker.scorers.bundle import Bundle
from worker.scorers.device import prepare_torch
from worker.scorers.embeddings.fine_tuning import apply_tuning
from worker.scorers.embeddings.hub import HubModel
from worker.scorers.embeddings.specs import HubSpec
from worker.scorers.manifest import WEIGHTS
from worker.scorers.outputs import leading_columns, output_width
from worker.scorers.passages import PassageScorer
from worker.settings import Settings


class FineTuned(nn.Module):
    """An encoder under one linear layer."""

    def __init__(self, spec: HubSpec, outputs: int, device: str = "cpu") -> None:
        super().__init__()
        self.encoder = HubModel(spec, device=device)
        self.head = nn.Linear(self.encoder.width, outputs)

    def predict(self, passages: Sequence[str]) -> NDArray[np.float32]:
        return self.encoder.encode(passages, then=self.head)


class Adopted(nn.Module):
    """Somebody else's classifier, whose `hof_labels` together become the score."""

    def __init__(self, spec: HubSpec, hof_labels: Sequence[str], device: str) -> None:
        super().__init__()
        self.encoder = HubModel(spec, device=device, classifier=True)
        config = self.encoder.model.config
        labels = [config.id2label[index] for index in range(config.num_labels)]
        self._hof = [index for index, label in enumerate(labels) if label in hof_labels]
        self._others = [index for index in range(len(labels)) if index not in self._hof]
        self._exclusive = len(labels) > 1 and config.problem_type != "multi_label_classification"
        if len(self._hof) < len(set(hof_labels)) or (self._exclusive and not self._others):
            raise ModelError(
                f"'{spec.model}' has the labels {', '.join(labels)}: "
                "in hof_labels, name just those that mean HOF"
            )

    def predict(self, passages: Sequence[str]) -> NDArray[np.float32]:
        return self.encoder.encode(passages, then=self._head)

    def _head(self, logits: Tensor) -> Tensor:
        if not self._exclusive:
            return logits[:, self._hof].amax(dim=1, keepdim=True)
        return logits[:, self._hof].logsumexp(1, True) - logits[:, self._others].logsumexp(1, True)


def load_transformer(bundle: Bundle, settings: Settings) -> PassageScorer:
    manifest, device = bundle.manifest, prepare_torch(settings)
    network = (
        Adopted(encoder_of(bundle), manifest.hof_labels, device)
        if manifest.hof_labels
        else fine_tuned(bundle, device)
    )
    network.to(device).eval()
    leaders = leading_columns(manifest.outputs)
    return PassageScorer(network.predict, manifest.preprocessing, manifest.parts, leaders)


def fine_tuned(bundle: Bundle, device: str = "cpu") -> FineTuned:
    """Load a bundle's network, with any adapters merged into the encoder."""
    weights = safetensors.torch.load(bundle.read(WEIGHTS))
    bundle.check_width(len(weights["head.bias"]))
    network = FineTuned(encoder_of(bundle), output_width(bundle.manifest.outputs), device)
    apply_tuning(network.encoder.model, weights)
    network.head.load_state_dict({name: weights[f"head.{name}"] for name in ("weight", "bias")})
    return network


def encoder_of(bundle: Bundle) -> HubSpec:
    (spec,) = (spec for spec in bundle.manifest.encoders if isinstance(spec, HubSpec))
    return spec
