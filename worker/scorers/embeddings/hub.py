"""Hugging Face models: loaded at a pinned revision, and run without padding."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from torch import Tensor, nn

from worker.errors import ModelError
from worker.scorers.embeddings.revisions import revision_of
from worker.scorers.embeddings.specs import HubSpec

_TOKENS_A_BATCH = {"cpu": 1024, "cuda": 16_384}


class HubModel(nn.Module):
    """A tokeniser and its model. `spec` names the revision and the precision that are in use.

    `device` is where it will run, which decides the precision. The caller moves it there.
    """

    def __init__(self, spec: HubSpec, *, device: str = "cpu", classifier: bool = False) -> None:
        super().__init__()
        transformers.logging.set_verbosity(logging.ERROR)
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        loader: Any = (
            transformers.AutoModelForSequenceClassification
            if classifier
            else transformers.AutoModel
        )
        try:
            self.spec = _pinned(spec, device)
            where = {"pretrained_model_name_or_path": spec.model, "revision": self.spec.revision}
            configs: Any = transformers.AutoConfig
            if spec.model_type:
                configs = configs.for_model(spec.model_type)
            config = configs.from_pretrained(**where)
            if spec.depth:
                config.num_hidden_layers = min(spec.depth, config.num_hidden_layers)
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(**where, config=config)
            self.model, loaded = loader.from_pretrained(
                **where, config=config, dtype=torch.float32, output_loading_info=True
            )
        except (OSError, ValueError) as error:
            raise ModelError(
                f"cannot load '{spec.model}' ({str(error).splitlines()[0]}): "
                "give a Hugging Face model's name or folder, and check the network"
            ) from None
        # transformers fills what a checkpoint lacks with noise, which differs at every start.
        uses_pooler = classifier or spec.pooling == "pooler"
        if absent := [key for key in loaded["missing_keys"] if uses_pooler or "pooler" not in key]:
            raise ModelError(f"'{spec.model}' has no weights for {min(absent)}: use another model")
        if spec.layers > config.num_hidden_layers:
            raise ModelError(f"'{spec.model}' has {config.num_hidden_layers} layers: ask for fewer")
        # RoBERTa's positions start at 2.
        positions = getattr(config, "max_position_embeddings", 514) - 2
        self._max_tokens: int = min(self.tokenizer.model_max_length, positions)
        self.width: int = config.num_labels if classifier else config.hidden_size
        self._classifier = classifier

    def token_ids(self, texts: Sequence[str]) -> list[list[int]]:
        if not texts:
            return []
        encoded = self.tokenizer(list(texts), truncation=True, max_length=self._max_tokens)
        return list(encoded["input_ids"])

    def forward(self, ids: Tensor, real: Tensor) -> Tensor:
        """A classifier's logits, or an encoder's pooled vectors."""
        several = self.spec.layers > 1
        with self._autocast():
            output = self.model(input_ids=ids, attention_mask=real, output_hidden_states=several)
        result: Tensor
        if self._classifier:
            result = output.logits
        elif self.spec.pooling == "pooler":
            result = nn.functional.normalize(output.pooler_output.float())
        else:
            layers = output.hidden_states[-self.spec.layers :] if several else output[:1]
            states = torch.stack(layers).float().mean(dim=0)
            if self.spec.pooling == "cls":
                result = states[:, 0]
            else:
                result = (states * real[:, :, None]).sum(dim=1) / real.sum(dim=1, keepdim=True)
        return result.float()

    def encode(
        self, texts: Sequence[str], then: Callable[[Tensor], Tensor] = torch.clone
    ) -> NDArray[np.float32]:
        """`then(self(text))` for each of one or more texts.

        Only texts of one length share a batch. No padding is computed, and on a CPU a text's
        vector is the same to the last bit in any company.
        """
        device = self.model.device
        sequences = self.token_ids(texts)
        by_length = defaultdict(list)
        for row, sequence in enumerate(sequences):
            by_length[len(sequence)].append(row)
        found: dict[int, Tensor] = {}
        # Under one autocast and no_grad, weights are converted once and not for each batch.
        with torch.no_grad(), self._autocast():
            for length, rows in by_length.items():
                size = max(_TOKENS_A_BATCH[device.type] // length, 1)
                for batch in (rows[n : n + size] for n in range(0, len(rows), size)):
                    ids = torch.tensor([sequences[row] for row in batch], device=device)
                    found.update(zip(batch, self(ids, torch.ones_like(ids)), strict=True))
        with torch.no_grad():
            return then(torch.stack([found[row] for row in range(len(texts))])).cpu().numpy()

    def _autocast(self) -> torch.autocast:
        halved = self.spec.precision == "bfloat16"
        return torch.autocast(self.model.device.type, torch.bfloat16, halved)


def _has_bfloat16(device: str) -> bool:
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return any(has for name, has in torch.cpu.get_capabilities().items() if "bf16" in name)


def _pinned(spec: HubSpec, device: str) -> HubSpec:
    """Return the spec as it is run here: at one revision, and in float32 if bfloat16 is slow."""
    if not _has_bfloat16(device):
        spec = spec.model_copy(update={"precision": "float32"})
    folder = Path(spec.model)
    if folder.is_dir():
        revision = revision_of(filter(Path.is_file, folder.iterdir()), spec.revision)
        return spec.model_copy(update={"model": str(folder.resolve()), "revision": revision})
    config = Path(hf_hub_download(spec.model, "config.json", revision=spec.revision))
    return spec.model_copy(update={"revision": config.parent.name})
