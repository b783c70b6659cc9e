"""Texts to one number, or one row of numbers, a token. Each word is tokenised only once."""

import struct
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import DTypeLike

from worker.text.cleaning import Preprocessing
from worker.text.spans import Spans
from worker.text.tokens import LONGEST_WORD, tokenise

PADDING, UNKNOWN = 0, 1
_REMEMBERED_WORDS = 150_000


class TokenTable(dict[str, bytes]):
    """Remembers `pack(token)` for the tokens of each word, so that a text's are one `join`."""

    def __init__(
        self, preprocessing: Preprocessing, pack: Callable[[str], bytes], dtype: DTypeLike
    ) -> None:
        self._preprocessing = preprocessing
        self._pack = pack
        self._dtype = np.dtype(dtype)

    def encode(self, texts: Sequence[str]) -> Spans:
        packed = [b"".join(map(self.__getitem__, text.split())) for text in texts]
        # A bytearray gives a writable array, which is what the compiled kernel takes.
        values = np.frombuffer(bytearray().join(packed), self._dtype)
        lengths = np.fromiter(map(len, packed), np.int64, len(packed)) // self._dtype.itemsize
        ends = lengths.cumsum()
        return Spans(values, ends - lengths, ends)

    def __missing__(self, word: str) -> bytes:
        packed = b"".join(map(self._pack, tokenise(word, self._preprocessing)))
        if len(word) <= LONGEST_WORD:
            if len(self) >= _REMEMBERED_WORDS:
                self.clear()
            self[word] = packed
        return packed


class Vocabulary:
    """A model's tokens, most frequent first. Their ids follow `PADDING` and `UNKNOWN`."""

    def __init__(self, tokens: Sequence[str], preprocessing: Preprocessing) -> None:
        self.tokens = tokens
        ids = {token: index for index, token in enumerate(tokens, UNKNOWN + 1)}
        pack = struct.Struct("i").pack
        table = TokenTable(preprocessing, lambda token: pack(ids.get(token, UNKNOWN)), np.int32)
        self.encode = table.encode
