"""C-BiGRU's forward pass for CPUs, compiled by numba.

- A text is computed at its own length, alone, so its score cannot depend on its batch.
- A convolution is a sum of look-ups: embedding × filter tap is tabulated for frequent tokens.
- ReLU leaves most features at zero, and the GRU's input projection skips those.
- It is compiled for a network's own widths, over flat arrays, so its loops become vector code.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worker.scorers.cbigru.arithmetic import Floats, affine, copy, relu_affine, sigmoid, tanh
from worker.scorers.cbigru.shape import KERNEL_SIZES, TAPS, left_reach
from worker.text.compiled import compiled, inlined

Integers = NDArray[np.int64]

_MARGIN = max(KERNEL_SIZES) // 2  # Positions past each end of a text, for taps to fall on.


class Layers(NamedTuple):
    """Matrices are [input, output], flat. Gates are in torch's order: reset, update, new."""

    embeddings: Floats  # [token][embedding]
    tap_weights: Floats  # [embedding, tap × filter]
    tap_table: Floats  # [frequent token][tap × filter]
    filter_bias: Floats
    input_weights: Floats  # [feature, direction × gate × hidden]
    input_bias: Floats
    state_weights: Floats  # [direction][hidden, gate × hidden]
    state_bias: Floats
    dense_weights: Floats
    dense_bias: Floats
    output_weights: Floats
    output_bias: Floats


class Kernel(NamedTuple):
    tabulate: Callable[[Floats, Floats], Floats]
    forward: Callable[[Layers, Floats, NDArray[np.int32], Integers, Integers], Floats]


@cache
def kernel_for(embedding: int, filters: int, hidden: int, dense: int) -> Kernel:
    width, gated, tapped = len(KERNEL_SIZES) * filters, 6 * hidden, len(TAPS) * filters
    # Where each tap adds to the features, counted from `_MARGIN` positions before its token.
    targets = tuple(
        (_MARGIN + left_reach(KERNEL_SIZES[n]) - tap) * width + n * filters for n, tap in TAPS
    )

    @compiled
    def tabulate(embeddings: Floats, tap_weights: Floats) -> Floats:
        """What each token adds to its neighbours' features, tap by tap."""
        table = np.zeros((len(embeddings), tapped), np.float32)
        for token in range(len(embeddings)):
            affine(embeddings[token], tap_weights, table[token], embedding, tapped)
        return table

    @compiled
    def forward(
        layers: Layers, unseen: Floats, ids: NDArray[np.int32], starts: Integers, ends: Integers
    ) -> Floats:
        """One row of logits for each span of `ids`. `unseen` continues the embeddings."""
        embeddings, tap_weights, tap_table, filter_bias, input_weights, input_bias = layers[:6]
        outputs = len(layers.output_bias)
        logits = np.empty((len(starts), outputs), np.float32)
        longest = (ends - starts).max() if len(starts) else 0
        features = np.empty((longest + 2 * _MARGIN) * width, np.float32)
        gates = np.empty(longest * gated, np.float32)
        live = np.empty(max(width, dense), np.uint32)
        rare, own = np.empty(tapped, np.float32), np.empty(gated, np.float32)
        state, pooled = np.empty(2 * hidden, np.float32), np.empty(2 * hidden, np.float32)
        summary = np.empty(dense, np.float32)
        for span in range(len(starts)):
            length = ends[span] - starts[span]
            for position in range(length + 2 * _MARGIN):
                copy(filter_bias, features[position * width :], width)
            for position in range(length):
                token = ids[starts[span] + position]
                if token < len(tap_table):
                    taps = tap_table[token]
                else:
                    past = token - len(embeddings)
                    vector = embeddings[token] if past < 0 else unseen[past]
                    taps = rare
                    taps[:] = 0
                    affine(vector, tap_weights, taps, embedding, tapped)
                for tap in range(len(targets)):
                    source = taps[tap * filters :]
                    target = features[position * width + targets[tap] :]
                    for n in range(filters):
                        target[n] += source[n]
            for position in range(length):
                given, out = features[(position + _MARGIN) * width :], gates[position * gated :]
                copy(input_bias, out, gated)
                relu_affine(given, input_weights, out, width, gated, live)
            _recur(
                layers.state_weights, layers.state_bias, gates, length, hidden, own, state, pooled
            )
            copy(layers.dense_bias, summary, dense)
            affine(pooled, layers.dense_weights, summary, 2 * hidden, dense)
            copy(layers.output_bias, logits[span], outputs)
            relu_affine(summary, layers.output_weights, logits[span], dense, outputs, live)
        return logits

    return Kernel(tabulate, forward)


@inlined
def _recur(
    weights: Floats,
    biases: Floats,
    gates: Floats,
    length: int,
    hidden: int,
    scratch: Floats,
    states: Floats,
    pooled: Floats,
) -> None:
    """Run the GRU both ways at once over projected inputs, keeping each unit's highest state."""
    for n in range(2 * hidden):
        states[n], pooled[n] = 0, -np.inf
    for step in range(length):
        for direction in range(2):
            position = length - 1 - step if direction else step
            given = gates[(2 * position + direction) * 3 * hidden :]
            state, own = states[direction * hidden :], scratch[direction * 3 * hidden :]
            copy(biases[direction], own, 3 * hidden)
            affine(state, weights[direction], own, hidden, 3 * hidden)
            for n in range(2 * hidden):
                own[n] = sigmoid(given[n] + own[n])
            for n in range(hidden):
                new = tanh(given[2 * hidden + n] + own[n] * own[2 * hidden + n])
                state[n] = new + own[hidden + n] * (state[n] - new)
        for n in range(2 * hidden):
            pooled[n] = np.maximum(pooled[n], states[n])
