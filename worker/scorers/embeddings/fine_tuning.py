"""Put a bundle's fine-tuned weights into the pretrained model that they were trained from.

A bundle stores only what training changed, under the names of the `FineTuned` network. That is
either whole weights, or low-rank adapters (LoRA; Hu et al. 2021): for a linear layer with weight W
of shape [out, in], A of [rank, in] and B of [out, rank]. They are merged here as W + B·A, so
serving needs no adapter library and is no slower.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from worker.errors import ModelError

ENCODER = "encoder.model."
# The endings that the peft library gives an adapter's two matrices.
LORA_A, LORA_B = ".lora_A.default.weight", ".lora_B.default.weight"


@torch.no_grad()
def apply_tuning(model: nn.Module, stored: Mapping[str, Tensor]) -> None:
    """Change a Hugging Face model in place. Weights outside the encoder are ignored."""
    weights = {n.removeprefix(ENCODER): w for n, w in stored.items() if n.startswith(ENCODER)}
    for name, tensor in weights.items():
        try:
            if name.endswith(LORA_A):
                layer = name.removesuffix(LORA_A)
                change = weights[layer + LORA_B].float() @ tensor.float()
                model.get_parameter(f"{layer}.weight").add_(change)
            elif not name.endswith(LORA_B):
                model.get_parameter(name).copy_(tensor)
        except (AttributeError, KeyError, RuntimeError):
            raise ModelError(
                f"this version of transformers has no place for the bundle's {name}: "
                "use the version that trained it"
            ) from None
