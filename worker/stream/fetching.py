"""Fetch chunks that are bounded in records, in bytes and in time."""

import asyncio
import time
from typing import Any, NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition, errors

from worker.broker.admin import worker_client_id
from worker.broker.connection import connection_options
from worker.settings import Settings
from worker.stream.batches import pull, record_size
from worker.stream.ledger import Chunk, Position
from worker.stream.positions import Positions

_POLL_SECONDS = 0.25
_MOST_BYTES, _FIRST_BYTES, _BYTES_A_POST = 2 << 20, 8 << 10, 512


def consumer_options(settings: Settings) -> dict[str, Any]:
    return connection_options(settings) | {
        "client_id": worker_client_id(settings),
        "group_id": settings.group,
        "enable_auto_commit": False,
        # aiokafka would skip expired records in silence.
        "auto_offset_reset": "none",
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


class Lag(NamedTuple):
    """How many records are unread, and whether the consumer is healthy though it delivers none.

    It `keeps_up` if there is nothing to read, or if it is moving, as through aborted records.
    """

    unread: int
    keeps_up: bool


class ChunkFetcher:
    """Fetches chunks of about a second of scoring, so that a slow model still stops promptly."""

    def __init__(self, settings: Settings, positions: Positions) -> None:
        self._topic = settings.raw_topic
        self._positions = positions
        self._most_records = settings.batch_size
        self._linger = settings.batch_wait_ms / 1000
        self._most_bytes = _FIRST_BYTES
        self._last_offsets: dict[TopicPartition, int] = {}

    def note_pace(self, chunk: Chunk, seconds: float) -> None:
        """Size the next chunks by how long this one took to score."""
        a_second = chunk.size / max(seconds, 1e-6)
        self._most_bytes = int(max(min(a_second, 4 * self._most_bytes, _MOST_BYTES), 1))

    async def fetch(self, consumer: AIOKafkaConsumer) -> Chunk:
        """Wait briefly for a first record, then `batch_wait_ms` for more. It may find none."""
        chunk = Chunk()
        try:
            async with asyncio.timeout(_POLL_SECONDS) as deadline:
                while room := self._room(chunk):
                    for partition, records in (await pull(consumer, room)).items():
                        if not chunk.records:
                            deadline.reschedule(asyncio.get_running_loop().time() + self._linger)
                        chunk.records += records
                        chunk.size += sum(map(record_size, records))
                        # A producer's clock may be ahead, and must not hide later records.
                        timestamp = min(records[-1].timestamp, int(time.time() * 1000))
                        chunk.ends[partition] = Position(records[-1].offset + 1, timestamp)
        except TimeoutError:
            pass  # `pull` takes records only as it returns, so cutting its wait short loses none.
        except errors.NoOffsetForPartitionError:
            self._positions.in_doubt = True
        except errors.OffsetOutOfRangeError as error:
            self._positions.note_out_of_range(error.args[0])
        return chunk

    async def lag(self, consumer: AIOKafkaConsumer, seconds: float) -> Lag | None:
        """Ask the broker how much there is to read. Return None if it has not said in `seconds`."""
        if not (assigned := list(consumer.assignment())):
            return Lag(0, bool(consumer.partitions_for_topic(self._topic)))
        try:
            async with asyncio.timeout(seconds):
                # The ends come first, since what is read while the broker answers is not lag.
                ends = await consumer.end_offsets(assigned)
                offsets = {tp: await consumer.position(tp) for tp in assigned}
        except (errors.KafkaError, errors.IllegalStateError, TimeoutError):
            return None
        unread = sum(max(ends[tp] - offset, 0) for tp, offset in offsets.items())
        moved, self._last_offsets = offsets != self._last_offsets, offsets
        return Lag(unread, not unread or moved)

    def _room(self, chunk: Chunk) -> int:
        """Return about how many more posts the chunk can take."""
        by_bytes = -((chunk.size - self._most_bytes) // _BYTES_A_POST)
        return max(min(self._most_records - len(chunk.records), by_bytes), 0)
