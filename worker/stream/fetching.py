"""Fetch chunks that are bounded in records, in bytes and in time, with aiokafka's public API."""

import asyncio
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer

from worker.broker.connection import connection_options
from worker.settings import Settings
from worker.stream.ledger import Chunk, Offsets

_POLL_SECONDS = 0.25
_MOST_BYTES, _FIRST_BYTES, _BYTES_A_POST = 2 << 20, 8 << 10, 512
_MOST_RECORDS_A_PULL = 32


def consumer_options(settings: Settings) -> dict[str, Any]:
    return connection_options(settings) | {
        "group_id": settings.group,
        "enable_auto_commit": False,
        "auto_offset_reset": "earliest",
        "isolation_level": "read_committed",
        "session_timeout_ms": int(settings.session_timeout * 1000),
        "heartbeat_interval_ms": 1000,
        "rebalance_timeout_ms": 60_000,
        # The watchdog ends a stuck worker before aiokafka would leave the group over it.
        "max_poll_interval_ms": int(settings.stall_timeout * 2000),
        "max_partition_fetch_bytes": 512 << 10,
        "fetch_max_bytes": 8 << 20,
        "fetch_max_wait_ms": 250,
        "metadata_max_age_ms": 10_000,
        "request_timeout_ms": 70_000,
    }


class ChunkFetcher:
    """Sizes chunks to about a second of scoring, so that a slow model still drains quickly."""

    def __init__(self, settings: Settings) -> None:
        self._most_records = settings.batch_size
        self._linger = settings.batch_wait_ms / 1000
        self._most_bytes = _FIRST_BYTES
        self._positions: Offsets = {}

    def note_pace(self, chunk: Chunk, seconds: float) -> None:
        a_second = chunk.size / max(seconds, 1e-6)
        self._most_bytes = int(max(min(a_second, 4 * self._most_bytes, _MOST_BYTES), 1))

    async def fetch(self, consumer: AIOKafkaConsumer) -> Chunk:
        """Wait briefly for a first record, then `batch_wait_ms` for more. May be empty."""
        chunk = Chunk()
        # `getmany` takes records only as it returns, so cutting its wait short loses none.
        with suppress(TimeoutError):
            async with asyncio.timeout(_POLL_SECONDS) as deadline:
                while room := self._room(chunk):
                    pulled = await consumer.getmany(timeout_ms=1000, max_records=room)
                    if pulled and not chunk.records:
                        deadline.reschedule(asyncio.get_running_loop().time() + self._linger)
                    for partition, records in pulled.items():
                        chunk.records += records
                        chunk.ends[partition] = records[-1].offset + 1
                        chunk.size += sum(map(_size, records))
        return chunk

    async def keeps_up(self, consumer: AIOKafkaConsumer) -> bool:
        """Ask the broker: is there nothing to read, or are we moving through aborted records?"""
        before = self._positions
        self._positions = {tp: await consumer.position(tp) for tp in consumer.assignment()}
        if not self._positions or self._positions != before:
            return True
        ends = await consumer.end_offsets(list(self._positions))
        return all(position >= ends[tp] for tp, position in self._positions.items())

    def _room(self, chunk: Chunk) -> int:
        by_bytes = -((chunk.size - self._most_bytes) // _BYTES_A_POST)
        return max(min(self._most_records - len(chunk.records), by_bytes, _MOST_RECORDS_A_PULL), 0)


def _size(record: Any) -> int:
    size: int = 32 + record.serialized_key_size + record.serialized_value_size
    if record.headers:
        size += sum(len(name) + len(value or b"") for name, value in record.headers)
    return size
