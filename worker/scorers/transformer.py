"""A fine-tuned Hugging Face encoder, or a Hugging Face sequence classifier as it is.

A bundle holds only the weights that training changed; the rest are the named revision's.
"""

from collections.abc import Sequence

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from worker.errors import ModelError
from worker.scorers.bundle import Bundle
from worker.scorers.device import prepare_torch
from worker.scorers.embeddings.hub import HubModel
from worker.scorers.embeddings.specs import HubSpec
from worker.scorers.manifest import WEIGHTS
from worker.scorers.outputs import leading_columns, output_width
from worker.scorers.passages import PassageScorer
from worker.settings import Settings


class FineTuned(nn.Module):
    """An encoder under one linear layer."""

    def __init__(self, spec: HubSpec, outputs: int) -> None:
        super().__init__()
        self.encoder = HubModel(spec)
        self.head = nn.Linear(self.encoder.width, outputs)

    def predict(self, passages: Sequence[str]) -> NDArray[np.float32]:
        return self.encoder.encode(passages, then=self.head)


class Adopted(nn.Module):
    """Another's classifier, whose `hof_labels` become head A."""

    def __init__(self, spec: HubSpec, hof_labels: Sequence[str]) -> None:
        super().__init__()
        self.encoder = HubModel(spec, classifier=True)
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
    manifest = bundle.manifest
    network = (
        Adopted(_encoder(bundle), manifest.hof_labels)
        if manifest.hof_labels
        else fine_tuned(bundle)
    )
    network.to(torch.device(prepare_torch(settings))).eval()
    leaders = leading_columns(manifest.outputs)
    return PassageScorer(network.predict, manifest.preprocessing, manifest.parts, leaders)


def fine_tuned(bundle: Bundle) -> FineTuned:
    network = FineTuned(_encoder(bundle), output_width(bundle.manifest.outputs))
    weights = safetensors.torch.load(bundle.read(WEIGHTS))
    if strangers := network.load_state_dict(weights, strict=False).unexpected_keys:
        raise ModelError(
            f"this version of transformers has no place for {strangers[0]} in {bundle.folder}: "
            "use the version that trained it"
        )
    return network


def _encoder(bundle: Bundle) -> HubSpec:
    (spec,) = (spec for spec in bundle.manifest.encoders if isinstance(spec, HubSpec))
    return spec
