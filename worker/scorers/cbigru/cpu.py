"""Lay the torch network's weights out for the CPU kernel."""

import numpy as np
from numpy.typing import NDArray

from worker.scorers.bundle import Weights
from worker.scorers.cbigru.kernel import Kernel, Layers, kernel_for
from worker.scorers.cbigru.shape import KERNEL_SIZES, TAPS, Shape
from worker.scorers.scored import Logits
from worker.text import Slices

# Tokens are numbered by frequency, so the rows that fit cover nearly all running text.
_TABLE_BYTES = 56 << 20


class CpuNetwork:
    def __init__(self, weights: Weights) -> None:
        shape = Shape.of(weights)
        self._kernel = kernel_for(
            shape.embedding_width, shape.filters, shape.hidden_width, shape.dense_width
        )
        self._layers = _lay_out(weights, self._kernel)

    def predict(self, unseen: NDArray[np.float32], spans: Slices) -> Logits:
        """Logits for spans of at least one token each. Releases the GIL."""
        return self._kernel.forward(self._layers, unseen, spans.values, spans.starts, spans.ends)


def _lay_out(weights: Weights, kernel: Kernel) -> Layers:
    def both(name: str) -> list[NDArray[np.float32]]:
        return [weights[f"{direction}.{name}_l0"].T for direction in ("onward", "backward")]

    taps = [weights[f"convolutions.{n}.weight"][:, :, tap].T for n, tap in TAPS]
    embeddings, tap_weights = weights["embedding.weight"], np.hstack(taps).ravel()
    return Layers(
        embeddings=embeddings,
        tap_weights=tap_weights,
        tap_table=kernel.tabulate(
            embeddings[: _TABLE_BYTES * embeddings.shape[1] // tap_weights.nbytes], tap_weights
        ),
        filter_bias=np.hstack(
            [weights[f"convolutions.{n}.bias"] for n in range(len(KERNEL_SIZES))]
        ),
        input_weights=np.hstack(both("weight_ih")).ravel(),
        input_bias=np.hstack(both("bias_ih")),
        state_weights=np.stack([each.ravel() for each in both("weight_hh")]),
        state_bias=np.stack(both("bias_hh")),
        dense_weights=weights["dense.weight"].T.ravel(),
        dense_bias=weights["dense.bias"],
        output_weights=weights["output.weight"].T.ravel(),
        output_bias=weights["output.bias"],
    )
