"""Let aiokafka read two things that Kafka allows, and on which it would stall a partition for good.

- A header whose name is not UTF-8. Its batch is read again by aiokafka's pure-Python reader, over
  bytes that forgive.
- A transaction's marker that compaction has emptied.

These are private names of aiokafka's, and why it is pinned.
"""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from aiokafka.consumer import fetcher
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import _MemoryRecordsPy

_COMMIT_MARKER = SimpleNamespace(key=b"\x00\x00\x00\x01")


def patch_batch_reader() -> None:
    fetcher.MemoryRecords = _Batches


class _Batches(_MemoryRecordsPy):  # type: ignore[misc]
    def next_batch(self) -> "_Batch":
        return _Batch(self._next_slice, super().next_batch())


class _Batch:
    def __init__(self, raw: memoryview, compiled: Any) -> None:
        self._raw = raw
        self._compiled = compiled

    def __getattr__(self, name: str) -> Any:
        return getattr(self._compiled, name)

    def __next__(self) -> Any:
        """Only markers are read this way. An emptied one aborts nothing."""
        return next(self._compiled, _COMMIT_MARKER)

    def __iter__(self) -> Iterator[Any]:
        try:
            yield from self._compiled
        except UnicodeDecodeError:
            again = _DefaultRecordBatchPy(self._raw)
            again._maybe_uncompress()
            again._buffer = _Forgiving(again._buffer)
            yield from again  # The fetcher passes over the offsets that it has seen.


class _Forgiving(bytes):
    def __getitem__(self, where: Any) -> Any:
        found = super().__getitem__(where)
        return _Forgiving(found) if isinstance(where, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)
