"""C-BiGRU's forward pass for CPUs, compiled by numba.

- A text is computed at its own length, alone, so its score cannot depend on its batch.
- A convolution is a sum of look-ups: embedding × filter tap is tabulated for frequent tokens.
- ReLU leaves most features at zero, and the GRU's input projection skips those.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worker.text.compiled import compiled, inlined

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

_HALF = np.float32(0.5)
_TANH_TOP = tuple(map(np.float32, (78, 75075, 18378360, 1571349780, 45831035250, 316234143225)))
_TANH_BOTTOM = tuple(
    map(np.float32, (1, 3003, 1351350, 192972780, 9820936125, 151242416325, 316234143225))
)


class Layers(NamedTuple):
    """Matrices are [input, output]. The GRU's gates are in torch's order: reset, update, new."""

    embeddings: Floats  # [token, embedding]
    tap_weights: Floats  # [embedding, tap × filter]
    tap_table: Floats  # [frequent token, tap × filter]
    tap_shifts: Integers  # [tap]: from a token to the position that the tap adds to
    tap_convolutions: Integers  # [tap]: the convolution that it belongs to
    filter_bias: Floats  # [convolution, filter]
    input_weights: Floats  # [feature, direction × gate × hidden]
    input_bias: Floats
    state_weights: Floats  # [direction, hidden, gate × hidden]
    state_bias: Floats
    dense_weights: Floats
    dense_bias: Floats
    output_weights: Floats
    output_bias: Floats


@compiled
def forward(
    layers: Layers, unseen: Floats, ids: NDArray[np.int32], starts: Integers, ends: Integers
) -> Floats:
    """One row of logits for each span of `ids`. `unseen` continues the embeddings."""
    logits = np.empty((len(starts), len(layers.output_bias)), np.float32)
    live = np.empty(len(layers.input_weights), np.int64)
    hidden_width = layers.state_weights.shape[1]
    pooled = np.empty(2 * hidden_width, np.float32)
    dense = np.empty_like(layers.dense_bias)
    for span in range(len(starts)):
        features = _convolve(layers, unseen, ids[starts[span] : ends[span]])
        gates = np.empty((len(features), len(layers.input_bias)), np.float32)
        for position in range(len(features)):
            _relu_affine(
                features[position], layers.input_weights, layers.input_bias, gates[position], live
            )
        _recur(layers, gates, 0, pooled[:hidden_width])
        _recur(layers, gates, 1, pooled[hidden_width:])
        _affine(pooled, layers.dense_weights, layers.dense_bias, dense)
        _affine(np.maximum(dense, 0), layers.output_weights, layers.output_bias, logits[span])
    return logits


@compiled
def tabulate(embeddings: Floats, tap_weights: Floats) -> Floats:
    """What each token adds to its neighbours' features, tap by tap."""
    table = np.empty((len(embeddings), tap_weights.shape[1]), np.float32)
    no_bias = np.zeros(tap_weights.shape[1], np.float32)
    for token in range(len(embeddings)):
        _affine(embeddings[token], tap_weights, no_bias, table[token])
    return table


@compiled
def _convolve(layers: Layers, unseen: Floats, ids: NDArray[np.int32]) -> Floats:
    """Features by position, before ReLU."""
    convolutions, filters = layers.filter_bias.shape
    features = np.empty((len(ids), convolutions * filters), np.float32)
    bias = layers.filter_bias.ravel()
    for position in range(len(ids)):
        _copy(bias, features[position])
    for position, token in enumerate(ids):
        if token < len(layers.tap_table):
            taps = layers.tap_table[token]
        elif token < len(layers.embeddings):
            taps = tabulate(layers.embeddings[token:][:1], layers.tap_weights)[0]
        else:
            taps = tabulate(unseen[token - len(layers.embeddings) :][:1], layers.tap_weights)[0]
        for tap, shift in enumerate(layers.tap_shifts):
            if 0 <= position + shift < len(ids):
                source = taps[tap * filters :]
                target = features[position + shift, layers.tap_convolutions[tap] * filters :]
                for n in range(filters):
                    target[n] += source[n]
    return features


@compiled
def _recur(layers: Layers, gates: Floats, direction: int, pooled: Floats) -> None:
    """Run one direction of the GRU over projected inputs, keeping each unit's highest state."""
    width = len(pooled)
    weights, bias = layers.state_weights[direction], layers.state_bias[direction]
    state = np.zeros(width, np.float32)
    own = np.empty(3 * width, np.float32)
    own_new = own[2 * width :]
    update = own[width:]
    pooled[:] = -np.inf
    for step in range(len(gates)):
        given = gates[len(gates) - 1 - step if direction else step, direction * 3 * width :]
        given_new = given[2 * width :]
        _affine(state, weights, bias, own)
        for n in range(2 * width):
            own[n] = _HALF + _HALF * _tanh(_HALF * (given[n] + own[n]))  # the sigmoid
        for n in range(width):
            new = _tanh(given_new[n] + own[n] * own_new[n])
            state[n] = new + update[n] * (state[n] - new)
        for n in range(width):
            pooled[n] = np.maximum(pooled[n], state[n])


@compiled
def _affine(x: Floats, weights: Floats, bias: Floats, out: Floats) -> None:
    """out = x @ weights + bias, four rows a pass, which quarters the traffic to `out`."""
    _copy(bias, out)
    whole = len(x) - len(x) % 4
    for row in range(0, whole, 4):
        _add_four(x, weights, row, row + 1, row + 2, row + 3, out)
    for row in range(whole, len(x)):
        _add_one(x[row], weights[row], out)


@compiled
def _relu_affine(x: Floats, weights: Floats, bias: Floats, out: Floats, live: Integers) -> None:
    """out = relu(x) @ weights + bias, reading only the rows that count. `live` is scratch."""
    count = 0
    for row in range(len(x)):
        live[count] = row
        count += not x[row] <= 0
    _copy(bias, out)
    whole = count - count % 4
    for n in range(0, whole, 4):
        _add_four(x, weights, live[n], live[n + 1], live[n + 2], live[n + 3], out)
    for row in live[whole:count]:
        _add_one(x[row], weights[row], out)


@inlined
def _add_four(x: Floats, weights: Floats, a: int, b: int, c: int, d: int, out: Floats) -> None:
    xa, xb, xc, xd = x[a], x[b], x[c], x[d]
    wa, wb, wc, wd = weights[a], weights[b], weights[c], weights[d]
    for n in range(len(out)):
        out[n] = out[n] + xa * wa[n] + xb * wb[n] + xc * wc[n] + xd * wd[n]


@inlined
def _add_one(scale: np.float32, row: Floats, out: Floats) -> None:
    for n in range(len(out)):
        out[n] += scale * row[n]


@inlined
def _copy(source: Floats, out: Floats) -> None:
    # A loop compiles to vector moves; numba's slice assignment does not.
    for n in range(len(out)):
        out[n] = source[n]


@inlined
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction to 12 terms: within 4e-7, and unlike libm's it vectorises."""
    x = np.minimum(np.maximum(x, np.float32(-8)), np.float32(8))
    square = x * x
    top = bottom = np.float32(0)
    for coefficient in _TANH_TOP:
        top = top * square + coefficient
    for coefficient in _TANH_BOTTOM:
        bottom = bottom * square + coefficient
    return np.float32(x * top / bottom)
