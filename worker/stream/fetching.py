"""Fetch chunks that are bounded in records, in bytes and in time, with aiokafka's public API."""

import asyncio
import logging
from contextlib import suppress
from typing import Any, NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition, errors

from worker.broker.connection import connection_options
from worker.broker.dead_letters import headers_size
from worker.settings import Settings
from worker.stream.ledger import Chunk, Offsets

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_MOST_BYTES, _FIRST_BYTES, _BYTES_A_POST = 2 << 20, 8 << 10, 512
_MOST_RECORDS_A_PULL = 32


def consumer_options(settings: Settings) -> dict[str, Any]:
    return connection_options(settings) | {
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


class Survey(NamedTuple):
    """`keeps_up` if there is nothing to read, or we are moving, as through aborted records."""

    unread: int
    keeps_up: bool


class ChunkFetcher:
    """Sizes chunks to about a second of scoring, so that a slow model still drains quickly."""

    def __init__(self, settings: Settings) -> None:
        self._topic = settings.raw_topic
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
        try:
            async with asyncio.timeout(_POLL_SECONDS) as deadline:
                while room := self._room(chunk):
                    pulled = await consumer.getmany(timeout_ms=1000, max_records=room)
                    if pulled and not chunk.records:
                        deadline.reschedule(asyncio.get_running_loop().time() + self._linger)
                    for partition, records in pulled.items():
                        chunk.records += records
                        chunk.ends[partition] = records[-1].offset + 1
                        chunk.size += sum(map(_size, records))
        except TimeoutError:
            pass  # `getmany` takes records only as it returns, so cutting its wait loses none.
        except errors.NoOffsetForPartitionError as error:
            await _rewind(consumer, error.args[0])
        except errors.OffsetOutOfRangeError as error:
            for partition, offset in error.args[0].items():
                oldest = await _rewind(consumer, partition)
                log.error(
                    "offset %d of partition %d is gone from the broker, so reading resumes at %s: "
                    "records in between were deleted unread; raise retention, or add workers",
                    *(offset, partition.partition, oldest),
                )
        return chunk

    async def survey(self, consumer: AIOKafkaConsumer) -> Survey:
        """Ask the broker how much there is to read."""
        if not (assigned := list(consumer.assignment())):
            return Survey(0, bool(consumer.partitions_for_topic(self._topic)))
        # The ends first: what is read while the broker answers is not lag.
        ends, before = await consumer.end_offsets(assigned), self._positions
        self._positions = {tp: await consumer.position(tp) for tp in assigned}
        unread = sum(max(ends[tp] - position, 0) for tp, position in self._positions.items())
        return Survey(unread, not unread or self._positions != before)

    def _room(self, chunk: Chunk) -> int:
        by_bytes = -((chunk.size - self._most_bytes) // _BYTES_A_POST)
        return max(min(self._most_records - len(chunk.records), by_bytes, _MOST_RECORDS_A_PULL), 0)


async def _rewind(consumer: AIOKafkaConsumer, partition: TopicPartition) -> int | None:
    """Go to the oldest record. If the partition moves meanwhile, its next owner will."""
    with suppress(errors.IllegalStateError, errors.KafkaTimeoutError):
        oldest: int = (await consumer.beginning_offsets([partition]))[partition]
        consumer.seek(partition, oldest)
        return oldest
    return None


def _size(record: Any) -> int:
    size: int = 32 + record.serialized_key_size + record.serialized_value_size
    if record.headers:
        size += headers_size(record.headers)
    return size
