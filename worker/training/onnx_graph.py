"""Write a fine-tuned BERT as an ONNX graph whose large matrices are 8-bit integers.

ONNX Runtime's own quantiser gives the activations of a whole batch one scale. That makes a score
depend on its batch. Here each token has a scale of its own.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from worker.scorers.bundle import quantise_rows
from worker.scorers.quantised import IDS, LOGITS, VECTORS

_RUNTIME = "com.microsoft"  # The domain of ONNX Runtime's fused operators.
# x86 processors without VNNI add pairs of products in 16 bits, which larger weights would overflow.
_LARGEST_WEIGHT = 63
_LARGEST_BYTE = 127

Operand = str | NDArray[Any]


def bert_graph(bert: Any, head: torch.nn.Linear, pieces: Sequence[int], longest: int) -> bytes:
    """Return the graph from `ids[text, token]` to mean-pooled vectors, and on to `head`'s logits.

    Id `n` is the model's word piece `pieces[n]`. A text has up to `longest` tokens, unpadded.
    """
    graph = _Graph(bert.config.layer_norm_eps)
    states = graph.embeddings(bert.embeddings, pieces, longest)
    for layer in bert.encoder.layer:
        states = graph.layer(states, layer, bert.config.num_attention_heads)
    # The order of these sums changes with the batch. In double precision, the result does not.
    states = graph.node("Cast", states, to=TensorProto.DOUBLE)
    vectors = graph.node("ReduceMean", states, np.array([1]), keepdims=0)
    weights, bias = (_array(each).astype(np.float64) for each in (head.weight, head.bias))
    logits = graph.node("Gemm", vectors, weights, bias, transB=1)
    for name, result in (VECTORS, vectors), (LOGITS, logits):
        graph.node("Cast", result, to=TensorProto.FLOAT, name=name)
    return graph.serialise()


class _Graph:
    """A graph that is being built. Each method adds nodes, and returns the name of its result."""

    def __init__(self, epsilon: float) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._epsilon = epsilon

    def node(self, kind: str, *operands: Operand, name: str = "", **attributes: Any) -> str:
        inputs = [each if isinstance(each, str) else self._constant(each) for each in operands]
        name = name or f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def embeddings(self, module: Any, pieces: Sequence[int], longest: int) -> str:
        table, scales = quantise_rows(_array(module.word_embeddings.weight)[pieces], _LARGEST_BYTE)
        rows = self.node("Cast", self.node("Gather", table, IDS), to=TensorProto.FLOAT)
        words = self.node("Mul", rows, self.node("Gather", scales[:, None], IDS))
        places = (
            module.position_embeddings.weight[:longest] + module.token_type_embeddings.weight[0]
        )
        length = self.node("Shape", IDS, start=1)
        places = self.node("Slice", _array(places), np.array([0]), length)
        return self._add_and_normalise(words, places, module.LayerNorm)

    def layer(self, states: str, module: Any, heads: int) -> str:
        own, after = module.attention.self, module.attention.output
        projected = self._linear(states, own.query, own.key, own.value)
        mixed = self.node("MultiHeadAttention", *projected, num_heads=heads, domain=_RUNTIME)
        [mixed] = self._linear(mixed, after.dense)
        states = self._add_and_normalise(mixed, states, after.LayerNorm)
        wide = self.node("Gelu", *self._linear(states, module.intermediate.dense))
        [narrow] = self._linear(wide, module.output.dense)
        return self._add_and_normalise(narrow, states, module.output.LayerNorm)

    def serialise(self) -> bytes:
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info(IDS, TensorProto.INT64, ["texts", "tokens"])],
            [helper.make_tensor_value_info(n, TensorProto.FLOAT, None) for n in (LOGITS, VECTORS)],
            self._constants,
        )
        versions = [helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME, 1)]
        model = helper.make_model(graph, opset_imports=versions, ir_version=10)
        return bytes(model.SerializeToString())

    def _linear(self, states: str, *layers: torch.nn.Linear) -> list[str]:
        """Apply each of `layers` to `states`, which are quantised once for all of them."""
        step, zero = np.array(1 / _LARGEST_BYTE, np.float32), np.array(128, np.uint8)
        largest = self.node("ReduceMax", self.node("Abs", states), np.array([-1]))
        small = self.node("QuantizeLinear", self.node("Div", states, largest), step, zero)
        results = []
        for layer in layers:
            weights, scales = quantise_rows(_array(layer.weight), _LARGEST_WEIGHT)
            operands = small, weights.T, step, scales, zero
            product = self.node("MatMulIntegerToFloat", *operands, domain=_RUNTIME)
            results.append(self.node("Add", self.node("Mul", product, largest), _array(layer.bias)))
        return results

    def _add_and_normalise(self, first: str, second: str, norm: torch.nn.LayerNorm) -> str:
        operands = self.node("Add", first, second), _array(norm.weight), _array(norm.bias)
        return self.node("LayerNormalization", *operands, epsilon=self._epsilon)

    def _constant(self, value: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(value, name := f"c{len(self._constants)}"))
        return name


def _array(tensor: torch.Tensor) -> NDArray[np.float32]:
    return tensor.detach().float().numpy()
