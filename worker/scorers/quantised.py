"""A fine-tuned encoder in 8-bit integers, run by ONNX Runtime. It needs no torch or download."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Self

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from worker.scorers.bundle import Bundle

GRAPH, TOKENIZER = "encoder.onnx", "tokenizer.json"
IDS, LOGITS, VECTORS = "ids", "logits", "vectors"  # The graph's input and outputs.
_TOKENS_A_BATCH = 512


class QuantisedEncoder:
    """An ONNX graph and its tokeniser. Any thread may call it, and it releases the GIL."""

    def __init__(self, graph: bytes, tokenizer: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # The classifier has threads of its own.
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_buffer(tokenizer)

    @classmethod
    def load(cls, bundle: Bundle) -> Self:
        return cls(bundle.read(GRAPH), bundle.read(TOKENIZER))

    def predict(self, passages: Sequence[str], output: str = LOGITS) -> NDArray[np.float32]:
        """Return one row of `output` for each of one or more passages.

        Only passages of one length share a batch, and each token is scaled by itself, so a row is
        the same in any company.
        """
        sequences = [self._tokenizer.encode(passage).ids for passage in passages]
        by_length = defaultdict(list)
        for row, sequence in enumerate(sequences):
            by_length[len(sequence)].append(row)
        order: list[int] = []
        found = []
        for length, rows in by_length.items():
            size = max(_TOKENS_A_BATCH // length, 1)
            for first in range(0, len(rows), size):
                ids = np.array([sequences[row] for row in rows[first : first + size]], np.int64)
                found += self._session.run([output], {IDS: ids})
            order += rows
        return np.vstack(found)[np.argsort(order)]
