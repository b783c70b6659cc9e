"""The kernel's steps, written so that the compiler turns them into vector instructions."""

import numpy as np
from numpy.typing import NDArray

from worker.text.compiled import inlined

Floats = NDArray[np.float32]

_ROWS_A_PASS = 16
_HALF = np.float32(0.5)
_TANH_TOP = tuple(map(np.float32, (78, 75075, 18378360, 1571349780, 45831035250, 316234143225)))
_TANH_BOTTOM = tuple(
    map(np.float32, (1, 3003, 1351350, 192972780, 9820936125, 151242416325, 316234143225))
)


@inlined
def copy(source: Floats, out: Floats, count: int) -> None:
    # A loop compiles to vector moves; numba's slice assignment does not.
    for n in range(count):
        out[n] = source[n]


@inlined
def affine(x: Floats, weights: Floats, out: Floats, inputs: int, outputs: int) -> None:
    """out += x @ weights, many rows a pass, so that sums stay in registers."""
    for block in range(inputs // _ROWS_A_PASS):
        some, rows = x[block * _ROWS_A_PASS :], weights[block * _ROWS_A_PASS * outputs :]
        for n in range(outputs):
            total = out[n]
            for row in range(_ROWS_A_PASS):
                total += some[row] * rows[row * outputs + n]
            out[n] = total
    for row in range(inputs - inputs % _ROWS_A_PASS, inputs):
        _add(x[row], weights[row * outputs :], out, outputs)


@inlined
def relu_affine(
    x: Floats, weights: Floats, out: Floats, inputs: int, outputs: int, live: NDArray[np.uint32]
) -> None:
    """out += relu(x) @ weights, reading only the rows that count. `live` is scratch."""
    count = np.uint64(0)
    for row in range(inputs):
        live[count] = row
        count += np.uint64(not x[row] <= 0)
    for n in range(np.int64(count)):
        _add(x[live[n]], weights[live[n] * outputs :], out, outputs)


@inlined
def _add(scale: np.float32, row: Floats, out: Floats, count: int) -> None:
    for n in range(count):
        out[n] += scale * row[n]


@inlined
def sigmoid(x: np.float32) -> np.float32:
    return _HALF + _HALF * tanh(_HALF * x)


@inlined
def tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction to 12 terms: within 4e-7, and unlike libm's it vectorises."""
    x = np.minimum(np.maximum(x, np.float32(-8)), np.float32(8))
    square = x * x
    top = bottom = np.float32(0)
    for coefficient in _TANH_TOP:
        top = top * square + coefficient
    for coefficient in _TANH_BOTTOM:
        bottom = bottom * square + coefficient
    return np.float32(x * top / bottom)
