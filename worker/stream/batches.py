"""Read fetched record batches in bounded memory, and without stalling on what Kafka allows.

These classes replace private parts of aiokafka, which is why its version is pinned. They differ
from aiokafka's own in four ways:

- A batch is never decompressed whole unless it is small. A few kilobytes may hold gigabytes.
- Records are handed over by size as well as by count.
- A header's name need not be UTF-8.
- A transaction marker may have been emptied by compaction.
"""

import gzip
from collections.abc import Callable, Iterator
from io import BytesIO
from types import SimpleNamespace
from typing import IO, Any

import lz4.frame
import zstandard
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition, codec
from aiokafka.consumer import fetcher
from aiokafka.record.default_records import DefaultRecordBase, DefaultRecordBatch
from aiokafka.record.memory_records import _MemoryRecordsPy

from worker.broker.dead_letters import headers_size
from worker.stream.record_stream import read_records

_SMALL_BATCH_BYTES, _READ_BYTES, _PULL_BYTES = 2 << 20, 64 << 10, 64 << 10
_HEADER = DefaultRecordBase.HEADER_STRUCT
_CODEC_AT = DefaultRecordBase.ATTRIBUTES_OFFSET + 1  # The low byte of the attributes.
_COMMIT_MARKER = SimpleNamespace(key=b"\x00\x00\x00\x01")
_DECOMPRESSORS: dict[int, Callable[[BytesIO], Any]] = {
    DefaultRecordBase.CODEC_NONE: lambda data: data,
    DefaultRecordBase.CODEC_GZIP: gzip.open,
    DefaultRecordBase.CODEC_LZ4: lz4.frame.open,
    DefaultRecordBase.CODEC_ZSTD: lambda data: zstandard.ZstdDecompressor().stream_reader(
        data, read_across_frames=True
    ),
    # Snappy has no streaming form here, and needs none: it expands 22 times at the most.
    DefaultRecordBase.CODEC_SNAPPY: lambda data: BytesIO(codec.snappy_decode(data.getvalue())),
}


def patch_batch_reader() -> None:
    """Make every aiokafka consumer in this process use the classes below."""
    fetcher.MemoryRecords, fetcher.FetchResult = _Batches, _FetchResult


async def pull(
    consumer: AIOKafkaConsumer, most: int
) -> dict[TopicPartition, list[ConsumerRecord[bytes, bytes]]]:
    """Take up to `most` records of one partition, and stop early after some 64 kB.

    If nothing has been fetched yet, wait up to a second for one record.
    """
    pulled: dict[TopicPartition, list[ConsumerRecord[bytes, bytes]]]
    if fetched := next(iter(consumer._fetcher._records), None):
        pulled = await consumer.getmany(fetched, max_records=most)
    else:
        pulled = await consumer.getmany(timeout_ms=1000, max_records=1)
    return pulled


def record_size(record: ConsumerRecord[bytes, bytes]) -> int:
    """Return about how many bytes a record takes, uncompressed."""
    size: int = 32 + record.serialized_key_size + record.serialized_value_size
    if record.headers:
        size += headers_size(record.headers)
    return size


class _FetchResult(fetcher.FetchResult):  # type: ignore[misc]
    """What was fetched for one partition."""

    _partition_records: Any

    def getall(self, max_records: int | None = None) -> list[ConsumerRecord[bytes, bytes]]:
        if not self.check_assignment(self._topic_partition):
            return []
        records, size = [], 0
        for record in self._partition_records:
            records.append(record)
            size += record_size(record)
            if size >= _PULL_BYTES or len(records) == max_records:
                self._update_position()
                return records
        self._update_position()
        self._partition_records = None
        return records


class _Batches(_MemoryRecordsPy):  # type: ignore[misc]
    def next_batch(self) -> Any:
        raw, batch = self._next_slice, super().next_batch()
        # The formats from before Kafka 0.11 have neither headers nor transactions.
        return _Batch(raw, batch) if isinstance(batch, DefaultRecordBatch) else batch


class _Batch:
    """One batch. aiokafka's compiled reader takes the usual ones, and `read_records` the rest."""

    def __init__(self, raw: memoryview, compiled: Any) -> None:
        self._raw = raw
        self._compiled = compiled

    def __getattr__(self, name: str) -> Any:
        return getattr(self._compiled, name)

    def __next__(self) -> Any:
        """Return a transaction marker, the only record read this way. An empty one is a commit."""
        return next(self._compiled, _COMMIT_MARKER)

    def __iter__(self) -> Iterator[Any]:
        if (small := self._uncompressed_if_small()) is not None:
            try:
                yield from small
                return
            except UnicodeDecodeError:
                pass  # Start again. The fetcher passes over the offsets that it has seen.
        count = _HEADER.unpack_from(self._raw)[-1]
        yield from read_records(self._open(), self._compiled, count)

    def _uncompressed_if_small(self) -> Any:
        if len(self._raw) > _SMALL_BATCH_BYTES:
            return None
        if not self._compiled.compression_type:
            return self._compiled
        batch, stream = bytearray(self._raw[: _HEADER.size]), self._open()
        batch[_CODEC_AT] &= ~DefaultRecordBase.CODEC_MASK
        while piece := stream.read(_READ_BYTES):
            batch += piece
            if len(batch) > _SMALL_BATCH_BYTES:
                return None
        return DefaultRecordBatch(batch)

    def _open(self) -> IO[bytes]:
        data = BytesIO(self._raw[_HEADER.size :])
        stream: IO[bytes] = _DECOMPRESSORS[self._compiled.compression_type](data)
        return stream
