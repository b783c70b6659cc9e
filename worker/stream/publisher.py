"""Publish outputs in whole batches, and return only when the broker has confirmed every one."""

import asyncio
import logging
import random
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from enum import Enum, auto
from typing import TypeVar

from aiokafka import AIOKafkaProducer, errors
from aiokafka.producer.message_accumulator import BatchBuilder
from confluent_kafka import murmur2

from worker.broker.connection import connection_options
from worker.errors import BrokerError
from worker.settings import Settings
from worker.stream.outputs import MIN_TOPIC_BYTES, OutputRecord

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_BATCH_BYTES = 512 << 10
_TRIES_WHEN_REFUSED = 4
_TOO_LARGE = errors.MessageSizeTooLargeError, errors.RecordListTooLargeError
# A compacted topic answers a record with no key with INVALID_RECORD, which aiokafka does not
# know. Before Kafka 2.4 it answered CORRUPT_MESSAGE.
_INVALID_RECORD = errors.UnknownError, errors.CorruptRecordException


class _Answer(Enum):
    CONFIRMED = auto()
    TOO_LARGE = auto()
    NEEDS_KEYS = auto()


class Publisher:
    """The worker's producer. It retries an outage until the watchdog ends the process.

    `capacity` is how many bytes of records the broker takes in one request.
    """

    def __init__(self, settings: Settings, capacity: int) -> None:
        self._in_flight = _ByteLimit(capacity)
        self._producer = AIOKafkaProducer(
            **connection_options(settings),
            acks="all",
            max_batch_size=min(_BATCH_BYTES, capacity),
            metadata_max_age_ms=30_000,
        )

    async def start(self) -> None:
        await self._producer.start()

    async def stop(self) -> None:
        await self._producer.stop()

    async def publish(self, outputs: Mapping[str, Sequence[OutputRecord]]) -> None:
        """Publish the outputs of each topic. Raises `BrokerError` if a topic keeps refusing."""
        await asyncio.gather(*(self._to_topic(topic, own) for topic, own in outputs.items()))

    async def publish_whole(self, topic: str, key: bytes, value: bytes) -> None:
        """Publish a record that must not be shortened. Raises `BrokerError` if it is refused."""
        partition = murmur2(key, await self._partition_count(topic))
        answer, _ = await self._offer([OutputRecord(key, value, [])], topic, partition)
        if answer is not _Answer.CONFIRMED:
            raise BrokerError(f"the record is too large for {topic}: raise its max.message.bytes")

    async def _partition_count(self, topic: str) -> int:
        return len(await _retried(topic, lambda: self._producer.partitions_for(topic)))

    async def _to_topic(self, topic: str, outputs: Sequence[OutputRecord]) -> None:
        count = await self._partition_count(topic)
        keyless = random.randrange(count)
        placed = defaultdict(list)
        for output in outputs:
            placed[keyless if output.key is None else murmur2(output.key, count)].append(output)
        await asyncio.gather(*(self._to_partition(topic, n, own) for n, own in placed.items()))

    async def _to_partition(self, topic: str, partition: int, outputs: list[OutputRecord]) -> None:
        """Publish in order. A batch that is too large is halved, and a lone record is shortened."""
        start, most = 0, len(outputs)
        while start < len(outputs):
            answer, count = await self._offer(outputs[start : start + most], topic, partition)
            if answer is _Answer.CONFIRMED:
                start, most = start + count, 2 * count
            elif answer is _Answer.NEEDS_KEYS:
                outputs = [output.with_key() for output in outputs]
            elif count > 1:
                most = count // 2
            else:
                await self._send_shortened(topic, partition, outputs[start])
                start += 1

    async def _send_shortened(self, topic: str, partition: int, output: OutputRecord) -> None:
        for copy in output.shorter_copies():
            answer, _ = await self._offer([copy], topic, partition)
            if answer is _Answer.CONFIRMED:
                return
            if answer is _Answer.NEEDS_KEYS:
                await self._send_shortened(topic, partition, output.with_key())
                return
        raise BrokerError(
            f"{topic} refuses even a record with no text: "
            f"raise its max.message.bytes to at least {MIN_TOPIC_BYTES}"
        )

    async def _offer(
        self, outputs: Sequence[OutputRecord], topic: str, partition: int
    ) -> tuple[_Answer, int]:
        """Send as many of `outputs` as make one batch. Return the answer, and how many that is."""
        batch = self._fill(outputs)
        size = batch.size() + len(topic)

        async def send() -> _Answer:
            try:
                async with self._in_flight.holding(size):
                    await (await self._producer.send_batch(batch, topic, partition=partition))
            except _TOO_LARGE:
                return _Answer.TOO_LARGE
            except _INVALID_RECORD:
                if all(output.key is not None for output in outputs):
                    raise
                return _Answer.NEEDS_KEYS
            return _Answer.CONFIRMED

        fits = size <= self._in_flight.capacity
        return await _retried(topic, send) if fits else _Answer.TOO_LARGE, batch.record_count()

    def _fill(self, outputs: Sequence[OutputRecord]) -> BatchBuilder:
        """Return a batch of as many of `outputs` as fit. The first is always taken."""
        batch: BatchBuilder = self._producer.create_batch()
        append, now = batch.append, int(time.time() * 1000)
        for each in outputs:
            if append(timestamp=now, key=each.key, value=each.value, headers=each.headers) is None:
                break
        return batch


class _ByteLimit:
    """A semaphore that counts bytes.

    aiokafka puts a waiting batch of every partition into one request, however large that makes
    it. So it is never handed more at a time than one request may carry.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = self._free = capacity
        self._released = asyncio.Event()

    @asynccontextmanager
    async def holding(self, size: int) -> AsyncIterator[None]:
        while size > self._free:
            self._released.clear()
            await self._released.wait()
        self._free -= size
        try:
            yield
        finally:
            self._free += size
            self._released.set()


async def _retried(topic: str, attempt: Callable[[], Awaitable[Result]]) -> Result:
    """Try again without end after an error that will pass, and a few times after a refusal."""
    refusals = 0
    while True:
        try:
            return await attempt()
        except errors.KafkaError as error:
            cause = type(error).__name__
            passing = error.retriable or isinstance(error, errors.KafkaTimeoutError)
            refusals += not passing or isinstance(error, errors.UnknownTopicOrPartitionError)
            if refusals == _TRIES_WHEN_REFUSED:
                raise BrokerError(
                    f"Kafka refuses records for {topic} ({cause}): "
                    "check that it exists, and this user's ACLs"
                ) from None
            log.warning("cannot publish to %s (%s); trying again", topic, cause)
            await asyncio.sleep(1)
