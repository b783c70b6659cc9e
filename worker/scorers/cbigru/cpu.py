"""Lay the torch network's weights out for the CPU kernel."""

import numpy as np
from numpy.typing import NDArray

from worker.scorers.bundle import Weights
from worker.scorers.cbigru import kernel
from worker.scorers.cbigru.shape import KERNEL_SIZES, left_reach
from worker.scorers.scored import Logits
from worker.text import Spans

# Tokens are numbered by frequency, so this many rows cover nearly all running text.
_TABULATED_TOKENS = 9000


class CpuNetwork:
    def __init__(self, weights: Weights) -> None:
        self._layers = _lay_out(weights)

    def predict(self, unseen: NDArray[np.float32], spans: Spans) -> Logits:
        """Logits for spans of at least one token each. Releases the GIL."""
        return kernel.forward(self._layers, unseen, spans.values, spans.starts, spans.ends)


def _lay_out(weights: Weights) -> kernel.Layers:
    def both(name: str) -> NDArray[np.float32]:
        return np.stack([weights[f"onward.{name}_l0"].T, weights[f"backward.{name}_l0"].T])

    filters = [weights[f"convolutions.{n}.weight"] for n in range(len(KERNEL_SIZES))]
    taps = [(n, tap) for n, size in enumerate(KERNEL_SIZES) for tap in range(size)]
    tap_weights = np.hstack([filters[n][:, :, tap].T for n, tap in taps]).copy()
    embeddings = weights["embedding.weight"]
    return kernel.Layers(
        embeddings=embeddings,
        tap_weights=tap_weights,
        tap_table=kernel.tabulate(embeddings[:_TABULATED_TOKENS], tap_weights),
        tap_shifts=np.array([left_reach(KERNEL_SIZES[n]) - tap for n, tap in taps]),
        tap_convolutions=np.array([n for n, _ in taps]),
        filter_bias=np.stack([weights[f"convolutions.{n}.bias"] for n in range(len(filters))]),
        input_weights=np.hstack(list(both("weight_ih"))).copy(),
        input_bias=both("bias_ih").ravel(),
        state_weights=both("weight_hh").copy(),
        state_bias=both("bias_hh").copy(),
        dense_weights=weights["dense.weight"].T.copy(),
        dense_bias=weights["dense.bias"],
        output_weights=weights["output.weight"].T.copy(),
        output_bias=weights["output.bias"],
    )
