"""Parse the records of a Kafka batch from a stream, holding only one at a time.

The format is described at https://kafka.apache.org/documentation/#record.
"""

from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from aiokafka.errors import CorruptRecordException

from worker.broker.admin import MAX_MESSAGE_BYTES
from worker.broker.dead_letters import TRUNCATED, Headers

_MAX_HEADERS, _SKIP_BYTES = 10_000, 1 << 20


class Record(NamedTuple):
    """A record, with the attributes that aiokafka's fetcher reads."""

    offset: int
    timestamp: int
    timestamp_type: int
    key: bytes | None
    value: bytes | None
    headers: Headers
    checksum: None = None


def read_records(stream: IO[bytes], batch: Any, count: int) -> Iterator[Record]:
    """Yield the `count` records of `batch` from `stream`, which gives its uncompressed body.

    The key, the value and the headers are each cut to what could still be published as a dead
    letter. A record that was cut gains the header that marks a letter as truncated.
    """
    for _ in range(count):
        fields = _Fields(stream)
        fields.skip(1)  # The attributes, which Kafka does not use.
        created = batch.first_timestamp + fields.varint()
        offset = batch.base_offset + fields.varint()
        key, value, headers = fields.blob(), fields.blob(), fields.headers()
        if fields.was_cut:
            headers.append((TRUNCATED, b"true"))
        # A batch that the broker has stamped with its own time has one time for all its records.
        timestamp = batch.max_timestamp if batch.timestamp_type else created
        yield Record(offset, timestamp, batch.timestamp_type, key, value, headers)


class _Fields:
    """Reads the fields of the next record in a stream, in order."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.was_cut = False
        self._stream = stream
        self._unread = 0
        self._unread = self.varint()

    def varint(self) -> int:
        """Read a zigzag-encoded integer of seven bits a byte."""
        number, shift = 0, 0
        while (byte := self._read(1)[0]) & 0x80:
            number, shift = number | (byte & 0x7F) << shift, shift + 7
        number |= byte << shift
        return number >> 1 ^ -(number & 1)

    def blob(self) -> bytes | None:
        """Read a length and that many bytes. A negative length means null."""
        if (size := self.varint()) < 0:
            return None
        kept = self._read(min(size, MAX_MESSAGE_BYTES))
        self.was_cut |= size > len(kept)
        self.skip(size - len(kept))
        return kept

    def headers(self) -> Headers:
        """Read the headers, which end the record. If there are too many bytes of them, drop all."""
        count = self.varint()
        if count > _MAX_HEADERS or self._unread > MAX_MESSAGE_BYTES:
            self.was_cut = True
            self.skip(self._unread)
            return []
        return [((self.blob() or b"").decode(errors="replace"), self.blob()) for _ in range(count)]

    def skip(self, size: int) -> None:
        while size:
            size -= len(self._read(min(size, _SKIP_BYTES)))

    def _read(self, size: int) -> bytes:
        data = self._stream.read(size)
        while len(data) < size:  # zstandard may return less at the end of a frame.
            if not (more := self._stream.read(size - len(data))):
                raise CorruptRecordException("a batch ends in the middle of a record")
            data += more
        self._unread -= size
        return data
